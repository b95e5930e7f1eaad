"""Products in slabs."""

import numpy as np
import pytest

from platform_motion_py.core.math.slabs import SLAB, product


@pytest.mark.parametrize(
    ('left', 'right'),
    [((41, 40), (3, 40, 1001)), ((3, 1001, 35), (3, 35, 38)), ((600, 600), (600, 600))],
)
def test_a_large_product_is_the_same_in_slabs(left, right):
    assert left[-2] * left[-1] * right[-1] > SLAB
    a, b = (np.random.default_rng(0).normal(size=shape) for shape in (left, right))
    np.testing.assert_allclose(product(a, b), a @ b, atol=1e-11)
