"""A tick's outcomes against those of the arrays with which plans and training are computed."""

import numpy as np
import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, course

from support.motion import messages, simulate

SENSORS = Sensors(pose_rate=10.0, imu_rate=50.0)
CAR = BaseModel(wheelbase=0.4)
EAGER = BaseModel(limits=Limits(acc_lim_x=3.0, max_vel_theta=3.0, acc_lim_theta=6.0))


def sensed_and_then_parked():
    commands = ((t, command if t < 6.0 else Twist()) for t, command in course())
    events, rng = simulate(9.0, commands=commands, sensors=SENSORS), np.random.default_rng(0)
    for message in messages(events, 'imu'):
        message.acceleration = rng.normal((0.0, 0.0, 9.81), 0.1).tolist()
    return events


def steering():
    return ((t, Steering(twist.vx, 0.6 * twist.omega)) for t, twist in course())


DRIVES = {
    'commands': lambda: simulate(9.0),
    'no commands': lambda: [event for event in simulate(9.0) if event.is_of('odom')],
    'an IMU and a localiser': sensed_and_then_parked,
    'a car': lambda: simulate(9.0, CAR, commands=steering()),
    'a long dead time': lambda: simulate(9.0, BaseModel(dead_time=0.7)),
    'beyond the limits': lambda: simulate(9.0, EAGER, commands=course(Twist(1.5, 0.0, 2.5))),
}


@pytest.mark.parametrize('name', DRIVES)
def test_one_prediction_is_corrected_as_many_are(name):
    predictor = Predictor(Settings(command_delay=0.7 * (name == 'a long dead time')))
    pipeline, horizons, compared = predictor._pipeline, (0.07, 0.12, 0.17), 0
    for i, event in enumerate(delayed(delayed(DRIVES[name](), 0.15), 0.25, stream='pose')):
        deliver(predictor, event)
        if i % 7 or (now := pipeline.timeline.arrival) < 1.0:
            continue
        _, *forecasts = predictor._queries.forecasts(now, now)
        for lane, forecast in zip((pipeline.odometry, pipeline.localiser), forecasts, strict=True):
            if forecast and (inputs := forecast.inputs).obeyed:
                model, commanded = lane.state.model, inputs.commands.newest and not inputs.wheels
                path = np.full((5, 3), inputs.anchor.twist).T
                path = model.physical.path(inputs, 4) if commanded or inputs.wheels else path
                many = model.corrected(
                    inputs, horizons, path[..., None], commanded=bool(commanded)
                )
                assert model.outcomes(inputs, horizons) == pytest.approx(many.T[0], abs=1e-9)
                compared += 1
    assert compared > 15
