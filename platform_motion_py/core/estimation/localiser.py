"""Brings a localiser's late pose up to now, along what the odometry has done since."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..adapters.message import PlatformMotionMessage, stamp_of
from ..adapters.planar import moved_to, pose_only
from ..math.geometry import Pose, Twist, advance, compose, frame_offset, wrap
from ..math.history import History
from ..model.adaptive.tuning import STRIDE
from ..model.protocol import MotionModel, Scene, State
from ..model.uncertainty import Exposure
from ..streams.commands import Commands
from ..streams.correction import Corrections
from ..streams.dead_reckoning import DeadReckoning, follow
from ..streams.localiser_track import LocaliserTrack
from ..streams.mounting import is_base
from ..streams.outage import ROUGH, Outage
from ..streams.screening import Sample
from ..streams.track import TRAVEL
from .context import Context
from .continuation import STEP, continued_poses, continued_wheels
from .estimator import Estimator, exposure
from .odometer import Odometer
from .results import Prediction

FURTHEST = 2.0  # s that a prediction reaches before its start is carried on
HOP = 1.0  # s by which it is
STILL = 1e-3  # m or rad of travel in a hop, under which the wheels stand still
# Driving with no pose, from which the localiser seems to have died: s, and m. Some localisers
# speak only after each half metre, however long that takes.
MISSED, MISSED_DISTANCE = 5.0, 1.5
IDLE = 1e-3  # how much a second at rest adds to the uncertainty, as a share of one in motion
LONGEST_IDLE = 3600.0  # s
UNSEEN = 0.5  # m and rad that a robot may move before such a localiser speaks; and in each second
SLIP = 0.3  # the doubt of an outage's whole travel, as a share of that of a part
CONTINUES = (
    1.0  # m or rad; odometry that resumes further away after a clock jump is of another run
)


@dataclasses.dataclass(slots=True)
class _Silence:
    """What has happened since the newest pose."""

    carried: History[Sample] | None = None  # the track, continued by prediction
    offset: Pose | None = None  # as TF has it, kept while the odometry's history moves on
    moved: float = 0.0  # s of that in motion
    distance: float = 0.0  # m
    motion: float = 0.0  # the largest squared speed
    position_variance: float = 0.0  # m^2 and rad^2, for a time that the odometry does not cover
    yaw_variance: float = 0.0
    doubted: Outage | None = None  # one of the odometry that may be travel or a restart
    crossed: tuple[Outage, '_Silence'] | None = None  # the last one, and all this before it


class Localiser:
    """The localiser's side of the predictor. Its pose never times out: the model carries it on."""

    def __init__(
        self, context: Context, makers: Mapping[str, Callable[[], MotionModel]], odometer: Odometer
    ) -> None:
        """Start with nothing heard."""
        self.track = LocaliserTrack(context.faults, context.timeline)
        self.estimator = Estimator(self.track, context, makers)
        self._context, self._odometer = context, odometer
        self._corrections = Corrections(context.faults, context.timeline)
        self._silence = _Silence()
        self._learned = -math.inf  # the time of the last pose that was learned from
        self._kept: Prediction | None = None  # the last answer before the clock jumped

    def clear(self, last: Prediction | None) -> None:
        """Forget what was heard, but for the `last` prediction: the odometry may go on from it."""
        self.track.clear()
        self.estimator.void()
        self._corrections.clear()
        self._silence, self._kept = _Silence(doubted=self._silence.doubted), last or self._kept

    def add_pose(self, message: PlatformMotionMessage, stamp: int) -> bool:
        """Take a pose that is the track's to keep, and tell whether it was used."""
        track, estimator = self.track, self.estimator
        before, verdicts = track.newest, track.verdicts
        if not track.add(message, stamp, self._context.settings, self._reckoning):
            return False
        if track.verdicts != verdicts:
            estimator.forget()
        estimator.observe(before, self._measured_pose)
        self._check_frame(message.child_frame_id)
        self._silence, self._kept = _Silence(), None
        self._learn()
        self._carry()
        return True

    def add_correction(self, message: PlatformMotionMessage) -> bool:
        """Take the transform to the odometry's frame, and tell whether it is a change."""
        changed = self._corrections.add(message, self._odometer.track, self._context.settings)
        self._take_correction()
        return changed

    def follow_odometry(self) -> None:
        """Catch up with the odometry's new sample."""
        if self._kept:
            self._resume(self._kept)
        crossed, outages = self._silence.crossed, self._odometer.track.outages
        if crossed and outages[-1].start == crossed[0].start and outages[-1] != crossed[0]:
            self._silence = crossed[1]  # It has been explained anew.
        self._take_correction()
        self._carry()
        if outage := self._silence.doubted:
            self._context.faults.note(
                'pose doubted: travel or a restart',
                f'the odometry came back near its origin after {outage.end - outage.start:.1f} s, '
                'so either the robot drove there or the driver restarted; the map pose takes it '
                f'as {"a restart" if outage.restarted else "travel"}, and its covariance spans '
                'both: have the localiser give a pose',
            )

    def trace(
        self, odometry: Scene, times: Sequence[float], states: list[State]
    ) -> tuple[Scene, list[State]]:
        """Return the scene and the states at the rising times, given those of the odometry."""
        scene, start = self.scene(odometry.commands), odometry.anchor.t
        if times[-1] - start > 1e-6:
            count = math.ceil((times[-1] - start) / STRIDE - 1e-6)
            strides = [start + STRIDE * i for i in range(1, count)] + [times[-1]]
            ahead = self._odometer.estimator.trace(odometry, strides) if count > 1 else states[-1:]
            wheels = continued_wheels(odometry.motion, scene.anchor.t, strides, ahead)
            scene = scene._replace(wheels=wheels)
        behind = [self._between(scene, t) for t in times if t - scene.anchor.t <= 1e-7]
        later = times[len(behind) :]
        return scene, behind + self.estimator.trace(scene, later) if later else behind

    def exposure(self, scene: Scene, t: float, twist: Twist) -> Exposure:
        """Return what a prediction has to get right, all the way from the last real pose."""
        assert self.track.newest is not None
        wheels, silence = self._odometer.track.at(scene.anchor.t), self._silence
        anchor = scene.anchor._replace(twist=wheels[1]) if wheels else scene.anchor
        found = exposure(scene._replace(anchor=anchor), t, twist)
        age = max(0.0, t - self.track.newest.t)
        horizon = min(age, FURTHEST + silence.moved + IDLE * min(age, LONGEST_IDLE))
        unseen = self._odometer.track.stamps.newest  # Until then, the wheels tell.
        share = max(0.0, t - unseen) / found.horizon if found.horizon else 0.0
        return found._replace(
            horizon=horizon,
            motion=max(found.motion, silence.motion),
            blind=share * found.blind,
            overshoot=share * found.overshoot,
        )

    def prediction(
        self, scene: Scene, stamp: int, state: State, source: PlatformMotionMessage
    ) -> Prediction:
        """Complete a state with its covariance, which includes any doubt of the last pose."""
        exposed = self.exposure(scene, self._context.timeline.seconds(stamp), state[1])
        found = self.estimator.prediction(stamp, state, exposed, source)
        yaw = self._silence.yaw_variance + self.track.heading.variance
        if not yaw and not self._silence.position_variance:
            return found
        assert self.track.newest is not None
        lever = math.dist(found.pose[:2], self.track.newest.pose[:2])
        wider = found.covariance.widened(self._silence.position_variance + yaw * lever**2, yaw)
        return dataclasses.replace(found, covariance=wider)

    def rivals(self, t: float) -> tuple[Pose, ...]:
        """Return TF's composition for a time: with the odometry's arc, and with its newest."""
        sample = self.track.newest
        assert sample is not None
        offset = self._silence.offset or self._offset(sample)
        return tuple(compose(offset, pose) for pose in self._odometer.rivals(t))

    def _offset(self, sample: Sample) -> Pose:
        """Return the odometry's frame in the localiser's, by one of its poses."""
        wheels = self._odometer.track
        state = wheels.at(sample.t)
        return frame_offset(sample.pose, state[0] if state else wheels.history.items[0].pose)

    def _measured_pose(self, t: float) -> Pose | None:
        if not self._odometer.track.newest:
            return None
        scene = self.estimator.scene(self._context.commands.sent)
        return self._between(scene, t)[0]

    @property
    def _reckoning(self) -> DeadReckoning:
        return DeadReckoning(self._odometer.track.history, self.estimator.gyro)

    def scene(self, commands: Commands) -> Scene:
        """Return what is known at the newest pose, or at where that has been carried to."""
        scene, wheels = self.estimator.scene(commands), self._odometer.track.history
        if carried := self._silence.carried:
            return scene._replace(anchor=carried.items[-1], motion=carried, wheels=wheels)
        return scene._replace(wheels=wheels)

    def _learn(self) -> None:
        """Learn from the newest settled pose that the odometry, if later, has reached."""
        wheels, history = self._odometer.track.history.times, self.track.history
        if not wheels:
            return
        settled = min(history.index(wheels[-1] + STEP), len(history.times) - 2)
        if settled >= 0 and wheels[0] < history.times[settled] != self._learned:
            self._learned, scene = history.times[settled], self.scene(self._context.commands.sent)
            self.estimator.learn(scene._replace(anchor=history.items[settled + 1]))

    def _take_correction(self) -> None:
        if pose := self._corrections.pose(self._odometer.track, self._context.gyro):
            self.add_pose(pose_only(pose), stamp_of(pose))

    def _resume(self, last: Prediction) -> None:
        """Place the odometry's first sample after a clock jump in the map, as before the jump."""
        sample, self._kept = self._odometer.track.newest, None
        doubted, self._silence = self._silence.doubted, _Silence()
        if not sample or not last.in_map:
            return
        turn = abs(wrap(sample.pose.theta - last.pose.theta))
        if max(math.dist(sample.pose[:2], last.pose[:2]), turn) > CONTINUES:
            return
        in_map, stamp = last.in_map, self._context.timeline.stamp(sample.t)
        pose = compose(frame_offset(in_map.pose, last.pose), sample.pose)
        message = moved_to(
            in_map.source, (*pose[:2], in_map.height), in_map.orientation(pose.theta)
        )
        if self.add_pose(message, stamp):
            self._silence.position_variance = max(in_map.covariance.xx, in_map.covariance.yy)
            self._silence.yaw_variance = in_map.covariance.theta
            self._silence.doubted = doubted

    def _carry(self) -> None:
        """Carry the start on, while it is far behind the odometry."""
        wheels, silence = self._odometer.track.history, self._silence
        while self.track.newest and wheels.times:
            start = (silence.carried or self.track.history).items[-1]
            outage = next((o for o in self._odometer.track.outages if o.end > start.t), None)
            if outage and outage.start - FURTHEST <= start.t:
                self._cross(start, outage)
                continue
            if wheels.times[-1] - start.t <= FURTHEST:
                return
            silence.offset = silence.offset or self._offset(start)
            scene = self.scene(self._context.commands.sent)
            end = max(start.t + HOP, wheels.times[0])
            times = np.linspace(start.t, end, round(HOP / STEP) + 1)
            states = [(start.pose, Twist())] * (len(times) - 1)
            if end > start.t + HOP:
                silence.position_variance += UNSEEN**2
                silence.yaw_variance += UNSEEN**2
            elif np.ptp(wheels.integral(times)[:, TRAVEL], axis=0).max() > STILL:
                states = self.estimator.trace(scene, times[1:].tolist())
                silence.moved += HOP
                silence.distance += math.dist(start.pose[:2], states[-1][0][:2])
                silence.motion = max(silence.motion, exposure(scene, end, start.twist).motion)
                self._check_alive()
            silence.carried = continued_poses(
                scene.motion, times[1:].tolist(), states, self._reckoning
            )

    def _cross(self, start: Sample, outage: Outage) -> None:
        """Carry the start over an outage of the odometry, in which a model has nothing to read."""
        scene, silence = self.scene(self._context.commands.sent), self._silence
        silence.offset = silence.offset or self._offset(start)
        silence.crossed = outage, dataclasses.replace(silence, crossed=None)
        times, states = [outage.end], [(start.pose, start.twist)]
        if start.t < outage.start - 1e-3:
            times.insert(0, outage.start)
            states = self.estimator.trace(scene, times[:1])
        unseen = outage.end - max(start.t, outage.start)
        after = self._odometer.track.at(outage.end)
        end = advance(states[0][0], outage.travel, unseen), after[1] if after else Twist()
        states = [*states[: len(times) - 1], end]
        silence.carried = continued_poses(scene.motion, times, states, self._reckoning)
        # A mean twist says little of a part of the way, and wheels that slip little of all of it.
        span, (vx, vy, omega) = outage.end - outage.start, outage.travel
        share = unseen / span
        rough = ROUGH * (math.sqrt(unseen * span) if share < 1.0 else SLIP * span)
        silence.position_variance += outage.variances[0] * share**2 + rough**2 * (vx**2 + vy**2)
        silence.yaw_variance += outage.variances[1] * share**2 + (rough * omega) ** 2
        silence.doubted = outage if outage.ambiguous and share > 0.5 else silence.doubted

    def _between(self, scene: Scene, t: float) -> State:
        """Follow the wheels from the pose before `t`, and spread their miss at the one after."""
        history = scene.motion if t >= scene.motion.times[0] else self.track.history
        index, wheels = max(history.index(t), 0), self._odometer.track.history
        before, after = history.items[index], history.items[min(index + 1, len(history.items) - 1)]
        if t < before.t or after is before or after.run != before.run:
            return follow(wheels, before.t, before.pose, t)
        (pose, twist), (end, _) = (
            follow(wheels, before.t, before.pose, time) for time in (t, after.t)
        )
        share = (t - before.t) / (after.t - before.t)
        x, y = pose.x + share * (after.pose.x - end.x), pose.y + share * (after.pose.y - end.y)
        return Pose(x, y, wrap(pose.theta + share * wrap(after.pose.theta - end.theta))), twist

    def _check_alive(self) -> None:
        silence, repeated = self._silence, self._context.timeline.arrival - self._corrections.heard
        if min(silence.moved, repeated) > MISSED and silence.distance > MISSED_DISTANCE:
            self._context.faults.note(
                'pose missed: silent in motion',
                f'no pose has come for {silence.distance:.1f} m of driving, so the odometry '
                'carries the last one on: check the localiser',
            )

    def _check_frame(self, own: str) -> None:
        own, wheeled = own.lstrip('/'), self._odometer.track.message.child_frame_id.lstrip('/')
        if own and wheeled and own != wheeled and not (is_base(own) and is_base(wheeled)):
            self._context.faults.note(
                'pose doubted: frames differ',
                f"the pose is of '{own}' and the odometry of '{wheeled}', and nothing says how "
                'they are joined: give that in pose_mounting, or on /tf_static',
            )
