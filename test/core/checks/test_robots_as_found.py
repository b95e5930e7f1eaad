"""Sources as real robots have them, on a simulated base with exact odometry and 10 Hz poses."""

import cmath
import math
import random
import re

import numpy as np
import pytest

from platform_motion_py.core import Limits, PlatformMotionMessage, Pose, Twist
from platform_motion_py.core.math import geodesy, quaternion
from platform_motion_py.core.math.geometry import compose
from platform_motion_py.sim.base import BaseModel, Sensors

from support.motion import (
    coverage,
    messages,
    ns,
    pose_of,
    rms,
    seconds,
    simulate,
    spoiled,
    twist_of,
    wander,
)
from support.robot import every, only, place, run

END = 24.0
BASE = BaseModel(twist_noise=0.005, step=0.01)


@pytest.fixture(scope='module')
def drive():
    sensors = Sensors(pose_rate=20.0, imu_rate=40.0)
    return simulate(END, BASE, commands=wander(), sensors=sensors)


@pytest.fixture(scope='module')
def localised(drive):
    return every(2, only(drive, 'odom', 'cmd', 'pose'))


def check(events, truth, **settings):
    """Run the kinematic model, which is enough to show a finding and costs the least."""
    return run(events, truth, model='kinematic', **settings)


def mounted(offset):
    return lambda message, _: place(message, compose(pose_of(message), offset))


def test_a_sensors_mounting_is_found_and_then_taken_out(drive, localised):
    offset = Pose(-0.2, 0.3, math.pi / 2)
    events = spoiled(localised, mounted(offset), 'pose')
    plain = check(events, drive)
    (warning,) = plain.warnings
    assert 'pose_mounting' in warning
    assert plain.status.pose_mounting == pytest.approx(offset, abs=0.03)
    given = check(events, drive, pose_mounting=(*offset[:2], 0.1, 0.0, 0.0, offset.theta))
    assert given.warnings == []
    assert (rms(given.rows) < 0.005).all()


def test_the_mounting_of_a_pose_alone_is_found_and_then_taken_out(drive):
    events = spoiled(only(drive, 'cmd', 'pose'), mounted(Pose(0.3, 0.0, 0.2)), 'pose')
    plain = check(events, drive, input='pose')
    assert plain.status.pose_mounting == pytest.approx((0.3, 0.0, 0.2), abs=0.03)
    assert 'pose_mounting' in plain.warnings[0]
    given = run(events, drive, input='pose', pose_mounting=(0.3, 0, 0, 0, 0, 0.2))
    assert rms(given.rows, 10)[0] < 0.01
    assert given.warnings == []


@pytest.mark.parametrize('frame', ['base_laser', 'base_scan'])
def test_a_sensors_frame_is_not_taken_for_the_base_by_its_name(drive, localised, frame):
    events = spoiled(localised[:200], lambda m, _: setattr(m, 'child_frame_id', frame), 'pose')
    assert frame in run(events, drive).warnings[0]


@pytest.mark.parametrize(
    ('streams', 'aligning'),
    [
        pytest.param(['odom', 'imu'], {}, id='by default, with a gyro'),
        pytest.param(['imu'], {}, id='by default, a pose alone with a gyro'),
        pytest.param(['odom'], {'align_pose': True}, id='on request, with only the wheels'),
    ],
)
def test_a_pose_that_is_stamped_on_publication_is_aligned_or_named(drive, streams, aligning):
    late = spoiled(every(2, only(drive, 'cmd', 'pose', *streams)), restamp(0.15), 'pose')
    given = {} if 'odom' in streams else {'input': 'pose'}
    plain = check(late, drive, align_pose=False, **given)
    aligned = run(late, drive, **aligning, **given)
    assert plain.status.pose_lag == pytest.approx(0.15, abs=0.01)
    (warning,) = plain.warnings
    assert '0.15 s' in warning
    assert 'align_pose' in warning
    assert aligned.warnings == []
    assert (rms(aligned.rows, 15) < 0.2 * rms(plain.rows, 15)).all()


