"""What must hold of every simulated drive, whatever went wrong in it."""

import bisect
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from platform_motion_py.core import (
    Limits,
    PlatformMotionMessage,
    Pose,
    Prediction,
    Predictor,
    Twist,
)
from platform_motion_py.core.delivery import deliver
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.geometry import advance, compose, frame_offset

from .scenario import TICK, Scenario, Truth, play

GRACE = 2.0  # s after the start, and after each upset, in which nothing is judged
RELEARNING = 5.0  # s after each upset, before the errors are compared with the baseline's
WORSE = 1.1, 0.005  # a factor and m, within which an RMS error is as good as the baseline's
SIGMAS, HARMLESS = 5.0, 0.05  # an error beyond so many sigma, and so many m, needs a warning
LINGER = 5.0  # s for which the diagnostics show a fault after it last happened
ASKED, REPORTED = 5, 25  # ticks between questions, and between looks at the status
INVARIANTS = 'worse than the baseline', 'confidently wrong', 'a needless warning'


class Breach(NamedTuple):
    """An invariant that did not hold, when, and by how much."""

    invariant: str
    t: float
    detail: str


class _Answer(NamedTuple):
    t: float
    frame: str
    error: float  # m; infinite if there was no prediction
    sigmas: float
    baseline: float  # m; the arc's, or in the map that of TF's composition with the arc


class _Baseline:
    """What a consumer works out from the messages that have arrived."""

    def __init__(self) -> None:
        self.wheels: tuple[Truth, PlatformMotionMessage] | None = None
        self._poses: list[tuple[Truth, Pose]] = []
        self._offset: Pose | None = None

    def add(self, stream: str, measured: Truth, message: PlatformMotionMessage) -> None:
        if stream == 'odom':
            self.wheels = measured, message
        elif stream == 'pose':
            self._poses.append((measured, _pose(message)))
        while self.wheels and self._poses and self._poses[0][0].t <= self.wheels[0].t:
            then, pose = self._poses.pop(0)
            self._offset = frame_offset(pose, then.pose)

    def at(self, t: float) -> tuple[Pose, Pose | None]:
        assert self.wheels is not None
        measured, message = self.wheels
        twist = Twist(message.velocity[0], message.velocity[1], message.rotation_rate[2])
        arc = advance(_pose(message), twist, t - measured.t)
        return arc, self._offset and compose(self._offset, arc)


def breaches(scenario: Scenario) -> list[Breach]:
    """Drive a predictor on default settings through a scenario, and return what did not hold."""
    answers, warnings = _drive(scenario)
    found = list(_worse(scenario, answers))
    warned = [t for t, _ in warnings]
    for t, frame, error, sigmas, _ in answers:
        shown = bisect.bisect(warned, t + REPORTED * TICK) - bisect.bisect(warned, t - LINGER)
        if sigmas > SIGMAS and error > HARMLESS and not shown:
            found.append(Breach(INVARIANTS[1], t, f'{error:.3f} m, {sigmas:.0f} sigma in {frame}'))
    if not scenario.upsets:
        found += [Breach(INVARIANTS[2], t, text) for t, text in warnings[:1]]
    return found


def _drive(scenario: Scenario) -> tuple[list[_Answer], list[tuple[float, str]]]:
    """Return the answers that are to be judged, and each warning with its time."""
    # Only whether the base can drive sideways is configured.
    names = 'min_vel_y', 'max_vel_y', 'acc_lim_y'
    sideways = {name: getattr(scenario.model.limits, name) for name in names}
    predictor = Predictor(limits=Limits().updated(sideways))
    baseline = _Baseline()
    truths: dict[int, Truth] = {}  # by the clock's microseconds
    counts: dict[str, int] = {}
    answers: list[_Answer] = []
    warnings: list[tuple[float, str]] = []
    for item in play(scenario):
        if not isinstance(item, Truth):
            deliver(predictor, item)
            if isinstance(message := item.content, PlatformMotionMessage):
                baseline.add(item.stream, truths[message.timestamp], message)
            continue
        truths[item.now // 1000] = item
        tick = round(item.t / TICK)
        if tick % REPORTED == 0:
            status = predictor.status(item.now)
            new = [text for k, text in status.advice.items() if status.counts[k] != counts.get(k)]
            warnings += [(item.t, text) for text in (*new, status.disagreement) if text]
            counts = status.counts
        if tick % ASKED == 3 and _span(scenario, item.t, GRACE) is not None:
            found = predictor.predict(item.now)
            arc, composed = baseline.at(item.t)
            answers.append(_answer(item.t, 'odom', found, arc, item.pose))
            if composed:
                in_map = found and found.in_map
                answers.append(_answer(item.t, 'map', in_map, composed, item.in_map))
    return answers, warnings


def _span(scenario: Scenario, t: float, grace: float) -> int | None:
    """Return how many upsets are over at a time, or None within one or its grace."""
    if t < GRACE or any(start <= t < end + grace for _, start, end in scenario.upsets):
        return None
    return sum(end < t for _, _, end in scenario.upsets)


def _answer(t: float, frame: str, found: Prediction | None, baseline: Pose, true: Pose) -> _Answer:
    theirs = math.dist(baseline[:2], true[:2])
    if found is None:
        return _Answer(t, frame, math.inf, 0.0, theirs)
    xx, xy, yy, *_ = found.covariance
    error = np.subtract(found.pose, true)[:2]
    sigmas = math.sqrt(error @ np.linalg.solve([[xx, xy], [xy, yy]], error))
    return _Answer(t, frame, math.hypot(*error), sigmas, theirs)


def _worse(scenario: Scenario, answers: list[_Answer]) -> Iterator[Breach]:
    spans: dict[tuple[str, int], list[_Answer]] = {}
    for answer in answers:
        if (count := _span(scenario, answer.t, RELEARNING)) is not None:
            spans.setdefault((answer.frame, count), []).append(answer)
    for (frame, _), span in spans.items():
        ours, theirs = np.sqrt(np.mean([(a.error**2, a.baseline**2) for a in span], axis=0))
        if ours > WORSE[0] * theirs + WORSE[1]:
            yield Breach(INVARIANTS[0], span[0].t, f'{ours:.3f} m for {theirs:.3f} in {frame}')


def _pose(message: PlatformMotionMessage) -> Pose:
    return Pose(*message.position[:2], quaternion.yaw_of(message.orientation))
