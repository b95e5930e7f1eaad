"""From a PlatformMotionMessage to the platform's pose and twist in the plane."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from . import geodesy, quaternion
from .faults import BadInput, Faults
from .geodesy import Fix
from .geometry import Pose, wrap
from .message import NOT_AVAILABLE, PlatformMotionMessage, Transform
from .quaternion import IDENTITY, Quaternion, Vector
from .settings import Settings

MAX_POSITION = 1e8  # m; admits UTM and Earth-centred coordinates
MAX_RATE = 1e4  # m/s, rad/s and m/s^2; anything larger is corrupt, not merely a spike
STUCK_HEADING = 0.02  # rad; an exact 0 this far from where the heading should be is a blank


class Reading(NamedTuple):
    """One message in the plane. A twist component that was not reported is None."""

    pose: Pose
    twist: tuple[float | None, float | None, float | None]
    acceleration: tuple[float, float]  # body frame; 0 where not reported
    height: float
    attitude: Quaternion  # only its roll and pitch count
    from_heading: bool


class _Mounting(NamedTuple):
    origin: Vector
    rotation: Quaternion


class Projector:
    """Applies the conventions in the settings, and remembers the origin of the map."""

    def __init__(self, faults: Faults) -> None:
        """Start with no origin: it is the datum, or else the first fix."""
        self.origin: Fix | None = None
        self._faults = faults
        self._fix: Fix | None = None
        self._altitude: float | None = None
        self._heading: tuple[float, float] | None = None  # time, and the yaw it stood for

    def forget_heading(self) -> None:
        """Stop comparing headings with earlier ones, after a change of clock or source."""
        self._heading = None

    def project(self, message: PlatformMotionMessage, t: float, settings: Settings) -> Reading:
        """Return the reading at time `t` (s), or raise BadInput."""
        check_numbers(message)
        has_position = NOT_AVAILABLE not in message.position[:2]
        if not has_position and NOT_AVAILABLE in (message.latitude, message.longitude):
            raise _incomplete('a position, or latitude and longitude')
        from_heading = _uses_heading(message, settings.yaw_source, has_position)
        attitude = _attitude(message, required=not from_heading)
        mounting = _mounting(message.sensor_descriptor.transform.stack)
        velocity, rotation_rate = list(message.velocity), list(message.rotation_rate)
        acceleration: Sequence[float] = _or_zero(message.acceleration)
        if mounting:
            if attitude:
                attitude = quaternion.multiply(attitude, quaternion.inverse(mounting.rotation))
            rotation_rate = _rotate_known(mounting.rotation, rotation_rate)
            acceleration = quaternion.apply(mounting.rotation, acceleration)
        attitude = attitude or IDENTITY

        if has_position:
            x, y, z, convergence = *_or_zero(message.position), 0.0
        else:
            x, y, z, convergence = self._locate(message, settings.datum)
        if from_heading:
            yaw = self._yaw_from_heading(message, t, rotation_rate[2], settings.heading_clockwise)
            yaw -= quaternion.yaw_of(mounting.rotation) if mounting else 0.0
        else:
            yaw = quaternion.yaw_of(attitude)

        if settings.twist_frame == 'world':
            velocity = _rotate_known(quaternion.from_yaw(-yaw), velocity)
        elif mounting:
            velocity = _rotate_known(mounting.rotation, velocity)
        yaw = wrap(yaw + convergence)
        if mounting:
            dx, dy, dz = quaternion.apply(quaternion.with_yaw(attitude, yaw), mounting.origin)
            x, y, z = x - dx, y - dy, z - dz
            velocity = _without_lever_arm(velocity, rotation_rate, mounting.origin)
        twist = _known(velocity[0]), _known(velocity[1]), _known(rotation_rate[2])
        planar = acceleration[0], acceleration[1]
        return Reading(Pose(x, y, yaw), twist, planar, z, attitude, from_heading)

    def _locate(
        self, message: PlatformMotionMessage, datum: tuple[float, ...]
    ) -> tuple[float, float, float, float]:
        """Return east, north, up and the meridian convergence."""
        if datum and self.origin is None:
            self.origin = self._fix = geodesy.from_degrees(*datum)
            self._altitude = self.origin.altitude
        geodesy.check_fix(message.latitude, message.longitude, self._fix)
        self._fix = Fix(message.latitude, message.longitude)
        self.origin = self.origin or self._fix
        if message.altitude != NOT_AVAILABLE:
            if self._altitude is None:
                self.origin = self.origin._replace(altitude=message.altitude)
            self._altitude = message.altitude
        east, north, convergence = geodesy.to_plane(self.origin, *self._fix[:2])
        return east, north, (self._altitude or 0.0) - self.origin.altitude, convergence

    def _yaw_from_heading(
        self, message: PlatformMotionMessage, t: float, yaw_rate: float, clockwise: bool
    ) -> float:
        """Return the sensor's yaw from east, carried on by the yaw rate if the heading sticks."""
        yaw = math.pi / 2 + (-message.heading if clockwise else message.heading)
        if message.heading == 0.0 and self._heading and yaw_rate != NOT_AVAILABLE:
            then, yaw_then = self._heading
            expected = yaw_then + yaw_rate * (t - then)
            if yaw_then != yaw and abs(wrap(expected - yaw)) > STUCK_HEADING:
                self._faults.note(
                    'heading mended: stuck at 0',
                    'the heading dropped to exactly 0, so the yaw rate carries it on: '
                    'if that lasts, try yaw_source: orientation',
                )
                yaw = wrap(expected)
        self._heading = t, yaw
        return yaw


