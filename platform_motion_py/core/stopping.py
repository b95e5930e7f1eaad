"""Predicts where the base would come to rest, were it commanded to stop."""

import dataclasses
import math

from .math.geometry import Twist, rotate
from .model.forecast import KNOT_S
from .model.uncertainty import Covariance
from .pipeline import Pipeline
from .queries import Queries
from .results import Prediction

MAX_STOP_S = 50.0
REST = 0.01  # m/s or rad/s
SETTLING_LAGS, SETTLING_S = 5.0, 0.5  # by which the base is at rest after its ramp
UNKNOWN_BRAKING = 0.5  # the relative error of the distance, before any braking has been seen
UNKNOWN_DEAD_TIME_S = 0.2
MIN_ERROR = 0.04  # relative


def stop(pipeline: Pipeline, queries: Queries, now: int) -> Prediction:
    """Return the prediction for the instant at which the base would be at rest."""
    t, inputs = pipeline.timeline.seconds(now), pipeline.inputs(pipeline.odometry)
    drive, adaptive = (
        pipeline.learned.odometry.model.physical,
        pipeline.settings.model == 'adaptive',
    )
    start, twist = queries.states(queries.forecasts(t, t), t)[0]
    parameters = drive.parameters(inputs)
    delay = max(parameters.dead_time, inputs.command_delay)
    rates = zip(
        twist, parameters.decelerations, parameters.accelerations, inputs.rates, strict=True
    )
    ramp = max(
        (
            (abs(v) + up * delay) / min(down, limit)
            for v, down, up, (_, limit) in rates
            if up and down and limit
        ),
        default=0.0,
    )
    end = t + min(delay + ramp + SETTLING_LAGS * max(parameters.lags) + SETTLING_S, MAX_STOP_S)
    forecasts = queries.forecasts(t, end, [(t, Twist())], 'adaptive' if adaptive else 'kinematic')
    pose, rest, driven = (
        forecasts.odometry.trajectory.at(end)[0],
        end,
        [rate for rate, _ in inputs.rates],
    )
    while rest > t + KNOT_S and all(
        abs(v) < REST
        for v, rate in zip(forecasts.odometry.trajectory.at(rest - KNOT_S)[1], driven, strict=True)
        if rate
    ):
        rest -= KNOT_S
    found = queries.prediction(forecasts, now, pipeline.timeline.stamp(rest))

    # The base may brake harder or softer than predicted, and the command may arrive late.
    fitted = drive.identified
    braking = min(fitted.x.deceleration.error / fitted.x.deceleration.value, UNKNOWN_BRAKING)
    braking = max(
        braking, 0.5 * (1.0 - parameters.decelerations[0] / fitted.x.deceleration.value), MIN_ERROR
    )
    jitter = fitted.dead_time.error**2 + pipeline.odometry.track.timing.age_variance
    distance, speed = math.dist(start[:2], pose[:2]), math.hypot(twist.vx, twist.vy)
    along = (braking * distance) ** 2 + speed**2 * jitter
    return _widened(found, twist, along, twist.omega**2 * jitter)


def _widened(found: Prediction, twist: Twist, along: float, yaw: float) -> Prediction:
    """Add a variance along the direction of travel, and one to the yaw."""
    cos, sin = rotate(1.0, 0.0, found.pose.theta + math.atan2(twist.vy, twist.vx))
    xx, xy, yy, theta, *rest = found.covariance
    covariance = Covariance(
        xx + along * cos**2, xy + along * cos * sin, yy + along * sin**2, theta + yaw, *rest
    )
    in_map = found.in_map and _widened(found.in_map, twist, along, yaw)
    return dataclasses.replace(found, covariance=covariance, in_map=in_map)
