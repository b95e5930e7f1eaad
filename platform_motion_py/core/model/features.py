"""What the regressions read: blocks of input, and named features that are linear in those.

Every feature is a velocity or a difference of velocities, so no weights can make a parked robot
creep. `_groups` states the features once. Since they are linear, it is run once on unit vectors,
which gives the one matrix that computes all of them.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..math.history import Array, Signal, means
from ..streams.commands import CURVATURE, SPIN, TWIST
from ..streams.sample import REFERENCE, VELOCITY
from .envelope import MIN_MOTION
from .inputs import PredictionInputs
from .tuning import SPACING_S

# The edges of the windows on the past, in sample periods before the start.
PAST = np.array([24, 14, 9, 6, 4, 3, 2, 1, 0])
# A signal that goes on during a prediction is read as its mean over the whole horizon at each of
# these delays, and in the windows that have these edges before the horizon's end.
TAPS_S = np.array([0.0, 0.05, 0.1, 0.16, 0.24, 0.35, 0.5, 0.75])
ENDINGS_S = np.array([0.0, 0.05, 0.13, 0.26, 0.5])

_TAPPED, _ENDED = slice(0, len(TAPS_S)), slice(len(TAPS_S), None)
# The first and last edge of each of those windows: as a share of the horizon, plus an offset.
_SHARES = np.array([[0.0] * len(TAPS_S) + [1.0] * 4, [1.0] * (len(TAPS_S) + 4)])[:, None]
_OFFSETS = -np.array([[*TAPS_S, *ENDINGS_S[1:]], [*TAPS_S, *ENDINGS_S[:-1]]])[:, None]
_STEERED = np.array([[1, 3], [_ENDED.start, _ENDED.start + 1]])  # for the mean, and for the end
_FORCED = [0, 2, _ENDED.start + 1]  # the windows in which the accelerometer is read
_X, _Y, _YAW = np.eye(3)

_PAST_NAMES = [f'{first}-{last}' for first, last in itertools.pairwise(PAST.tolist())]
_AHEAD_NAMES = [f'tap {tap:g}' for tap in TAPS_S] + [f'end {edge:g}' for edge in ENDINGS_S[:-1]]
_OUTCOME_NAMES = 'mean', 'end'


class Regime(NamedTuple):
    """Which inputs there are, besides the track itself. Each regime has its own regressions."""

    commanded: bool
    gyro: bool
    wheels: bool

    @property
    def name(self) -> str:
        """Its key in the learned state."""
        return '+'.join(name for name in self._fields if getattr(self, name)) or 'alone'


class Design(NamedTuple):
    """The matrices from the two halves of a row to (axis, term), and the names of the features.

    The terms are the features, the baseline's outcome, and the twist at the start.
    """

    names: list[str]
    past: Array
    ahead: Array

    def terms(self, past: Array, ahead: Array) -> Array:
        """Return the terms for what `read_past` and `read_ahead` gave: (..., axis, term)."""
        terms: Array = past @ self.past + ahead @ self.ahead
        return terms.reshape(*terms.shape[:-1], 3, -1)


def read_past(inputs: PredictionInputs, starts: Array, twists: Array, regime: Regime) -> Array:
    """Return the half of a row that depends only on when a prediction starts: (..., start, n)."""
    period = max(inputs.period, 5e-4)
    period = min(period * max(1, math.ceil(SPACING_S / period - 0.51)), 2.5 * SPACING_S)
    edges = starts[:, None] - period * PAST
    if inputs.wheels:  # A localiser has no twist of its own.
        twists = means(inputs.wheels, edges[:, -2:])[..., 0, VELOCITY]
    motion = means(inputs.motion, edges) if inputs.motion else np.zeros((len(starts), 8, 6))
    blocks = [twists[..., None, :], motion]
    if regime.gyro and inputs.gyro:
        blocks.append(means(inputs.gyro, edges) * _gyro_mask(twists, regime))
    return _joined(blocks)


def read_ahead(
    inputs: PredictionInputs,
    starts: Array,
    twists: Array,
    horizons: Array,
    physical: Array,
    regime: Regime,
    dead_time: float,
) -> Array:
    """Return the other half of a row for each horizon, given the physical model's outcomes."""
    blocks, edges = [physical], starts[:, None] + horizons[:, None] * _SHARES + _OFFSETS
    if regime.gyro and inputs.gyro:
        blocks.append(_within(inputs.gyro, edges) * _gyro_mask(twists, regime))
    if inputs.wheels:
        blocks.append(_within(inputs.wheels, edges)[..., VELOCITY])
    if regime.commanded:
        # The taps reach only as far as a sluggish base needs, so a long delay is taken out first.
        edges = edges - max(0.0, dead_time - TAPS_S[-2])
        commands = _within(inputs.plans or inputs.commands.history, edges)
        steering, top = commands[..., _STEERED, :], inputs.commands.limits.max_vel_theta
        turn = steering[..., CURVATURE] * physical[..., :1] + steering[..., SPIN]
        blocks += commands[..., _TAPPED, TWIST], np.minimum(np.maximum(turn, -top), top)
    return _joined(blocks)


