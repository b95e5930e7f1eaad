"""Any ordering of good and bad input, and then good input again."""

import json
import math
import operator

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from platform_motion_py.core import (
    NOT_AVAILABLE,
    Limits,
    ParameterError,
    Predictor,
    Settings,
    Twist,
)
from platform_motion_py.core.config.limits import LIMIT_SPECS
from platform_motion_py.core.config.settings import MODELS
from platform_motion_py.core.math.geometry import Pose, advance

from support.motion import ns, odometry
from support.strategies import motion_messages

pytestmark = pytest.mark.filterwarnings('error::RuntimeWarning')

mild = st.floats(-2, 2)
wild = mild | st.floats() | st.sampled_from([NOT_AVAILABLE, 1e256, 5e-324, 3e-11, 150.0, -9999.0])
scale = st.sampled_from([1.0, 1.0, 0.0, -1.0, 1e-11, 1e-300, 1e3, 1e7])
inputs = st.sampled_from(['add_motion', 'add_pose', 'add_imu', 'add_correction'])
offsets = st.floats(-1.5, 0.3) | st.sampled_from([0.0, -1e9, 1e9])


class Abuse(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.settings, self.limits = Settings(wheelbase=0.3), Limits()
        self.predictor = Predictor(self.settings, self.limits)
        self.t, self.pose = 2e9, Pose()

    def newest(self):
        return self.predictor.odometry.stamp

    def deliver(self, message, method='add_motion'):
        getattr(self.predictor, method)(message, ns(self.t))

    @initialize(
        twist=st.builds(Twist, mild, mild, mild),
        chosen=st.fixed_dictionaries(
            {},
            optional={
                'stamp_clock': st.just('own'),
                'align_pose': st.just(True),
                'pose_mounting': st.tuples(*[mild] * 6),
            },
        ),
    )
    def learn_something(self, twist, chosen):
        self.change_settings(chosen)
        self.drive(twist, 30, 0.05, True, True)

    @rule(
        twist=st.builds(Twist, mild, mild, mild),
        count=st.integers(1, 25),
        period=st.sampled_from([0.001, 0.01, 0.05, 0.17]),
        commanded=st.booleans(),
        sensed=st.booleans(),
    )
    def drive(self, twist, count, period, commanded, sensed):
        for i in range(count):
            eased = Twist(*(value * (i + 1) / count for value in twist))
            self.t, self.pose = self.t + period, advance(self.pose, eased, period)
            if commanded:
                self.predictor.add_command(twist, ns(self.t))
            message = odometry(self.t, *self.pose, *eased)
            self.deliver(message)
            if sensed:
                self.predictor.add_imu(message, ns(self.t))
                self.predictor.add_pose(message, ns(self.t))

    @rule(
        scales=st.tuples(*[scale] * 6),
        to=inputs,
        period=st.sampled_from([0.1, 0.25]),
        lag=st.sampled_from([0.0, 0.3]),
    )
    def drive_beside_a_misread_source(self, scales, to, period, lag):
        """Go on for long enough that each cross-check reaches a verdict."""
        for i in range(45):
            twist = Twist(0.5 + 0.3 * math.sin(0.5 * i), 0.0, math.sin(0.3 * i))
            self.t, self.pose = self.t + period, advance(self.pose, twist, period)
            self.predictor.add_command(twist, ns(self.t))
            true = *self.pose, *twist
            for method in {'add_motion': None, 'add_imu': None, to: None}:
                values = map(operator.mul, true, scales) if method == to else true
                frames = {'child_frame_id': 'odom'} if method == 'add_correction' else {}
                self.deliver(odometry(self.t - lag * (method == to), *values, **frames), method)
            self.predictor.status(ns(self.t))

    @rule(values=st.tuples(*[wild] * 6), offset=offsets, repeats=st.integers(1, 4), to=inputs)
    def wild_message(self, values, offset, repeats, to):
        for _ in range(repeats):
            self.t += 0.05
            self.deliver(odometry(self.t + offset, *values), to)

    @rule(message=motion_messages(), to=inputs | st.just('add_ins_part'))
    def any_message(self, message, to):
        message.timestamp = ns(self.t) // 1000
        self.deliver(message, to)

    @rule(stamp=st.sampled_from([0, 1, -5, 10**30, math.nan]), to=inputs)
    def absurd_stamp(self, stamp, to):
        self.deliver(odometry(self.t, *self.pose, timestamp=stamp), to)

    @rule(values=st.tuples(wild, wild, wild), offset=st.none() | offsets)
    def wild_command(self, values, offset):
        stamp = 0 if offset is None else ns(self.t + offset)
        self.predictor.add_command(Twist(*values), ns(self.t), stamp)

    @rule(speed=wild, angle=wild)
    def wild_steering(self, speed, angle):
        self.predictor.add_steering(speed, angle, ns(self.t))

    @rule()
    def keep_what_was_learned(self):
        text = json.dumps(self.predictor.export_learned(), allow_nan=False)
        self.predictor.import_learned(json.loads(text))

    @rule(changes=st.dictionaries(st.sampled_from(list(LIMIT_SPECS)), wild, max_size=4))
    def change_limits(self, changes):
        try:
            self.limits = self.limits.updated(changes)
        except ParameterError:
            return
        self.predictor.set_limits(self.limits, forget=changes)

    @rule(
        changes=st.fixed_dictionaries(
            {},
            optional={
                'model': st.sampled_from(MODELS),
                'lookahead': st.floats(0, 10),
                'path_horizon': st.floats(0, 10),
                'command_delay': st.floats(0, 5),
                'command_timeout': st.floats(0, 60),
                'odom_timeout': st.floats(0.001, 60),
            },
        )
    )
    def change_settings(self, changes):
        self.settings = self.settings.updated(changes)
        self.predictor.set_settings(self.settings)

    @rule(jump=st.floats(-0.2, 3) | st.sampled_from([-40.9, -1e6, 59.0, 3000.0, 1e6]))
    def move_the_clock(self, jump):
        self.t += jump

    @invariant()
    def outputs_are_finite(self):
        now = ns(self.t)
        prediction = self.predictor.predict(now)
        answers = [prediction, self.predictor.state_at(now - ns(0.3))]
        if prediction:
            answers += self.predictor.rollout([(now, Twist(0.5))], [self.newest() + ns(0.7)])
            for in_map in False, True:
                many = self.predictor.rollouts(
                    now, [[(0.5, 0.0, 0.3)] * 3] * 2, 0.1, in_map=in_map
                )
                assert many is None or all(map(math.isfinite, many.flat))
        for answer in filter(None, answers):
            for p in filter(None, (answer, answer.in_map)):
                assert all(map(math.isfinite, (*p.pose, *p.twist, *p.covariance)))
        assert all(math.isfinite(sum(pose)) for _, pose in self.predictor.path(now))
        assert not (prediction and self.predictor.status(now).problem)

    def teardown(self):
        self.predictor.set_settings(Settings(model=self.settings.model))
        self.predictor.set_limits(Limits())
        for i in range(160):
            self.t += 0.05
            self.predictor.add_command(Twist(0.5), ns(self.t))
            self.deliver(odometry(self.t, i / 40, vx=0.5))
        pose = self.predictor.predict(ns(self.t + 0.2)).pose
        assert pose == pytest.approx((159 / 40 + 0.1, 0.0, 0.0), abs=0.01)


TestAbuse = Abuse.TestCase
TestAbuse.settings = settings(max_examples=10, stateful_step_count=25)
