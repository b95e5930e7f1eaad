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

from ..math.history import Array
from ..streams.commands import CURVATURE, SPIN, TWIST
from ..streams.sample import REFERENCE, VELOCITY
from .envelope import MIN_MOTION
from .horizons import ENDINGS_S, PAST_PERIODS, TAPS_S, Horizons
from .inputs import PredictionInputs

# Among the windows ahead: the taps, and those before the horizon's end.
_TAPPED, _ENDED = slice(0, len(TAPS_S)), slice(len(TAPS_S), None)
# The windows in which the steering is read: two pairs, each for the mean twist and for the last.
STEERED = np.array([[1, _ENDED.start], [3, _ENDED.start + 1]])
_FORCED = [0, 2, _ENDED.start + 1]  # the windows in which the accelerometer is read
_LONGEST_DEAD_TIME_S = float(TAPS_S[-2])
_X, _Y, _YAW = np.eye(3)

_PAST_NAMES = [f'{first}-{last}' for first, last in itertools.pairwise(PAST_PERIODS.tolist())]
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


class Rows(NamedTuple):
    """The input for some horizons, in two halves: (horizon, input, plan).

    One half is measured, so all plans share it. The other depends on what is commanded.
    """

    measured: Array
    planned: Array


class Design(NamedTuple):
    """The names of a regime's features, and the matrix (axis, input, term) that gives them.

    The terms are the features, the baseline's outcome, and the twist at the start.
    """

    regime: Regime
    names: list[str]
    matrix: Array

    def terms(self, rows: Rows, groups: int) -> Array:
        """Return the terms of one plan's rows, in equal groups: (axis, group, row, term).

        One product for a whole batch would be large enough to wake OpenBLAS's threads, which spin.
        """
        measured, planned = (half.reshape(groups, -1, half.shape[1]) for half in rows)
        matrix, split = self.matrix[:, None], measured.shape[2]
        terms: Array = measured @ matrix[:, :, :split] + planned @ matrix[:, :, split:]
        return terms

    def rows(
        self,
        inputs: PredictionInputs,
        origin: float,
        twists: Array,
        horizons: Horizons,
        physical: Array,
        dead_time: float,
    ) -> Rows:
        """Read the input, given the physical model's outcomes (axis, 2, horizon, plan).

        The twists at the horizons' starts are (axis, horizon, 1).
        """
        assert inputs.motion is not None
        regime, planned = self.regime, [physical]
        measured = [horizons.past(inputs.motion, origin)]
        if inputs.wheels:  # A localiser has no twist of its own, so it takes the wheels' last.
            last = horizons.past(inputs.wheels, origin, PAST_PERIODS[-2:])
            parts = last[VELOCITY], horizons.ahead(inputs.wheels, origin)[VELOCITY]
            planned.append(np.concatenate(parts, axis=1))
        else:
            measured.append(twists)
        if regime.gyro and inputs.gyro:
            parts = horizons.past(inputs.gyro, origin), horizons.ahead(inputs.gyro, origin)
            measured.append(gyro := np.concatenate(parts, axis=1))
            if not regime.wheels:  # At rest, the accelerometer's noise would make the robot creep.
                gyro[1:] *= np.abs(twists).max(axis=0) > MIN_MOTION
        if regime.commanded:
            signal = inputs.plans or inputs.commands.history
            commands = horizons.ahead(signal, origin - command_shift(dead_time))
            steering, top = commands.take(STEERED, 1), inputs.commands.limits.max_vel_theta
            turns = steering[CURVATURE] * physical[0] + steering[SPIN]
            planned += commands[TWIST, _TAPPED], np.minimum(np.maximum(turns, -top), top)
        return Rows(_joined(measured), _joined(planned))


def command_shift(dead_time: float) -> float:
    """Return what is taken out of a long delay: the taps reach only as far as most bases need."""
    return max(0.0, dead_time - _LONGEST_DEAD_TIME_S)