def test_by_default_a_pose_that_trails_open_loop_odometry_is_left_as_stamped(drive, localised):
    instant = Limits(acc_lim_x=3.0, max_vel_theta=1.5, acc_lim_theta=6.0)
    ideal = BaseModel(limits=instant, dead_time=0.0, lag=0.0, twist_noise=0.0, step=0.01)
    events = only(simulate(END, ideal, commands=wander()), 'odom') + only(localised, 'cmd', 'pose')
    events.sort(key=lambda event: event.now)
    default, as_stamped = check(events, drive), check(events, drive, align_pose=False)
    assert default.status.pose_lag > 0.15
    assert default.predictions[-1].pose == as_stamped.predictions[-1].pose
    (warning,) = default.warnings
    assert 'open-loop' in warning
    assert 'set align_pose' not in warning


def restamp(shift):
    return lambda message, _: setattr(message, 'timestamp', message.timestamp + ns(shift) // 1000)


def test_the_alignment_outlasts_a_restart(drive, localised):
    late = spoiled(localised, restamp(0.15), 'pose')
    learned = check(late, drive, align_pose=True).predictor.export_learned()
    assert rms(check(late[:250], drive, learned=learned, align_pose=True).rows, 0, 4)[0] < 0.01


@pytest.mark.parametrize(
    ('yaw', 'cause'),
    [
        pytest.param(lambda theta: 0.0, 'never changes', id='identity'),
        pytest.param(lambda theta: math.pi / 2 - theta, 'turns the wrong way', id='compass'),
    ],
)
def test_the_yaw_of_a_position_sensor_comes_from_its_travel(drive, localised, yaw, cause):
    chance = random.Random(0)

    def spoil(message, _):
        x, y, theta = pose_of(message)
        place(message, Pose(chance.gauss(x, 0.02), chance.gauss(y, 0.02), yaw(theta)))

    result = check(spoiled(localised, spoil, 'pose'), drive)
    (warning,) = result.warnings
    assert f'orientation {cause}' in warning
    position, error = rms(result.rows, 12)
    assert position < 0.04
    assert error < 0.05
    assert error < 2.0 * math.sqrt(result.predictions[-1].covariance.theta)


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        pytest.param(lambda x, y, a: (100 * x, 100 * y, a), 'times as far', id='centimetres'),
        pytest.param(lambda x, y, a: (y, x, math.pi / 2 - a), 'mirrored', id='north-east-down'),
    ],
)
def test_a_localiser_in_another_unit_or_handedness_is_named(drive, localised, change, cause):
    events = spoiled(localised, lambda m, _: place(m, Pose(*change(*pose_of(m)))), 'pose')
    assert cause in check(events, drive).status.disagreement


@pytest.mark.parametrize(
    ('heading', 'cause', 'frame'),
    [
        pytest.param(lambda a: math.pi / 2 - a, 'compass heading', 'body', id='compass'),
        pytest.param(lambda a: a - math.pi / 2, 'from north', 'world', id='from north'),
    ],
)
def test_a_heading_for_an_orientation_is_named_with_the_settings_that_correct_it(
    drive, heading, cause, frame
):
    def spoil(message, _):
        x, y, theta = pose_of(message)
        velocity = cmath.rect(message.velocity[0], theta)
        message.velocity[:2] = velocity.real, velocity.imag
        place(message, Pose(x, y, heading(theta)))

    events, settings = spoiled(only(drive, 'odom', 'cmd'), spoil), {'twist_frame': frame}
    result = run(events, drive, **settings)
    assert result.warnings
    for _ in range(2):  # The frame of the twist may show only once the yaw is right.
        for warning in result.warnings:
            assert cause in warning or 'yaw_source' in settings
            named = re.findall(r'(\w+_\w+): (\w+)', warning)
            settings |= {name: value == 'true' or value for name, value in named}
        if result.warnings:
            result = check(events, drive, **settings)
    assert result.warnings == []
    assert (rms(result.rows, 10) < 0.02).all()


@pytest.mark.parametrize(('angle', 'alone'), [(math.pi, True), (math.pi / 2, False)])
def test_a_yaw_that_flips_and_flips_back_is_corrected_and_named(angle, alone):
    def flip(message, t):
        place(message, compose(pose_of(message), Pose(0.0, 0.0, angle * (t % 2.0 > 1.8))))

    sensors = Sensors(pose_rate=100.0, pose_noise=0.0005)
    drive = simulate(7, BASE, commands=wander(), sensors=sensors)
    events = spoiled(only(drive, 'cmd', 'pose', *['odom'] * (not alone)), flip, 'pose')
    result = run(events, drive, input='pose' if alone else 'odometry')
    assert (rms(result.rows, 3) < (0.01, 0.03)).all()
    (warning,) = result.warnings
    assert f'flips by {math.degrees(angle):.0f} degrees' in warning


