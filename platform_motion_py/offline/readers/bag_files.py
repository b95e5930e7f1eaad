"""Opens the files of a ROS 1 or ROS 2 bag."""

import contextlib
import functools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...core.adapters.ros_layout import ACKERMANN, POSE_2D, TF

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

REPAIRS = {
    '.bag': '`rosbag reindex`',
    '.mcap': '`mcap recover`, and then `ros2 bag reindex`',
    '.db3': '`sqlite3 FILE .recover`, and then `ros2 bag reindex`',
}
# The types that one of rosbags' stores lacks.
_DEFINITIONS = {
    'ackermann_msgs/msg/AckermannDrive': '\n'.join(
        f'float32 {name}'
        for name in ('steering_angle', 'steering_angle_velocity', 'speed', 'acceleration', 'jerk')
    ),
    ACKERMANN: 'std_msgs/Header header\nackermann_msgs/AckermannDrive drive',
    POSE_2D: 'float64 x\nfloat64 y\nfloat64 theta',
    TF: 'geometry_msgs/TransformStamped[] transforms',
}
ROS1_TF = 'tf/msg/tfMessage'  # the same as TF, under its older name

Decode = Callable[[bytes, str], Any]


@contextlib.contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Decode]]:
    """Yield rosbags' reader of a bag file or folder, and what decodes its messages."""
    # With the standard types, not the bag's own, an odd definition on another topic is harmless.
    if path.is_file() and path.suffix.lower() == '.bag':
        with rosbag1.Reader(path) as reader:
            yield reader, _types(Stores.ROS1_NOETIC).deserialize_ros1
        return
    with (
        tempfile.TemporaryDirectory() as scratch,
        rosbag2.Reader(_stand_in(path, Path(scratch))) as reader2,
    ):
        _restore_qos(reader2)
        yield reader2, _types(Stores.LATEST).deserialize_cdr


def _stand_in(path: Path, scratch: Path) -> Path:
    """Link a bag under plain names, which SQLite takes for a URI, and leave out its QoS.

    People edit the QoS in `metadata.yaml` for playback, in ways that only `ros2 bag` accepts.
    """
    if path.is_file():
        plain = scratch / f'bag{Path(path.name.removesuffix(".zstd")).suffix.lower()}'
        if path.suffix == '.zstd':
            with zstd.open(path, 'rb') as source, plain.open('wb') as target:
                shutil.copyfileobj(source, target)
        else:
            plain.symlink_to(path.resolve())
        return plain
    metadata = yaml.safe_load((path / 'metadata.yaml').read_bytes())
    bag, names = metadata['rosbag2_bagfile_information'], []
    for topic in bag['topics_with_message_count']:
        topic['topic_metadata']['offered_qos_profiles'] = ''
    for number, name in enumerate(bag['relative_file_paths']):
        file = path / Path(name).name
        suffixes = [suffix for suffix in file.suffixes if suffix in (*REPAIRS, '.zstd')]
        names.append(f'bag_{number}{"".join(suffixes)}')
        (scratch / names[-1]).symlink_to(file.resolve(strict=True))
    bag['relative_file_paths'] = names
    (scratch / 'metadata.yaml').write_text(yaml.safe_dump(metadata))
    return scratch


def _restore_qos(reader: Any) -> None:
    """Give each listed topic the QoS that its data file holds. rosbags matches the two by that."""
    files = getattr(reader.storage, 'storages', ())
    stored = {each.topic: each.ext for file in files for each in file.connections}
    for index, listed in enumerate(reader.connections):
        reader.connections[index] = listed._replace(ext=stored.get(listed.topic, listed.ext))


@functools.cache
def _types(store: Stores) -> Any:
    types = get_typestore(store)
    for name, definition in (_DEFINITIONS | {ROS1_TF: _DEFINITIONS[TF]}).items():
        if name not in types.types:
            types.register(get_types_from_msg(definition, name))
    return types
