"""Keeps the ticks going when the CPU cannot keep up with the inputs.

rclpy's events executor has one first-in, first-out queue, with an entry for every message that
has arrived. Once messages arrive faster than they are processed, that queue grows without bound,
whatever the depth of the subscriptions, and each tick waits behind all of it.
"""

import collections
import math
import time
from collections.abc import Callable

from rclpy.node import Node

from ..core import Predictor
from .timers import Now, steady_timer

Handler = Callable[[bytes], None]

SHED = 'none', 'learning and scoring', 'learning, scoring, and most of the IMU and /tf'
PROBE_PERIOD_S = 0.05
LATE_S = 0.02  # A callback that waits longer would have cost a tick at the default rate.
WINDOW_PROBES, MAX_LATE_PROBES = 10, 2
RECOVERY_S = 5.0  # without overload, after which the node tries one level less


class InputQueue:
    """Processes each message as it comes, except while a tick is waiting.

    Messages are then only stored, which empties the executor's queue quickly. The tick processes
    the newest of each topic before it predicts. They are also stored until /clock has started.
    """

    def __init__(self, now: Now) -> None:
        """Start with no tick due."""
        self.tick_due: float = math.inf  # ns
        self.thinning = False
        self._now = now
        self._pending: list[tuple[collections.deque[bytes], Handler]] = []

    def callback(self, handler: Handler, depth: int, *, thinned: bool = False) -> Handler:
        """Return the subscription's callback for a handler; it stores at most `depth` messages.

        While `thinning` is set, only the newest message of a `thinned` topic counts at each tick.
        """
        pending: collections.deque[bytes] = collections.deque(maxlen=depth)
        self._pending.append((pending, handler))

        def receive(data: bytes) -> None:
            if thinned and self.thinning:
                pending.clear()
                pending.append(data)
                return
            pending.append(data)
            if 0 < self._now() < self.tick_due:
                while pending:
                    handler(pending.popleft())

        return receive

    def flush(self) -> None:
        """Process the stored messages."""
        for pending, handler in self._pending:
            while pending and self._now():
                handler(pending.popleft())


class LoadShedder:
    """Sheds work, one level of SHED at a time, while a steady timer keeps firing late.

    Missed ticks would not do as the measure: a /clock that ticks seldom causes those too.
    """

    def __init__(self, node: Node, predictor: Predictor, queue: InputQueue) -> None:
        """Start with nothing shed."""
        self.level = 0
        self._predictor, self._queue = predictor, queue
        self._late: collections.deque[bool] = collections.deque(maxlen=WINDOW_PROBES)
        self._changed = self._due = math.inf
        self._timer = steady_timer(node, PROBE_PERIOD_S, self._probe)

    def _probe(self) -> None:
        now = time.monotonic()
        self._late.append(now - self._due > LATE_S)
        if sum(self._late) > MAX_LATE_PROBES:
            self.level, self._changed = min(self.level + 1, len(SHED) - 1), now
            self._late.clear()
        elif self.level and now - self._changed > RECOVERY_S:
            self.level, self._changed = self.level - 1, now
        self._predictor.set_shedding(self.level > 0)
        self._queue.thinning = self.level > 1
        self._due = now + (self._timer.time_until_next_call() or 0) * 1e-9
