import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform_motion_py.core.adapters.covariance import repaired

pytestmark = pytest.mark.filterwarnings('error::RuntimeWarning')


@given(st.tuples(*[st.floats() | st.floats(-1, 1) | st.just(0.0)] * 36))
def test_any_cells_give_a_symmetric_matrix_that_is_positive_definite_where_given(cells):
    matrix = np.reshape(repaired(cells), (6, 6))
    assert np.array_equal(matrix, matrix.T)
    given = matrix.diagonal() > 0.0
    assert not matrix[~given].any()
    deviations = np.sqrt(matrix.diagonal()[given])
    correlations = matrix[np.ix_(given, given)] / np.outer(deviations, deviations)
    assert (np.linalg.eigvalsh(correlations) > 0.0).all()


def test_a_sound_covariance_is_left_as_it_is():
    root = np.random.default_rng(0).normal(size=(6, 6))
    cells = tuple((root @ root.T).ravel().tolist())
    assert repaired(cells) == pytest.approx(cells)


def test_a_planar_covariance_in_the_first_nine_cells_is_put_in_its_place():
    block = np.array([[4.0, 1.0, 0.5], [1.0, 3.0, 0.2], [0.5, 0.2, 1.0]])
    matrix = np.reshape(repaired((*block.ravel().tolist(), *[0.0] * 27)), (6, 6))
    assert matrix[np.ix_((0, 1, 5), (0, 1, 5))] == pytest.approx(block)
    assert not matrix[2:5].any()
