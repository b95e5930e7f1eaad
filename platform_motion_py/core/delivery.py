"""Recorded or simulated input as a stream of events, and a transport that makes it late."""

import collections
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .geometry import Twist
from .message import PlatformMotionMessage


class Event(NamedTuple):
    """A message or a command, with the time of its delivery in ns."""

    now: int
    content: PlatformMotionMessage | Twist


def delayed(events: Iterable[Event], latency: float, jitter: float = 0.0) -> Iterator[Event]:
    """Hold each message back by `latency` plus up to `jitter` seconds. Commands stay on time."""
    waiting: collections.deque[Event] = collections.deque()
    chance, last = random.Random(0), 0
    for event in events:
        while waiting and waiting[0].now < event.now:
            yield waiting.popleft()
        if isinstance(event.content, Twist):
            yield event
        else:
            delay = round((latency + jitter * chance.random()) * 1e6) * 1000
            last = max(event.now + delay, last)
            waiting.append(Event(last, event.content))
    yield from waiting
