"""Values and prediction, with no ROS, no files and no clock.

Data flows one way, and each part imports only those before it:

    math, config, diagnostics   tools, parameters, and the catalogue of findings
    adapters                    messages to planar measurements
    streams                     clocks, outlier gates and histories
    checks                      calibrations and findings, once for each 0.4 s window
    model, fusion               learning, the forecast and its covariance; the map pose
    state, pipeline, queries    what is learned; the way of an input; the way of a question
    predictor                   the public interface
"""

from .adapters.message import NOT_AVAILABLE, PlatformMotionMessage, Transform
from .config.errors import ParameterError
from .config.limits import Limits
from .config.settings import Settings
from .math.geometry import Pose, Twist
from .model.base_model import BaseModel, Estimate
from .model.scoring import Accuracy
from .model.uncertainty import Covariance
from .predictor import Predictor
from .results import Measurement, Prediction, Status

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
