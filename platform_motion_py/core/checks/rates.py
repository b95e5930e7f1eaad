"""Compares the reported twist with the poses. Where they disagree, the commands tell which is wrong."""

import cmath
import itertools
import math

from ..config.settings import Settings
from ..diagnostics.catalogue import Finding
from ..math.hysteresis import Hysteresis
from ..math.least_squares import LeastSquares
from ..streams.pose_gate import PoseGate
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
        self._fit, self._faulty = LeastSquares(1), Hysteresis(MIN_WINDOWS, 1)

    def observe(
        self, reported: float, actual: float, floor: float, slack: float, *, stuck: bool = False
    ) -> float:
        """Compare a window's two displacements, and return their relative residual.

        Displacements under `floor` are no evidence. `slack` is further motion that makes a
        residual less remarkable, such as that along other axes.
        """
        size = max(abs(reported), abs(actual))
        if size < floor:
            return 0.0
        reported, actual = reported / (size + slack), actual / (size + slack)
        self._fit.add([[reported, actual]], KEEP)
        residual = abs(actual - reported)
        if stuck or residual > MAX_RESIDUAL or (residual > 0.2 and self._off_scale):
            self._faulty.update(True, 1.5 if stuck else 1.0)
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
        return (
            gain if explained[0] > 1.0 - GOOD_RESIDUAL**2 and abs(gain) < 1 / MIN_RATIO else None
        )

    @property
    def is_zero(self) -> bool:
        """Whether the rate stays near zero while the poses move."""
        return bool(self._fit.moments[0, 0] < 0.1 * self._fit.moments[1, 1])

    @property
    def _off_scale(self) -> bool:
        gain = self.gain
        return gain is not None and not 1.0 / MAX_SCALE_ERROR < gain < MAX_SCALE_ERROR


class _Axis:
    """The evidence on one component of the twist."""

    def __init__(self) -> None:
        self.comparison = Comparison()
        self.pose_at_fault = Hysteresis(2, 3)
        self.actual = 0.0  # the displacement in the last window
        self._constant: tuple[float, float] | None = None  # a rate, and the poses' as it began

    def is_stuck(self, values: list[float], actual: float, floor: float) -> bool:
        """Return whether the rate keeps one value while the `actual` one, by the poses, moves off."""
        if max(values) - min(values) > MIN_RATIO * floor:
            self._constant = None
            return False
        if self._constant is None or abs(self._constant[0] - values[0]) > MIN_RATIO * floor:
            self._constant = values[0], actual if abs(values[0]) > floor else 0.0
        return min(abs(actual - each) for each in self._constant) > floor


class RateCheck:
    """Decides for each axis whether the twist is used as it is, scaled, or taken from the poses."""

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
        rates = [[each.reading.twist[i] or 0.0 for each in window.samples] for i in range(3)]
        steps = [after.t - before.t for before, after in itertools.pairwise(window.samples)]
        reported = [
            sum(0.5 * (a + b) * dt for a, b, dt in zip(each, each[1:], steps, strict=False))
            for each in rates
        ]
        (x, y, turn), noises = window.moved, (gate.position, gate.position, gate.yaw)
        sliding = (abs(x) + SKID_M_RAD * abs(turn)) * (abs(y) > abs(reported[1]))
        slacks = 0.5 * abs(y) + 0.2 * SKID_M_RAD * abs(turn), sliding, 0.0
        for i, value in enumerate(window.end.reading.twist):
            replaced = sum(each.twist[i] != each.reading.twist[i] for each in window.samples)
            if value is not None and replaced != 1:  # A lone spike is for the track to remove.
                floor = MIN_DISPLACEMENT[i] + 4.0 * noises[i].jumps.scale
                self._compare(window, i, rates[i], reported[i], floor, slacks[i])
        if self._linear_fault and (distance := math.hypot(x, y)) > MIN_DISPLACEMENT.vx:
            facing = cmath.rect(1.0, window.samples[len(window.samples) // 2].pose.theta)
            body = complex(*reported[:2])
            other = body / facing if settings.twist_frame == 'body' else body * facing
            for comparison, each in (
                (self._other_frame, other),
                (self._mirrored, -body / facing**2),
            ):
                residual = abs(each - complex(x, y))
                comparison.observe(distance + residual, distance, 0.0, SKID_M_RAD * abs(turn))
        self._conclude(window, settings)

    @property
    def _linear_fault(self) -> bool:
        return self._axes[0].comparison.faulty or self._axes[1].comparison.faulty

    def _compare(
        self,
        window: Window,
        i: int,
        rates: list[float],
        reported: float,
        floor: float,
        slack: float,
    ) -> None:
        axis, actual, duration = self._axes[i], window.moved[i], window.duration
        # Most bases report no linear.y, and yet slide a little.
        stuck = i != 1 and axis.is_stuck(rates, actual / duration, (floor + slack) / duration)
        # A filtered twist lags each change of speed, and that is no fault.
        change = max(
            min(abs(rates[-1] - rates[0]) * duration, abs(actual)), abs(actual - axis.actual)
        )
        residual = axis.comparison.observe(
            reported, actual, floor, slack + 2.0 * change, stuck=stuck
        )
        axis.actual = actual
        if residual > MAX_RESIDUAL:
            frozen = window.start.reading.pose == window.end.reading.pose
            if window.commanded is None:
                axis.pose_at_fault.update(frozen)
            else:  # Wheels can slip, so a pose that moves less than both others may be right.
                asked = window.commanded[i]
                outrun = abs(actual) > abs(reported) > floor
                outvoted = outrun and abs(asked - reported) < 0.3 * abs(asked - actual)
                axis.pose_at_fault.update(abs(asked) > floor and (frozen or outvoted))

    def _conclude(self, window: Window, settings: Settings) -> None:
        if not any(axis.comparison.faulty for axis in self._axes):
            self.calibration, self.finding = AS_REPORTED, None
            return
        mirrored = self._linear_fault and self._mirrored.agrees and window.end.reading.from_heading
        gains: list[float | None] = [1.0] * 3
        overrides, axes_by_code, ratios = [False] * 3, dict[str, list[str]](), dict[str, float]()
        for i, axis in enumerate(self._axes):
            if not axis.comparison.faulty:
                continue
            gain = axis.comparison.gain
            if axis.pose_at_fault.active:
                code, overrides[i] = 'pose scaled' if gain else 'pose frozen', True
                ratios.setdefault(code, gain or 0.0)
            elif gain and not (i < 2 and (self.fits_other_frame or mirrored)):
                code, gains[i] = 'twist scaled', gain
                ratios.setdefault(code, 1.0 / gain)
            else:
                code, gains[i] = (
                    'twist zero' if axis.comparison.is_zero else 'twist unrelated',
                    None,
                )
            axes_by_code.setdefault(code, []).append(AXES[i])
        self.calibration = TwistCalibration(tuple(gains), tuple(overrides))
        if mirrored:
            clockwise = str(not settings.heading_clockwise).lower()
            self.finding = Finding('heading sense', values={'clockwise': clockwise})
        elif self.fits_other_frame:
            frame = 'world' if settings.twist_frame == 'body' else 'body'
            self.finding = Finding('twist frame', values={'frame': frame})
        else:
            code, names = next(iter(axes_by_code.items()))
            values = {'axes': ' and '.join(names), 'ratio': ratios.get(code)}
            self.finding = Finding(code, values=values)
