"""Corrections for poses that repeat, flip or are rounded, and a twist for poses without one."""

import collections
import math

import numpy as np

from ..adapters.planar import Reading
from ..diagnostics.faults import BadInput
from ..math.geometry import Pose, Twist, advance, clip, twist_between, wrap
from ..math.history import History
from ..math.hysteresis import Hysteresis
from .pose_gate import MAX_TWIST
from .sample import Sample
from .timing import MIN_GAP_S

MAX_TICK_M = 0.015  # a smaller step of the pose may be one tick of a coarse encoder
LEVER_M = 0.3  # the distance that a radian of yaw counts as
MAX_REPEAT_S = 0.5  # odometry that repeats its pose for longer has stopped

MIN_FLIP_RAD, FLIP_TOLERANCE_RAD = 1.0, 0.35
MAX_FLIP_S = 2.0  # a yaw that stays flipped for longer has been reset
FLIP_MEMORY_S = 60.0
MAX_FLIP_SHIFT_M = 0.15  # a pose that also moves further has been reset

MIN_RESOLUTION_M = 0.002  # a finer one is lost in any source's noise

DIFFERENCING_WINDOWS_S = 0.04, 0.09, 0.19, 0.34  # a short one lags less, a long one is less noisy
REFERENCE_WINDOW = 2  # the one against which all are scored, once it has passed
DIFFERENCING_MEMORY_S = 20.0


class RepeatFilter:
    """Drops a measurement that is published again under a new stamp.

    An unchanged pose is normal at rest, between encoder ticks, and while wheels spin. So it is
    dropped only from a source that keeps repeating a pose and then catching up in one large step.
    """

    def __init__(self, *, holds: bool) -> None:
        """Take whether the source is presumed to hold its poses, until it shows otherwise."""
        self._holds = Hysteresis(2, 2, active=holds)
        self._since = -math.inf  # when the pose last changed
        self._step = 0.0  # m by which it did
        self._held_s = 0.0  # for how long the pose before was held
        self._repeated: Reading | None = None  # the last reading, if it repeated the pose

    def filtered(self, t: float, reading: Reading, last: Sample, wheels: Twist | None) -> Reading:
        """Return the reading to use after `last`, or raise BadInput."""
        if reading.pose != last.reading.pose:
            return self._moved(t, reading, last.reading.pose)
        self._repeated = reading
        twist = last.twist
        if wheels:
            stale = self._holds.active and math.hypot(*wheels) * (t - last.t) > 0.01
        else:
            held = self._holds.active and t - self._since < min(1.5 * self._held_s, MAX_REPEAT_S)
            # A whole message again is a repeat too, unless ticks explain it.
            smooth = math.dist(twist, last.velocity) < 0.1 * math.hypot(*twist)
            copied = reading.twist == last.reading.twist and (smooth or self._step > MAX_TICK_M)
            moving = any(twist) and any(last.velocity) and t - last.t < MAX_REPEAT_S
            stale = held or (copied and moving)
        if stale:
            raise BadInput('repeated under a new stamp')
        return reading

    def _moved(self, t: float, reading: Reading, before: Pose) -> Reading:
        x, y, theta = reading.pose
        self._step = math.hypot(x - before.x, y - before.y, LEVER_M * wrap(theta - before.theta))
        self._held_s = t - self._since
        self._since = t
        repeated, self._repeated = self._repeated, None
        if not repeated:
            self._holds.update(False)
        elif self._step > MAX_TICK_M:
            self._holds.update(True)
        if self._holds.active and repeated and not any(repeated.twist):
            # The driver differences its own repeats, so this twist is too high by as much.
            return reading._replace(twist=(None, None, None))
        return reading


