"""The platform_motion node, which only wires its parts together."""

from collections.abc import Callable, Collection
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ..core import Limits, Prediction, Predictor, Settings
from ..parameter_files import read_nav2_limits
from .diagnostics import Diagnostics
from .inputs import Inputs
from .outputs import Outputs
from .parameters import BoundParameters
from .running import ros_context, spin
from .shared_limits import SharedLimits

SPARE_TIME = 1_000_000  # ns to the next tick, in which work can be done without holding it up


class PlatformMotionNode(Node):
    """Publishes where the robot is now, and is about to be."""

    def __init__(self, **options: Any) -> None:
        """Take rclpy's options for a node; raise ParameterError for an invalid parameter."""
        super().__init__('platform_motion', **options)
        self._settings = BoundParameters(self, Settings(), self._apply_settings).value
        self._predictor = Predictor(self._settings)
        self._start_limits()
        self._outputs = Outputs(self)
        inputs = Inputs(self, self._predictor, self._settings, self._prepare)
        Diagnostics(self, self._predictor, inputs)
        self._ticker = self.create_timer(1.0 / self._settings.rate, self._tick)
        self.create_service(Trigger, '~/reset', self._reset)

    def _start_limits(self) -> None:
        found = read_nav2_limits(self._settings.nav2_params_file)
        shared = SharedLimits(self._apply_limits)
        shared.follow_parameters(self, Limits(**{name: f.value for name, f in found.items()}))
        for name, (value, source) in found.items():
            used = self.get_parameter(name).value
            origin = f'from {source}' if used == value else f'as given, over {value} from {source}'
            self.get_logger().info(f'{name} = {used} {origin}')
        if self._settings.kinematics_role != 'subscriber':
            shared.start_publisher(self)
        if self._settings.kinematics_role != 'publisher':
            shared.start_subscriber(self)

    def _apply_limits(self, limits: Limits, names: Collection[str]) -> None:
        self._predictor.set_limits(limits, forget=names)

    def _apply_settings(self, settings: Settings, names: Collection[str]) -> None:
        self._settings = settings
        self._predictor.set_settings(settings)
        if 'rate' in names:
            period = self._ticker.timer_period_ns = round(1e9 / settings.rate)
            # Resetting on every change would starve the timer if changes came fast enough.
            if (self._ticker.time_until_next_call() or 0) > period:
                self._ticker.reset()

    def _prepare(self, now: int) -> None:
        wait = self._ticker.time_until_next_call() or 0
        if wait > SPARE_TIME:
            self._predictor.prepare(now + wait)

    def _tick(self) -> None:
        if prediction := self._outputs.publish(self._predict):
            if self._settings.publish_tf:
                self._outputs.publish_tf(prediction)
            now = prediction.stamp - round(self._settings.lookahead * 1e9)
            self._outputs.publish_path(self._predictor, prediction, now)

    def _predict(self) -> Prediction | None:
        return self._predictor.predict(self.get_clock().now().nanoseconds)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._predictor.reset()
        response.success, response.message = True, 'Forgot all that was heard and learned.'
        return response


def main(stopped: Callable[[], bool]) -> None:
    """Run the node until `stopped` says so."""
    with ros_context():
        spin(PlatformMotionNode(), stopped)
