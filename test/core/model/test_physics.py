"""The physical model against its differential equations, solved in steps of a millisecond."""

import math

import numpy as np
import pytest

from platform_motion_py.core.model import physics
from platform_motion_py.core.model.physics import DriveParameters, GroundParameters, SteppedDrive

from support.numerics import integral

STEP, FINE = 0.05, 50  # s, and the parts that the reference cuts that into
DRIVE = DriveParameters(
    dead_time=0.0,
    gains=(0.9, 1.1, 0.8),
    lags=(0.2, 0.1, 0.15),
    accelerations=(1.5, 1.0, 2.0),
    decelerations=(2.5, 0.7, 3.0),
    understeer=0.08,
    coupling=0.6,
)
GROUND = GroundParameters(
    scale_x=0.9,
    scale_y=1.2,
    scale_theta=0.8,
    understeer=0.03,
    saturation=0.05,
    turn_lag=0.12,
    slip=0.03,
    slip_lag=0.25,
    offset=0.3,
    crab=-0.04,
    delay=0.0,
)
# Twists that are held for a second each.
PLANS = {
    'forward': [(2.0, 0.5, 1.0), (2.5, 0.1, 0.3), (0.5, 0.6, 1.2)],
    'reverse': [(-1.5, -0.4, 0.8), (-0.5, -0.8, 0.2), (-2.0, -0.2, 1.5)],
    'through zero': [(1.0, 0.4, -1.0), (-1.0, -0.4, 1.0), (0.0, 0.0, -0.7)],
}


def signal(plan):
    """Return (step, channel): the twist, and its turn as a curvature or as a spin."""
    rows = [(x, y, turn, turn / x if x else 0.0, 0.0 if x else turn) for x, y, turn in plan]
    return np.repeat(rows, round(1.0 / STEP), axis=0)


def drive_equations(drive, twist, commands, steered):
    """Return the twist at each fine step, by Euler's method."""
    twist, found = list(twist), [twist]
    for vx, vy, omega, curvature, spin in np.repeat(commands, FINE, axis=0).tolist():
        coupling, speed = 1.0 if steered else drive.coupling, twist[0]
        turn = (1.0 - coupling) * omega + coupling * (curvature * speed + spin)
        for axis, asked in enumerate((vx, vy, turn / (1.0 + drive.understeer * speed**2))):
            rate = (drive.gains[axis] * asked - twist[axis]) / drive.lags[axis]
            limits = drive.accelerations if rate * twist[axis] >= 0.0 else drive.decelerations
            if not (steered and axis == 2):
                rate = math.copysign(min(abs(rate), limits[axis]), rate)
            twist[axis] += rate * STEP / FINE
        found.append(tuple(twist))
    return np.array(found)


def ground_equations(ground, wheels):
    """Return the twist over the ground in each fine step, from a steady state."""
    turn, sliding, found, dt = None, None, [], STEP / FINE
    for vx, vy, omega in np.repeat(wheels, FINE, axis=0).tolist():
        asked = ground.scale_theta * omega / (1.0 + ground.understeer * vx**2)
        gripped = asked / math.sqrt(1.0 + ground.saturation * (vx * asked) ** 2)
        turn = gripped if turn is None else turn + (gripped - turn) * dt / ground.turn_lag
        steady = vx * (ground.slip * vx * turn)
        sliding = (
            steady if sliding is None else sliding + (steady - sliding) * dt / ground.slip_lag
        )
        sideways = ground.scale_y * vy + ground.crab * vx + ground.offset * turn - sliding
        found.append((ground.scale_x * vx, sideways, turn))
    return np.array(found)


def driven(drive, twist, commands, step, *, steered):
    return SteppedDrive(drive, step, steered=steered).path(twist, commands.T.tolist()).T


def travel(twists):
    return integral(np.linspace(0.0, 3.0, len(twists)), twists)


@pytest.mark.parametrize('parts', [1, 5], ids=['whole steps', 'fifths'])
@pytest.mark.parametrize('steered', [False, True], ids=['twists', 'steered'])
@pytest.mark.parametrize('plan', PLANS.values(), ids=PLANS)
def test_a_driven_base_converges_on_its_equations(plan, steered, parts):
    """A step takes one rate through zero and turns at its last speed, so it is of first order."""
    start, commands, step = (0.3, 0.0, 0.2), signal(plan), STEP / parts
    path = driven(DRIVE, start, commands.repeat(parts, axis=0), step, steered=steered)
    expected = drive_equations(DRIVE, start, commands, steered)
    assert travel(path)[::parts] == pytest.approx(travel(expected)[::FINE], abs=step)
    if not steered:
        assert path[::parts] == pytest.approx(expected[::FINE], abs=1.2 * step)


