"""`learned_limits` follows the simulated base in both directions, and holds still."""

import itertools

import pytest

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.delivery import deliver
from platform_motion_py.sim.base import BaseModel

from support.motion import seconds, simulate


def base(limits=None, **fields):
    defaults = {'max_vel_theta': 1.5, 'acc_lim_x': 1.5, 'acc_lim_theta': 3.0}
    return BaseModel(limits=Limits(**defaults | (limits or {})), step=0.01, **fields)


def legs(*twists, length=2.5):
    """Yield each command, or forward speed, for so many seconds; and then start again."""
    for i in itertools.count():
        twist = twists[int(i / 20 / length) % len(twists)]
        yield i / 20, twist if isinstance(twist, Twist) else Twist(twist)


def learn(duration, model, commands, predictor=None, **options):
    """Return the learned limits of each second, having checked that they are valid."""
    predictor, found = predictor or Predictor(Settings(model='kinematic')), []
    for event in simulate(duration, model, commands=commands, **options):
        deliver(predictor, event)
        if seconds(event.now) >= len(found) + 1:
            found.append(predictor.learned_limits)
            assert Limits().updated(found[-1].as_dict()) == found[-1]
    return found


def test_a_base_at_rest_has_the_configured_limits():
    limits = Limits(max_vel_x=0.4, acc_lim_x=0.3, decel_lim_theta=-2.0)
    assert learn(3.0, base(), legs(0.0), Predictor(limits=limits))[-1] == limits.resolved()


@pytest.mark.parametrize(('rising', 'falling'), [(0.4, 0.6), (2.0, 3.0), (1.8, 0.5)])
def test_softer_and_harder_rates_are_reported_and_hold_still(rising, falling):
    names = 'acc_lim_x', 'decel_lim_x', 'acc_lim_theta', 'decel_lim_theta'
    rates = dict(zip(names, (rising, -falling) * 2, strict=True))
    commands = legs(Twist(0.9, 0.0, 0.9), 0.0, Twist(-0.7, 0.0, -0.8), 0.0)
    found = learn(30.0, base(rates, lag=0.05), commands, predictor := Predictor())
    for name, rate in rates.items():
        assert getattr(found[-1], name) == pytest.approx(rate, rel=0.2)
    assert sum(a != b for a, b in itertools.pairwise(found[14:])) <= 1
    assert (found[-1].max_vel_x, found[-1].acc_lim_y) == (1.0, 0.0)

    restarted = Predictor()
    restarted.import_learned(predictor.export_learned())
    assert restarted.learned_limits.decel_lim_x == pytest.approx(-falling, rel=0.1)
    predictor.set_limits(Limits(acc_lim_x=7.0))
    assert predictor.learned_limits.acc_lim_x == 7.0


@pytest.mark.parametrize('asked', [(1.0,), (0.65, 0.85)])
def test_a_top_speed_is_lowered_where_the_base_stays_below_its_commands(asked):
    found = learn(10.0, base({'max_vel_x': 0.5}), legs(*asked))
    assert found[-1].max_vel_x == pytest.approx(0.5, rel=0.03)
    assert (len(set(found[5:])), found[-1].min_vel_x) == (1, -1.0)


def test_reversing_and_turning_have_top_speeds_of_their_own():
    model = base({'min_vel_x': -0.3, 'max_vel_theta': 0.6})
    found = learn(5.0, model, legs(-1.0, Twist(0.0, 0.0, -1.0)))[-1]
    speeds = found.min_vel_x, found.max_vel_x, found.max_vel_theta
    assert speeds == pytest.approx((-0.3, 1.0, 0.6), rel=0.03)


@pytest.mark.parametrize(
    ('model', 'asked', 'change'),
    [
        (base(), (0.3, 0.5), None),
        (base(gain=Twist(0.7, 1.0, 1.0)), (0.4, 0.7), None),
        (base({'acc_lim_x': 0.1}), (1.0,), None),
        (base({'max_vel_x': 0.06}), (1.0,), None),
        (base(), (1.0,), (3.0, base({'max_vel_x': 0.4}))),
    ],
    ids=['never asked', 'low gain', 'still speeding up', 'blocked', 'slowed for a while'],
)
def test_a_top_speed_is_not_lowered_without_clear_evidence(model, asked, change):
    assert {each.max_vel_x for each in learn(8.0, model, legs(*asked), change=change)} == {1.0}


def test_a_lowered_top_speed_gives_way_to_a_faster_base():
    faster = 4.0, base({'max_vel_x': 2.0})
    found = learn(8.0, base({'max_vel_x': 0.5}), legs(1.5), change=faster)
    assert (found[3].max_vel_x, found[-1].max_vel_x) == pytest.approx((0.5, 1.5), rel=0.04)
