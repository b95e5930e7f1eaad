"""Predicts where the base would come to rest, were it commanded to stop.

Until the stop takes effect, the base moves as the ordinary forecast says. From then on each axis
brakes in closed form, so a long stop costs no more than a short one. The covariance comes from
repeating that with each uncertain quantity moved by SIGMAS, as in an unscented filter.
"""

import dataclasses
import math

import numpy as np

from .lane import Lane
from .math.geometry import Pose, Twist, wrap
from .math.history import Array
from .model.braking import REST, Braking, leaders, travel
from .model.uncertainty import Covariance
from .pipeline import Pipeline
from .queries import Queries
from .results import Prediction

SIGMAS = 2.0
MAX_SPREAD_S = 2.0  # of the onset, which bounds the cost of the forecast
UNSEEN_RATE_FACTOR = 100.0  # by which braking that was never seen may be harder
SIDEWAYS_ERROR = 0.03  # for each metre of the stop; brakes are never quite even

# The cases. The first is the prediction, and each of the others differs from it in one thing.
_LATE, _EARLY, _STRAIGHTENED, _CASES = 1, 2, 3, 13
_FASTER, _SOFTER, _HARDER = slice(4, 7), slice(7, 10), slice(10, 13)  # by axis
# The instants at which a path is evaluated, as shares of its duration. Turns end early.
_GRID = np.linspace(0.0, 1.0, 25) ** 2


def stop(pipeline: Pipeline, queries: Queries, now: int) -> Prediction:
    """Return the prediction for the instant at which the base would be at rest."""
    t, learned = pipeline.timeline.seconds(now), pipeline.learned
    inputs, adaptive = pipeline.inputs(pipeline.odometry), pipeline.settings.model == 'adaptive'
    drive, ground = learned.odometry.model.physical, learned.localiser.model.physical
    braking = learned.stops.braking(inputs, drive, _jitter(pipeline, t), fitted=adaptive)
    onset, spread = t + braking.delay, min(SIGMAS * braking.delay_error, MAX_SPREAD_S)
    # The motion over the ground follows that of the wheels so much later.
    trailing = ground.fit.estimate('delay').value if adaptive else 0.0
    forecasts = queries.forecasts(
        t, onset + spread + trailing, (), '' if adaptive else 'kinematic'
    )
    start = queries.prediction(forecasts, now, pipeline.timeline.stamp(onset))

    def states(*, in_map: bool) -> Array:
        """Return each case's pose and twist at its onset: (case, 6)."""
        times = np.add((onset, onset + spread, max(onset - spread, t)), trailing * in_map).tolist()
        found = np.array([queries.states(forecasts, each)[in_map] for each in times]).reshape(3, 6)
        cases = np.tile(found[0], (_CASES, 1))
        cases[[_LATE, _EARLY]] = found[1:]
        cases[_FASTER, 3:] += np.diag(
            np.copysign(SIGMAS * np.sqrt(start.covariance[4:]), found[0, 3:])
        )
        return cases

    own = states(in_map=False)
    profiles, duration = _profiles(np.abs(own[:, 3:]), braking, leaders(inputs))
    if inputs.commands.steered:  # A command to stop may centre the steering too.
        profiles[_STRAIGHTENED, 2] = 0.0
    end = pipeline.timeline.stamp(onset + duration) if duration else now
    in_map = start.in_map and _at_rest(
        pipeline.localiser, start.in_map, _end_poses(states(in_map=True), profiles), end
    )
    found = _at_rest(pipeline.odometry, start, _end_poses(own, profiles), end)
    return dataclasses.replace(found, in_map=in_map)


def _jitter(pipeline: Pipeline, t: float) -> float:
    """Return the standard deviation of the stop's delay on the link, s.

    That delay cannot be seen. It is taken to vary as those of the inputs do, and by more while the
    odometry is later than usual.
    """
    odometry, commands = pipeline.odometry.track.timing, pipeline.commands.timing
    stall = max(t - odometry.newest - odometry.age - odometry.period, 0.0)
    return math.sqrt(odometry.age_variance + commands.age_variance + stall**2)


def _profiles(speeds: Array, braking: Braking, axes: list[int]) -> tuple[Array, float]:
    """Return the displacements for each unit of initial velocity, and the first case's duration.

    The speeds are (case, axis), and the displacements (case, axis, instant).
    """
    rates, factors = np.tile(braking.rates, (_CASES, 1)), np.exp(SIGMAS * braking.log_rate_errors)
    np.fill_diagonal(rates[_SOFTER], braking.likely_rates / factors)
    hardest = braking.likely_rates * np.where(braking.seen, factors, UNSEEN_RATE_FACTOR)
    np.fill_diagonal(rates[_HARDER], hardest)
    speed, rate, lag = (each[..., axes, None] for each in (speeds + 1e-9, rates, braking.lags))
    knee = np.minimum(speed, rate * lag)  # where the ramp gives way to the exponential
    durations = (speed - knee) / rate + lag * np.log(np.maximum(knee / REST, 1.0))
    times = durations.max(axis=1, keepdims=True) * _GRID
    times[..., -1] = math.inf
    return travel(speed, rate, lag, times) / speed, float(durations[0].max())


def _end_poses(states: Array, profiles: Array) -> Array:
    """Return where each case ends: (case, 3). The yaws are unwrapped around the first case's."""
    x, y, turn = (states[:, 3:, None] * profiles).swapaxes(0, 1)
    first = states[0, 2] - math.pi
    yaws = (first + (states[:, 2:3] - first) % math.tau) + turn
    shift = (np.diff(x + 1j * y) * np.exp(0.5j * (yaws[:, 1:] + yaws[:, :-1]))).sum(axis=1)
    return np.column_stack((states[:, 0] + shift.real, states[:, 1] + shift.imag, yaws[:, -1]))


def _at_rest(lane: Lane, start: Prediction, poses: Array, stamp: int) -> Prediction:
    """Return the first case's pose, with the cases' spread added to the onset's covariance."""
    (x, y, theta), deviations, own = (
        poses[0].tolist(),
        (poses - poses[0]) / SIGMAS,
        start.covariance,
    )
    (xx, xy, _), (_, yy, _), (_, _, yaw) = (deviations.T @ deviations).tolist()
    pose, dx, dy = Pose(x, y, wrap(theta)), x - start.pose.x, y - start.pose.y
    swing = own.theta + SIDEWAYS_ERROR**2  # An error of the heading swings the whole path.
    covariance = Covariance(
        own.xx + xx + swing * dy * dy,
        own.xy + xy - swing * dx * dy,
        own.yy + yy + swing * dx * dx,
        own.theta + yaw,
        *own[4:],
    )
    assert lane.track.newest is not None
    height = lane.state.slope.height(lane.track.newest, pose)
    return dataclasses.replace(
        start, stamp=stamp, pose=pose, twist=Twist(), covariance=covariance, height=height
    )