def test_a_yaw_that_flips_for_good_is_followed_even_after_others_came_back():
    def flip(message, t):
        place(message, compose(pose_of(message), Pose(0.0, 0.0, math.pi * (1 < t < 1.2 or t > 4))))

    drive = simulate(9, BASE, commands=wander(), sensors=Sensors(pose_rate=50.0))
    drive = spoiled(drive, flip, 'pose')
    assert rms(check(only(drive, 'pose'), drive, input='pose').rows, 7)[1] < 0.1


@pytest.mark.parametrize(('rate', 'with_velocity'), [(5, False), (10, True)])
def test_a_step_of_a_fix_is_followed_by_the_second_and_is_never_motion(drive, rate, with_velocity):
    def step(message, t):
        message.position[1] += 0.4 * (9.99 < t < 19.99)

    stepped = spoiled(only(drive, 'odom'), step)
    origin = geodesy.from_degrees(48, 11, 0)
    parts = []
    for event in stepped:
        m, fix = event.content, geodesy.displaced(origin, *event.content.position[:2])
        fields = [{'orientation': m.orientation, 'rotation_rate': m.rotation_rate}]
        fields += [{'velocity': m.velocity}] * with_velocity
        if round(seconds(event.now) * 20) % (20 // rate) == 0:
            fields.append({'latitude': fix.latitude, 'longitude': fix.longitude})
        parts += [
            event._replace(content=PlatformMotionMessage(timestamp=m.timestamp, **given))
            for given in fields
        ]
    result = run(parts, stepped, input='ins', datum=(48, 11, 0))
    since = (result.rows[:, 0] + 0.001) % 10.0
    assert result.rows[(result.rows[:, 0] > 5) & (since > 1 / rate + 0.3), 1].max() < 0.06
    truth = {m.timestamp * 1000: twist_of(m) for m in messages(drive)}
    misses = [math.dist(p.twist[:2], truth[p.stamp][:2]) for p in result.predictions[200:-20]]
    assert max(misses) < 0.35


@pytest.mark.parametrize('size', [0.05, 0.4])
def test_a_filter_that_is_corrected_each_second_is_one_source(drive, size):
    shifts = np.random.default_rng(0).normal(0.0, size, (31, 2))

    def correct(message, t):
        message.position[:2] = (message.position[:2] + shifts[int(t)]).tolist()

    result = check(spoiled(only(drive, 'odom', 'cmd'), correct), drive)
    assert result.warnings == []
    assert result.status.counts.get('odometry dropped: pose jumped', 0) <= END


@pytest.mark.parametrize('noise', [0.03, 0.3])
def test_a_noisy_localiser_that_is_sometimes_reordered_is_one_source(drive, localised, noise):
    chance = random.Random(1)

    def scatter(message, _):
        place(message, Pose(*(chance.gauss(value, noise) for value in pose_of(message))))

    events = [
        e._replace(now=e.now + ns(0.15) * (e.is_of('pose') and chance.random() < 0.1))
        for e in spoiled(localised, scatter, 'pose')
    ]
    assert check(events, drive).warnings == []


@pytest.mark.parametrize('command', [Twist(0.0, 0.0, 0.6), Twist(0.05)])
def test_a_localiser_that_speaks_only_after_some_travel_is_not_missed(command):
    commands = ((i / 20, command) for i in range(10**6))
    drive = simulate(12, BASE, commands=commands, sensors=Sensors(pose_rate=20.0))
    events = [e for e in drive if not e.is_of('pose') or seconds(e.now) < 0.1]
    result = run(events, drive)
    assert result.warnings == []
    assert coverage(result.rows) > 0.9


@pytest.mark.parametrize(('factor', 'streams'), [(0.0, ()), (0.02, ('pose',))])
def test_odometry_whose_yaw_is_stuck_is_outvoted_by_the_gyro_and_the_commands(
    drive, factor, streams
):
    def stick(message, _):
        message.orientation = list(quaternion.from_yaw(factor * pose_of(message).theta))
        message.rotation_rate[2] *= factor

    result = check(spoiled(only(drive, 'odom', 'cmd', 'imu', *streams), stick), drive)
    (warning,) = result.warnings
    assert f"the odometry's yaw turns {factor:.2f} times as far" in warning
