"""The yaw of a localiser that measures only positions, or whose orientation is of no use."""

import cmath
import math

from ..adapters.planar import Reading
from ..math.geometry import Pose, advance, wrap
from ..math.history import History
from .screening import Sample

MEMORY = 0.6  # m of travel, a radian of turn counting as one: long for noise, short for slip
LEAST_SPREAD = 0.04  # m; RMS distance of the positions from their mean, to show a direction
OFF = 0.3  # rad by which a yaw that never changes must be wrong
TURNING = 10.0  # rad over which the sense of the turns is compared
REVERSED = 0.9  # share of that which a yaw that runs clockwise turns against the wheels
STEADY = 0.7  # mean resultant length of an angle that is constant

STUCK = 'never changes, as if only the position were measured'
MIRRORED = 'turns the wrong way, as a compass heading does'


class HeadingFromTravel:
    """Finds the rotation that best lays the odometry's recent path on the localiser's.

    That is a weighted Procrustes fit. The yaw is then the odometry's, plus that rotation.
    """

    def __init__(self) -> None:
        """Start by believing the orientation."""
        self.fault: str | None = None  # what is wrong with it, while it is replaced
        self._opposed, self._turned = 0.0, 0.1  # rad lately turned against the wheels, and in all
        # In a mirrored frame it does that too, and is right. The path then lies as far to one
        # side of the yaw as the wheels' does to the other. This is the mean sum of the two.
        self._mirror = 1.0 + 0j
        self.restart()

    def restart(self) -> None:
        """Forget the paths."""
        self.variance = 0.0  # rad^2; of the yaw that replaces the reported one
        self._last: tuple[Pose, Pose, int] | None = None  # as reported, the wheels', their run
        self._standing = 0.0  # rad that the wheels have turned since the yaw last changed
        self._rotation: float | None = None
        self._weight, self._spreads, self._means, self._product = 0.0, [0.0, 0.0], [0j, 0j], 0j

    @property
    def advice(self) -> str | None:
        """What the user should know, while the orientation is replaced."""
        return self.fault and (
            f"pose and odometry disagree: the pose's orientation {self.fault}, so its travel and "
            'the wheels give the yaw: have the localiser publish it, counter-clockwise from x'
        )

    def mended(self, t: float, reading: Reading, wheels: History[Sample]) -> Reading:
        """Take a reading at time `t`, and return it with the better of the two yaws."""
        if (index := wheels.index(t)) < 0:
            return reading
        sample, pose = wheels.items[index], reading.pose
        driven = advance(sample.pose, sample.twist, min(t - sample.t, 1.0))
        last, self._last = self._last, (pose, driven, sample.run)
        if last is None or last[2] != sample.run:
            self._weight, self._rotation = 0.0, None
        else:
            turn = wrap(driven.theta - last[1].theta)
            step = math.dist(driven[:2], last[1][:2])
            self._fit(complex(*pose[:2]), complex(*driven[:2]), step, abs(turn))
            self._judge(pose, wrap(pose.theta - last[0].theta), driven, turn, step)
        if not self.fault:
            self.variance = 0.0
            return reading
        if self._rotation is None:
            self.variance = math.pi**2 / 3.0
            return reading
        return reading._replace(pose=pose._replace(theta=wrap(driven.theta + self._rotation)))

    def _fit(self, seen: complex, driven: complex, step: float, turn: float) -> None:
        """Add a pair of positions, weighted by the `step` since the last, as Welford's sums."""
        if step < 1e-6:
            return
        keep = math.exp(-min(step + turn, MEMORY) / MEMORY) if self._weight else 0.0
        before, self._weight = keep * self._weight, keep * self._weight + step
        a, b, share = seen - self._means[0], driven - self._means[1], step / self._weight
        self._means = [self._means[0] + share * a, self._means[1] + share * b]
        self._product = keep * self._product + before * share * a * b.conjugate()
        self._spreads = [
            keep * spread + before * share * abs(d) ** 2
            for spread, d in zip(self._spreads, (a, b), strict=True)
        ]
        if min(self._spreads) > LEAST_SPREAD**2 * self._weight:
            unexplained = 1.0 - abs(self._product) ** 2 / math.prod(self._spreads)
            if unexplained < 0.3:
                self._rotation = cmath.phase(self._product)
                self.variance = max(unexplained, 0.0) * max(share, 0.1) + 1e-4

    def _judge(self, pose: Pose, change: float, driven: Pose, turn: float, step: float) -> None:
        self._standing = 0.0 if change else self._standing + turn
        both = min(abs(change), abs(turn))
        keep = math.exp(-both / TURNING)
        self._opposed = keep * self._opposed + both * (change * turn < 0.0)
        self._turned = keep * self._turned + both
        error = 0.0
        if self._rotation is not None:
            error = wrap(pose.theta - driven.theta - self._rotation)
            sides = sum(
                cmath.phase(complex(x, y) - mean) - theta
                for (x, y, theta), mean in zip((pose, driven), self._means, strict=True)
            )
            self._mirror += min(0.3 * step, 0.2) * (cmath.rect(1.0, sides) - self._mirror)
        if not change and (self.fault == STUCK or max(abs(self._standing), abs(error)) > OFF):
            self.fault = STUCK
        elif self._opposed > REVERSED * self._turned and abs(self._mirror) < STEADY:
            self.fault = MIRRORED
        elif self.fault == STUCK or self._opposed < 0.5 * self._turned:
            self.fault = None
