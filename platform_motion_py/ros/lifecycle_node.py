"""The platform_motion node as a managed node."""

import gc
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn

from ..core import ParameterError
from .bond import ManagerBond
from .running import ros_context, spin
from .wiring import NODE_OPTIONS, Wiring


class PlatformMotionLifecycleNode(LifecycleNode):
    """Subscribes and learns once configured, and publishes predictions only while active."""

    def __init__(self, **options: Any) -> None:
        """Take rclpy's options for a node; raise ParameterError for an invalid parameter."""
        super().__init__('platform_motion', **NODE_OPTIONS | options)
        self._wiring, self._bond = Wiring(self), ManagerBond(self)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing(service.callback)

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        """Load what was learned, and subscribe."""
        try:
            self._wiring.connect()
        except ParameterError as error:
            self.get_logger().error(str(error))
            self._wiring.disconnect()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        """Start publishing."""
        self._wiring.set_active(active=True)
        self._bond.start()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        """Stop publishing, and go on learning."""
        self._wiring.set_active(active=False)
        self._bond.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        """Save what was learned, and be as before `on_configure`."""
        self._bond.stop()
        self._wiring.disconnect()
        gc.collect()  # Reference cycles hold about 1 MB for each round, and full passes are rare.
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        """Save what was learned first."""
        if hasattr(self, '_wiring'):  # Kilted also destroys a node whose parameters were refused.
            self._bond.stop()
            self._wiring.close()
        super().destroy_node()


def _refusing(change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Refuse the id of a transition that is not available, on which rclpy would end the node."""

    def callback(request: ChangeState.Request, response: ChangeState.Response) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:  # rcl has logged which, and in what state.
            return ChangeState.Response(success=False)

    return callback


def main(stopped: Callable[[], bool]) -> None:
    """Run the node until `stopped` says so."""
    with ros_context():
        spin(PlatformMotionLifecycleNode(), stopped)
