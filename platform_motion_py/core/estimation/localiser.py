"""Brings a localiser's late pose up to now, along what the odometry has done since."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..inputs.commands import Commands
from ..inputs.screening import Sample
from ..inputs.track import SPAN, TRAVEL
from ..messages.message import PlatformMotionMessage
from ..messages.planar import pose_only
from ..models.adaptive.tuning import STRIDE, TAPS
from ..models.composed import follow
from ..models.protocol import MotionModel, Scene, State
from ..models.uncertainty import Exposure
from ..spatial.geometry import Pose, Twist, twist_between, wrap
from ..spatial.history import History
from .estimator import Estimator
from .surroundings import Surroundings

MAX_DELAY = 0.5 * SPAN  # s; the latest that a pose may come
FURTHEST = 2.0  # s that a prediction reaches before its start is carried on
HOP = 1.0  # s by which it is
MEMORY = 3.0  # s of its own track that a model may read, before its start
STEP = 0.1  # s between the predicted samples that continue a track
STILL = 1e-3  # m or rad of travel in a hop, under which the wheels stand still
MISSED = 5.0  # s of motion without a pose, from which the localiser seems to have died
IDLE = 1e-3  # how much a second at rest adds to the uncertainty, as a share of one in motion

_WHEELS_READ = float(TAPS[-1])  # s of the odometry that a model may read, before its start


class Localiser(Estimator):
    """The localiser's track. Its pose never times out: the start is carried on by the model."""

    def __init__(
        self,
        around: Surroundings,
        makers: Mapping[str, Callable[[], MotionModel]],
        odometry: Estimator,
    ) -> None:
        """Start with nothing heard."""
        super().__init__('pose', around, makers)
        self._odometry = odometry
        self._carried: History[Sample] | None = None  # the track, continued by prediction
        self._moved = self._motion = 0.0  # s of that in motion, and the largest squared speed

    def clear(self) -> None:
        """Forget what was heard, but not what was learned."""
        super().clear()
        self._carried, self._moved, self._motion = None, 0.0, 0.0

    def add_pose(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a pose, and tell whether it was used."""
        if not self.add(pose_only(message), now, MAX_DELAY, self._guide):
            return False
        own, wheeled = message.child_frame_id, self._odometry.track.message.child_frame_id
        # Frames such as base_link and base_footprint differ only in height.
        if own and wheeled and own != wheeled and not ('base' in own and 'base' in wheeled):
            self._around.faults.note(
                'pose doubted: frames differ',
                f"the pose is of '{own}' and the odometry of '{wheeled}', so the map's transform "
                "is off by their mounting: have the localiser publish the base's pose",
            )
        self._carried, self._moved, self._motion = None, 0.0, 0.0
        wheels, settled = self._odometry.track.history.times, self.track.history.times[-2:][0]
        if wheels and wheels[0] < settled < wheels[-1] + STEP:
            self.model.learn(self.scene(self._around.commands))
        self.carry()
        return True

    def carry(self) -> None:
        """Carry the start on, while it is far behind the odometry."""
        wheels = self._odometry.track.history
        while self.track.newest and wheels.times:
            start = (self._carried or self.track.history).items[-1]
            if wheels.times[-1] - start.t <= FURTHEST:
                return
            scene = self.scene(self._around.commands)
            end = max(start.t + HOP, wheels.times[0])
            times = np.linspace(start.t, end, round(HOP / STEP) + 1)
            driven = wheels.integral(times)[:, TRAVEL]
            states = [(start.pose, Twist())] * (len(times) - 1)
            if end == start.t + HOP and np.ptp(driven, axis=0).max() > STILL:
                states = self.trace(scene, times[1:].tolist())
                self._moved += HOP
                if self._moved > MISSED:
                    self._around.faults.note(
                        'pose missed: silent in motion',
                        f'no pose has come for {self._moved:.0f} s of driving, so the odometry '
                        'carries the last one on: check the localiser',
                    )
                self._motion = max(self._motion, super().exposure(scene, end, start.twist).motion)
            self._carried = scene.motion.fork(start.t - MEMORY)
            for t, (pose, twist) in zip(times[1:].tolist(), states, strict=True):
                last = self._carried.items[-1]
                travel = twist_between(last.pose, pose, t - last.t)
                sample = Sample(t, pose, twist, travel, last.run, last.reading)
                guided = self._guide(last.t, t) or travel
                self._carried.append(t, sample, (*travel, *guided, 0.0, 0.0, 0.0), last.t)

    def scene(self, commands: Commands) -> Scene:
        """Return what is known at the newest pose, or at where that has been carried to."""
        scene, wheels = super().scene(commands), self._odometry.track.history
        if self._carried:
            return scene._replace(
                anchor=self._carried.items[-1], motion=self._carried, wheels=wheels
            )
        return scene._replace(wheels=wheels)

    def ahead(self, odometry: Scene, times: Sequence[float], states: list[State]) -> Scene:
        """Return the scene with the wheels going on as predicted: `states` at rising `times`."""
        scene, start = self.scene(odometry.commands), odometry.anchor.t
        if times[-1] - start <= 1e-6:
            return scene
        count = math.ceil((times[-1] - start) / STRIDE - 1e-6)
        times = [start + STRIDE * i for i in range(1, count)] + [times[-1]]
        states = self._odometry.trace(odometry, times) if count > 1 else states[-1:]
        return scene._replace(wheels=_continued(odometry.motion, scene.anchor.t, times, states))

    def trace(self, scene: Scene, times: Sequence[float]) -> list[State]:
        """Return the state at each of the rising times.

        Between poses, which may be far apart, the odometry gives the shape of the motion.
        """
        behind = [self._between(scene, t) for t in times if t - scene.anchor.t <= 1e-7]
        ahead = times[len(behind) :]
        return behind + super().trace(scene, ahead) if ahead else behind

    def exposure(self, scene: Scene, t: float, twist: Twist) -> Exposure:
        """Return what a prediction has to get right, all the way from the last real pose."""
        assert self.track.newest is not None
        wheels = self._odometry.track.at(scene.anchor.t)
        anchor = scene.anchor._replace(twist=wheels[1]) if wheels else scene.anchor
        _, motion, speed_change, turn_change = super().exposure(
            scene._replace(anchor=anchor), t, twist
        )
        age = max(0.0, t - self.track.newest.t)
        horizon = min(age, FURTHEST + self._moved + IDLE * age)
        return Exposure(horizon, max(motion, self._motion), speed_change, turn_change)

    def _between(self, scene: Scene, t: float) -> State:
        """Follow the wheels from the pose before `t`, and spread their miss at the one after."""
        history = scene.motion if t >= scene.motion.times[0] else self.track.history
        index, wheels = max(history.index(t), 0), self._odometry.track.history
        before, after = history.items[index], history.items[min(index + 1, len(history.items) - 1)]
        if t < before.t or after is before or after.run != before.run:
            return follow(wheels, before.t, before.pose, t)
        (pose, twist), (end, _) = (
            follow(wheels, before.t, before.pose, time) for time in (t, after.t)
        )
        share = (t - before.t) / (after.t - before.t)
        dx, dy, turn = (
            after.pose.x - end.x,
            after.pose.y - end.y,
            wrap(after.pose.theta - end.theta),
        )
        return Pose(
            pose.x + share * dx, pose.y + share * dy, wrap(pose.theta + share * turn)
        ), twist

    def _guide(self, start: float, end: float) -> Twist | None:
        wheels = self._odometry.track.history
        if not wheels.times or start < wheels.times[0] or end > wheels.times[-1] + HOP:
            return None
        dt, gyro = max(end - start, 1e-6), self._gyro_check.reading(self._around.gyro)
        twist = twist_between(Pose(), follow(wheels, start, Pose(), end)[0], dt)
        if gyro and gyro.since <= start and end <= gyro.until:
            return twist._replace(omega=wrap(gyro.between(start, end)) / dt)
        return twist


def _continued(
    history: History[Sample], since: float, times: Sequence[float], states: Sequence[State]
) -> History[Sample]:
    """Return what a model may read of a track from `since` on, continued by predicted states."""
    result, last = history.fork(since - _WHEELS_READ), history.items[-1]
    for t, (pose, twist) in zip(times, states, strict=True):
        travel, start, half = (
            twist_between(last.pose, pose, t - last.t),
            last.t,
            0.5 * (t - last.t),
        )
        if (
            half > 0.5 * STEP + 1e-6
        ):  # In two halves, so that the later one is near the last twist.
            late = Twist(*[0.5 * (mean + end) for mean, end in zip(travel, twist, strict=True)])
            early = Twist(*[2.0 * mean - then for mean, then in zip(travel, late, strict=True)])
            result.append(t - half, last, (*early, *travel, 0.0, 0.0, 0.0), start)
            start, travel = t - half, late
        last = Sample(t, pose, twist, travel, last.run, last.reading)
        result.append(t, last, (*travel, *twist, 0.0, 0.0, 0.0), start)
    return result
