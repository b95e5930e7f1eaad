"""The timer that predicts and publishes."""

from rclpy.node import Node

from ..core import Predictor, Settings
from .outputs import Outputs
from .timers import Now
from .transforms import Transforms

SLOW = 0.8  # share of the rate under which the node is not keeping up
WINDOW = 10**9  # ns, and five ticks, over which the achieved rate is measured


class Ticker:
    """Publishes at `rate` while it is `active`, with stamps that strictly increase."""

    def __init__(self, node: Node, predictor: Predictor, settings: Settings, now: Now) -> None:
        """Advertise the outputs, and start inactive."""
        self.active = False
        self.transforms = Transforms(node, predictor, now)
        self.rate = 0.0  # Hz of predictions published lately
        self.warning: str | None = None  # set while the ticks fall short of the rate
        self._predictor, self._settings, self._now = predictor, settings, now
        self._outputs = Outputs(node, settings)
        self._timer = node.create_timer(1.0 / settings.rate, self._tick)
        self._stamp: int | None = None  # of the last prediction
        self._asked = settings.rate  # the lowest since the measurement began
        self._since, self._ticks, self._published = now(), 0, 0

    def set_settings(self, settings: Settings) -> None:
        """Follow these settings from now on."""
        before, self._settings = self._settings, settings
        if settings.rate != before.rate:
            period = self._timer.timer_period_ns = round(1e9 / settings.rate)
            # Resetting on every change would starve the timer if changes came fast enough.
            if (self._timer.time_until_next_call() or 0) > period:
                self._timer.reset()
            self._asked = min(self._asked, settings.rate)

    def measure(self, now: int) -> None:
        """Bring `rate` and `warning` up to date."""
        elapsed = now - self._since
        if 0 <= elapsed < max(WINDOW, 5e9 / self._asked):
            return
        if elapsed > 0:
            self.rate, ticking = self._published * 1e9 / elapsed, self._ticks * 1e9 / elapsed
            self.warning = None
            # A clock that leaps, as a simulated one does at its start, is not the node's fault.
            leapt = not self._since or elapsed > 100 * WINDOW
            if self._published and ticking < SLOW * self._asked and not leapt:
                self.warning = (
                    f'the output rate is {ticking:.1f} Hz, short of the rate of {self._asked:g}: '
                    'the node or the machine is overloaded, or /clock ticks too seldom'
                )
        self._since, self._ticks, self._published, self._asked = now, 0, 0, self._settings.rate

    def _tick(self) -> None:
        self._ticks += 1
        if not self.active:
            return
        self._outputs.count_subscribers()
        now, settings = self._now(), self._settings
        prediction = self._predictor.predict(now)
        if prediction is None or prediction.stamp == self._stamp:
            return
        self._stamp = prediction.stamp
        self._published += 1
        self._outputs.publish(prediction, now)
        if settings.publish_tf or settings.publish_base_tf or settings.publish_map_tf:
            self.transforms.publish(prediction, settings)
        self._outputs.publish_path(self._predictor, prediction, now)
