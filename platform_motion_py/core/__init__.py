"""Values and prediction, with no ROS, no files and no clock.

Each part imports only those before it: spatial, config, messages, inputs, models, monitor,
estimation, and the predictor.
"""

from .adapters.message import NOT_AVAILABLE, PlatformMotionMessage, Transform
from .config.errors import ParameterError
from .config.limits import Limits
from .config.settings import Settings
from .estimation.results import Measurement, Prediction, Status
from .math.geometry import Pose, Twist
from .model.base_model import BaseModel, Estimate
from .model.uncertainty import Covariance
from .monitor.scorecard import Accuracy
from .predictor import Predictor

__all__ = [
    'NOT_AVAILABLE',
    'Accuracy',
    'BaseModel',
    'Covariance',
    'Estimate',
    'Limits',
    'Measurement',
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
