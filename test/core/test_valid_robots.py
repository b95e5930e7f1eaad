"""Robots with nothing wrong, which resemble faulty ones."""

import pytest

from platform_motion_py.core import Limits, Predictor

from support.motion import hear, ns, odometry


def test_a_limit_as_large_as_a_float_is_no_limit():
    predictor = Predictor(limits=Limits(max_vel_x=1.79e308))
    for t in 10.0, 10.05, 10.1, 10.7:
        assert hear(predictor, t, t, vx=1.0)
    assert predictor.predict(ns(10.8)).pose.x == pytest.approx(10.8)


def test_a_localiser_is_believed_while_the_wheels_spin_at_a_wall():
    predictor = Predictor()
    for i in range(200):
        hear(predictor, t := 10.0 + i / 20, i / 50, vx=0.4)
        predictor.add_pose(odometry(t, min(i / 50, 2.0), frame_id='map'), ns(t))
    assert predictor.predict(ns(t)).in_map.pose.x == pytest.approx(2.0, abs=0.01)
