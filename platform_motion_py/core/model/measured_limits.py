"""The limits to report to other programs. No prediction depends on them."""

import dataclasses
import math
import statistics
from collections.abc import Collection

from ..checks.windows import Window
from ..config.limits import Limits
from ..streams.commands import Steering
from .adaptive import AdaptiveModel
from .base_model import Estimate
from .envelope import Envelope
from .identification import YOUNG_S
from .physical_models import AXES, DriveModel

MAX_RATE_ERROR = 0.15  # relative; a rate with a larger standard error has not been shown
MEDIAN_FITS = 5
TOLERANCE = 0.05  # relative; values that are closer count as the same
CLEARLY_MORE = 1.2  # times a speed
MIN_STEADY_WINDOWS = 3
MIN_SPEED = 0.05  # m/s or rad/s
MIN_SPEED_SHARE = 0.2  # of the command; a base that does less is blocked

_TOP_SPEEDS = ('min_vel_x', 'max_vel_x'), ('min_vel_y', 'max_vel_y'), ('max_vel_theta',) * 2


@dataclasses.dataclass(slots=True)
class _Plateau:
    """The highest speed in one direction, and the range of commands under which it was steady."""

    speed: float = 0.0
    least_asked: float = math.inf
    most_asked: float = 0.0

    def is_top_speed(self, limit: float) -> bool:
        """Return whether no command would give more. One command alone may meet a low gain."""
        enough = min((1.0 - TOLERANCE) * limit, CLEARLY_MORE * self.least_asked)
        return min(self.most_asked, limit) > CLEARLY_MORE * self.speed and self.most_asked > enough


class MeasuredLimits:
    """Adds to the envelope, which only widens: lower top speeds, and the fitted rates."""

    def __init__(self) -> None:
        """Start with nothing measured."""
        self._rates: dict[str, float] = {}  # as reported
        self._fits: dict[str, list[float]] = {}
        self._fitted_s = 0.0
        self._plateaus: dict[str, _Plateau] = {}
        self._recent: list[Window] = []

    def forget(self, names: Collection[str]) -> None:
        """Forget what was measured of these limits."""
        for name in names:
            for table in self._rates, self._fits, self._plateaus:
                table.pop(name, None)

    def observe(self, window: Window, model: AdaptiveModel[DriveModel]) -> None:
        """Add a continuous window of the odometry."""
        if model.physical.fit.seconds != self._fitted_s:
            self._fitted_s = model.physical.fit.seconds
            self._add_fit(_shown_rates(model))
        self._recent = [*self._recent[1 - MIN_STEADY_WINDOWS :], window]
        for axis, names in enumerate(_TOP_SPEEDS):
            if abs(velocity := window.moved[axis] / window.duration) > MIN_SPEED:
                name, speed = names[velocity > 0.0], abs(velocity)
                plateau = self._plateaus.setdefault(name, _Plateau())
                if speed > (1.0 + TOLERANCE) * plateau.speed:
                    plateau = self._plateaus[name] = _Plateau(speed)
                if speed > (1.0 - TOLERANCE) * plateau.speed and (asked := self._steady(axis)):
                    plateau.speed = speed if not plateau.most_asked else plateau.speed
                    plateau.least_asked = min(plateau.least_asked, *asked)
                    plateau.most_asked = max(plateau.most_asked, min(asked))

    def limits(self, envelope: Envelope, model: AdaptiveModel[DriveModel]) -> Limits:
        """Return the limits as measured, and as configured where no motion has shown one."""
        limits, changes = envelope.limits, dict[str, float]()
        rates = _shown_rates(model) | self._rates  # A restored fit counts before any motion.
        for axis, (driven, _) in zip(AXES, limits.rates, strict=True):
            for name, sign in (f'acc_lim_{axis}', 1.0), (f'decel_lim_{axis}', -1.0):
                if driven and name in rates:
                    changes[name] = sign * rates[name]
        for names, (low, high, _, _) in zip(_TOP_SPEEDS, limits.axes, strict=True):
            for name, limit in zip(names, (low, high), strict=True):
                plateau = self._plateaus.get(name)
                if low <= 0.0 <= high and plateau and plateau.is_top_speed(abs(limit)):
                    changes[name] = math.copysign(plateau.speed, limit)
        return dataclasses.replace(limits, **changes)

    def _add_fit(self, rates: dict[str, float]) -> None:
        """Follow the lower median of each rate's last fits, once that has clearly moved."""
        for name, rate in rates.items():
            fits = self._fits[name] = [*self._fits.get(name, [])[1 - MEDIAN_FITS :], rate]
            median = statistics.median_low(fits)
            if not math.isclose(median, self._rates.get(name, 0.0), rel_tol=TOLERANCE):
                self._rates[name] = median

    def _steady(self, axis: int) -> list[float]:
        """Return the sizes of the recent commands, if the speed was steady and theirs to set."""
        windows = self._recent
        commands = [command for window in windows for command in window.commands]
        if len(windows) < MIN_STEADY_WINDOWS or not all(window.commands for window in windows):
            return []
        velocities = [window.moved[axis] / window.duration for window in windows]
        sign, speed, asked = math.copysign(1.0, velocities[-1]), abs(velocities[-1]), []
        if max(velocities) - min(velocities) > TOLERANCE * speed:
            return []
        for command in commands:
            # A car's turn depends on its speed, and a diagonal shares the top speed.
            twist = (command.speed, 0.0, 0.0) if isinstance(command, Steering) else command
            asked.append(sign * twist[axis])
            if axis < 2 and abs(twist[1 - axis]) > MIN_SPEED_SHARE * asked[-1]:
                return []
        return asked if min(asked) > 0.0 and speed > MIN_SPEED_SHARE * min(asked) else []


def _shown_rates(model: AdaptiveModel[DriveModel]) -> dict[str, float]:
    """Return the size of each acceleration and deceleration that the fit has found."""
    if model.learning or model.physical.fit.seconds < YOUNG_S:  # A young fit is overconfident.
        return {}
    rates, fitted = dict[str, Estimate](), model.physical.identified
    for axis in AXES:
        _, _, rising, falling = getattr(fitted, axis)
        rates |= {f'acc_lim_{axis}': rising, f'decel_lim_{axis}': falling}
    return {name: rate for name, (rate, error) in rates.items() if error < MAX_RATE_ERROR * rate}
