"""Where each of many plans would lead: a sampling planner's forward model."""

import dataclasses
import math

import numpy as np

from ..math.branches import Branches
from ..math.history import Array
from ..model.integration import states_along
from ..model.protocol import Scene
from ..streams import plans
from .context import Context
from .localiser import Localiser
from .odometer import Odometer
from .results import Prediction

FINEST = 0.1  # s; the longest interval that is integrated as one arc
WORKING, KEPT = 200, 30_000_000  # bytes in use for each command, and the most that glibc heeds


def rollouts(
    context: Context,
    odometer: Odometer,
    localiser: Localiser | None,
    now: float,
    commands: Array,
    step: float,
) -> Array:
    """Return (plan, step, 6) states for checked plans; with a localiser, in its frame."""
    # glibc keeps twice the largest block that it has freed, and gives the rest back to the kernel.
    # Without this block, a quarter of each call goes to faulting the same pages in again.
    np.empty(min(WORKING * commands.shape[0] * commands.shape[1], KEPT), np.uint8)
    sent, wheelbase = now + step * np.arange(commands.shape[1]), context.settings.wheelbase
    real = context.commands.sent.as_of(
        now, odometer.track.stamps.newest, steered=commands.shape[2] == 2
    )
    branches = Branches(real.history, sent, plans.channels(commands, real.limits, wheelbase))
    scene = odometer.scene(real)._replace(obeyed=True, unplanned=real, branches=branches)
    horizons, asked = _horizons(scene, sent + step)
    outcomes = odometer.estimator.model.outcomes(scene, horizons)
    if localiser and outcomes is not None:
        edges = np.append(0.0, horizons)
        shares = (edges[:-1] / np.diff(edges)).astype(outcomes.dtype)[:, None]
        # The mean twist in each interval, from the means up to its two ends.
        driven = outcomes[:3] + shares * (outcomes[:3] - np.roll(outcomes[:3], 1, axis=1))
        wheels = Branches(scene.motion, scene.anchor.t + edges[:-1], driven)
        scene = localiser.scene(real)._replace(branches=wheels)
        horizons, asked = _horizons(scene, sent + step)
        outcomes = localiser.estimator.model.outcomes(scene, horizons)
    if outcomes is not None:
        return states_along(scene.anchor.pose, horizons, outcomes).take(asked, 1).T

    times, found = (sent + step).tolist(), []
    for plan in commands:
        planned = list(zip(sent.tolist(), plans.as_commands(plan, wheelbase), strict=True))
        scene, states = odometer.trace(now, times, planned)
        states = localiser.trace(scene, times, states)[1] if localiser else states
        found.append([(*pose, *twist) for pose, twist in states])
    return np.array(found)


def _horizons(scene: Scene, times: Array) -> tuple[Array, Array]:
    """Return close horizons from the anchor that include these times, and where those are."""
    wanted = np.maximum(times - scene.anchor.t, 1e-6)
    horizons, last = [], 0.0
    for horizon in np.unique(wanted).tolist():
        parts = math.ceil((horizon - last) / FINEST - 1e-6) or 1
        horizons += [last + (horizon - last) * i / parts for i in range(1, parts)] + [horizon]
        last = horizon
    return np.array(horizons), np.searchsorted(horizons, wanted)


def with_doubt(
    found: Prediction, scene: Scene, t: float, beyond: float, doubt: float
) -> Prediction:
    """Widen a prediction for time `t` that lies `beyond` those whose errors are checked, in s.

    In that time a model may miss a share, its `doubt`, of what the commands ask it to change.
    """
    asked = scene.commands.history.means(np.linspace(t - beyond, t, 9) - scene.delay)[:, :3]
    vx, vy, omega = np.square(doubt * beyond * (asked - scene.anchor.twist)).mean(axis=0).tolist()
    speed = max(float(np.hypot(*asked.T[:2]).max()), math.hypot(*scene.anchor.twist[:2]))
    position = vx + vy + omega * (0.5 * speed * beyond) ** 2
    return dataclasses.replace(
        found,
        covariance=found.covariance.widened(position, omega),
        in_map=found.in_map and with_doubt(found.in_map, scene, t, beyond, doubt),
    )
