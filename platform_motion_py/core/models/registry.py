"""The models, by the name that the `model` parameter takes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from .adaptive.model import Adaptive
from .composed import Composed
from .constant_twist import ConstantTwist
from .kinematic import Kinematic
from .protocol import MotionModel


class Makers(NamedTuple):
    """What makes the model of the odometry, and that of a localiser's track."""

    odometry: Callable[[], MotionModel]
    localiser: Callable[[], MotionModel] = Composed


MAKERS = {
    'adaptive': Makers(Adaptive, functools.partial(Adaptive, localised=True)),
    'kinematic': Makers(Kinematic),
    'constant_twist': Makers(ConstantTwist),
}
