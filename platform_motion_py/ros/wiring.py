"""Connects a predictor to a node. The plain node and the lifecycle node share this."""

from collections.abc import Collection
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from ..core import Limits, Predictor, Settings
from ..parameter_files import misspellings, read_nav2_limits
from .diagnostics import Diagnostics
from .inputs import Inputs
from .learned_file import LearnedFile
from .parameters import BoundParameters, undeclare_overrides
from .shared_limits import SharedLimits
from .ticker import Ticker
from .timers import Now

# So that the node can see a parameter that it was given and does not have.
NODE_OPTIONS = {'automatically_declare_parameters_from_overrides': True}


class Wiring:
    """The parameters last as long as the node; all else from `connect` to `disconnect`."""

    def __init__(self, node: Node) -> None:
        """Declare the parameters; raise ParameterError if one is invalid."""
        self._node, self._now = node, Now(node)
        self._ticker: Ticker | None = None
        self._learned: LearnedFile | None = None
        for advice in misspellings(undeclare_overrides(node)):
            node.get_logger().warning(advice)
        self._settings = BoundParameters(node, Settings(), self._apply_settings).value
        if self._settings.predicted_frame and not self._settings.publish_tf:
            node.get_logger().warning('predicted_frame has no effect without publish_tf')
        self._predictor = Predictor(self._settings)
        self._limits = SharedLimits(self._apply_limits)
        self._declare_limits()
        self._lasting = self._entities()

    def connect(self) -> None:
        """Listen and learn; raise ParameterError."""
        node, predictor, settings = self._node, self._predictor, self._settings
        predictor.reset()  # Callbacks that were queued may have run since `disconnect`.
        if settings.learned_file:
            self._learned = LearnedFile(node, predictor, settings.learned_file)
        if settings.kinematics_role != 'subscriber':
            self._limits.start_publisher(node)
        if settings.kinematics_role != 'publisher':
            self._limits.start_subscriber(node)
        ticker = self._ticker = Ticker(node, predictor, settings, self._now)
        watched: dict[str, Any] = {'rate': ticker}
        watched |= {'learned_file': self._learned} if self._learned else {}
        inputs = Inputs(node, predictor, settings, self._now, ticker.transforms.watch.is_ours)
        Diagnostics(node, predictor, inputs, ticker, watched)
        node.create_service(Trigger, '~/reset', self._reset)

    def set_active(self, *, active: bool) -> None:
        """Start or stop publishing predictions."""
        if self._ticker:
            self._ticker.active = active

    def disconnect(self) -> None:
        """Save what was learned, and destroy all that `connect` made."""
        if self._learned:
            self._learned.close()
        self._ticker = self._learned = None
        self._limits.stop()
        for entity, destroy in self._entities().items():
            if entity not in self._lasting:
                destroy(entity)

    def _entities(self) -> dict[Any, Any]:
        """Return all that the node holds, each with the method that destroys it."""
        node = self._node
        # rclpy's own subscription to the clock comes and goes with use_sim_time.
        subscriptions = [each for each in node.subscriptions if each.msg_type is not Clock]
        return {
            **dict.fromkeys(node.timers, node.destroy_timer),
            **dict.fromkeys(subscriptions, node.destroy_subscription),
            **dict.fromkeys(node.publishers, node.destroy_publisher),
            **dict.fromkeys(node.services, node.destroy_service),
        }

    def _declare_limits(self) -> None:
        node = self._node
        found = read_nav2_limits(self._settings.nav2_params_file, node.get_namespace())
        self._limits.follow_parameters(
            node, Limits(**{name: f.value for name, f in found.items()})
        )
        for name, (value, source) in found.items():
            used = node.get_parameter(name).value
            origin = f'from {source}' if used == value else f'as given, over {value} from {source}'
            node.get_logger().info(f'{name} = {used} {origin}')

    def _apply_limits(self, limits: Limits, names: Collection[str]) -> None:
        self._predictor.set_limits(limits, forget=names)

    def _apply_settings(self, settings: Settings, _: Collection[str]) -> None:
        self._settings = settings
        self._predictor.set_settings(settings)
        if self._ticker:
            self._ticker.set_settings(settings)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._predictor.reset()
        response.success, response.message = True, 'Forgot all that was heard and learned.'
        return response
