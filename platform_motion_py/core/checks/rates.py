"""Compares the reported twist with the poses. If they disagree, commands show which is wrong."""

import cmath
import itertools
import math
from typing import NamedTuple

from ..config.settings import Settings
from ..diagnostics.catalogue import Finding
from ..math.hysteresis import Hysteresis
from ..math.least_squares import LeastSquares
from ..streams.pose_gate import PoseGate
from ..streams.sample import Sample
from ..streams.track import AS_REPORTED, TwistCalibration
from .windows import MIN_DISPLACEMENT, Window

KEEP = 0.85  # the share of the evidence that outlives a window of motion
MIN_WINDOWS = 3.0
MAX_RESIDUAL, GOOD_RESIDUAL = 0.45, 0.25  # relative to the larger of the two displacements
MAX_SCALE_ERROR = 1.3  # a factor from which a consistent difference is a fault
MIN_RATIO = 1e-4  # a rate that is this much smaller than the motion is zero, in any unit
SKID_M_RAD = 0.5  # by which a skidding base, or a sensor off its axle, slides as it turns
AXES = 'linear.x', 'linear.y', 'angular.z'


class Comparison:
    """One reported rate against the poses. Each window counts alike, however fast it was."""

    def __init__(self) -> None:
        """Start by believing the rate."""
        self._fit = LeastSquares(1)
        self._faulty = Hysteresis(MIN_WINDOWS, 1)

    def observe(
        self, reported: float, actual: float, floor: float, slack: float, *, stuck: bool = False
    ) -> float:
        """Compare a window's two displacements, and return their relative residual.

        Displacements under `floor` are no evidence. `slack` is further motion that makes a
        residual less remarkable, such as that along other axes. A `stuck` rate is faulty at once.
        """
        size = max(abs(reported), abs(actual))
        if size < floor:
            return 0.0
        reported, actual = reported / (size + slack), actual / (size + slack)
        self._fit.add([[reported, actual]], KEEP)
        residual = abs(actual - reported)
        if stuck or residual > MAX_RESIDUAL or (residual > 0.2 and self._off_scale):
            self._faulty.update(True, MIN_WINDOWS if stuck else 1.0)
        elif self.agrees if self.faulty else residual < GOOD_RESIDUAL:
            self._faulty.update(False)
        return residual

    @property
    def faulty(self) -> bool:
        """Whether the rate has lately failed to explain the poses."""
        return self._faulty.active

    @property
    def agrees(self) -> bool:
        """Whether the rate clearly explains the poses as it is."""
        (reported, shared), (_, actual) = self._fit.moments.tolist()
        close = reported - 2.0 * shared + actual < GOOD_RESIDUAL**2 * self._fit.count
        return self._fit.count > MIN_WINDOWS and close and not self._off_scale

    @property
    def gain(self) -> float | None:
        """The factor that makes the rate explain the poses, if there is one."""
        coefficients, _, explained = self._fit.solve(1e-30)
        gain = float(coefficients[0, 0])
        fits = explained[0] > 1.0 - GOOD_RESIDUAL**2
        return gain if fits and abs(gain) < 1.0 / MIN_RATIO else None

    @property
    def is_zero(self) -> bool:
        """Whether the rate stays near zero while the poses move."""
        return bool(self._fit.moments[0, 0] < 0.1 * self._fit.moments[1, 1])

    @property
    def _off_scale(self) -> bool:
        gain = self.gain
        return gain is not None and not 1.0 / MAX_SCALE_ERROR < gain < MAX_SCALE_ERROR


class _Verdict(NamedTuple):
    """One axis of a `TwistCalibration`, with the code and the ratio of its finding."""

    code: str = ''
    gain: float | None = 1.0
    ratio: float | None = None
    overrides_poses: bool = False


class _Axis:
    """The evidence on one component of the twist."""

    def __init__(self) -> None:
        self.comparison = Comparison()
        self.pose_at_fault = Hysteresis(2, 3)
        self.actual = 0.0  # the displacement in the last window
        self._constant: float | None = None  # the value that the rate keeps, if it does
        self._expected = 0.0  # the poses' rate that goes with that value
        self._stuck = Hysteresis(2, 2)

    def is_stuck(self, values: list[float], actual: float, floor: float) -> bool:
        """Return whether the rate keeps one value, and the poses' `actual` rate has left it."""
        value, tolerance = values[0], MIN_RATIO * floor
        constant = max(values) - min(values) <= tolerance
        if not constant or self._constant is None or abs(value - self._constant) > tolerance:
            self._constant = value if constant else None
            # While both hold steady, a difference may be one of scale.
            self._expected = actual if abs(value) > floor else 0.0
            self._stuck = Hysteresis(2, 2)
        if constant and abs(actual - self._expected) > floor:
            self._expected = value
            return self._stuck.update(abs(actual - value) > floor)
        return self._stuck.update(False)

    def verdict(self) -> _Verdict:
        """Return how to read this component."""
        if not self.comparison.faulty:
            return _Verdict()
        gain = self.comparison.gain
        if self.pose_at_fault.active:
            code = 'pose scaled' if gain else 'pose frozen'
            return _Verdict(code, ratio=gain, overrides_poses=True)
        if gain and not self._stuck.active:
            return _Verdict('twist scaled', gain, ratio=1.0 / gain)
        return _Verdict('twist zero' if self.comparison.is_zero else 'twist unrelated', gain=None)


