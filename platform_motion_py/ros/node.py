"""The platform_motion node."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from .running import ros_context, spin
from .wiring import NODE_OPTIONS, Wiring


class PlatformMotionNode(Node):
    """Publishes where the robot is now, and is about to be."""

    def __init__(self, **options: Any) -> None:
        """Take rclpy's options for a node; raise ParameterError for an invalid parameter."""
        super().__init__('platform_motion', **NODE_OPTIONS | options)
        self._wiring = Wiring(self)
        self._wiring.connect()
        self._wiring.set_active(active=True)

    def destroy_node(self) -> None:
        """Save what was learned first."""
        if hasattr(self, '_wiring'):  # Kilted also destroys a node whose parameters were refused.
            self._wiring.close()
        super().destroy_node()


def main(stopped: Callable[[], bool]) -> None:
    """Run the node until `stopped` says so."""
    with ros_context():
        spin(PlatformMotionNode(), stopped)