@functools.cache
def design(regime: Regime, without: frozenset[str]) -> Design:
    """Return a regime's design, less the groups of features that are named."""
    past = {'twist': (1, 3), 'past': (len(_PAST_NAMES), 6)}
    ahead = {'physical': (2, 3)}
    if regime.gyro:
        past['gyro past'], ahead['gyro'] = (len(_PAST_NAMES), 4), (len(_AHEAD_NAMES), 4)
    if regime.wheels:
        ahead['wheels'] = len(_AHEAD_NAMES), 3
    if regime.commanded:
        ahead |= {'commands': (len(TAPS_S), 3), 'steered': (2, 2)}
    shapes = past | ahead
    *ends, size = itertools.accumulate(map(math.prod, shapes.values()))
    units = zip(shapes.items(), np.split(np.eye(size), ends, axis=1), strict=True)
    blocks = {name: unit.reshape(size, *shape) for (name, shape), unit in units}

    twist, baseline = blocks['twist'], blocks['physical']
    if regime.gyro:
        baseline = baseline * (1.0 - _YAW) + _outcome(blocks['gyro'][..., :1]) * _YAW
        if regime.wheels:
            twist = twist * (1.0 - _YAW) + blocks['gyro past'][:, -1:, :1] * _YAW
    groups = [group for group in _groups(blocks, twist, regime) if group[0] not in without]
    terms = np.concatenate([*(features for _, _, features in groups), baseline, twist], axis=1)
    matrix, split = terms.swapaxes(1, 2).reshape(size, -1), ends[len(past) - 1]
    names = [f'{group}: {label}' for group, labels, _ in groups for label in labels]
    return Design(names, matrix[:split], matrix[split:])


