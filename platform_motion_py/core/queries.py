"""Answers questions from one short trajectory, computed once for each input that matters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .checks.slope import Foreshortened
from .diagnostics.catalogue import Finding
from .lane import Lane
from .math.geometry import Pose, State, Twist, advance, compose, wrap
from .math.history import Array
from .model.forecast import Arc, Trajectory, continued, forecast
from .model.horizons import KNOT_S
from .model.inputs import PredictionInputs
from .model.rollouts import rollouts
from .model.uncertainty import Covariance, ErrorFeatures, error_features, unscored_variances
from .pipeline import Pipeline
from .results import Prediction
from .streams.commands import Command, Steering
from .streams.sample import interpolate
from .streams.timeline import MAX_SKEW

# The trajectory reaches to when the next sample is due, and further by a tick or so.
MAX_PERIOD_S, MARGIN_S = 0.27, 0.03


class Forecast(NamedTuple):
    """One track's trajectory, and what it was predicted from."""

    inputs: PredictionInputs
    trajectory: Trajectory


class Forecasts(NamedTuple):
    """Those of the odometry and of the localiser, up to a time."""

    until: float
    odometry: Forecast
    in_map: Forecast | None


class Queries:
    """A view of the pipeline as it is after one input. Nothing here changes the pipeline."""

    def __init__(self, pipeline: Pipeline, *, serves_ticks: bool) -> None:
        """Put off running the model. `serves_ticks` is whether queries come between inputs."""
        self._pipeline, self._serves_ticks = pipeline, serves_ticks
        # Other inputs may go on for hours after the odometry, whose past can still be asked for.
        stale = pipeline.odometry.track.timing.newest + pipeline.settings.odom_timeout
        self._present = min(pipeline.timeline.arrival, stale) + pipeline.settings.lookahead
        self._near: Forecasts | None = None

    def problem(self, now: float) -> Finding | None:
        """Return why nothing can be predicted at a time, if so."""
        pipeline, track = self._pipeline, self._pipeline.odometry.track
        stream, age = track.timing.stream, now - track.timing.newest
        timeout = pipeline.settings.odom_timeout
        if pipeline.ins and pipeline.ins_leads and (missing := pipeline.ins.missing(now, timeout)):
            values = {'missing': ' and '.join(missing), 'timeout': timeout}
            return Finding('INS incomplete', values=values)
        if track.newest is None:
            return Finding('no input', stream)
        if age > timeout + 1e-9:
            return Finding('stale', stream, {'age': age, 'timeout': timeout})
        if age < -MAX_SKEW - 1e-9:
            return Finding('ahead of the clock', stream, {'lead': -age})
        return None

    def forecasts(
        self,
        now: float,
        until: float,
        plan: Sequence[tuple[float, Command]] = (),
        model: str = '',
        *,
        in_map: bool = True,
    ) -> Forecasts:
        """Return trajectories that reach `until`, were a plan sent next or another model used."""
        pipeline = self._pipeline
        unplanned = not plan and not pipeline.commands.has_expired(now)
        if unplanned and not model and self._near and until <= self._near.until:
            return self._near
        near, inputs = self._present + self._lead_s(), pipeline.inputs(pipeline.odometry)
        if not unplanned:
            commands = pipeline.commands.planned(now, inputs.anchor.t, plan)
            inputs = inputs._replace(commands=commands, obeyed=inputs.obeyed or bool(plan))
        elif until <= near and not model:
            self._near = self._run(inputs, near, pipeline.settings.model, in_map=True)
            return self._near
        return self._run(inputs, max(until, near), model or pipeline.settings.model, in_map=in_map)

    def states(self, forecasts: Forecasts, t: float) -> tuple[State, State | None]:
        """Return the state at a time, as measured or else as predicted; and that in the map."""
        pipeline, (_, own, in_map) = self._pipeline, forecasts
        if t - own.inputs.anchor.t > 1e-7:
            state = own.trajectory.at(t)
        else:
            state = interpolate(pipeline.odometry.track.history, t) or Arc(own.inputs.anchor).at(t)
        if in_map is None:
            return state, None
        if t - in_map.inputs.anchor.t > 1e-7:
            return state, in_map.trajectory.at(t)
        return state, pipeline.anchor.measured(t)

    def prediction(self, forecasts: Forecasts, now: int, stamp: int) -> Prediction:
        """Return the prediction for a stamp, as made at `now`."""
        pipeline, inputs = self._pipeline, forecasts.odometry.inputs
        settings, t = pipeline.settings, pipeline.timeline.seconds(stamp)
        state, map_state = self.states(forecasts, t)
        overdue = bool(pipeline.odometry.track.timing.overdue(pipeline.timeline.seconds(now)))
        extras = [_stop_variances(state, inputs.anchor.pose)] if overdue else []
        if (unscored := (stamp - now) * 1e-9 - settings.lookahead) > KNOT_S:
            position, yaw = unscored_variances(inputs, settings.model, t, unscored)
            extras.append(Covariance(position, 0.0, position, yaw, 0.0, 0.0, 0.0))
        in_map = None
        if forecasts.in_map and map_state:
            lane, anchor = pipeline.localiser, pipeline.anchor
            features = anchor.error_features(forecasts.in_map.inputs, t, map_state[1])
            covariance = _covariance(lane, features, map_state[0], extras)
            covariance = anchor.widened(
                covariance, map_state[0], pipeline.learned.heading.variance
            )
            in_map = _completed(lane, stamp, map_state, covariance, None, overdue=overdue)
        lane = pipeline.odometry
        covariance = _covariance(lane, error_features(inputs, t, state[1]), state[0], extras)
        return _completed(lane, stamp, state, covariance, in_map, overdue=overdue)

    def rollouts(self, now: float, plans: Array, step: float, *, in_map: bool) -> Array:
        """Return the states (plan, step, 6) under checked plans that start to be sent `now`."""
        pipeline, sent = self._pipeline, now + step * np.arange(plans.shape[1])
        steered = plans.shape[2] == 2
        if pipeline.settings.model == 'adaptive':
            inputs = pipeline.inputs(pipeline.odometry)
            commands = pipeline.commands.planned(now, inputs.anchor.t)
            commands.steered |= steered
            own = pipeline.odometry.state.model, inputs._replace(commands=commands)
            localiser = (pipeline.localiser.state.model, self._map_inputs()) if in_map else None
            return rollouts(own, localiser, sent, step, plans)
        found, ends = [], (sent + step).tolist()
        for plan in plans.tolist():
            planned = [Steering(*row) if steered else Twist(*row) for row in plan]
            timed = list(zip(sent.tolist(), planned, strict=True))
            forecasts = self.forecasts(now, ends[-1], timed, in_map=in_map)
            states = (self.states(forecasts, t)[in_map] for t in ends)
            found.append([(*state[0], *state[1]) for state in states if state])
        return np.array(found)

    def baselines(self, t: float) -> tuple[tuple[Pose, ...], tuple[Pose, ...]]:
        """Return what a consumer has without us, the arc and the newest pose; and those by TF."""
        pipeline, sample = self._pipeline, self._pipeline.odometry.track.newest
        assert sample is not None
        own = advance(sample.pose, sample.twist, t - sample.t), sample.pose
        if not pipeline.localiser.track.newest:
            return own, ()
        return own, tuple(compose(pipeline.anchor.offset, pose) for pose in own)

    def _lead_s(self) -> float:
        """Return how far the trajectory reaches past the present, for the ticks that follow."""
        pipeline = self._pipeline
        # With a gyro or a map pose, the state at the present depends a little on the later knots.
        fused = pipeline.imu.history.times or pipeline.localiser.track.newest
        if not (self._serves_ticks or fused):
            return 0.0
        odometry, imu = pipeline.odometry.track.timing, pipeline.imu.timing
        span = min(odometry.period or math.inf, imu.period or math.inf, MAX_PERIOD_S) + MARGIN_S
        return KNOT_S * math.ceil(span / KNOT_S - 0.1)

    def _map_inputs(self) -> PredictionInputs:
        return self._pipeline.anchor.inputs(self._pipeline.inputs(self._pipeline.localiser))

    def _run(
        self, inputs: PredictionInputs, until: float, name: str, *, in_map: bool
    ) -> Forecasts:
        """Predict the odometry, and from that the motion in the map."""
        odometry, localiser = self._pipeline.odometry, self._pipeline.localiser
        own = Forecast(inputs, forecast(name, odometry.state.model, inputs, self._present, until))
        # The adaptive model learns from the poses, and so predicts horizontal motion already.
        if climbs := name != 'adaptive' and odometry.state.slope.climbs:
            own = Forecast(inputs, Foreshortened(inputs.anchor, own.trajectory.at))
        if not in_map or not localiser.track.newest:
            return Forecasts(until, own, None)
        wheels = continued(odometry.track.history, inputs.anchor, own.trajectory, until)
        inputs = self._map_inputs()._replace(commands=inputs.commands, wheels=wheels)
        trajectory = forecast(name, localiser.state.model, inputs, self._present, until)
        if name != 'adaptive' and localiser.state.slope.climbs and not climbs:
            trajectory = Foreshortened(inputs.anchor, trajectory.at)
        return Forecasts(until, own, Forecast(inputs, trajectory))


def _covariance(
    lane: Lane, features: ErrorFeatures, pose: Pose, extras: list[Covariance]
) -> Covariance:
    learned = lane.state.uncertainty.covariance(features, pose.theta, lane.track.resolution)
    return Covariance(*map(sum, zip(learned, *extras, strict=True))) if extras else learned


def _stop_variances(state: State, last: Pose) -> Covariance:
    """Return the covariance by which a robot that stands at its `last` pose is two sigma off."""
    pose, twist = state
    position, yaw = math.dist(pose[:2], last[:2]), wrap(pose.theta - last.theta)
    return Covariance(*[0.25 * error**2 for error in (position, 0.0, position, yaw, *twist)])


def _completed(
    lane: Lane,
    stamp: int,
    state: State,
    covariance: Covariance,
    in_map: Prediction | None,
    *,
    overdue: bool,
) -> Prediction:
    (pose, twist), sample = state, lane.track.newest
    assert sample is not None
    height, reading = lane.state.slope.height(sample, pose), sample.reading
    source = lane.track.message.copy()
    return Prediction(
        stamp,
        pose,
        twist,
        covariance,
        source,
        height,
        reading.attitude,
        in_map,
        reading.askew,
        overdue,
        sample.segment,
    )
