"""What the regressions read: named blocks of input, and named groups of features made of them.

Every feature is a velocity or a difference of velocities, so no weights make a parked robot
creep. Each is linear in the blocks, which lets one matrix stand for them all.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...math.history import Array
from ...math.ramp import Value, clip
from ...math.windows import Windows
from ...streams.commands import CURVATURE, SPIN, TWIST
from ...streams.track import ACCELERATION, REPORTED, TRAVEL
from ..envelope import MOVING
from ..protocol import Scene
from .tuning import ENDINGS, PAST, SPACING, TAPS

Blocks = dict[str, Any]  # of one prediction, or with a row for each of many

_BEHIND_WINDOWS = Windows(itertools.pairwise((-edge, 0.0) for edge in PAST.tolist()))
# A signal that goes on during a prediction is read as its means over these windows: the whole
# horizon at each of TAPS, and its last moments.
_AHEAD_WINDOWS = Windows(
    [((0.0, -tap), (1.0, -tap)) for tap in TAPS.tolist()]
    + [((1.0, -first), (1.0, -last)) for last, first in itertools.pairwise(ENDINGS.tolist())]
)
_TAPPED, _ENDED = slice(0, len(TAPS)), slice(len(TAPS), None)
_AHEAD, _BEHIND = len(TAPS) + len(ENDINGS) - 1, len(PAST) - 1
# The windows for the mean, and for the end.
_STEERED = np.array([[1, 3], [_ENDED.start, _ENDED.start + 1]])
_FORCED = [_TAPPED.start, _TAPPED.start + 2, _ENDED.start + 1]  # the accelerometer's windows
_X, _Y, _YAW = np.eye(3)


class Regime(NamedTuple):
    """Which inputs there are, besides the track itself. Each regime has its own regressions."""

    commanded: bool
    gyro: bool
    wheels: bool

    @property
    def name(self) -> str:
        """Its key in the learned state."""
        return '+'.join(name for name in self._fields if getattr(self, name)) or 'alone'


@functools.cache
def layout(regime: Regime) -> dict[str, tuple[int, int]]:
    """Return the shape of each block in a regime's row, in order."""
    shapes = {'past': (_BEHIND, 9), 'twist': (1, 3), 'physical': (2, 3)}
    if regime.gyro:
        shapes |= {'gyro': (_AHEAD, 4), 'gyro past': (_BEHIND, 4)}
    if regime.wheels:
        shapes |= {'wheels': (_AHEAD, 3)}
    if regime.commanded:
        shapes |= {'commands': (_AHEAD, 5), 'ramp': (2, 3), 'steered': (2, 2)}
    return shapes


def read_past(scene: Scene, start: Value, twist: Value) -> Blocks:
    """Return the blocks that depend only on when a prediction starts: one time, or an array."""
    interval = max(scene.interval, 5e-4)
    period = min(interval * max(1, math.ceil(SPACING / interval - 0.51)), 2.5 * SPACING)
    windows = _BEHIND_WINDOWS.at(start, period)
    twist = scene.wheels.within(windows)[..., -1, TRAVEL] if scene.wheels else np.array(twist)
    blocks = {'twist': twist[..., None, :], 'past': scene.motion.within(windows)}
    if scene.gyro:
        blocks['gyro past'] = scene.gyro.within(windows)
    return blocks


def read(
    scene: Scene,
    past: Blocks,
    start: Value,
    horizon: Value,
    physical: Array,
    regime: Regime,
    dead_time: float,
) -> Blocks:
    """Return a regime's blocks for a horizon, or for each of an array.

    `physical` is the physical model's outcome, (2, ..., axis). The block of that name is the same,
    with the turn by the gyro where that is heard.
    """
    blocks = past | {'physical': physical}
    if regime.commanded:
        # The taps reach no further than a sluggish base needs, so a long link is taken out first.
        windows = _AHEAD_WINDOWS.at(start - max(0.0, dead_time - TAPS[-2]), horizon)
        commands = blocks['commands'] = (scene.branches or scene.commands.history).within(windows)
        ramp = blocks['ramp'] = physical.swapaxes(0, -2)
        steering, top = commands[..., _STEERED, :], scene.commands.limits.max_vel_theta
        turn = steering[..., CURVATURE] * ramp[..., :1] + steering[..., SPIN]
        blocks['steered'] = clip(turn, -top, top)
    if regime.gyro or regime.wheels:
        windows = _AHEAD_WINDOWS.at(start, horizon)
        if scene.wheels:
            blocks['wheels'] = (scene.branches or scene.wheels).within(windows)[..., TRAVEL]
        if regime.gyro and scene.gyro:
            gyro = blocks['gyro'] = scene.gyro.within(windows)
            blocks['physical'] = physical = physical.copy()
            physical[0, ..., 2], physical[1, ..., 2] = gyro[..., 0, 0], gyro[..., _ENDED.start, 0]
            if not regime.wheels:  # At rest the accelerometer is masked, or its noise would creep.
                moving = np.minimum(np.abs(past['twist']).sum(axis=-1)[..., None] / MOVING, 1.0)
                mask = np.maximum(moving, (1.0, 0.0, 0.0, 0.0))
                blocks |= {name: blocks[name] * mask for name in ('gyro', 'gyro past')}
    return blocks