@pytest.mark.parametrize('lag', [0.0, 0.02, 0.05, 0.3])
def test_at_a_steady_speed_a_step_of_steering_turns_by_the_integral_of_an_exponential(lag):
    drive = DRIVE._replace(gains=(1.0, 1.0, 1.0), lags=(0.2, 0.1, lag), understeer=0.0)
    commands = signal([(2.0, 0.0, 0.0), (2.0, 0.0, 1.0), (2.0, 0.0, 1.0)])
    path = driven(drive, (2.0, 0.0, 0.0), commands, STEP, steered=True)
    turned = 1.5 - lag * (1.0 - math.exp(-1.5 / lag) if lag else 0.0)
    assert travel(path)[50, 2] == pytest.approx(turned, abs=1e-5)


def test_an_axis_with_no_acceleration_keeps_its_speed():
    drive = DRIVE._replace(accelerations=(1.5, 0.0, 0.0))
    path = driven(drive, (0.0, 0.2, -0.3), signal(PLANS['forward']), STEP, steered=False)
    assert (path[:, 1:] == (0.2, -0.3)).all()


@pytest.mark.parametrize('steered', [False, True])
def test_many_bases_are_driven_as_each_is_alone(steered):
    commands = np.stack([signal(plan) for plan in PLANS.values()], axis=1)
    twists, scales = np.array([[0.3, 0, 0.2], [-1, 0.2, 0], [0, -0.1, 1]]), np.array([0.5, 1, 1.5])

    def scaled(scale):
        return DriveParameters(*(np.multiply.outer(value, scale) for value in DRIVE))

    drive = SteppedDrive(scaled(scales), STEP, steered=steered)
    paths = drive.paths(twists.T, commands.transpose(2, 0, 1)).T
    for i, scale in enumerate(scales):
        alone = driven(scaled(scale), twists[i], commands[:, i], STEP, steered=steered)
        assert paths[i] == pytest.approx(alone)


@pytest.mark.parametrize('plan', PLANS.values(), ids=PLANS)
def test_the_motion_over_the_ground_follows_its_equations(plan):
    wheels = signal(plan)[:, :3]
    expected = ground_equations(GROUND, wheels).reshape(-1, FINE, 3).mean(axis=1)
    borders = 0.5 * (expected[1:] + expected[:-1])
    assert physics.ground(GROUND, wheels.T, STEP) == pytest.approx(borders.T, abs=0.007)


def test_wheels_that_are_true_give_the_motion_over_the_ground():
    wheels, ground = signal(PLANS['through zero'])[:, :3], GroundParameters(1, 1, 1, *[0.0] * 8)
    assert physics.ground(ground, wheels.T, STEP) == pytest.approx(
        0.5 * (wheels[1:] + wheels[:-1]).T
    )


def test_many_wheels_are_taken_over_the_ground_as_each_is_alone():
    wheels = np.stack([signal(plan)[:, :3] for plan in PLANS.values()], axis=1)
    numbers = np.outer(GROUND, [0.5, 1.0, 1.5])
    found = physics.ground(GroundParameters(*numbers), wheels.transpose(2, 0, 1), STEP)
    for i, each in enumerate(numbers.T):
        alone = physics.ground(GroundParameters(*each), wheels[:, i].T.tolist(), STEP)
        assert found[..., i] == pytest.approx(alone)


@pytest.mark.parametrize('horizon', [0.013, 0.05, 0.22, 0.4])
def test_an_outcome_is_the_mean_and_the_end_of_a_path(horizon):
    path, times = np.random.default_rng(0).uniform(-1, 1, (9, 3)), np.linspace(0, horizon, 2001)
    twists = np.transpose([np.interp(times, STEP * np.arange(9), axis) for axis in path.T])
    weights = physics.outcome_weights(np.array(horizon), STEP)
    found = weights @ path[: physics.step_count(horizon, STEP) + 1]
    expected = np.array((integral(times, twists)[-1] / horizon, twists[-1]))
    assert found == pytest.approx(expected, abs=1e-5)