def from_plane(pose: Sequence[float], twist: Sequence[float]) -> PlatformMotionMessage:
    """Return the unstamped odometry of a level base, in the frames odom and base_link."""
    (x, y, theta), (vx, vy, omega) = pose, twist
    known = math.isfinite(theta) and theta != NOT_AVAILABLE
    return PlatformMotionMessage(
        position=[x, y, 0.0],
        orientation=list(quaternion.from_yaw(theta)) if known else [theta] * 4,
        velocity=[vx, vy, 0.0],
        rotation_rate=[0.0, 0.0, omega],
        frame_id='odom',
        child_frame_id='base_link',
    )


def check_numbers(message: PlatformMotionMessage) -> None:
    """Raise BadInput if a value is not finite, or too large to be a measurement."""
    places = *message.position, *message.orientation, message.heading, message.altitude
    rates = *message.velocity, *message.rotation_rate, *message.acceleration
    for values, bound in (places, MAX_POSITION), (rates, MAX_RATE):
        for value in values:
            if not -bound <= value <= bound and value != NOT_AVAILABLE:
                raise BadInput(
                    'odometry dropped: not finite or absurdly large',
                    f'odometry holds the value {value:g}: check its publisher',
                )


def _incomplete(missing: str) -> BadInput:
    return BadInput('odometry dropped: incomplete', f'the input is missing {missing}')


def _uses_heading(message: PlatformMotionMessage, yaw_source: str, has_position: bool) -> bool:
    has_heading = message.heading != NOT_AVAILABLE
    has_orientation = NOT_AVAILABLE not in message.orientation
    if yaw_source == 'auto':
        if not has_heading and not has_orientation:
            raise _incomplete('an orientation or a heading')
        return has_heading and not (has_position and has_orientation)
    if not (has_heading if yaw_source == 'heading' else has_orientation):
        raise _incomplete(f'the {yaw_source} that yaw_source asks for')
    return yaw_source == 'heading'


def _attitude(message: PlatformMotionMessage, *, required: bool) -> Quaternion | None:
    attitude = quaternion.normalized(message.orientation)
    if attitude is None and required:
        raise BadInput(
            'odometry dropped: invalid quaternion',
            f'the orientation {list(message.orientation)} is not a rotation: check its publisher',
        )
    return attitude


def _mounting(stack: list[Transform]) -> _Mounting | None:
    """Chain the stack into the sensor's pose on the platform. What is blank moves nothing."""
    if not stack:
        return None
    origin, rotation = (0.0, 0.0, 0.0), IDENTITY
    for link in stack:
        dx, dy, dz = quaternion.apply(rotation, _or_zero(link.origin))
        origin = origin[0] + dx, origin[1] + dy, origin[2] + dz
        turn = quaternion.normalized(link.orientation) or IDENTITY
        rotation = quaternion.multiply(rotation, turn)
    if not math.hypot(*origin) <= 1000.0:
        raise BadInput(
            'odometry dropped: impossible mounting',
            f'the transform stack puts the sensor at {origin} m: check the sensor descriptor',
        )
    return _Mounting(origin, rotation)


def _known(value: float) -> float | None:
    return None if value == NOT_AVAILABLE else value


def _or_zero(vector: Sequence[float]) -> Vector:
    x, y, z = vector
    blank = NOT_AVAILABLE
    return 0.0 if x == blank else x, 0.0 if y == blank else y, 0.0 if z == blank else z


def _rotate_known(rotation: Quaternion, vector: list[float]) -> list[float]:
    """Rotate a vector. A result that rests much on an unavailable component is unavailable."""
    rotated = list(quaternion.apply(rotation, _or_zero(vector)))
    for source, value in enumerate(vector):
        if value == NOT_AVAILABLE:
            shares = quaternion.apply(rotation, [float(axis == source) for axis in range(3)])
            for axis, share in enumerate(shares):
                if abs(share) > 0.2:
                    rotated[axis] = NOT_AVAILABLE
    return rotated


def _without_lever_arm(velocity: list[float], rate: list[float], arm: Vector) -> list[float]:
    """Subtract rate x arm. With no yaw rate to do that, the poses must give the velocity."""
    p, q, r = _or_zero(rate)
    swing = q * arm[2] - r * arm[1], r * arm[0] - p * arm[2]
    reach = arm[1], arm[0]
    return [
        NOT_AVAILABLE if v == NOT_AVAILABLE or (rate[2] == NOT_AVAILABLE and length) else v - s
        for v, s, length in zip(velocity[:2], swing, reach, strict=True)
    ]
