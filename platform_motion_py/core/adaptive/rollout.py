"""The step-by-step parts of a prediction, in plain floats, which beat NumPy at this size."""

import cmath
import math
from collections.abc import Sequence

from ..geometry import Pose, Twist, wrap
from ..limits import Limits

Steps = list[list[float]]  # for each step: vx, vy and omega by the poses, then as reported


def ramp(twist: Twist, targets: list[list[float]], step: float, limits: Limits) -> Steps:
    """Return, for each step, the velocities before and after `features.ramp_step`."""
    reaches = [(acc * step, decel * step if acc else 0.0) for acc, decel in limits.rates]
    steps, velocity = [], list(twist)
    for target in targets:
        before = velocity[:]
        for axis in 0, 1, 2:
            change = target[axis] - before[axis]
            reach = reaches[axis][change * before[axis] < 0.0]
            velocity[axis] += reach if change > reach else -reach if change < -reach else change
        steps.append(before + velocity)
    return steps


def bound(steps: Steps, recent: list[list[float]], step: float, limits: Limits) -> None:
    """Keep each velocity within what commands can reach from the `recent` measured ones."""
    duration = step * len(steps)
    axes = zip(zip(*recent, strict=True), limits.rates, limits.lowest, limits.highest, strict=True)
    for axis, (measured, (acc, decel), lowest, highest) in enumerate(axes):
        if not acc:
            continue  # No command reaches this axis, so all that is predicted for it was measured.
        low, high = min(measured), max(measured)
        lowest, highest = min(lowest, low), max(highest, high)
        # Per half step. Where braking may turn into accelerating, the larger rate is allowed.
        up = 0.5 * step * _rate(-high, acc, decel, duration)
        down = 0.5 * step * _rate(low, acc, decel, duration)
        for velocities in steps:
            for column in axis, axis + 3:
                low, high, value = low - down, high + up, velocities[column]
                if value > high or value > highest:
                    velocities[column] = min(high, highest)
                elif value < low or value < lowest:
                    velocities[column] = max(low, lowest)


def _rate(speed_to_lose: float, acc: float, decel: float, duration: float) -> float:
    if speed_to_lose <= 0.0:
        return acc
    return decel if speed_to_lose > decel * duration else max(acc, decel)


def poses(start: Pose, steps: Steps, step: float, horizons: Sequence[float]) -> list[Pose]:
    """Return the pose at each rising horizon. The last of the steps only gives a slope."""
    results, index = [], 0
    position, theta = complex(start.x, start.y), start.theta
    for horizon in horizons:
        while index < int(horizon / step):
            shift, turn = _move(steps, index, step, step, theta)
            position, theta, index = position + shift, theta + turn, index + 1
        shift, turn = _move(steps, index, step, horizon - index * step, theta)
        results.append(
            Pose(position.real + shift.real, position.imag + shift.imag, wrap(theta + turn))
        )
    return results


def _move(steps: Steps, index: int, step: float, dt: float, theta: float) -> tuple[complex, float]:
    """Integrate the first `dt` of a step, whose velocity slopes as its neighbours suggest."""
    mean, before, after = steps[index], steps[index - 1 if index else 0], steps[index + 1]
    span, offset = step * (2 if index else 1), 0.5 * (dt - step)
    acceleration = complex(after[0] - before[0], after[1] - before[1]) / span
    alpha = (after[2] - before[2]) / span
    velocity, omega = complex(mean[0], mean[1]) + acceleration * offset, mean[2] + alpha * offset
    # The second term of the Magnus expansion: a turn that comes late moves the base less.
    velocity += (omega * acceleration - alpha * velocity) * 1j * dt * dt / 12.0
    half_turn = 0.5 * omega * dt
    chord = dt * (math.sin(half_turn) / half_turn) if half_turn else dt
    return velocity * cmath.rect(chord, theta + half_turn), omega * dt


def twist(start: Twist, steps: Steps, step: float, horizon: float) -> Twist:
    """Return the twist at a horizon, between those at the ends of the steps."""
    index = int(horizon / step)
    share, before = horizon / step - index, steps[index - 1][3:] if index else start
    return Twist(*[a + share * (b - a) for a, b in zip(before, steps[index][3:], strict=True)])
