"""Where the map pose is predicted from: the localiser's last pose, moved on while it is silent."""

import collections
import math
from collections.abc import Callable

import numpy as np

from ..config.limits import Limits
from ..diagnostics.faults import Faults
from ..math.geometry import Pose, State, Twist, advance, frame_offset, wrap
from ..math.history import History
from ..model.forecast import Trajectory
from ..model.inputs import PredictionInputs
from ..model.uncertainty import Covariance, ErrorFeatures, error_features
from ..streams.commands import Commands
from ..streams.dead_reckoning import follow
from ..streams.sample import VELOCITY, Sample, interpolate
from ..streams.timing import gap_limit
from ..streams.track import Track
from .outage import PATH_ERROR, Outage, explain, travelled

MAX_HORIZON_S, HOP_S = 2.0, 1.0  # an anchor that is older is moved on, by a hop at a time
MIN_DISPLACEMENT = 1e-3  # m or rad in a hop; with less, the wheels stand still
# Some localisers publish only after each half metre, however long that takes.
MAX_SILENT_S, MAX_SILENT_M = 5.0, 1.5
UNSEEN_MOTION = 0.5  # m and rad that a robot may move before such a localiser publishes
IDLE_SHARE, MAX_IDLE_S = 1e-3, 3600.0  # a second at rest adds this share of one in motion
SLIP_SHARE = 0.3  # the uncertainty of an outage's whole path, relative to that of a part
MAX_OUTAGES = 32

Forecast = Callable[[PredictionInputs, float], Trajectory]  # up to a time


