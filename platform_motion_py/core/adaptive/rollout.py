"""The step-by-step parts of a prediction, in plain floats, which beat NumPy at this size."""

import cmath
import math
from collections.abc import Sequence

from ..geometry import Pose, Twist, wrap
from ..limits import Limits

Steps = list[list[float]]  # for each step: vx, vy and omega by the poses, then as reported


def ramp(twist: Twist, commands: Steps, step: float, limits: Limits) -> Steps:
    """Return RAMP and STEERED for each step, as `ramp_step` and `fill_commands` do in training.

    A step's commands are the target twist, then the curvature and spin at each STEERING delay.
    """
    (ax, dx), (ay, dy), (aw, dw) = limits.rates
    rows, (vx, vy, omega), top = [], twist, limits.max_vel_theta
    for x, y, w, curvature, spin, late_curvature, late_spin in commands:
        x, y, w = (
            _toward(vx, x, ax, dx, step),
            _toward(vy, y, ay, dy, step),
            _toward(omega, w, aw, dw, step),
        )
        speed = 0.5 * (twist.vx + x)
        early, late = curvature * speed + spin, late_curvature * speed + late_spin
        early = top if early > top else -top if early < -top else early
        late = top if late > top else -top if late < -top else late
        rows.append([vx, vy, omega, x, y, w, early, late])
        vx, vy, omega = x, y, w
    return rows


def _toward(velocity: float, target: float, acc: float, decel: float, step: float) -> float:
    change = target - velocity
    reach = step * (decel if change * velocity < 0.0 else acc)
    return velocity + (reach if change > reach else -reach if change < -reach else change)


def bound(steps: Steps, recent: Steps, step: float, limits: Limits) -> None:
    """Keep each velocity within what commands can reach from each axis's `recent` ones."""
    duration = step * len(steps)
    for axis, (lowest, highest, acc, decel) in enumerate(limits.axes):
        if not acc:
            continue  # No command reaches this axis, so all that is predicted for it was measured.
        low, high = min(recent[axis]), max(recent[axis])
        lowest, highest = min(lowest, low), max(highest, high)
        # Per half step. Where braking may turn into accelerating, the larger rate is allowed.
        up = 0.5 * step * _rate(-high, acc, decel, duration)
        down = 0.5 * step * _rate(low, acc, decel, duration)
        columns = axis, axis + 3
        for velocities in steps:
            for column in columns:
                low, high, value = low - down, high + up, velocities[column]
                if value > high or value > highest:
                    velocities[column] = min(high, highest)
                elif value < low or value < lowest:
                    velocities[column] = max(low, lowest)


def _rate(speed_to_lose: float, acc: float, decel: float, duration: float) -> float:
    if speed_to_lose <= 0.0:
        return acc
    return decel if speed_to_lose > decel * duration or decel > acc else acc


def poses(start: Pose, steps: Steps, step: float, horizons: Sequence[float]) -> list[Pose]:
    """Return the pose at each rising horizon. The last of the steps only gives a slope."""
    results, done = [], 0
    position, theta = complex(start.x, start.y), start.theta
    for horizon in horizons:
        index = int(horizon / step)
        for vx, vy, omega, _, _, _ in steps[done:index]:
            position += _arc(vx, vy, omega, step, theta)
            theta += omega * step
        # In the step that is cut short, the velocity slopes as its neighbours suggest.
        done, dt = index, horizon - index * step
        mean, before, after = steps[index], steps[index - 1 if index else 0], steps[index + 1]
        share = 0.5 * (dt - step) / (step * (2 if index else 1))
        vx, vy, omega = [mean[axis] + share * (after[axis] - before[axis]) for axis in (0, 1, 2)]
        end = position + _arc(vx, vy, omega, dt, theta)
        results.append(Pose(end.real, end.imag, wrap(theta + omega * dt)))
    return results


def _arc(vx: float, vy: float, omega: float, dt: float, theta: float) -> complex:
    """Return the shift that `geometry.advance` makes, without the cost of making a Pose."""
    half_turn = 0.5 * omega * dt
    chord = dt * (math.sin(half_turn) / half_turn) if half_turn else dt
    return complex(vx, vy) * cmath.rect(chord, theta + half_turn)


def twist(start: Twist, steps: Steps, step: float, horizon: float) -> Twist:
    """Return the twist at a horizon, between those at the ends of the steps."""
    index = int(horizon / step)
    share, (a, b, c) = horizon / step - index, steps[index - 1][3:] if index else start
    _, _, _, vx, vy, omega = steps[index]
    return Twist(a + share * (vx - a), b + share * (vy - b), c + share * (omega - c))
