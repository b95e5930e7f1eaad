import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform_motion_py.core.spatial import ramp

velocities, rates = st.integers(-30, 30).map(lambda tenths: tenths / 10), st.floats(0.0, 2.0)


def test_speed_is_gained_at_one_rate_and_lost_at_the_other():
    ends = ramp.follow(0.0, [1.0, 1.0, -1.0, -1.0, -1.0, -0.3], 0.25, 0.5)
    assert ends == [0.25, 0.5, 0.0, -0.25, -0.5, -0.3]


@given(velocities, st.lists(velocities, min_size=1, max_size=8), rates, rates, st.floats(0.1, 1))
def test_numbers_and_arrays_take_the_same_step(velocity, targets, gain, loss, share):
    ends = ramp.follow(velocity, targets, gain, loss, share)
    starts = np.array([velocity, *ends[:-1]])
    (stepped,) = ramp.run(starts, np.array([targets]), gain, loss, share)
    assert stepped == pytest.approx(ends)


@given(st.lists(st.tuples(velocities, velocities), max_size=8), rates, rates, st.floats(0.1, 0.9))
def test_each_element_of_an_array_ramps_as_a_number_does(targets, gain, loss, share):
    starts, targets = np.array([0.37, -1.13]), np.reshape(targets, (len(targets), 2))
    ends = ramp.run(starts, targets, gain, loss, share)
    for start, wanted, found in zip(starts, targets.T, ends.T, strict=True):
        assert found.tolist() == ramp.follow(start, wanted, gain, loss, share)