class MapAnchor:
    """Keeps the anchor within reach of the model, and tracks the uncertainty that this adds."""

    def __init__(self, poses: Track, odometry: Track) -> None:
        """Start with no pose."""
        self._poses, self._odometry = poses, odometry
        self._outages: collections.deque[Outage] = collections.deque(maxlen=MAX_OUTAGES)
        self.restart()

    def restart(
        self, variances: tuple[float, float] = (0.0, 0.0), ambiguous: Outage | None = None
    ) -> None:
        """Start from the localiser's newest pose, with this much uncertainty in m^2 and rad^2."""
        self.ambiguous = ambiguous  # an outage since that pose that may be travel or a restart
        self._extrapolated: Sample | None = None
        self._offset: Pose | None = None  # `offset`, kept while the odometry's history moves on
        self._variances = variances  # for the time that the odometry does not cover
        self._moving_s = self._distance_m = self._motion = 0.0

    def inputs(self, at_pose: PredictionInputs) -> PredictionInputs:
        """Return the inputs at the anchor, given those at the newest pose."""
        anchor = self._extrapolated
        return at_pose._replace(anchor=anchor, motion=None) if anchor else at_pose

    def observe_break(self, commands: Commands, limits: Limits) -> None:
        """Explain the step to the odometry's newest sample, which starts a segment."""
        *_, last, first = self._odometry.history.items
        outages = self._outages
        if outages and outages[-1].end == last.t and not outages[-1].restarted:
            # The sample that ended the last outage was an outlier, so undo the step to it.
            outages.append(travelled(last, first))
        elif first.t - last.t > gap_limit(self._odometry.timing.period):
            outages.append(explain(last, first, commands, limits))

    def advance(self, at_pose: PredictionInputs, forecast: Forecast) -> None:
        """Move the anchor on over outages of the odometry, and while it is far behind that."""
        wheels = self._odometry.history
        while wheels.times:
            inputs = self.inputs(at_pose)
            start = inputs.anchor.t
            outage = next((each for each in self._outages if each.end > start), None)
            if outage and outage.start - MAX_HORIZON_S <= start:
                move = self._cross(inputs, forecast, outage)
            elif wheels.times[-1] - start > MAX_HORIZON_S:
                move = self._hop(inputs, forecast)
            else:
                return
            self._offset = self.offset
            t, (pose, twist) = move
            self._extrapolated = inputs.anchor._replace(t=t, pose=pose, twist=twist)

    def report(self, faults: Faults, silence: float) -> None:
        """Note why the anchor is uncertain. `silence` is the time since the last transform."""
        if outage := self.ambiguous:
            faults.note('doubted: travel or a restart', 'pose', silence=outage.end - outage.start)
        if min(self._moving_s, silence) > MAX_SILENT_S and self._distance_m > MAX_SILENT_M:
            faults.note('missed: silent in motion', 'pose', distance=self._distance_m)

    @property
    def offset(self) -> Pose:
        """The odometry's frame in the localiser's, as TF has it by the newest pose."""
        if self._offset:
            return self._offset
        sample, wheels = self._poses.newest, self._odometry.history
        assert sample is not None
        state = interpolate(wheels, sample.t)
        return frame_offset(sample.pose, state[0] if state else wheels.items[0].pose)

    def measured(self, t: float) -> State:
        """Return the state at a time up to the anchor's.

        It follows the wheels from the pose before, and spreads their error at the pose after.
        """
        poses, wheels = self._poses.history, self._odometry.history
        index = max(poses.index(t), 0)
        before = poses.items[index]
        after = poses.items[index + 1] if index + 1 < len(poses.items) else self._extrapolated
        if after and after is self._extrapolated:
            return follow(wheels, after.t, after.pose, t)
        pose, twist = follow(wheels, before.t, before.pose, t)
        if after is None or t < before.t or after.segment != before.segment:
            return pose, twist
        end, _ = follow(wheels, before.t, before.pose, after.t)
        share = (t - before.t) / (after.t - before.t)
        x = pose.x + share * (after.pose.x - end.x)
        y = pose.y + share * (after.pose.y - end.y)
        theta = wrap(pose.theta + share * wrap(after.pose.theta - end.theta))
        return Pose(x, y, theta), twist

    def error_features(self, inputs: PredictionInputs, t: float, twist: Twist) -> ErrorFeatures:
        """Return the features of a prediction, all the way from the last measured pose."""
        assert self._poses.newest is not None
        wheels = interpolate(self._odometry.history, inputs.anchor.t)
        own = error_features(inputs, t, twist, wheels and wheels[1])
        age = max(0.0, t - self._poses.newest.t)
        # Until the odometry's newest sample, the wheels show any manoeuvre.
        share = max(0.0, t - self._odometry.timing.newest) / own.horizon if own.horizon else 0.0
        return ErrorFeatures(
            min(age, MAX_HORIZON_S + self._moving_s + IDLE_SHARE * min(age, MAX_IDLE_S)),
            max(own.motion, self._motion),
            own.speed_change,
            own.turn_change,
            share * own.uncommanded,
            share * own.overshoot,
        )

    def widened(self, covariance: Covariance, pose: Pose, yaw_variance: float) -> Covariance:
        """Return the covariance at a pose, with the uncertainty of the anchor and of its yaw."""
        position, yaw = self._variances[0], self._variances[1] + yaw_variance
        if not position and not yaw:
            return covariance
        assert self._poses.newest is not None
        lever = math.dist(pose[:2], self._poses.newest.pose[:2])
        return covariance.widened(position + yaw * lever**2, yaw)

    def _add_variances(self, position: float, yaw: float) -> None:
        self._variances = self._variances[0] + position, self._variances[1] + yaw

    def _hop(self, inputs: PredictionInputs, forecast: Forecast) -> tuple[float, State]:
        """Return the time and the state of the anchor, one hop on."""
        anchor, wheels = inputs.anchor, self._odometry.history
        if (end := anchor.t + HOP_S) < wheels.times[0]:  # The pose is older than the odometry.
            self._add_variances(UNSEEN_MOTION**2, UNSEEN_MOTION**2)
            return wheels.times[0], (anchor.pose, Twist())
        if not _moves(wheels, anchor.t, end):
            return end, (anchor.pose, Twist())
        state = forecast(inputs, end).at(end)
        self._moving_s += HOP_S
        self._distance_m += math.dist(anchor.pose[:2], state[0][:2])
        self._motion = max(self._motion, error_features(inputs, end, anchor.twist).motion)
        return end, state

    def _cross(
        self, inputs: PredictionInputs, forecast: Forecast, outage: Outage
    ) -> tuple[float, State]:
        """Return the time and the state of the anchor at the end of an outage."""
        anchor, pose = inputs.anchor, inputs.anchor.pose
        if anchor.t < outage.start - 1e-3:
            pose, _ = forecast(inputs, outage.start).at(outage.start)
        span = outage.end - outage.start
        unseen = outage.end - max(anchor.t, outage.start)
        share = unseen / span
        # A mean twist says little about a part of the path, and slipping wheels little about all.
        error = PATH_ERROR * (math.sqrt(unseen * span) if unseen < span else SLIP_SHARE * span)
        vx, vy, omega = outage.twist
        self._add_variances(
            outage.variances[0] * share**2 + error**2 * (vx**2 + vy**2),
            outage.variances[1] * share**2 + (error * omega) ** 2,
        )
        if outage.ambiguous and share > 0.5:
            self.ambiguous = outage
        after = interpolate(self._odometry.history, outage.end)
        return outage.end, (advance(pose, outage.twist, unseen), after[1] if after else Twist())


def _moves(wheels: History[Sample], start: float, end: float) -> bool:
    displacements = wheels.integral(np.linspace(start, end, 11))[VELOCITY]
    return bool(np.ptp(displacements, axis=1).max() > MIN_DISPLACEMENT)
