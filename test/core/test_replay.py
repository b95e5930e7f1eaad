"""What the predictor for a replay leaves out changes none of its answers."""

import numpy as np
import pytest

from platform_motion_py.core import Limits, Predictor, Settings
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.core.replay import ArrivalPredictor
from platform_motion_py.sim.base import Sensors

from support.motion import simulate


def answers(predictor, events):
    rows = []
    for event in delayed(events, 0.2):
        deliver(predictor, event)
        if event.is_of('odom'):
            found = predictor.predict(event.now)
            found = found.in_map or found
            rows.append((*found.pose, *found.twist, *found.covariance))
    return np.array(rows)


@pytest.mark.parametrize(
    'sensors',
    [Sensors(), Sensors(imu_rate=50.0), Sensors(pose_rate=10.0)],
    ids=['odometry', 'with an IMU', 'with a pose'],
)
def test_a_replay_predicts_what_the_node_would(sensors):
    events, settings = simulate(8, sensors=sensors), Settings(stamp_clock='shared')
    expected = answers(Predictor(settings, Limits()), events)
    assert answers(ArrivalPredictor(settings, Limits()), events) == pytest.approx(
        expected, abs=1e-9
    )