class FlipFilter:
    """Undoes a yaw that flips and flips back, as that of a symmetric marker or tag does.

    A first flip may be a reset, and is followed. Once one has come back, similar ones are undone.
    """

    def __init__(self) -> None:
        """Start with no flip."""
        self._size = 0.0  # rad, of the flip that is known to come back
        self._seen = -math.inf  # when that last happened
        self._followed = -math.inf, 0.0  # the time and the angle of the last that was let through
        self._unflipped = -math.inf  # when the yaw was last as expected

    def angle(self, t: float, pose: Pose, last: Sample, yaw_rate: float) -> float:
        """Return the angle to take off the yaw of a pose that follows `last`; mostly 0."""
        dt = t - last.t
        angle = wrap(pose.theta - last.pose.theta - yaw_rate * dt)
        if abs(angle) < MIN_FLIP_RAD or dt > MIN_GAP_S:
            self._unflipped = t
            return 0.0
        reach = MAX_FLIP_SHIFT_M + 2.0 * math.hypot(*last.twist[:2]) * dt
        if math.dist(pose[:2], last.pose[:2]) > reach:
            return 0.0
        when, earlier = self._followed
        size = abs(angle)
        if t - self._seen > FLIP_MEMORY_S or abs(size - self._size) > FLIP_TOLERANCE_RAD:
            if t - when < MAX_FLIP_S and abs(wrap(angle + earlier)) < FLIP_TOLERANCE_RAD:
                quarters = round(size / (0.5 * math.pi)) * 0.5 * math.pi
                self._size = quarters if abs(size - quarters) < FLIP_TOLERANCE_RAD else size
                self._seen = t
        elif t - when < MIN_GAP_S and abs(wrap(angle - earlier)) < FLIP_TOLERANCE_RAD:
            return 0.0  # The track has yet to follow the flip that was let through.
        elif t - self._unflipped < MAX_FLIP_S:
            self._seen = t
            return math.copysign(self._size, angle)
        self._followed = t, angle
        return 0.0


def resolution(pose: Pose) -> tuple[float, float]:
    """Return the steps in which x and y can change if they are large float32 values; else 0."""
    x, y, _ = pose
    if abs(x) + abs(y) < MIN_RESOLUTION_M * 2**23:
        return 0.0, 0.0
    if float(np.float32(x)) != x or float(np.float32(y)) != y:
        return 0.0, 0.0
    return float(np.spacing(np.float32(abs(x)))), float(np.spacing(np.float32(abs(y))))


def refined(pose: Pose, steps: tuple[float, float], last: Sample, t: float, twist: Twist) -> Pose:
    """Return where the twist leads, held within what rounds to the reported position."""
    (ax, ay, aw), (bx, by, bw) = last.twist, twist
    x, y, _ = advance(last.pose, (0.5 * (ax + bx), 0.5 * (ay + by), 0.5 * (aw + bw)), t - last.t)
    return Pose(
        clip(x, pose.x - 0.5 * steps[0], pose.x + 0.5 * steps[0]),
        clip(y, pose.y - 0.5 * steps[1], pose.y + 0.5 * steps[1]),
        pose.theta,
    )


class Differencer:
    """Differences each axis over the window that has best predicted the motion that followed."""

    def __init__(self) -> None:
        """Start with the reference window."""
        windows = range(len(DIFFERENCING_WINDOWS_S))
        self._errors = [[1e-12 * (i != REFERENCE_WINDOW) for i in windows] for _ in range(3)]
        self._pending: collections.deque[tuple[float, list[Twist]]] = collections.deque(maxlen=256)

    def twist(self, history: History[Sample], last: Sample, t: float, pose: Pose) -> Twist:
        """Return the twist at a pose after `last`, one of the history's last two samples."""
        starts, candidates = [], []
        for window in DIFFERENCING_WINDOWS_S:
            index = max(0, history.index(t - window))
            while history.items[index].segment != last.segment:
                index += 1
            start = last if history.times[index] > last.t else history.items[index]
            starts.append(start.t)
            candidates.append(twist_between(start.pose, pose, t - start.t))
        keep = math.exp((last.t - t) / DIFFERENCING_MEMORY_S)
        self._score(starts[REFERENCE_WINDOW], candidates[REFERENCE_WINDOW], keep)
        self._pending.append((t, candidates))
        best = [candidates[each.index(min(each))][axis] for axis, each in enumerate(self._errors)]
        return Twist(*[clip(value, -top, top) for value, top in zip(best, MAX_TWIST, strict=True)])

    def _score(self, start: float, actual: Twist, keep: float) -> None:
        """Score the estimates that were made at `start` against the `actual` twist since then."""
        while self._pending and self._pending[0][0] <= start:
            then, estimates = self._pending.popleft()
            if then != start:
                continue
            for axis, errors in enumerate(self._errors):
                for i, estimate in enumerate(estimates):
                    errors[i] = keep * errors[i] + abs(estimate[axis] - actual[axis])
