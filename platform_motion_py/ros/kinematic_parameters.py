"""The Python counterpart of base2d_kinematics::KinematicParameters."""

from typing import TYPE_CHECKING

from base2d_kinematics_msgs.msg import Base2DKinematics
from rclpy.node import Node

from ..core import Limits, Pose, Twist
from ..core.math.geometry import straight_step
from .shared_limits import SharedLimits, from_message, to_message

if TYPE_CHECKING:
    from geometry_msgs.msg import Pose2D
    from nav_2d_msgs.msg import Twist2D


def _limit(name: str) -> property:
    return property(lambda self: getattr(self._shared.limits, name), doc=f'The limit `{name}`.')


class KinematicParameters:
    """A planar base's velocity and acceleration limits, from parameters or from a topic.

    The two `calculate_` methods return the type that they are given, so that on a distribution
    with no Pose2D or Twist2D any class with `x`, `y` and `theta` serves.
    """

    min_x = _limit('min_vel_x')
    max_x = _limit('max_vel_x')
    acc_x = _limit('acc_lim_x')
    decel_x = _limit('decel_lim_x')
    min_y = _limit('min_vel_y')
    max_y = _limit('max_vel_y')
    acc_y = _limit('acc_lim_y')
    decel_y = _limit('decel_lim_y')
    max_theta = _limit('max_vel_theta')
    acc_theta = _limit('acc_lim_theta')
    decel_theta = _limit('decel_lim_theta')
    min_speed_xy = _limit('min_speed_xy')
    max_speed_xy = _limit('max_speed_xy')
    min_speed_theta = _limit('min_speed_theta')

    def __init__(self) -> None:
        """Start with every limit zero."""
        self._shared = SharedLimits()

    @property
    def min_theta(self) -> float:
        """The lowest yaw rate, which is minus the highest."""
        return -self._shared.limits.max_vel_theta

    def initialize(self, source: Base2DKinematics | Node, param_prefix: str = '') -> None:
        """Copy a message verbatim; or declare a node's parameters, and follow their changes.

        The prefix goes before each name as it is, so end it with a dot to make a group.
        Raises ParameterError if the parameters given to the node are invalid.
        """
        if isinstance(source, Base2DKinematics):
            self._shared.replace(from_message(source))
        else:
            self._shared.follow_parameters(source, Limits(), param_prefix)

    def to_msg(self) -> Base2DKinematics:
        """Return the limits as a message."""
        return to_message(self._shared.limits)

    def start_publisher(self, node: Node) -> None:
        """Latch the limits on `base2d_kinematics`, now and after each change."""
        self._shared.start_publisher(node)

    def start_subscriber(self, node: Node) -> None:
        """Adopt valid limits from `base2d_kinematics`, into any parameters too."""
        self._shared.start_subscriber(node)

    def clamp(self, x: float, y: float, theta: float) -> tuple[float, float, float]:
        """Clip each axis, scale down to the top speed, and zero what lies in a dead band."""
        return self._shared.limits.clamp(x, y, theta)

    def is_valid_speed(self, x: float, y: float, theta: float) -> bool:
        """Return whether a velocity is neither too fast, nor under both minimums, nor zero."""
        return self._shared.limits.is_valid_speed(x, y, theta)

    def calculate_new_velocity(
        self, cmd_vel: 'Twist2D', start_vel: 'Twist2D', dt: float
    ) -> 'Twist2D':
        """Move each axis toward the command at the rate that applies at the start; then clamp."""
        x, y, theta = self._shared.limits.step_velocity(_twist(cmd_vel), _twist(start_vel), dt)
        return type(start_vel)(x=float(x), y=float(y), theta=float(theta))

    def calculate_new_position(self, start_pose: 'Pose2D', vel: 'Twist2D', dt: float) -> 'Pose2D':
        """Take one straight step along the starting heading, leaving theta unwrapped."""
        start = Pose(start_pose.x, start_pose.y, start_pose.theta)
        x, y, theta = straight_step(start, _twist(vel), dt)
        return type(start_pose)(x=x, y=y, theta=theta)


def _twist(message: 'Twist2D') -> Twist:
    return Twist(message.x, message.y, message.theta)
