"""What is known of a base, as named physical numbers. docs/method.md has their equations."""

from collections.abc import Iterator
from typing import NamedTuple

# By a number's own name. `{}` is m, or rad on the theta axis.
UNITS = {
    **dict.fromkeys(('gain', 'coupling', 'scale_x', 'scale_y', 'scale_theta'), ''),
    **dict.fromkeys(('dead_time', 'lag', 'turn_lag', 'slip_lag', 'delay'), 's'),
    **dict.fromkeys(('acceleration', 'deceleration'), '{}/s^2'),
    'understeer': 's^2/m^2',
    'saturation': 's^4/m^2',
    'slip': 'rad s^2/m',
    'offset': 'm',
    'crab': 'rad',
}


class Estimate(NamedTuple):
    """A value and its standard error. One that no motion has shown keeps its wide prior."""

    value: float
    error: float


class Axis(NamedTuple):
    """How one of x, y and theta answers its command."""

    gain: Estimate  # speed reached for each unit commanded
    lag: Estimate  # s
    acceleration: Estimate  # m/s^2 or rad/s^2
    deceleration: Estimate  # the same, as a size


class Drive(NamedTuple):
    """From the commands to the motion that the odometry reports."""

    dead_time: Estimate  # s
    x: Axis
    y: Axis
    theta: Axis
    understeer: Estimate  # s^2/m^2
    coupling: Estimate  # 1 if it keeps a twist's curvature, as a car does; 0 if its yaw rate


class Wheels(NamedTuple):
    """From the motion that the odometry reports to that over the ground."""

    scale_x: Estimate  # true travel for each unit reported
    scale_y: Estimate
    scale_theta: Estimate
    understeer: Estimate  # s^2/m^2
    saturation: Estimate  # s^4/m^2; one over the square of the most lateral acceleration
    turn_lag: Estimate  # s
    slip: Estimate  # rad of sideslip for each m/s^2 of lateral acceleration
    slip_lag: Estimate  # s
    offset: Estimate  # m by which the pose lies ahead of the point that turns on the spot
    crab: Estimate  # rad between the heading and the course, on a straight line
    delay: Estimate  # s by which the pose trails the odometry


class BaseModel(NamedTuple):
    """The base as the adaptive model has identified it. `wheels` needs a localiser."""

    drive: Drive
    wheels: Wheels | None

    @property
    def dead_time(self) -> Estimate:
        """The time from a command to its first effect, s."""
        return self.drive.dead_time

    def items(self) -> Iterator[tuple[str, Estimate]]:
        """Yield each number with its name, such as 'x.lag' or 'wheels.slip'."""
        yield 'dead_time', self.drive.dead_time
        yield 'understeer', self.drive.understeer
        yield 'coupling', self.drive.coupling
        parts = {
            'x': self.drive.x,
            'y': self.drive.y,
            'theta': self.drive.theta,
            'wheels': self.wheels,
        }
        for prefix, part in parts.items():
            for name, estimate in part._asdict().items() if part else ():
                yield f'{prefix}.{name}', estimate