class RateCheck:
    """Decides by axis whether the twist is used as it is, scaled, or taken from the poses."""

    def __init__(self) -> None:
        """Start by believing the twist."""
        self.calibration = AS_REPORTED
        self.finding: Finding | None = None
        self._axes = [_Axis(), _Axis(), _Axis()]
        # The linear velocity, read in the other twist_frame and with a mirrored heading.
        self._other_frame, self._mirrored = Comparison(), Comparison()

    @property
    def fits_other_frame(self) -> bool:
        """Whether the linear velocity is wrong as it is, and right in the other `twist_frame`."""
        return self._linear_fault and self._other_frame.agrees

    def observe(self, window: Window, gate: PoseGate, settings: Settings) -> None:
        """Update the calibration and the finding with a continuous window."""
        if not window.end.reading.unit_quaternion:
            return  # The poses are no reference.
        x, y, turn = window.moved
        reported = [_integral(window.samples, i) for i in range(3)]
        skid = SKID_M_RAD * abs(turn)
        sliding = abs(x) + skid if abs(y) > abs(reported[1]) else 0.0
        slacks = 0.5 * abs(y) + 0.2 * skid, sliding, 0.0
        for i, tolerance in enumerate((gate.position, gate.position, gate.yaw)):
            replaced = sum(each.twist[i] != each.reading.twist[i] for each in window.samples)
            # A lone spike is for the track to remove.
            if window.end.reading.twist[i] is not None and replaced != 1:
                floor = MIN_DISPLACEMENT[i] + 4.0 * tolerance.jumps.scale
                self._compare(window, i, reported[i], floor, slacks[i])
        if self._linear_fault and math.hypot(x, y) > MIN_DISPLACEMENT.vx:
            self._compare_frames(window, complex(*reported[:2]), skid, settings)
        self._conclude(window, settings)

    @property
    def _linear_fault(self) -> bool:
        return self._axes[0].comparison.faulty or self._axes[1].comparison.faulty

    def _compare(
        self, window: Window, i: int, reported: float, floor: float, slack: float
    ) -> None:
        """Compare the `reported` displacement along one axis with that of the poses."""
        axis = self._axes[i]
        actual, duration = window.moved[i], window.duration
        rates = [each.reading.twist[i] or 0.0 for each in window.samples]
        # Most bases report no linear.y, and yet slide a little.
        margin = floor if any(rates) else floor + slack  # Turning on the spot, a base may skid.
        stuck = i != 1 and axis.is_stuck(rates, actual / duration, margin / duration)
        # A filtered twist lags each change of speed, and that is no fault.
        reported_change = min(abs(rates[-1] - rates[0]) * duration, abs(actual))
        slack += 2.0 * max(reported_change, abs(actual - axis.actual))
        axis.actual = actual
        if axis.comparison.observe(reported, actual, floor, slack, stuck=stuck) <= MAX_RESIDUAL:
            return
        frozen = window.start.reading.pose == window.end.reading.pose
        if window.commanded is None:
            axis.pose_at_fault.update(frozen)
            return
        asked = window.commanded[i]
        # Wheels can slip, so a pose that moves less than both others may be right.
        outruns = abs(actual) > abs(reported) > floor
        outvoted = outruns and abs(asked - reported) < 0.3 * abs(asked - actual)
        axis.pose_at_fault.update(abs(asked) > floor and (frozen or outvoted))

    def _compare_frames(
        self, window: Window, reported: complex, slack: float, settings: Settings
    ) -> None:
        """Test the other ways to read the linear velocity. Displacements are x + iy."""
        actual = complex(window.moved.vx, window.moved.vy)
        facing = cmath.rect(1.0, window.samples[len(window.samples) // 2].pose.theta)
        other = reported / facing if settings.twist_frame == 'body' else reported * facing
        mirrored = -reported / facing**2
        for comparison, each in (self._other_frame, other), (self._mirrored, mirrored):
            comparison.observe(abs(actual) + abs(each - actual), abs(actual), 0.0, slack)

    def _conclude(self, window: Window, settings: Settings) -> None:
        """Set the calibration, and the finding that explains it."""
        if not any(axis.comparison.faulty for axis in self._axes):
            self.calibration, self.finding = AS_REPORTED, None
            return
        mirrored = self._linear_fault and self._mirrored.agrees and window.end.reading.from_heading
        verdicts = [axis.verdict() for axis in self._axes]
        if mirrored or self.fits_other_frame:  # One of the two may only happen to fit.
            verdicts[:2] = _Verdict(gain=None), _Verdict(gain=None)
        self.calibration = TwistCalibration(
            tuple(each.gain for each in verdicts), tuple(each.overrides_poses for each in verdicts)
        )
        if mirrored:
            clockwise = str(not settings.heading_clockwise).lower()
            self.finding = Finding('heading sense', values={'clockwise': clockwise})
        elif self.fits_other_frame:
            frame = 'world' if settings.twist_frame == 'body' else 'body'
            self.finding = Finding('twist frame', values={'frame': frame})
        else:
            first = next(each for each in verdicts if each.code)
            axes = ' and '.join(AXES[i] for i in range(3) if verdicts[i].code == first.code)
            self.finding = Finding(first.code, values={'axes': axes, 'ratio': first.ratio})


def _integral(samples: list[Sample], axis: int) -> float:
    """Return the displacement along one axis by the reported twist."""
    total = 0.0
    for before, after in itertools.pairwise(samples):
        rates = (before.reading.twist[axis] or 0.0) + (after.reading.twist[axis] or 0.0)
        total += 0.5 * rates * (after.t - before.t)
    return total
