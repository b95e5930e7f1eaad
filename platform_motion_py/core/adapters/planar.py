"""From a PlatformMotionMessage to the platform's pose and twist in the plane."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..config.settings import MAX_MOUNTING, Settings
from ..diagnostics.faults import BadInput, Faults
from ..math import geodesy, quaternion
from ..math.geodesy import Fix
from ..math.geometry import Pose, wrap
from ..math.quaternion import IDENTITY, Quaternion, Rigid, Vector
from .message import NOT_AVAILABLE, Header, PlatformMotionMessage, Transform, plain_copy

MAX_POSITION = 1e8  # m; admits UTM and Earth-centred coordinates
MAX_RATE = 1e4  # m/s, rad/s and m/s^2; anything larger is corrupt, not merely a spike
STUCK_HEADING = 0.02  # rad; an exact 0 this far from the expected heading is a missing value
MAX_NORM_ERROR = 0.02  # of a quaternion; more than rounding to two decimals can cause
ON_ITS_SIDE = 0.35  # cosine of the tilt, about 70 degrees, past which no ground vehicle drives


class Reading(NamedTuple):
    """One message in the plane. A twist component that was not reported is None."""

    pose: Pose
    twist: tuple[float | None, float | None, float | None]
    height: float
    attitude: Quaternion  # only its roll and pitch count
    from_heading: bool
    askew: Quaternion  # how a child frame that is not upright is turned on the base
    unit_quaternion: bool = True


# By the child frame's axis that is vertical, and whether it points up.
_QUARTER = 0.5 * math.pi
_ASKEW = {
    (2, False): ('upside down', quaternion.from_euler(math.pi, 0.0, 0.0)),
    (1, False): ("a camera's optical frame", quaternion.from_euler(-_QUARTER, 0.0, -_QUARTER)),
    (1, True): ('on its side', quaternion.from_euler(_QUARTER, 0.0, 0.0)),
    (0, False): ('pointing down', quaternion.from_euler(0.0, _QUARTER, 0.0)),
    (0, True): ('pointing up', quaternion.from_euler(0.0, -_QUARTER, 0.0)),
}


class Projector:
    """Applies the conventions in the settings, and remembers the origin of the map."""

    def __init__(self, stream: str, faults: Faults, origin: Fix | None = None) -> None:
        """Start from this origin. Without one, it is the datum or else the first fix."""
        self.origin = self._fix = origin
        self._stream, self._faults = stream, faults
        self._altitude = origin.altitude if origin else None
        self._heading: tuple[float, float] | None = None  # the last time, and the yaw then

    def forget_heading(self) -> None:
        """Stop comparing headings with earlier ones, after a change of source."""
        self._heading = None

    def project(self, message: PlatformMotionMessage, t: float, settings: Settings) -> Reading:
        """Return the reading at time `t` (s), or raise BadInput."""
        check_numbers(message)
        has_position = NOT_AVAILABLE not in message.position[:2]
        if not has_position and NOT_AVAILABLE in (message.latitude, message.longitude):
            raise _incomplete('a position, or latitude and longitude')
        from_heading = _uses_heading(message, settings.yaw_source, has_position)
        attitude = (
            quaternion.normalized(message.orientation)
            if from_heading
            else required_orientation(message)
        )
        norm = math.hypot(*message.orientation)
        if not (unit := from_heading or abs(norm - 1.0) < MAX_NORM_ERROR):
            self._faults.note('doubted: quaternion length', self._stream, norm=norm)
        mounting = _mounting(message.sensor_descriptor.transform.stack)
        askew = IDENTITY if mounting or not attitude or from_heading else self._askew(attitude)
        if askew is not IDENTITY:
            mounting = Rigid((0.0, 0.0, 0.0), askew)
        velocity, rotation_rate = list(message.velocity), list(message.rotation_rate)
        if mounting:
            if attitude:
                attitude = quaternion.multiply(attitude, quaternion.inverse(mounting.rotation))
            rotation_rate = rotate_known(mounting.rotation, rotation_rate)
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
            velocity = rotate_known(quaternion.from_yaw(-yaw), velocity)
        elif mounting:
            velocity = rotate_known(mounting.rotation, velocity)
        yaw = wrap(yaw + convergence)
        if mounting:
            dx, dy, dz = quaternion.apply(quaternion.with_yaw(attitude, yaw), mounting.origin)
            x, y, z = x - dx, y - dy, z - dz
            velocity = _without_lever_arm(velocity, rotation_rate, mounting.origin)
        vx, vy, omega, blank = velocity[0], velocity[1], rotation_rate[2], NOT_AVAILABLE
        twist = (
            None if vx == blank else vx,
            None if vy == blank else vy,
            None if omega == blank else omega,
        )
        return Reading(Pose(x, y, yaw), twist, z, attitude, from_heading, askew, unit)

    def _askew(self, attitude: Quaternion) -> Quaternion:
        """Return the quarter turns by which a child frame lies on its side or upside down."""
        x, y, _, _ = attitude
        if 1.0 - 2.0 * (x * x + y * y) > ON_ITS_SIDE:
            return IDENTITY
        up = quaternion.apply(quaternion.inverse(attitude), (0.0, 0.0, 1.0))
        axis = max(range(3), key=lambda i: abs(up[i]))
        name, rotation = _ASKEW[axis, up[axis] > 0.0]
        self._faults.note('mended: child frame not upright', self._stream, attitude=name)
        return rotation

    def _locate(
        self, message: PlatformMotionMessage, datum: tuple[float, ...]
    ) -> tuple[float, float, float, float]:
        """Return east, north, up and the meridian convergence."""
        if datum and self.origin is None:
            self.origin = self._fix = geodesy.from_degrees(*datum)
            self._altitude = self.origin.altitude
        check_fix(message.latitude, message.longitude, self._fix)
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
                self._faults.note('mended: stuck at 0', 'heading')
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


def pose_only(
    message: PlatformMotionMessage, mounting: Sequence[float] = (), base_frame: str = ''
) -> PlatformMotionMessage:
    """Return a copy with no rates, since a localiser's are seldom more than zeros.

    With a `mounting`, [x, y, z, roll, pitch, yaw], it is the pose of a sensor on that base frame.
    """
    result = plain_copy(message)
    result.velocity, result.rotation_rate = [NOT_AVAILABLE] * 3, [NOT_AVAILABLE] * 3
    result.child_frame_id, result.twist_covariance = result.child_frame_id or 'base_link', None
    if mounting:
        rotation = list(quaternion.from_euler(*mounting[3:]))
        result.sensor_descriptor.transform.stack = [Transform(0, 0, list(mounting[:3]), rotation)]
        result.child_frame_id = base_frame or 'base_link'
    return result


def moved_to(
    message: PlatformMotionMessage, position: Vector, orientation: Quaternion
) -> PlatformMotionMessage:
    """Return an unstamped pose of the base, from the same source as a message."""
    return PlatformMotionMessage(
        header=Header(src_guid=message.header.src_guid),
        position=list(position),
        orientation=list(orientation),
        frame_id=message.frame_id,
        child_frame_id=message.child_frame_id,
        pose_covariance=message.pose_covariance,
    )


def heading_from_orientation(
    message: PlatformMotionMessage, settings: Settings
) -> PlatformMotionMessage:
    """With `yaw_source: heading`, read as the heading the yaw of a message that has no other."""
    if settings.yaw_source != 'heading' or message.heading != NOT_AVAILABLE:
        return message
    attitude = quaternion.normalized(message.orientation)
    return (
        dataclasses.replace(message, heading=quaternion.yaw_of(attitude)) if attitude else message
    )


def check_numbers(message: PlatformMotionMessage) -> None:
    """Raise BadInput if a value is not finite, or too large to be a measurement."""
    check_values(
        (*message.position, *message.orientation, message.heading, message.altitude), MAX_POSITION
    )
    check_values((*message.velocity, *message.rotation_rate, *message.acceleration), MAX_RATE)


def check_values(values: Sequence[float], bound: float) -> None:
    """Raise BadInput if a value that is available is not within the bound."""
    for value in values:
        if not -bound <= value <= bound and value != NOT_AVAILABLE:
            raise BadInput('not finite or absurdly large', value=value)


def check_fix(latitude: float, longitude: float, previous: Fix | None) -> None:
    """Raise BadInput for coordinates off the Earth, or zeros sent in place of a fix.

    A zero is real only where the `previous` fix was within a kilometre or so of that line.
    """
    if not (abs(latitude) <= math.pi / 2 and abs(longitude) <= math.tau):
        raise BadInput('impossible', 'fix', latitude=latitude, longitude=longitude)
    near = 2e-4
    if (latitude == 0.0 and (previous is None or abs(previous.latitude) > near)) or (
        longitude == 0.0 and previous is not None and abs(previous.longitude) > near
    ):
        raise BadInput('zero coordinate', 'fix')


def _incomplete(missing: str) -> BadInput:
    return BadInput('incomplete', missing=missing)


def _uses_heading(message: PlatformMotionMessage, yaw_source: str, has_position: bool) -> bool:
    has_heading = message.heading != NOT_AVAILABLE
    has_orientation = NOT_AVAILABLE not in message.orientation
    if yaw_source == 'heading' and has_orientation and not has_heading:
        return False  # A localiser's pose, beside odometry that has a heading.
    if yaw_source == 'auto':
        if not has_heading and not has_orientation:
            raise _incomplete('an orientation or a heading')
        return has_heading and not (has_position and has_orientation)
    if not (has_heading if yaw_source == 'heading' else has_orientation):
        raise _incomplete(f'the {yaw_source} that yaw_source asks for')
    return yaw_source == 'heading'


def required_orientation(message: PlatformMotionMessage) -> Quaternion:
    """Return the orientation at unit length, or raise BadInput."""
    attitude = quaternion.normalized(message.orientation)
    if attitude is None:
        raise BadInput('invalid quaternion', orientation=list(message.orientation))
    return attitude


def _mounting(stack: list[Transform]) -> Rigid | None:
    """Chain the stack into the sensor's pose on the platform. What is blank moves nothing."""
    if not stack:
        return None
    total = Rigid()
    for link in stack:
        turn = quaternion.normalized(link.orientation) or IDENTITY
        total = total.then(Rigid(_or_zero(link.origin), turn))
    if not math.hypot(*total.origin) <= MAX_MOUNTING:
        raise BadInput('impossible mounting', origin=total.origin)
    return total


def _or_zero(vector: Sequence[float]) -> Vector:
    x, y, z = vector
    blank = NOT_AVAILABLE
    return 0.0 if x == blank else x, 0.0 if y == blank else y, 0.0 if z == blank else z


def rotate_known(rotation: Quaternion, vector: list[float]) -> list[float]:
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
