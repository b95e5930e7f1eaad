"""Completes predicted states into the predictions that a caller gets."""

import dataclasses
import math
from collections.abc import Sequence

from ..math.geometry import wrap
from ..streams.commands import Command
from ..streams.screening import Sample
from . import planning
from .context import Context
from .estimator import exposure
from .localiser import Localiser
from .odometer import Odometer
from .results import Prediction


def predictions(
    context: Context,
    odometer: Odometer,
    localiser: Localiser,
    now: int,
    stamps: Sequence[int],
    plan: Sequence[tuple[float, Command]] = (),
) -> list[Prediction]:
    """Return the predictions at `now` for the rising stamps, were the `plan` sent next."""
    seconds, estimator = context.timeline.seconds, odometer.estimator
    times = list(map(seconds, stamps))
    scene, states = odometer.trace(seconds(now), times, plan)
    in_map: list[Prediction | None] = [None] * len(stamps)
    if localiser.track.newest:
        there, mapped = localiser.trace(scene, times, states)
        for i, state in enumerate(mapped):
            source = localiser.track.message.copy()
            in_map[i] = localiser.prediction(there, stamps[i], state, source)
    found, overdue = [], odometer.track.stamps.overdue(seconds(now))
    for i, state in enumerate(states):
        source, exposed = odometer.track.message.copy(), exposure(scene, times[i], state[1])
        one = estimator.prediction(stamps[i], state, exposed, source, in_map[i])
        if (beyond := (stamps[i] - now) * 1e-9 - context.settings.lookahead) > 1e-6:
            one = planning.with_doubt(one, scene, times[i], beyond, estimator.model.doubt)
        found.append(_allowing_a_stop(one, scene.anchor) if overdue else one)
    return found


def _allowing_a_stop(found: Prediction, last: Sample) -> Prediction:
    """Widen a prediction so that a robot that stands at its `last` sample is two sigma off."""
    position = 0.25 * math.dist(found.pose[:2], last.pose[:2]) ** 2
    yaw = 0.25 * wrap(found.pose.theta - last.pose.theta) ** 2

    def widened(each: Prediction) -> Prediction:
        own, (vx, vy, omega) = each.covariance.widened(position, yaw), each.twist
        covariance = own._replace(
            vx=own.vx + 0.25 * vx**2, vy=own.vy + 0.25 * vy**2, omega=own.omega + 0.25 * omega**2
        )
        in_map = each.in_map and widened(each.in_map)
        return dataclasses.replace(each, covariance=covariance, in_map=in_map, overdue=True)

    return widened(found)
