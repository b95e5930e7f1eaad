import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform_motion_py.core.math import ramp

velocities, rates = st.integers(-30, 30).map(lambda tenths: tenths / 10), st.floats(0.0, 2.0)


def test_speed_is_gained_at_one_rate_and_lost_at_the_other():
    ends = ramp.follow(0.0, [1.0, 1.0, -1.0, -1.0, -1.0, -0.3], 0.25, 0.5)
    assert ends == [0.25, 0.5, 0.0, -0.25, -0.5, -0.3]


@given(velocities, st.lists(velocities, min_size=1, max_size=8), rates, rates, st.floats(0.1, 1))
def test_numbers_and_arrays_take_the_same_step(velocity, targets, gain, loss, share):
    ends = ramp.follow(velocity, targets, gain, loss, share)
    starts = np.array([velocity, *ends[:-1]])
    (stepped,) = ramp.follow(starts, np.array([targets]), gain, loss, share)
    assert stepped == pytest.approx(ends)


@given(st.lists(st.tuples(velocities, velocities), max_size=8), rates, rates, st.floats(0.1, 0.9))
def test_each_element_of_an_array_ramps_as_a_number_does(targets, gain, loss, share):
    starts, targets = np.array([0.37, -1.13]), np.reshape(targets, (len(targets), 2))
    ends = np.reshape(ramp.follow(starts, targets, gain, loss, share), targets.shape)
    for start, wanted, found in zip(starts, targets.T, ends.T, strict=True):
        assert found.tolist() == ramp.follow(start, wanted, gain, loss, share)


@pytest.mark.parametrize('sign', [1.0, -1.0], ids=['forward', 'reverse'])
@pytest.mark.parametrize(
    ('start', 'target', 'end'),
    [
        pytest.param(0.0, 2.0, 0.25, id='from rest'),
        pytest.param(1.0, 2.0, 1.25, id='faster'),
        pytest.param(2.0, 1.0, 1.5, id='slower'),
        pytest.param(0.25, 0.0, 0.0, id='to rest'),
        pytest.param(0.25, -2.0, -0.25, id='through rest'),
    ],
)
def test_the_rate_depends_on_the_speed_and_not_on_its_sign(sign, start, target, end):
    assert ramp.follow(sign * start, [sign * target], 0.25, 0.5) == [sign * end]


@given(velocities, velocities, st.floats(0.0, 1.0))
def test_a_lag_closes_its_gap_as_a_geometric_series(start, target, keep):
    series = [target + (start - target) * keep**count for count in range(1, 6)]
    assert ramp.lagged(start, [target] * 5, keep) == pytest.approx(series)
    assert ramp.follow(start, [target] * 5, 99.0, 99.0, keep) == pytest.approx(series)


def test_a_lag_runs_at_the_rate_limit_until_it_asks_for_less():
    assert ramp.follow(0.0, [1.0] * 4, 0.25, 9.0, 0.5) == [0.25, 0.5, 0.75, 0.875]


def test_each_element_of_an_array_lags_by_its_own_share():
    ends = ramp.lagged(np.zeros(2), np.array([[1.0, 4.0], [1.0, 0.0]]), np.array([0.5, 0.25]))
    assert np.array(ends).tolist() == [[0.5, 3.0], [0.75, 0.75]]


def test_numbers_and_arrays_are_clipped_at_both_ends():
    values, clipped = [-3.0, -1.0, 0.5, 2.0, 7.0], [-1.0, -1.0, 0.5, 2.0, 2.0]
    assert [ramp.clip(value, -1.0, 2.0) for value in values] == clipped
    assert ramp.clip(np.array(values), -1.0, 2.0).tolist() == clipped
