"""The timer that predicts and publishes."""

from collections.abc import Callable

from rclpy.node import Node

from ..core import Predictor, Settings
from ..core.diagnostics.catalogue import describe
from .outputs import Outputs
from .overload import InputQueue
from .timers import Now, create_timer
from .transforms import Transforms

MIN_RATE_SHARE = 0.8  # of `rate`, under which the node is not keeping up
WINDOW_NS, WINDOW_TICKS = 10**9, 5  # The achieved rate is measured over the longer of these.
CLOCK_JUMP_NS = 100 * 10**9


class Ticker:
    """Publishes at `rate` while it is `active`, with stamps that strictly increase."""

    def __init__(
        self, node: Node, predictor: Predictor, settings: Settings, now: Now, queue: InputQueue
    ) -> None:
        """Advertise the outputs, and start inactive."""
        self.active = False
        self.settings = settings
        self.outputs = Outputs(node, predictor, settings)
        self.transforms = Transforms(node, predictor, now)
        self.after_tick: Callable[[], None] | None = None  # for work that must not delay one
        self.rate = 0.0  # of recent predictions, Hz
        self.warning: str | None = None  # set while the ticks fall short of the rate
        self._predictor, self._now, self._queue = predictor, now, queue
        self._timer = create_timer(node, 1.0 / settings.rate, self._tick)
        self._stamp: int | None = None  # of the last prediction
        self._target_rate = settings.rate  # the lowest since the window began
        self._window_start, self._ticks, self._published = now(), 0, 0

    def set_settings(self, settings: Settings) -> None:
        """Follow these settings from now on."""
        before, self.settings = self.settings, settings
        if settings.rate != before.rate:
            period = self._timer.timer_period_ns = round(1e9 / settings.rate)
            # Resetting on every change would starve the timer if changes came fast enough.
            if (self._timer.time_until_next_call() or 0) > period:
                self._timer.reset()
            self._target_rate = min(self._target_rate, settings.rate)

    def measure(self, now: int) -> None:
        """Update `rate` and `warning`."""
        elapsed, target = now - self._window_start, self._target_rate
        if 0 <= elapsed < max(WINDOW_NS, WINDOW_TICKS * 1e9 / target):
            return
        if elapsed > 0:
            self.rate, tick_rate = self._published * 1e9 / elapsed, self._ticks * 1e9 / elapsed
            self.warning = None
            # A clock that jumps, as a simulated one does at its start, is no overload.
            jumped = not self._window_start or elapsed > CLOCK_JUMP_NS
            if self._published and tick_rate < MIN_RATE_SHARE * target and not jumped:
                self.warning = describe('low rate', rate=tick_rate, target=target)
        self._window_start, self._ticks, self._published = now, 0, 0
        self._target_rate = self.settings.rate

    def _tick(self) -> None:
        self._ticks += 1
        self._queue.tick_due = self._now() + (self._timer.time_until_next_call() or 0)
        self._queue.flush()
        if self.active:
            self._publish()
        if self.after_tick:
            self.after_tick()

    def _publish(self) -> None:
        self.outputs.count_subscribers()
        now, settings = self._now(), self.settings
        prediction = self._predictor.predict(now)
        if prediction is None or prediction.stamp == self._stamp:
            return
        self._stamp = prediction.stamp
        self._published += 1
        self.outputs.publish(prediction, now)
        if settings.publish_tf or settings.publish_base_tf or settings.publish_map_tf:
            self.transforms.publish(prediction, settings)
        self.outputs.publish_slow(prediction, now)
