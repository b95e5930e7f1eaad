"""The step-by-step parts of a prediction, in plain floats, which beat NumPy at this size.

A prediction is made at knots: whole steps, on which the poses are chained, and then each instant
that was asked for, which is reached from the last step before it.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from ...inputs.commands import CURVATURE
from ...spatial import ramp
from ...spatial.geometry import Pose, Twist, wrap
from ..protocol import Scene, State
from .response import Axis, share
from .tuning import HORIZONS, STEP

FADING = 0.5  # s over which what only the gyro knew fades, once it is no longer heard
REACH = round(HORIZONS[-1] / STEP)  # steps

Outcomes = list[list[float]]  # for each knot: the mean twist up to it, then the twist at it


class Knots(NamedTuple):
    """Horizons, of which the first `steps` are whole steps, and how many steps precede each."""

    horizons: list[float]
    steps: int
    after: list[int]

    @classmethod
    def to(cls, horizons: Sequence[float]) -> 'Knots':
        """Return the knots for these horizons."""
        after = [int(horizon / STEP - 1e-6) for horizon in horizons]
        steps = max(after)
        return cls(
            [STEP * i for i in range(1, steps + 1)] + [*horizons], steps, [*range(steps), *after]
        )


def ramped(scene: Scene, knots: Knots, commands: Outcomes, axes: Sequence[Axis]) -> Outcomes:
    """Return the ramp's outcomes, by axis. `commands` are the signal's means up to each knot."""
    columns: Outcomes = [[]] * 6
    for axis, (velocity, (acc, decel, lag, gain)) in enumerate(
        zip(scene.anchor.twist, axes, strict=True)
    ):
        steered = axis == 2 and scene.commands.steered
        if not (acc or steered):
            columns[axis] = columns[axis + 3] = [velocity] * len(commands)
            continue
        channel, acc, decel = (CURVATURE, math.inf, math.inf) if steered else (axis, acc, decel)
        chain, means, ends, whole = [(0.0, 0.0, 0.0, velocity)], [], [], share(STEP, lag)
        for i, horizon in enumerate(knots.horizons):
            start, sent, travel, velocity = chain[knots.after[i]]
            dt, total = horizon - start, commands[i][channel] * horizon
            target = gain * (total - sent) / dt * (columns[3][i] if steered else 1.0)
            end = ramp.step(
                velocity,
                target,
                acc * dt,
                decel * dt,
                whole if i < knots.steps else share(dt, lag),
            )
            travel += 0.5 * dt * (velocity + end)
            chain.append((horizon, total, travel, end))
            means.append(travel / horizon)
            ends.append(end)
        columns[axis], columns[axis + 3] = means, ends
    return columns


def bound(
    scene: Scene, knots: Knots, outcomes: Outcomes, recent: Outcomes, axes: Sequence[Axis]
) -> None:
    """Keep each answer within what commands can reach from the `recent` twists."""
    for axis, values in enumerate(zip(scene.anchor.twist, *recent, strict=True)):
        acc, decel, _, _ = axes[axis]
        if not acc or (axis == 2 and scene.commands.steered):
            continue  # No limit holds back what no command drives.
        low, high, (lowest, highest, _, _) = (
            min(values),
            max(values),
            scene.commands.limits.axes[axis],
        )
        lowest, highest, either = min(low, lowest), max(high, highest), max(acc, decel)
        up, down = acc if low >= 0.0 else either, acc if high <= 0.0 else either
        for i in range(knots.steps, len(outcomes)):
            outcome, horizon = outcomes[i], knots.horizons[i]
            for column, time in (axis, 0.5 * horizon), (axis + 3, horizon):
                value = outcome[column]
                if value > high:
                    outcome[column] = min(value, high + up * time, highest)
                elif value < low:
                    outcome[column] = max(value, low - down * time, lowest)


def splice(sensed: Outcomes, blind: Outcomes, knots: Knots) -> Outcomes:
    """Follow the `sensed` outcomes up to the last knot's horizon, and the `blind` from there."""
    heard, gaps = knots.horizons[-1], [a - b for a, b in zip(sensed[-1], blind[-1], strict=True)]
    for i, horizon in enumerate(knots.horizons):
        if horizon > heard:
            left, sensed[i] = math.exp((heard - horizon) / FADING), blind[i]
            for axis in range(3):
                sensed[i][axis] += (
                    gaps[axis] * heard + gaps[axis + 3] * FADING * (1.0 - left)
                ) / horizon
                sensed[i][axis + 3] += gaps[axis + 3] * left
    return sensed[:-1]


def states(start: Pose, knots: Knots, outcomes: Outcomes) -> list[State]:
    """Return the state at each knot that is no whole step."""
    # The position, and the travel in the body frame: that of the base, and its turn.
    chain, found = [(complex(start.x, start.y), 0j, 0.0)], []
    for i, (vx, vy, omega, *twist) in enumerate(outcomes):
        horizon, step = knots.horizons[i], knots.after[i]
        position, travel, turn = chain[step]
        if step < REACH:
            shift, turning = complex(vx, vy) * horizon - travel, omega * horizon - turn
        else:  # No mean was learned so far ahead, but the twist there is as good as further on.
            half, (*_, vx, vy, omega) = 0.5 * (horizon - step * STEP), outcomes[step - 1]
            shift, turning = (
                half * complex(vx + twist[0], vy + twist[1]),
                half * (omega + twist[2]),
            )
        chord = math.sin(0.5 * turning) / (0.5 * turning) if turning else 1.0
        position += shift * cmath.rect(chord, start.theta + turn + 0.5 * turning)
        if i < knots.steps:
            chain.append((position, travel + shift, turn + turning))
        else:
            found.append(
                (
                    Pose(position.real, position.imag, wrap(start.theta + turn + turning)),
                    Twist(*twist),
                )
            )
    return found