def rows(blocks: Blocks, regime: Regime) -> Array:
    """Join a regime's blocks into a row, or into one for each of many."""
    blocks = blocks | {'physical': (physical := blocks['physical'].swapaxes(0, -2))}
    if physical.ndim == 2:
        return np.concatenate([blocks[name] for name in layout(regime)], axis=None)
    # Place by place, which is how a regression reads them.
    joined = np.empty((_places(regime)[-1][1].stop, len(physical)), physical.dtype)
    for name, place in _places(regime):
        block = blocks[name]
        joined[place].reshape(*block.shape[-2:], -1)[:] = (
            np.atleast_3d(block) if block.ndim == 2 else block.transpose(1, 2, 0)
        )
    return joined.T


@functools.cache
def design(regime: Regime, without: frozenset[str]) -> tuple[Array, Array]:
    """Return the few places in a row that each axis reads, and its matrix from those to its terms.

    They are (axis, place) and (axis, place, term). The terms are the features, less the groups
    named; the physical outcome; and the twist that the outputs are changes from.
    """
    unit, shapes = np.eye(_places(regime)[-1][1].stop), layout(regime)
    blocks = {name: unit[:, place].reshape(-1, *shapes[name]) for name, place in _places(regime)}
    kept = [group for name, group in groups(blocks, regime) if name not in without]
    terms = np.concatenate((*kept, blocks['physical'], _twist(blocks, regime)[:, None]), axis=1)
    terms = terms.transpose(2, 0, 1)
    needed = terms.any(axis=2)
    places = np.argsort(~needed, kind='stable')[:, : needed.sum(axis=1).max()]
    return places, terms[[[0], [1], [2]], places]


def groups(blocks: Blocks, regime: Regime) -> Iterator[tuple[str, Array]]:
    """Yield each group's name and its features, as (row, feature, axis).

    One ridge serves all features, so a smaller scale says that a smaller weight is expected.
    """
    twist, past = _twist(blocks, regime)[:, None], blocks['past']
    # The fallback follows the best input there is, and `level` is what that input did before.
    fallback, level = blocks.get('ramp', twist + np.zeros((2, 3))), twist
    if regime.gyro and not regime.wheels:
        level = twist * (1.0 - _YAW) + blocks['gyro past'][..., :1] * _YAW
    if regime.wheels:
        wheels, level = blocks['wheels'], past[..., REPORTED]
        fallback = _outcome(wheels)
    if regime.gyro:
        gyro = blocks['gyro'][..., :1] * _YAW
        fallback = fallback * (1.0 - _YAW) + _outcome(gyro)
    yield 'fallback', fallback - twist
    yield 'past travel', past[..., TRAVEL] - level

    if not regime.wheels:
        yield 'past twist', past[:, [2, 4, 5, 6], REPORTED] - twist
        yield 'decay', 0.15 * twist
        # Only its changes: bias, and gravity as the road tilts, are in it but change slowly.
        yield 'acceleration', 0.1 * (past[:, 5:, ACCELERATION] - past[:, 3:6, ACCELERATION])
        # A base that skids, or is measured off its axle, moves sideways and slows as it turns.
        turning, turned = (
            (fallback - twist)[:, :1, 2:],
            past[:, 6:, 2:3].mean(axis=1) - past[:, 3:6, 2:3].mean(axis=1),
        )
        skid = turning * (_X + _Y), turned[:, None] * _Y, twist[..., :1] * _Y
        yield 'skid', 0.2 * np.concatenate(skid, axis=1)
    if regime.commanded:
        commands, ramp = blocks['commands'][..., TWIST], blocks['ramp']
        # Commands add little on the axis that a gyro measures.
        heard = np.where(_YAW * regime.gyro, 0.3, 1.0)
        yield 'command taps', heard * (commands[:, _TAPPED] - ramp[:, :1])
        steered = (blocks['steered'][..., None] - ramp[:, :, None]) * _YAW
        yield 'steering', heard * steered.reshape(len(ramp), -1, 3)
    if regime.gyro:
        yield 'gyro taps', _shifts(gyro)
    if regime.gyro and not regime.wheels:
        # Each of its axes, since any may point forward; less its past, which holds gravity.
        usual = np.diff(-PAST) @ blocks['gyro past'][..., 1:] / PAST[0]
        forces = blocks['gyro'][:, _FORCED, 1:] - usual[:, None]
        yield 'accelerometer', 0.1 * forces.reshape(len(forces), -1, 1) * (_X + _Y)
    if regime.wheels:
        yield 'wheel taps', _shifts(wheels)
        yield 'wheel scale', 0.5 * _outcome(wheels)[:, :1]
        # A localiser's frame may be turned on the base, or lie off its axle.
        yield 'wheel mounting', 0.2 * fallback[:, 0, :, None] * (1.0 - np.eye(3))


def _twist(blocks: Blocks, regime: Regime) -> Array:
    """Return the twist at the start. A localiser has none of its own, so it takes the best."""
    twist: Array = blocks['twist'][:, 0]
    if regime.wheels and regime.gyro:
        twist = twist * (1.0 - _YAW) + blocks['gyro past'][:, -1, :1] * _YAW
    return twist


def _outcome(sensor: Array) -> Array:
    """Return a sensor's own word on the mean velocity and on the last."""
    return sensor[:, [_TAPPED.start, _ENDED.start]]


def _shifts(sensor: Array) -> Array:
    """Return what an offset in time would change in those."""
    means, ends = sensor[:, _TAPPED], sensor[:, _ENDED]
    return np.concatenate((means[:, 1:] - means[:, :1], 0.3 * (ends[:, 1:] - ends[:, :1])), axis=1)


@functools.cache
def _places(regime: Regime) -> list[tuple[str, slice]]:
    places, start = [], 0
    for name, shape in layout(regime).items():
        places.append((name, slice(start, start := start + math.prod(shape))))
    return places
