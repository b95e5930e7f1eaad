import gzip
import json

import pytest

from platform_motion_py.core import Limits, ParameterError, Predictor, Settings, Twist
from platform_motion_py.core.delivery import delayed
from platform_motion_py.core.model import features, regression
from platform_motion_py.core.model.tuning import Tuning
from platform_motion_py.core.replay import OfflinePredictor
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support import ROOT
from support.motion import (
    START,
    command,
    compared,
    feed,
    hear,
    messages,
    ns,
    odometry,
    rms,
    simulate,
)

SLUGGISH = BaseModel(dead_time=0.3, lag=0.2, traction=Twist(0.8, 1.0, 0.7))
SENSORS = Sensors(pose_rate=5.0, imu_rate=25.0)
# For judging: the noise of SENSORS alone is over half of the error that a cold start has.
QUIET = Sensors(pose_rate=5.0, pose_noise=0.0005, imu_rate=25.0)


def trained(model, sensors=None, predictor=None):
    predictor = predictor or Predictor()
    feed(predictor, delayed(simulate(20, model, sensors=sensors), 0.2))
    return json.loads(json.dumps(predictor.export_learned(), allow_nan=False))


def stored(version):
    """Return `trained(SLUGGISH, SENSORS)`, as that version stored it."""
    path = ROOT / f'test/data/learned_v{version}.json.gz'
    state = json.loads(gzip.decompress(path.read_bytes()))
    assert state['version'] == version
    return state


@pytest.fixture(scope='module')
def learned():
    return trained(SLUGGISH, SENSORS)


def error(state, start=0.0, end=4.0, stream='odom', predictor=None):
    """Return the position error on a new drive, of a predictor that starts from `state`."""
    predictor = predictor or Predictor()
    if state:
        predictor.import_learned(state)
    events = simulate(end, SLUGGISH, commands=course(seed=3), sensors=QUIET)
    predictions = feed(predictor, delayed(events, 0.4, stream=stream), stream)
    predictions = [p and p.in_map for p in predictions] if stream == 'pose' else predictions
    return rms(compared(predictions, messages(events, stream)), start)[0]


def test_what_is_imported_is_exported_again_and_is_no_longer_learning(learned):
    predictor = Predictor()
    assert predictor.status(START).learning
    predictor.import_learned(learned)
    assert predictor.export_learned() == learned
    status = predictor.status(START)
    assert (status.learning, 'acc_lim_theta' in status.exceeded) == (False, True)


@pytest.mark.parametrize('stream', ['odom', 'pose'])
def test_a_restart_begins_where_the_last_run_ended(learned, stream):
    assert error(learned, stream=stream) < 0.5 * error(None, stream=stream)


@pytest.mark.parametrize('stream', ['odom', 'pose'])
@pytest.mark.parametrize('version', [1, 2, 3])
def test_a_stored_state_still_opens_and_helps(version, stream):
    assert error(stored(version), stream=stream) < 0.5 * error(None, stream=stream)


@pytest.mark.parametrize('version', [1, 2, 3])
def test_a_stored_state_knows_the_base_that_it_came_from(version):
    predictor = Predictor()
    predictor.import_learned(stored(version))
    found = dict(predictor.base_model.items())
    truth = {'dead_time': 0.3, 'x.lag': 0.2, 'theta.acceleration': 3.0, 'wheels.scale_theta': 0.7}
    for name, value in truth.items():
        assert found[name].value == pytest.approx(value, rel=0.2), name
    assert not predictor.status(START).learning


def test_the_stored_state_of_this_version_opens_whole():
    predictor = Predictor()
    predictor.import_learned(stored(3))
    assert predictor.export_learned() == stored(3)


def test_settings_that_were_changed_between_runs_override_what_was_stored(learned):
    predictor = Predictor(Settings(command_delay=0.6), Limits(acc_lim_x=0.5, decel_lim_x=0.3))
    predictor.import_learned(learned)
    for i in range(20):
        command(predictor, t := 10.0 + i / 20, 0.9)
        hear(predictor, t, 0.9 * t, vx=0.9)
    assert predictor.stop(ns(t)).pose.x - 0.9 * t > 0.9**2 / (2 * 0.3) + 0.9 * 0.6
    assert predictor.status(ns(t)).contradicted == set()
    assert predictor.base_model.drive.theta.acceleration.value == pytest.approx(3.0, rel=0.2)


def test_a_stored_shift_of_the_poses_is_dropped_if_nothing_can_confirm_it():
    shifted, predictor = Predictor(), Predictor(Settings(input='pose'))
    shifted._pipeline.learned.alignment.shift = 0.3
    predictor.import_learned(shifted.export_learned())
    for i in range(80):
        predictor.add_pose(odometry(t := 10.0 + i / 20, 0.5 * t), ns(t))
    assert predictor.predict(ns(t)).pose.x == pytest.approx(0.5 * t, abs=1e-3)


def lacking(group):
    """Return a predictor as it would be in a release without this group of features."""
    return OfflinePredictor(Settings(), Limits(), Tuning(without=frozenset({group})))


def test_a_release_that_drops_features_uses_the_rest_of_a_state(learned):
    assert error(learned, predictor=lacking('past twist')) < 0.5 * error(None)


def test_a_release_that_adds_features_uses_an_older_state():
    assert error(trained(SLUGGISH, SENSORS, lacking('past twist'))) < 0.5 * error(None)


def test_a_release_that_reorders_features_predicts_the_same(learned, monkeypatch):
    def reordered(*arguments):
        first, *others = groups(*arguments)
        return [first, *reversed(others)]

    usual, groups = error(learned), features._groups
    monkeypatch.setattr(features, '_groups', reordered)
    monkeypatch.setattr(regression, 'design', features.design.__wrapped__)
    assert error(learned) == pytest.approx(usual, rel=1e-4)


def test_the_state_of_a_car_with_every_sensor_is_under_half_a_megabyte():
    """In version 1 it was 2.2 MB."""
    commands = ((t, Steering(twist.vx, 0.3 * twist.omega)) for t, twist in course())
    predictor = Predictor(Settings(wheelbase=0.33))
    events = simulate(12, BaseModel(wheelbase=0.33), commands=commands, sensors=SENSORS)
    feed(predictor, delayed(events, 0.2))
    assert not predictor.status(events[-1].now).learning
    assert len(json.dumps(predictor.export_learned())) < 500_000


def test_the_state_of_another_robot_is_outvoted():
    other = trained(BaseModel(dead_time=0.0, lag=0.0, gain=Twist(0.5, 1.0, 0.6)), SENSORS)
    assert error(other, 12.0, 24.0) < 1.5 * error(None, 12.0, 24.0) + 0.002


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        pytest.param(lambda data: [], 'no version', id='a list'),
        pytest.param(lambda data: {**data, 'version': True}, 'no version', id='no number'),
        pytest.param(lambda data: {**data, 'version': 4}, 'upgrade', id='newer'),
        pytest.param(lambda data: {'version': 1}, 'damaged', id='empty'),
        pytest.param(
            lambda data: json.loads(json.dumps(data).replace('AAAA', 'AAAB', 1)),
            'damaged',
            id='one bit',
        ),
    ],
)
def test_bad_data_is_refused_and_changes_nothing(learned, change, cause):
    predictor, now = Predictor(), START + ns(3.1)
    feed(predictor, simulate(3))
    before = predictor.export_learned(), predictor.predict(now)
    with pytest.raises(ParameterError, match=cause):
        predictor.import_learned(change(learned))
    assert (predictor.export_learned(), predictor.predict(now)) == before