@functools.cache
def design(regime: Regime, without: frozenset[str]) -> Design:
    """Return a regime's design, less the groups of features that are named."""
    # The blocks of input, as (window, channel), in the order of `rows` and of `Readout`.
    past, ahead = len(_PAST_NAMES), len(_AHEAD_NAMES)
    measured, planned = {'past': (past, 6)}, {'physical': (2, 3)}
    if regime.wheels:
        planned['wheels'] = 1 + ahead, 3
    else:
        measured['twist'] = 1, 3
    if regime.gyro:
        measured['gyro'] = past + ahead, 4
    if regime.commanded:
        planned |= {'commands': (len(TAPS_S), 3), 'steered': (2, 2)}
    shapes = measured | planned
    *ends, size = itertools.accumulate(map(math.prod, shapes.values()))
    units = zip(shapes.items(), np.split(np.eye(size), ends, axis=1), strict=True)
    blocks = {name: unit.reshape(size, *shape, order='F') for (name, shape), unit in units}
    if regime.wheels:
        blocks['twist'], blocks['wheels'] = np.split(blocks['wheels'], [1], axis=1)
    if regime.gyro:
        blocks['gyro past'], blocks['gyro'] = np.split(blocks['gyro'], [past], axis=1)

    twist, baseline = blocks['twist'], blocks['physical']
    if regime.gyro:
        baseline = baseline * (1.0 - _YAW) + sensor_outcome(blocks['gyro'][..., :1]) * _YAW
        if regime.wheels:
            twist = twist * (1.0 - _YAW) + blocks['gyro past'][:, -1:, :1] * _YAW
    groups = [group for group in _groups(blocks, twist, regime) if group[0] not in without]
    terms = np.concatenate([*(features for _, _, features in groups), baseline, twist], axis=1)
    names = [f'{group}: {label}' for group, labels, _ in groups for label in labels]
    return Design(regime, names, np.ascontiguousarray(terms.transpose(2, 0, 1)))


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
        best, level = sensor_outcome(blocks['wheels']), past[..., REFERENCE]
    if regime.gyro:
        gyro = blocks['gyro'][..., :1] * _YAW
        best = best * (1.0 - _YAW) + sensor_outcome(gyro)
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
        labels = [_AHEAD_NAMES[i] for i in STEERED.T.flat]
        yield 'steering', labels, scale * steered.reshape(len(physical), -1, 3)
    if regime.gyro:
        yield 'gyro', *_time_shifts(gyro)
    if regime.gyro and not regime.wheels:
        # Each of its axes, since any may point forward; less its past, which holds gravity.
        usual = np.diff(-PAST_PERIODS) @ blocks['gyro past'][..., 1:] / PAST_PERIODS[0]
        forces = blocks['gyro'][:, _FORCED, 1:] - usual[:, None]
        labels = [f'{axis} {_AHEAD_NAMES[i]}' for i in _FORCED for axis in 'xyz']
        yield 'accelerometer', labels, 0.1 * forces.reshape(len(forces), -1, 1) * (_X + _Y)
    if regime.wheels:
        yield 'wheels', *_time_shifts(blocks['wheels'])
        yield 'wheel scale', ['mean'], 0.5 * blocks['wheels'][:, :1]
        # A localiser's frame may be turned on the base, or lie off its axle.
        yield 'wheel mounting', ['x', 'y', 'yaw'], 0.2 * best[:, 0, :, None] * (1.0 - np.eye(3))


def sensor_outcome(sensor: Array) -> Array:
    """Return a sensor's own mean velocity over the horizon, and its velocity at the end."""
    return sensor[:, [_TAPPED.start, _ENDED.start]]


def _time_shifts(sensor: Array) -> tuple[list[str], Array]:
    """Return the labels and the features for what an offset in time would change in those."""
    taps, ends = sensor[:, _TAPPED], sensor[:, _ENDED]
    labels = _AHEAD_NAMES[_TAPPED][1:] + _AHEAD_NAMES[_ENDED][1:]
    return labels, np.concatenate(
        (taps[:, 1:] - taps[:, :1], 0.3 * (ends[:, 1:] - ends[:, :1])), 1
    )


def _joined(blocks: list[Array]) -> Array:
    """Flatten blocks (channel, window, horizon, plan) into rows."""
    return np.concatenate(blocks, axis=None).reshape(-1, *blocks[0].shape[-2:]).swapaxes(0, 1)
