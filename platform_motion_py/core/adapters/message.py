"""The counterpart of PolySync's PlatformMotionMessage, which every input becomes."""

import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

NOT_AVAILABLE = -999999999.0
_NEVER = 2**63  # µs; stands for a timestamp that no integer of a message could hold


def _unavailable(size: int) -> list[float]:
    return field(default_factory=([NOT_AVAILABLE] * size).copy)


@dataclass(slots=True)
class Header:
    """Who sent the message (`src_guid`, the key that tells sources apart), and when, in µs."""

    type: int = 0
    timestamp: int = 0
    src_guid: int = 0


@dataclass(slots=True)
class Transform:
    """A frame's origin (xyz, m) and orientation (xyzw) in the frame before it."""

    id: int = 0
    timestamp: int = 0
    origin: list[float] = _unavailable(3)
    orientation: list[float] = _unavailable(4)


@dataclass(slots=True)
class TransformStack:
    """The sensor's mounting: transforms that lead from the platform to the sensor."""

    parent_id: int = 0
    timestamp: int = 0
    stack: list[Transform] = field(default_factory=list)


@dataclass(slots=True)
class SensorDescriptor:
    """Which sensor measured the motion, and where it sits."""

    id: int = 0
    type: int = 0
    transform: TransformStack = field(default_factory=TransformStack)


@dataclass(slots=True)
class NativeTimestamp:
    """The device's own clock, in one of PolySync's timestamp formats."""

    format: int = 0
    value: int = 0


@dataclass(slots=True)
class PlatformMotionMessage:
    """What a platform reports of its motion. Any one component may be NOT_AVAILABLE.

    Units are SI, with `timestamp` in UTC µs and all angles, latitude too, in radians. `heading`
    is zero at North. The covariances are ROS's: 6 x 6, row by row, over xyz and rotation about
    xyz.
    """

    header: Header = field(default_factory=Header)
    sensor_descriptor: SensorDescriptor = field(default_factory=SensorDescriptor)
    timestamp: int = 0
    native_timestamp: NativeTimestamp = field(default_factory=NativeTimestamp)
    position: list[float] = _unavailable(3)
    orientation: list[float] = _unavailable(4)
    rotation_rate: list[float] = _unavailable(3)
    velocity: list[float] = _unavailable(3)
    acceleration: list[float] = _unavailable(3)
    heading: float = NOT_AVAILABLE
    latitude: float = NOT_AVAILABLE
    longitude: float = NOT_AVAILABLE
    altitude: float = NOT_AVAILABLE
    frame_id: str = ''
    child_frame_id: str = ''
    pose_covariance: list[float] | None = None
    twist_covariance: list[float] | None = None

    @staticmethod
    def get_name() -> str:
        """Return PolySync's name for this message type."""
        return 'ps_platform_motion_msg'

    def copy(self) -> 'PlatformMotionMessage':
        """Return a copy that shares nothing mutable, as `copy.copy` does too."""
        # Written out, since `copy.deepcopy` would cost more than a prediction does.
        header, sensor, native = self.header, self.sensor_descriptor, self.native_timestamp
        mounting = sensor.transform
        stack = copy.deepcopy(mounting.stack) if mounting.stack else []
        return PlatformMotionMessage(
            Header(header.type, header.timestamp, header.src_guid),
            SensorDescriptor(
                sensor.id,
                sensor.type,
                TransformStack(mounting.parent_id, mounting.timestamp, stack),
            ),
            self.timestamp,
            NativeTimestamp(native.format, native.value),
            [*self.position],
            [*self.orientation],
            [*self.rotation_rate],
            [*self.velocity],
            [*self.acceleration],
            self.heading,
            self.latitude,
            self.longitude,
            self.altitude,
            self.frame_id,
            self.child_frame_id,
            None if self.pose_covariance is None else [*self.pose_covariance],
            None if self.twist_covariance is None else [*self.twist_covariance],
        )

    __copy__ = copy

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as nested dicts and lists."""
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> 'PlatformMotionMessage':
        """Build a message from the layout of `to_dict`; absent fields keep their defaults.

        Raises ValueError, naming the field, if one is unknown or has the wrong shape.
        """
        message = cls()
        _fill(message, values, 'message')
        return message


def plain_copy(message: PlatformMotionMessage) -> PlatformMotionMessage:
    """Return a copy whose measurements are Python floats, whatever NumPy types they had."""
    result = message.copy()
    for values in result.position, result.orientation, result.rotation_rate, result.velocity:
        values[:] = map(float, values)
    result.acceleration[:] = map(float, result.acceleration)
    result.heading, result.altitude = float(result.heading), float(result.altitude)
    return result


def is_base(frame: str) -> bool:
    """Return whether a frame has a name that ROS reserves for the base, with any prefix."""
    return frame.rpartition('/')[2] in ('base_link', 'base_footprint')


def stamp_of(message: PlatformMotionMessage) -> int:
    """Return the time that a message describes, in ns; 0 if it has none."""
    stamp = message.timestamp or message.header.timestamp
    return int(stamp) * 1000 if abs(stamp) < _NEVER else _NEVER * 1000


def _fill(target: Any, values: Any, path: str) -> Any:
    if not isinstance(values, Mapping):
        raise ValueError(f'{path} must be a mapping, not {values!r}')
    for name, value in values.items():
        where = f'{path}.{name}'
        if name not in target.__dataclass_fields__:
            raise ValueError(f'{where} is not a field')
        default = getattr(target, name)
        if dataclasses.is_dataclass(default):
            _fill(default, value, where)
        elif name == 'stack' and isinstance(value, (list, tuple)):
            default.extend(_fill(Transform(), item, where) for item in value)
        elif default is not None or value is not None:
            setattr(target, name, _like([0.0] * 36 if default is None else default, value, where))
    return target


def _like(default: Any, value: Any, where: str) -> Any:
    """Return `value` in the type and length of `default`."""
    try:
        if isinstance(value, str) == isinstance(default, str):
            if not isinstance(default, list):
                return type(default)(value)
            if len(value) == len(default):
                return [float(item) for item in value]
    except (TypeError, ValueError, OverflowError):
        pass
    kind = f'{len(default)} numbers' if isinstance(default, list) else type(default).__name__
    raise ValueError(f'{where} must be {kind}, not {value!r}')