def _groups(
    blocks: dict[str, Array], twist: Array, regime: Regime
) -> Iterator[tuple[str, Sequence[str], Array]]:
    """Yield each group's name, its features' labels, and the features: (row, feature, axis).

    One ridge serves all features, so a smaller scale means that a smaller weight is expected.
    """
    past = blocks['past']
    # `best` is the outcome by the best input that there is, and `level` what that did before.
    best, level = blocks['physical'] if regime.commanded else twist + np.zeros((2, 3)), twist
    if regime.gyro and not regime.wheels:
        level = twist * (1.0 - _YAW) + blocks['gyro past'][..., :1] * _YAW
    if regime.wheels:
        best, level = _outcome(blocks['wheels']), past[..., REFERENCE]
    if regime.gyro:
        gyro = blocks['gyro'][..., :1] * _YAW
        best = best * (1.0 - _YAW) + _outcome(gyro)
    yield 'best input', _OUTCOME_NAMES, best - twist
    yield 'past velocity', _PAST_NAMES, past[..., VELOCITY] - level

    if not regime.wheels:
        windows = [2, 4, 5, 6]
        yield 'past twist', [_PAST_NAMES[i] for i in windows], past[:, windows, REFERENCE] - twist
        yield 'decay', ['twist'], 0.15 * twist
        # A base that skids, or is measured off its axle, moves sideways and slows as it turns.
        turned = past[:, 6:, 2:3].mean(axis=1) - past[:, 3:6, 2:3].mean(axis=1)
        skid = (best - twist)[:, :1, 2:] * (_X + _Y), turned[:, None] * _Y, twist[..., :1] * _Y
        yield 'skid', ['coming turn', 'past turn', 'speed'], 0.2 * np.concatenate(skid, axis=1)
    if regime.commanded:
        physical = blocks['physical']
        scale = np.where(_YAW * regime.gyro, 0.3, 1.0)  # They add little on a gyro's axis.
        yield 'command', _AHEAD_NAMES[_TAPPED], scale * (blocks['commands'] - physical[:, :1])
        steered = (blocks['steered'][..., None] - physical[:, :, None]) * _YAW
        labels = [_AHEAD_NAMES[i] for i in _STEERED.flat]
        yield 'steering', labels, scale * steered.reshape(len(physical), -1, 3)
    if regime.gyro:
        yield 'gyro', *_time_shifts(gyro)
    if regime.gyro and not regime.wheels:
        # Each of its axes, since any may point forward; less its past, which holds gravity.
        usual = np.diff(-PAST) @ blocks['gyro past'][..., 1:] / PAST[0]
        forces = blocks['gyro'][:, _FORCED, 1:] - usual[:, None]
        labels = [f'{axis} {_AHEAD_NAMES[i]}' for i in _FORCED for axis in 'xyz']
        yield 'accelerometer', labels, 0.1 * forces.reshape(len(forces), -1, 1) * (_X + _Y)
    if regime.wheels:
        yield 'wheels', *_time_shifts(blocks['wheels'])
        yield 'wheel scale', ['mean'], 0.5 * blocks['wheels'][:, :1]
        # A localiser's frame may be turned on the base, or lie off its axle.
        yield 'wheel mounting', ['x', 'y', 'yaw'], 0.2 * best[:, 0, :, None] * (1.0 - np.eye(3))


def _outcome(sensor: Array) -> Array:
    """Return a sensor's own mean velocity over the horizon, and its velocity at the end."""
    return sensor[:, [_TAPPED.start, _ENDED.start]]


def _time_shifts(sensor: Array) -> tuple[list[str], Array]:
    """Return the labels and the features for what an offset in time would change in those."""
    taps, ends = sensor[:, _TAPPED], sensor[:, _ENDED]
    labels = _AHEAD_NAMES[_TAPPED][1:] + _AHEAD_NAMES[_ENDED][1:]
    return labels, np.concatenate(
        (taps[:, 1:] - taps[:, :1], 0.3 * (ends[:, 1:] - ends[:, :1])), 1
    )


def _within(signal: Signal, edges: Array) -> Array:
    """Return a signal's means between edges (first or last, horizon, window)."""
    integral = signal.integral(edges)
    result: Array = (integral[..., 1, :, :, :] - integral[..., 0, :, :, :]) / (
        edges[1] - edges[0]
    )[..., None]
    return result


def _gyro_mask(twists: Array, regime: Regime) -> Array | float:
    """Return what masks the accelerometer at rest, where its noise would make the robot creep."""
    if regime.wheels:
        return 1.0
    moving = np.minimum(np.abs(twists).sum(axis=-1)[:, None, None] / MIN_MOTION, 1.0)
    mask: Array = np.maximum(moving, (1.0, 0.0, 0.0, 0.0))
    return mask


def _joined(blocks: list[Array]) -> Array:
    """Flatten blocks (..., window, channel) into rows. Plans share those that lack their axis."""
    rows = np.empty((*blocks[0].shape[:-2], sum(math.prod(each.shape[-2:]) for each in blocks)))
    end = 0
    for block in blocks:
        start, end = end, end + math.prod(block.shape[-2:])
        rows[..., start:end] = block.reshape(*block.shape[:-2], -1)
    return rows
