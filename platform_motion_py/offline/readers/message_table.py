"""Keeps a topic's messages as rows of numbers, which take a fraction of their memory."""

import array
import functools
from collections.abc import Callable

import numpy as np

from ...core import NOT_AVAILABLE, PlatformMotionMessage, Twist
from ...core.streams.commands import Steering
from ..recording import Content, Stream


class MessageTable:
    """One stream's messages or commands, as they are read."""

    def __init__(self, topic: str, *, corrections: bool = False) -> None:
        """Start empty."""
        self._topic, self.corrections = topic, corrections
        self._rows, self._times = array.array('d'), array.array('q')
        self._places: dict[tuple[str, str], int] = {}
        self._sources: list[PlatformMotionMessage] = []  # the first message of each pair of frames

    def __len__(self) -> int:
        """Return the number of messages."""
        return len(self._times) // 2

    @property
    def has_twist(self) -> bool:
        """Whether any of the messages reports a velocity."""
        twists = np.abs(np.frombuffer(self._rows).reshape(len(self), -1)[:, 8:14])
        return bool(((twists > 0.0) & (twists < abs(NOT_AVAILABLE))).any())

    def add(self, content: Content, stamp: int, arrival: int) -> None:
        """Append a message or a command. A `stamp` of 0 is none."""
        self._times.extend((stamp, arrival))
        if isinstance(content, Steering):
            self._rows.extend((1.0, *content, 0.0))
        elif isinstance(content, Twist):
            self._rows.extend((0.0, *content))
        else:
            m, frames = content, (content.frame_id, content.child_frame_id)
            if frames not in self._places:
                self._places[frames] = len(self._sources)
                self._sources.append(m)
            self._rows.extend((self._places[frames], *m.position, *m.orientation, *m.velocity))
            self._rows.extend(
                (*m.rotation_rate, *m.acceleration, m.latitude, m.longitude, m.altitude)
            )

    def mount(self, mount: Callable[[PlatformMotionMessage], None]) -> None:
        """Call `mount` on one message of each pair of frames; the others share its result."""
        for source in self._sources:
            mount(source)

    def stream(self) -> Stream:
        """Return what was added. A message with no stamp gets its arrival."""
        stamps, arrivals = np.array(self._times, np.int64).reshape(-1, 2).T
        convert = functools.partial(_message, sources=self._sources) if self._sources else _command
        return Stream(
            np.where(stamps != 0, stamps, arrivals),
            np.frombuffer(self._rows).reshape(len(stamps), -1),
            convert,
            self._topic,
            arrivals,
            stamped=bool(stamps.any()),
            corrections=self.corrections,
        )


def _command(row: list[float]) -> Content:
    return Steering(*row[1:3]) if row[0] else Twist(*row[1:])


def _message(row: list[float], sources: list[PlatformMotionMessage]) -> Content:
    source = sources[int(row[0])]
    return PlatformMotionMessage(
        sensor_descriptor=source.sensor_descriptor,
        position=row[1:4],
        orientation=row[4:8],
        velocity=row[8:11],
        rotation_rate=row[11:14],
        acceleration=row[14:17],
        latitude=row[17],
        longitude=row[18],
        altitude=row[19],
        frame_id=source.frame_id,
        child_frame_id=source.child_frame_id,
    )
