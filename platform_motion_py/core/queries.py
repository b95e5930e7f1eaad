"""Answers questions from one short trajectory, which is computed once for each input that matters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .checks.slope import Foreshortened
from .diagnostics.catalogue import Finding
from .math.geometry import Pose, State, Twist, advance, compose, wrap
from .math.history import Array
from .model.forecast import KNOT_S, Arc, Trajectory, continued, forecast
from .model.inputs import PredictionInputs
from .model.rollouts import rollouts
from .model.uncertainty import Covariance, ErrorFeatures, error_features, unscored_variances
from .pipeline import Lane, Pipeline
from .results import Prediction
from .streams.commands import Command, Steering
from .streams.sample import interpolate
from .streams.timeline import MAX_SKEW

MARGIN_S, MAX_SPAN_S = 0.03, 0.3  # the trajectory reaches past the next sample, by a tick or so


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

    def __init__(self, pipeline: Pipeline) -> None:
        """Put off running the model until the first question."""
        self._pipeline = pipeline
        self._present = pipeline.timeline.arrival + pipeline.settings.lookahead
        self._near: Forecasts | None = None

    def problem(self, now: float) -> Finding | None:
        """Return why nothing can be predicted at a time, if so."""
        pipeline, track = self._pipeline, self._pipeline.odometry.track
        stream, age = track.timing.stream, now - track.timing.newest
        timeout = pipeline.settings.odom_timeout
        if pipeline.ins and pipeline.ins_leads and (missing := pipeline.ins.missing(now, timeout)):
            return Finding(
                'INS incomplete', values={'missing': ' and '.join(missing), 'timeout': timeout}
            )
        if track.newest is None:
            return Finding('no input', stream)
        if age > timeout + 1e-9:
            return Finding('stale', stream, {'age': age, 'timeout': timeout})
        return (
            Finding('ahead of the clock', stream, {'lead': -age})
            if age < -MAX_SKEW - 1e-9
            else None
        )

    def forecasts(
        self, now: float, until: float, plan: Sequence[tuple[float, Command]] = (), model: str = ''
    ) -> Forecasts:
        """Return trajectories that reach `until`, were a plan sent next or another model used."""
        pipeline = self._pipeline
        if (
            self._near is None
            or until > self._near.until
            or plan
            or model
            or pipeline.commands.has_expired(now)
        ):
            period = min(
                each.period or math.inf
                for each in (pipeline.odometry.track.timing, pipeline.imu.timing)
            )
            near = self._present + KNOT_S * math.ceil(
                min(period + MARGIN_S, MAX_SPAN_S) / KNOT_S - 0.1
            )
            inputs = pipeline.inputs(pipeline.odometry)
            if plan or pipeline.commands.has_expired(now):
                commands = pipeline.commands.planned(now, inputs.anchor.t, plan)
                inputs = inputs._replace(commands=commands, obeyed=inputs.obeyed or bool(plan))
            elif until <= near and not model:
                self._near = self._run(inputs, near, pipeline.settings.model)
                return self._near
            return self._run(inputs, max(until, near), model or pipeline.settings.model)
        return self._near

    def states(self, forecasts: Forecasts, t: float) -> tuple[State, State | None]:
        """Return the state at a time, as measured or else as predicted; and that in the map."""
        pipeline, (_, own, in_map) = self._pipeline, forecasts
        if t - own.inputs.anchor.t > 1e-7:
            state = own.trajectory.at(t)
        else:
            state = interpolate(pipeline.odometry.track.history, t) or Arc(own.inputs.anchor).at(t)
        if in_map is None:
            return state, None
        return state, in_map.trajectory.at(
            t
        ) if t - in_map.inputs.anchor.t > 1e-7 else pipeline.anchor.measured(t)

    def prediction(self, forecasts: Forecasts, now: int, stamp: int) -> Prediction:
        """Return the prediction for a stamp, as made at `now`."""
        pipeline, seconds = self._pipeline, self._pipeline.timeline.seconds
        t, inputs, settings = seconds(stamp), forecasts.odometry.inputs, pipeline.settings
        (state, map_state), extra = self.states(forecasts, t), None
        if (unscored := (stamp - now) * 1e-9 - settings.lookahead) > KNOT_S:
            extra = Covariance(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0).widened(
                *unscored_variances(inputs, settings.model, t, unscored)
            )
        if overdue := bool(pipeline.odometry.track.timing.overdue(seconds(now))):
            extra = _sum(_stop_variances(state, inputs.anchor.pose), extra)
        in_map = None
        if forecasts.in_map and map_state:
            features = pipeline.anchor.error_features(forecasts.in_map.inputs, t, map_state[1])
            covariance = _covariance(pipeline.localiser, features, map_state, extra)
            covariance = pipeline.anchor.widened(
                covariance, map_state[0], pipeline.learned.heading.variance
            )
            in_map = _completed(
                pipeline.localiser, stamp, map_state, covariance, None, overdue=overdue
            )
        covariance = _covariance(
            pipeline.odometry, error_features(inputs, t, state[1]), state, extra
        )
        return _completed(pipeline.odometry, stamp, state, covariance, in_map, overdue=overdue)

    def rollouts(self, now: float, plans: Array, step: float, *, in_map: bool) -> Array:
        """Return the states (plan, step, 6) under checked plans whose first command is sent `now`."""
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
            forecasts = self.forecasts(
                now, ends[-1], list(zip(sent.tolist(), planned, strict=True))
            )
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

    def _map_inputs(self) -> PredictionInputs:
        return self._pipeline.anchor.inputs(self._pipeline.inputs(self._pipeline.localiser))

    def _run(self, inputs: PredictionInputs, until: float, model: str) -> Forecasts:
        pipeline = self._pipeline
        own = Forecast(
            inputs, forecast(model, pipeline.odometry.state.model, inputs, self._present, until)
        )
        # The adaptive model learns from the poses, and so predicts horizontal motion already.
        if climbs := pipeline.odometry.state.slope.climbs and model != 'adaptive':
            own = Forecast(inputs, Foreshortened(inputs.anchor, own.trajectory.at))
        if not pipeline.localiser.track.newest:
            return Forecasts(until, own, None)
        wheels = continued(pipeline.odometry.track.history, inputs.anchor, own.trajectory, until)
        inputs = self._map_inputs()._replace(commands=own.inputs.commands, wheels=wheels)
        trajectory = forecast(model, pipeline.localiser.state.model, inputs, self._present, until)
        if pipeline.localiser.state.slope.climbs and model != 'adaptive' and not climbs:
            trajectory = Foreshortened(inputs.anchor, trajectory.at)
        return Forecasts(until, own, Forecast(inputs, trajectory))


def _covariance(
    lane: Lane, features: ErrorFeatures, state: State, extra: Covariance | None
) -> Covariance:
    return _sum(
        lane.state.uncertainty.covariance(features, state[0].theta, lane.track.resolution), extra
    )


def _sum(a: Covariance, b: Covariance | None) -> Covariance:
    return Covariance(*[x + y for x, y in zip(a, b, strict=True)]) if b else a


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
