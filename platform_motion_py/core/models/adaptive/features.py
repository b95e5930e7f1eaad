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

from ...inputs.commands import CURVATURE, SPIN, TWIST
from ...inputs.track import ACCELERATION, REPORTED, TRAVEL
from ...spatial.history import Array
from ...spatial.windows import Windows
from ..envelope import MOVING
from ..protocol import Scene
from .tuning import ENDINGS, PAST, STEP, TAPS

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
STEERED = (1, 3), (_ENDED.start, _ENDED.start + 1)  # the windows for the mean, and for the end
_FELT = [_TAPPED.start, _TAPPED.start + 2, _ENDED.start + 1]  # the accelerometer's windows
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
def layout(regime: Regime) -> dict[str, tuple[int, ...]]:
    """Return the shape of each block in a regime's row, in order."""
    shapes: dict[str, tuple[int, ...]] = {'past': (_BEHIND, 9)}
    if regime.gyro:
        shapes |= {'gyro': (_AHEAD, 4), 'gyro past': (_BEHIND, 4)}
    if regime.wheels:
        shapes |= {'wheels': (_AHEAD, 9)}
    if regime.commanded:
        shapes |= {'commands': (_AHEAD, 5), 'ramp': (2, 3), 'steered': (2, 2)}
    return shapes | {'twist': (3,)}


def row(blocks: Blocks, regime: Regime) -> Array:
    """Join a regime's blocks of one prediction, of which the last are plain numbers."""
    arrays, numbers = [], []
    for name in layout(regime):
        if name in ('ramp', 'steered', 'twist'):
            numbers.extend(blocks[name])
        else:
            arrays.append(blocks[name].ravel())
    return np.concatenate((*arrays, numbers))


def rows(blocks: Blocks, regime: Regime) -> Array:
    """Join a regime's blocks of many predictions."""
    count = len(blocks['twist'])
    return np.concatenate([blocks[name].reshape(count, -1) for name in layout(regime)], axis=1)


def read_past(scene: Scene, start: Any, twist: Any) -> Blocks:
    """Return the blocks that depend only on when a prediction starts: one time, or an array."""
    interval = max(scene.interval, 5e-4)
    period = min(interval * max(1, math.ceil(STEP / interval - 0.51)), 2.5 * STEP)
    windows = _BEHIND_WINDOWS.at(start, period)
    blocks = {'twist': twist, 'past': scene.motion.within(windows)}
    if scene.gyro:
        blocks['gyro past'] = scene.gyro.within(windows)
    if scene.wheels:
        blocks['twist'] = scene.wheels.within(windows)[..., -1, TRAVEL]
    return blocks


def read_ahead(scene: Scene, start: Any, horizon: Any, regime: Regime) -> Blocks:
    """Return what a regime's other signals do during a horizon, or during each of an array."""
    blocks: Blocks = {}
    if any(regime):
        windows = _AHEAD_WINDOWS.at(start, horizon)
        if regime.commanded:
            blocks['commands'] = scene.commands.history.within(windows)
        if regime.gyro and scene.gyro:
            blocks['gyro'] = scene.gyro.within(windows)
        if scene.wheels:
            blocks['wheels'] = scene.wheels.within(windows)
    return blocks


def hush(blocks: Blocks) -> None:
    """Silence the accelerometer where the robot stands, so that its noise moves nothing."""
    moving = np.minimum(np.abs(blocks['twist']).sum(axis=-1) / MOVING, 1.0)[..., None, None]
    for name in 'gyro', 'gyro past':
        blocks[name] = blocks[name] * np.maximum(moving, (1.0, 0.0, 0.0, 0.0))


def add_ramp(blocks: Blocks, ramp: list[float], top: float) -> None:
    """Add one prediction's ramp, mean then end, and the commanded curvature's turn at it."""
    read, turns = blocks['commands'].item, []
    for part, windows in enumerate(STEERED):
        for window in windows:
            turn = read(window, CURVATURE) * ramp[3 * part] + read(window, SPIN)
            turns.append(top if turn > top else -top if turn < -top else turn)
    blocks['ramp'], blocks['steered'] = ramp, turns


def add_ramps(blocks: Blocks, ramps: Array, top: float) -> None:
    """Do as `add_ramp` for many, whose ramps are (row, mean or end, axis)."""
    steering = blocks['commands'].take(STEERED, 1)
    turn = steering[..., CURVATURE] * ramps[..., :1] + steering[..., SPIN]
    blocks['ramp'], blocks['steered'] = ramps, turn.clip(-top, top)


class Design(NamedTuple):
    """A regime's features as matrices. The first two features are the fallback's prediction."""

    features: Array  # (axis, feature, row)
    twist: Array  # (axis, row); picks the twist that the targets are measured from
    read: Array  # (axis, place); the few places in a row that an axis depends on
    both: Array  # from those: the features, then that twist negated for each of the two targets


@functools.cache
def design(regime: Regime, without: frozenset[str]) -> Design:
    """Return the matrices that turn a row into features, less the groups named."""
    unit, shapes = np.eye(_places(regime)[-1][1].stop), layout(regime)
    blocks = {name: unit[:, place].reshape(-1, *shapes[name]) for name, place in _places(regime)}
    kept = [group for name, group in groups(blocks, regime) if name not in without]
    twist = _twist(blocks, regime)
    both = np.concatenate((*kept, np.zeros((2, 3)) - twist[:, None]), axis=1)
    both = both.transpose(2, 0, 1).copy()
    needed = both.any(axis=2)
    read = np.argsort(~needed, kind='stable')[:, : needed.sum(axis=1).max()]
    features = both[..., :-2].swapaxes(1, 2).copy()
    return Design(features, twist.T.copy(), read, both[[[0], [1], [2]], read])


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
        wheels, level = blocks['wheels'][..., TRAVEL], past[..., REPORTED]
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
        felt = blocks['gyro'][:, _FELT, 1:] - usual[:, None]
        yield 'accelerometer', 0.1 * felt.reshape(len(felt), -1, 1) * (_X + _Y)
    if regime.wheels:
        yield 'wheel taps', _shifts(wheels)
        yield 'wheel scale', 0.5 * _outcome(wheels)[:, :1]
        # A localiser's frame may be turned on the base, or lie off its axle.
        yield 'wheel mounting', 0.2 * fallback[:, 0, :, None] * (1.0 - np.eye(3))


def _twist(blocks: Blocks, regime: Regime) -> Array:
    """Return the twist at the start. A localiser has none of its own, so it takes the best."""
    twist: Array = blocks['twist']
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
