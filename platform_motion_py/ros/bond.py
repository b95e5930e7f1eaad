"""The bond by which Nav2's lifecycle manager knows that a node is alive."""

import importlib
import importlib.util
from typing import Any

from rclpy.node import Node

PERIOD_S = 0.1  # between heartbeats, as Nav2's own nodes have it
# bondpy keeps one message of a topic that all of Nav2 shares, so it misses many of the manager's.
# A bond that we break brings Nav2 down, hence the long timeout. The manager has its own.
TIMEOUT_S = 60.0


class ManagerBond:
    """A bond under the node's name, where bondpy is installed. With no manager it lapses."""

    def __init__(self, node: Node) -> None:
        """Create no bond yet."""
        self._node = node
        self._bond: Any = None

    def start(self) -> None:
        """Start the heartbeat."""
        if not importlib.util.find_spec('bondpy'):
            self._node.get_logger().info(
                "bondpy is not installed, so Nav2's lifecycle manager needs bond_timeout: 0.0"
            )
            return
        bondpy = importlib.import_module('bondpy.bondpy')
        self._bond = bondpy.Bond(self._node, 'bond', self._node.get_name())
        self._bond.heartbeat_period, self._bond.heartbeat_timeout = PERIOD_S, TIMEOUT_S
        self._bond.start()

    def stop(self) -> None:
        """Notify the manager, and leave the topic."""
        bond, self._bond = self._bond, None
        if bond:
            # bondpy destroys both behind the node's back, which would go on waiting on them.
            self._node.destroy_subscription(bond.sub)
            bond.shutdown()
            self._node.destroy_publisher(bond.pub)
