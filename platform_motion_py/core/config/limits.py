"""The fourteen kinematic limits of base2d_kinematics, and the single steps defined on them."""

import dataclasses
import functools
import math
from collections.abc import Mapping

from ..math.geometry import Twist, clip
from .errors import ParameterError
from .parameters import parameter, refuse_unknown, specs

EPSILON = 1e-5


def _limit(default: float, description: str) -> float:
    return parameter(default, description, live=True)


@dataclasses.dataclass(frozen=True)
class Limits:
    """Kinematic limits, in the order of the Base2DKinematics message.

    A zero deceleration or `max_speed_xy` stands for a value derived from the others: see
    `resolved`. Construction checks nothing, so that a message can be held verbatim; `updated`
    does.
    """

    min_vel_x: float = _limit(-1.0, 'Lowest forward velocity, m/s; negative is reverse.')
    max_vel_x: float = _limit(1.0, 'Highest forward velocity, m/s.')
    min_vel_y: float = _limit(0.0, 'Lowest sideways velocity, m/s; negative is to the right.')
    max_vel_y: float = _limit(0.0, 'Highest sideways velocity, m/s.')
    max_vel_theta: float = _limit(1.0, 'Highest yaw rate either way, rad/s; not negative.')
    acc_lim_x: float = _limit(1.0, 'Forward acceleration, m/s^2; at 0 commands do not move x.')
    decel_lim_x: float = _limit(0.0, 'Forward braking, m/s^2, either sign; 0 follows acc_lim_x.')
    acc_lim_y: float = _limit(0.0, 'Sideways acceleration, m/s^2; at 0 commands do not move y.')
    decel_lim_y: float = _limit(0.0, 'Sideways braking, m/s^2, either sign; 0 follows acc_lim_y.')
    acc_lim_theta: float = _limit(1.0, 'Yaw acceleration, rad/s^2; at 0 commands do not turn.')
    decel_lim_theta: float = _limit(
        0.0, 'Yaw braking, rad/s^2, either sign; 0 follows acc_lim_theta.'
    )
    min_speed_xy: float = _limit(0.0, 'Slower commands mean stop, m/s; negative is off.')
    max_speed_xy: float = _limit(
        0.0, 'Highest speed, m/s; 0 follows hypot(max_vel_x, max_vel_y); negative is off.'
    )
    min_speed_theta: float = _limit(0.0, 'Slower turns mean no turn, rad/s; negative is off.')

    # The names that were passed to `updated`. This is no field: only the diagnostics depend on it,
    # so equal limits give equal predictions.
    _given = frozenset[str]()

    def updated(self, changes: Mapping[str, object]) -> 'Limits':
        """Return these limits with some replaced; raise ParameterError if the whole is invalid."""
        refuse_unknown(changes, LIMIT_SPECS)
        values = {**self.as_dict(), **changes}
        new = {name: LIMIT_SPECS[name].check(name, value) for name, value in values.items()}
        for low, high in ('min_vel_x', 'max_vel_x'), ('min_vel_y', 'max_vel_y'):
            if new[low] > new[high]:
                raise ParameterError(f'{low} ({new[low]:g}) is above {high} ({new[high]:g})')
        for name in 'max_vel_theta', 'acc_lim_x', 'acc_lim_y', 'acc_lim_theta':
            if new[name] < 0.0:
                raise ParameterError(f'{name} must not be negative, not {new[name]:g}')
        if math.isinf(math.hypot(new['max_vel_x'], new['max_vel_y'])):
            raise ParameterError('max_vel_x and max_vel_y are too large to give a finite speed')
        result = Limits(**new)
        object.__setattr__(result, '_given', self._given | set(changes))
        return result

    def is_given(self, name: str) -> bool:
        """Return whether the user chose a limit, even if at its default value."""
        return name in self._given or getattr(self, name) != LIMIT_SPECS[name].default

    def as_dict(self) -> dict[str, float]:
        """Return the values by parameter name."""
        return {name: getattr(self, name) for name in LIMIT_SPECS}

    def resolved(self) -> 'Limits':
        """Return these limits with the derived values filled in."""
        derived = {k: v for k, v in self._derivations().items() if getattr(self, k) == 0.0}
        return dataclasses.replace(self, **derived)

    def unresolved(self) -> 'Limits':
        """Return these limits with 0 for each value that equals its derivation."""
        following = {
            name: 0.0
            for name, derived in self._derivations().items()
            if math.isclose(getattr(self, name), derived, rel_tol=1e-12)
        }
        return dataclasses.replace(self, **following)

    def _derivations(self) -> dict[str, float]:
        return {
            'decel_lim_x': 0.0 - self.acc_lim_x,
            'decel_lim_y': 0.0 - self.acc_lim_y,
            'decel_lim_theta': 0.0 - self.acc_lim_theta,
            'max_speed_xy': math.hypot(self.max_vel_x, self.max_vel_y),
        }

    @functools.cached_property
    def rates(self) -> tuple[tuple[float, float], ...]:
        """The size of (acceleration, deceleration) for x, y and theta, if commands move it."""
        return tuple((acc, decel if acc else 0.0) for _, _, acc, decel in self.axes)

    @functools.cached_property
    def axes(self) -> tuple[tuple[float, float, float, float], ...]:
        """The lowest and highest velocity and the size of both rates, for x, y and theta."""
        turn = self.max_vel_theta
        return (
            (self.min_vel_x, self.max_vel_x, abs(self.acc_lim_x), abs(self.decel_lim_x)),
            (self.min_vel_y, self.max_vel_y, abs(self.acc_lim_y), abs(self.decel_lim_y)),
            (-turn, turn, abs(self.acc_lim_theta), abs(self.decel_lim_theta)),
        )

    @functools.cached_property
    def ranges(self) -> tuple[tuple[float, ...], ...]:
        """The lowest and the highest twist. An axis that commands do not move has no bounds."""
        ranges = (axis[:2] if axis[2] else (-math.inf, math.inf) for axis in self.axes)
        return tuple(zip(*ranges, strict=True))

    def clamp(self, x: float, y: float, theta: float) -> Twist:
        """Clip each axis, scale down to the top speed, and zero what lies in a dead band."""
        if not self.min_vel_x <= x <= self.max_vel_x:
            x = max(self.min_vel_x, min(x, self.max_vel_x))
        if not self.min_vel_y <= y <= self.max_vel_y:
            y = max(self.min_vel_y, min(y, self.max_vel_y))
        if not abs(theta) <= self.max_vel_theta:
            theta = max(-self.max_vel_theta, min(theta, self.max_vel_theta))
        speed = math.hypot(x, y)
        if speed < self.min_speed_xy:
            x = y = 0.0
        elif 0.0 < self.max_speed_xy < speed:
            x, y = x * self.max_speed_xy / speed, y * self.max_speed_xy / speed
        return Twist(x, y, 0.0 if abs(theta) < self.min_speed_theta else theta)

    def is_valid_speed(self, x: float, y: float, theta: float) -> bool:
        """Return whether a velocity is neither too fast, nor under both minimums, nor nil."""
        square, top, least = x * x + y * y, self.max_speed_xy, self.min_speed_xy
        too_fast = top >= 0.0 and square > top * top + EPSILON
        crawling = least >= 0.0 and square + EPSILON < least * least
        barely_turning = abs(theta) + EPSILON < self.min_speed_theta
        return not (too_fast or (crawling and barely_turning) or square == theta == 0.0)

    def step_velocity(self, command: Twist, start: Twist, dt: float) -> Twist:
        """Move each axis toward the command at the one rate that applies at the start."""
        stepped = []
        for target, velocity, (_, _, acc, decel) in zip(command, start, self.axes, strict=True):
            braking = abs(velocity) >= EPSILON and (target - velocity) * velocity < 0.0
            reach = (decel if braking else acc) * dt
            stepped.append(clip(target, velocity - reach, velocity + reach))
        return self.clamp(*stepped)


LIMIT_SPECS = specs(Limits)
