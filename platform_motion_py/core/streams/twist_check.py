"""Checks a track's reported twist against its poses, and says what to make of each axis."""

import cmath
import itertools
import math

from ..config.settings import Settings
from .agreement import CHUNK, KEEP, Agreement, scale_cause
from .screening import Sample, Screen
from .signatures import SILENT, Signature

LEAST = 0.02, 0.02, 0.04  # m, m and rad of travel in a chunk; less is no evidence
SKID = 0.5  # m per rad that a skidding base, or a sensor off its axle, strays as it turns
AXES = 'linear.x', 'linear.y', 'angular.z'
_FROZEN = "the pose stands still while the twist's {} moves: check that the pose is filled in"

Gains = tuple[float | None, ...]  # what to multiply each axis by; None is not available


class TwistCheck:
    """Compares travel by the twist with travel by the poses, axis by axis."""

    def __init__(self) -> None:
        """Start by believing the twist."""
        self.gains: Gains = 1.0, 1.0, 1.0
        self.faulty = [False] * 3
        self._axes = [Agreement() for _ in range(3)]
        self._signatures = [Signature() for _ in range(3)]
        # The linear velocity, read in the other twist_frame and with a mirrored heading.
        self._conventions = [Agreement(), Agreement()]
        self._moved = [0.0] * 3  # in the last chunk
        self._standing = 0.0  # share of the twist's recent motion in which the whole pose stood
        self._chunk: list[Sample] = []

    def observe(self, before: Sample, after: Sample, screen: Screen, twist_frame: str) -> bool:
        """Take two successive samples, and tell whether an axis has just been found faulty."""
        if before.run != after.run:
            self._chunk = []
            return False
        self._chunk += [after] if self._chunk else [before, after]
        if after.t - self._chunk[0].t < CHUNK:
            return False
        self._compare(self._chunk, screen, twist_frame)
        self._chunk = []
        before_verdicts = self.faulty
        self.faulty = [
            bool(signature.finding) or (not axis.agrees if was else axis.disagrees)
            for axis, signature, was in zip(self._axes, self._signatures, self.faulty, strict=True)
        ]
        self.gains = tuple(map(self._gain, range(3)))
        return any(now > was for now, was in zip(self.faulty, before_verdicts, strict=True))

    def advice(self, settings: Settings, *, from_heading: bool) -> str | None:
        """Say what was seen and what to check, while an axis disagrees."""
        wrong = [i for i in range(3) if self.faulty[i]]
        if not wrong:
            return None
        unexplained = [i for i in wrong if i < 2 and not self._signatures[i].finding]
        remedies = self._remedies(settings, from_heading) if unexplained else []
        subject = 'heading and track' if from_heading else 'twist and pose'
        if remedies:
            return f'{subject} disagree: try {", or ".join(remedies)}'
        findings: dict[str, list[str]] = {}
        for i in wrong:
            signed = self._signatures[i].finding
            cause = f'{signed}: mend the driver' if signed else _finding(self._axes[i])
            findings.setdefault(_FROZEN if self._frozen else cause, []).append(AXES[i])
        causes = [cause.format(' and '.join(names)) for cause, names in findings.items()]
        return f'{subject} disagree: {"; ".join(causes)}'

    def other_frame(self, settings: Settings) -> list[str]:
        """Return the other `twist_frame` as a setting, if the twist fits the poses in that."""
        frame = 'world' if settings.twist_frame == 'body' else 'body'
        return [f'twist_frame: {frame}'] * self._conventions[0].agrees

    @property
    def _frozen(self) -> bool:
        return self._standing > 0.3

    def _gain(self, index: int) -> float | None:
        axis = self._axes[index]
        if not self.faulty[index] or self._frozen:
            return 1.0
        if self._signatures[index].finding:
            return None
        # A twist in the wrong frame can look like one to the wrong scale, until the base turns.
        misframed = index < 2 and any(convention.agrees for convention in self._conventions)
        return axis.gain if axis.proportional and not misframed else None

    def _compare(self, samples: list[Sample], screen: Screen, twist_frame: str) -> None:
        reported, moved, turned, span = [0.0] * 3, [0.0] * 3, 0.0, samples[-1].t - samples[0].t
        rates = _as_reported(samples[0], samples[1])
        first = rates
        for before, sample in itertools.pairwise(samples):
            dt, earlier, rates = sample.t - before.t, rates, _as_reported(sample, before)
            for i, travel in enumerate(sample.travel):
                reported[i] += 0.5 * (earlier[i] + rates[i]) * dt
                moved[i] += travel * dt
            turned += abs(sample.travel.omega) * dt
        scatters = screen.position.scatter, screen.position.scatter, screen.yaw.scatter
        speed = math.hypot(*moved[:2])
        excuses = 0.5 * abs(moved[1]) + 0.2 * SKID * turned, abs(moved[0]) + SKID * turned, 0.0
        for i, axis in enumerate(self._axes):
            if samples[-1].reading.twist[i] is not None:
                # A smoothed twist trails each change of speed, and that is no fault.
                change = min(abs(rates[i] - first[i]) * span, abs(moved[i]))
                trailing = 2.0 * max(change, abs(moved[i] - self._moved[i]))
                axis.observe(
                    reported[i], moved[i], LEAST[i] + 4.0 * scatters[i], excuses[i] + trailing
                )
                values = [sample.reading.twist[i] or 0.0 for sample in samples]
                least = LEAST[i] + 4.0 * scatters[i]
                excuse = math.inf if i == 1 else excuses[i]  # Most bases report no linear.y.
                self._signatures[i].observe(
                    values, reported[i] / span, moved[i] / span, least / span, excuse / span
                )
        self._moved = moved
        if math.hypot(*reported) > LEAST[0]:
            standing = samples[0].reading.pose == samples[-1].reading.pose
            self._standing = KEEP * self._standing + (1.0 - KEEP) * standing
        if speed > LEAST[0]:
            facing = cmath.rect(1.0, samples[len(samples) // 2].pose.theta)
            body, track = complex(*reported[:2]), complex(*moved[:2])
            other = body / facing if twist_frame == 'body' else body * facing
            readings = other, -body / facing**2
            for convention, reading in zip(self._conventions, readings, strict=True):
                convention.observe(speed + abs(reading - track), speed, 0.0, SKID * turned)

    def _remedies(self, settings: Settings, from_heading: bool) -> list[str]:
        sense = f'heading_clockwise: {str(not settings.heading_clockwise).lower()}'
        mirrored = self._conventions[1].agrees and from_heading
        return self.other_frame(settings) + [sense] * mirrored


def _as_reported(sample: Sample, neighbour: Sample) -> list[float]:
    """Return the rates as they came, but for lone spikes and those that did not come."""
    rates = list(sample.twist)
    for i, value in enumerate(sample.reading.twist):
        if value is not None and value != rates[i]:
            near, other = 0.8 * abs(value) + 1.0, neighbour.reading.twist[i] or 0.0
            if abs(value - sample.travel[i]) <= near or abs(value - other) <= near:
                rates[i] = value
    return rates


def _finding(axis: Agreement) -> str:
    if axis.silent:
        return f'{SILENT}: mend the driver'
    if axis.proportional:
        return f"the twist's {{}} {scale_cause(axis.gain)}, and is corrected: mend the driver"
    return "the twist's {} does not follow the poses, so they give it: check its frame and axes"
