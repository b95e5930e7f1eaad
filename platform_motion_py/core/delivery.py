"""Recorded or simulated input as a stream of events, and a transport that makes it late."""

import collections
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .adapters.message import PlatformMotionMessage
from .math.geometry import Twist
from .predictor import Predictor
from .streams.commands import Steering


class Event(NamedTuple):
    """A message or a command, with the time of its delivery in ns."""

    now: int
    content: PlatformMotionMessage | Twist | Steering
    stream: str = 'odom'  # or 'pose', 'correction' or 'imu'; it means nothing for a command

    def is_of(self, stream: str) -> bool:
        """Return whether this is a message of that stream."""
        return self.stream == stream and isinstance(self.content, PlatformMotionMessage)


def deliver(predictor: Predictor, event: Event, stamp: int = 0) -> bool:
    """Hand over an event, with its `stamp` if it is a command; return whether it was used."""
    now, content, stream = event
    if isinstance(content, Twist):
        return predictor.add_command(content, now, stamp)
    if isinstance(content, Steering):
        return predictor.add_steering(*content, now, stamp)
    if stream == 'odom':
        return predictor.add_motion(content, now)
    if stream == 'imu':
        return predictor.add_imu(content, now)
    return (predictor.add_pose if stream == 'pose' else predictor.add_correction)(content, now)


def delayed(
    events: Iterable[Event], latency: float, jitter: float = 0.0, stream: str = 'odom'
) -> Iterator[Event]:
    """Hold one stream back by `latency` plus up to `jitter` seconds. The rest stay on time."""
    waiting: collections.deque[Event] = collections.deque()
    chance, last = random.Random(0), 0
    for event in events:
        while waiting and waiting[0].now < event.now:
            yield waiting.popleft()
        if event.is_of(stream):
            delay = round((latency + (jitter and jitter * chance.random())) * 1e6) * 1000
            last = max(event.now + delay, last)
            waiting.append(Event(last, event.content, stream))
        else:
            yield event
    yield from waiting
