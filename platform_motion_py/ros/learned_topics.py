"""Latches the learned limits and the identified base model, on each significant change."""

import functools
import math

from base2d_kinematics_msgs.msg import Base2DKinematics
from rclpy.node import Node

from ..core import Estimate, Predictor
from .conversions import header
from .optional import message_type
from .shared_limits import LATCHED
from .timers import Now, steady_timer

BASE_MODEL = 'platform_motion_msgs/msg/BaseModel'
PERIOD_S = 1.0
LIMIT_CHANGE = 0.02  # relative
# An estimate has changed once it has moved by half its standard error and by 1 %, or once that
# error has changed by a quarter.
VALUE_CHANGE_SIGMA, VALUE_CHANGE, ERROR_CHANGE = 0.5, 0.01, 0.25


class LearnedTopics:
    """Publishes even with no subscriber, so that one that joins later gets the present values."""

    def __init__(self, node: Node, predictor: Predictor, now: Now) -> None:
        """Latch both, or only the limits if the model's message is not installed."""
        self._predictor, self._now = predictor, now
        self._limits: dict[str, float] = {}  # as last published
        self._model: dict[str, Estimate] = {}
        topic, kind = 'learned/base2d_kinematics', message_type(BASE_MODEL)
        self._limits_publisher = node.create_publisher(Base2DKinematics, topic, LATCHED)
        self._model_publisher = kind and node.create_publisher(kind, 'learned/base_model', LATCHED)
        self._update()
        steady_timer(node, PERIOD_S, self._update)

    def publish_limits(self, tolerance: float = 0.0) -> None:
        """Latch the limits, if one has changed by more than this share."""
        limits = self._predictor.learned_limits.resolved().as_dict()
        last = self._limits
        if not last or not all(math.isclose(limits[n], last[n], rel_tol=tolerance) for n in last):
            self._limits = limits
            self._limits_publisher.publish(Base2DKinematics(**limits))

    def _update(self) -> None:
        self.publish_limits(LIMIT_CHANGE)
        if not self._model_publisher or not (model := self._predictor.base_model):
            return
        estimates, last = dict(model.items()), self._model
        if estimates.keys() == last.keys() and all(_is_near(estimates[n], last[n]) for n in last):
            return
        self._model = estimates
        message = self._model_publisher.msg_type(header=header(self._now(), ''))
        message.has_wheels = model.wheels is not None
        for name, (value, error) in estimates.items():
            field = functools.reduce(getattr, name.split('.'), message)
            field.value, field.error = float(value), float(error)
        self._model_publisher.publish(message)


def _is_near(new: Estimate, old: Estimate) -> bool:
    shift = VALUE_CHANGE_SIGMA * new.error
    same_value = math.isclose(new.value, old.value, rel_tol=VALUE_CHANGE, abs_tol=shift)
    return same_value and math.isclose(new.error, old.error, rel_tol=ERROR_CHANGE)
