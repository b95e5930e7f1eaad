"""Connects a predictor to a node. The plain node and the lifecycle node share this."""

from collections.abc import Collection
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from ..core import Limits, Predictor, Settings
from ..core.diagnostics.catalogue import describe
from ..parameter_files import misspellings, nav2_stop_warning, read_nav2_limits
from .diagnostics import Diagnostics
from .inputs import Inputs
from .learned_file import LearnedFile
from .learned_topics import LearnedTopics
from .optional import message_type
from .overload import InputQueue, LoadShedder
from .parameters import BoundParameters, undeclare_overrides
from .rollout_service import ROLLOUT, RolloutService, make_host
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
        self._learned_file: LearnedFile | None = None
        self._learned_topics: LearnedTopics | None = None
        self._rollout: RolloutService | None = None
        self._rollout_host: Node | None = None
        for advice in misspellings(undeclare_overrides(node)):
            node.get_logger().warning(advice)
        self._settings = BoundParameters(node, Settings(), self._apply_settings).value
        if self._settings.predicted_frame and not self._settings.publish_tf:
            node.get_logger().warning(describe('frame not published'))
        if not message_type(ROLLOUT):
            node.get_logger().info(
                'platform_motion_msgs is not installed, so there is no learned/base_model and '
                'no ~/rollout'
            )
        self._predictor = Predictor(self._settings)
        self._limits = SharedLimits(self._apply_limits)
        self._declare_limits()
        self._nav2_warning = nav2_stop_warning(
            self._settings.nav2_params_file, node.get_namespace()
        )
        self._permanent: dict[Any, Any] | None = None  # what the node held before `connect`

    def connect(self) -> None:
        """Subscribe and start learning; raise ParameterError."""
        node, predictor, settings, now = self._node, self._predictor, self._settings, self._now
        self._permanent = self._entities()
        predictor.reset()  # Callbacks that were queued may have run since `disconnect`.
        if settings.learned_file:
            self._learned_file = LearnedFile(node, predictor, settings.learned_file)
        if settings.kinematics_role != 'subscriber':
            self._limits.start_publisher(node)
        if settings.kinematics_role != 'publisher':
            self._limits.start_subscriber(node)
        queue = InputQueue(now)
        ticker = self._ticker = Ticker(node, predictor, settings, now, queue)
        inputs = Inputs(node, predictor, settings, now, queue, ticker.transforms.watch.is_ours)
        shedder = LoadShedder(node, predictor, queue)
        Diagnostics(
            node, predictor, inputs, ticker, shedder, self._learned_file, self._nav2_warning
        )
        self._learned_topics = LearnedTopics(node, predictor, now)
        if message_type(ROLLOUT):
            self._rollout_host = self._rollout_host or make_host(node)
            self._rollout = RolloutService(node, self._rollout_host, predictor, ticker, now)
        node.create_service(Trigger, '~/reset', self._reset)

    def set_active(self, *, active: bool) -> None:
        """Start or stop publishing predictions."""
        if self._ticker:
            self._ticker.active = active

    def disconnect(self) -> None:
        """Save what was learned, and destroy all that `connect` made."""
        permanent, self._permanent = self._permanent, None
        if permanent is None:
            return
        if self._learned_file:
            self._learned_file.close()
        if self._rollout:
            self._rollout.close()
        self._ticker = self._learned_file = self._learned_topics = self._rollout = None
        self._limits.stop()
        for entity, destroy in self._entities().items():
            if entity not in permanent:
                destroy(entity)

    def close(self) -> None:
        """Disconnect for good."""
        self.disconnect()
        if self._rollout_host:
            self._rollout_host.destroy_node()
            self._rollout_host = None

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
        if self._learned_topics:
            self._learned_topics.publish_limits()

    def _apply_settings(self, settings: Settings, _: Collection[str]) -> None:
        self._settings = settings
        self._predictor.set_settings(settings)
        if self._ticker:
            self._ticker.set_settings(settings)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._predictor.reset()
        response.success, response.message = True, 'Forgot all inputs, and all that was learned.'
        return response
