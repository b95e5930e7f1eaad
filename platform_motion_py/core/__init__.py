"""Values and prediction, with no ROS, no files and no clock."""

from .errors import ParameterError
from .geometry import Pose, Twist
from .limits import Limits
from .message import NOT_AVAILABLE, PlatformMotionMessage, Transform
from .predictor import Predictor
from .results import Prediction, Status
from .settings import Settings

__all__ = [
    'NOT_AVAILABLE',
    'Limits',
    'ParameterError',
    'PlatformMotionMessage',
    'Pose',
    'Prediction',
    'Predictor',
    'Settings',
    'Status',
    'Transform',
    'Twist',
]
