"""The models, by the name that the `model` parameter takes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..config.settings import MODELS
from .adaptive.model import Adaptive
from .adaptive.stages import DriveStage, GroundStage
from .composed import Composed
from .constant_twist import ConstantTwist
from .kinematic import Kinematic
from .protocol import MotionModel


class Makers(NamedTuple):
    """What makes the model of the odometry, and that of a localiser's track."""

    odometry: Callable[[], MotionModel]
    localiser: Callable[[], MotionModel]


MAKERS: dict[str, Makers] = {}


def register(
    name: str, odometry: Callable[[], MotionModel], localiser: Callable[[], MotionModel] = Composed
) -> None:
    """Make a model known to the settings, the node and the offline commands."""
    MODELS.extend({name} - {*MODELS})
    MAKERS[name] = Makers(odometry, localiser)


register('adaptive', partial(Adaptive, DriveStage), partial(Adaptive, GroundStage))
register('kinematic', Kinematic)
register('constant_twist', ConstantTwist)
