"""Least squares, the hysteresis and the gate, each against an independent answer."""

import numpy as np
import pytest

from platform_motion_py.core.math.gate import Gate
from platform_motion_py.core.math.hysteresis import Hysteresis
from platform_motion_py.core.math.least_squares import LeastSquares


@pytest.mark.parametrize('imaginary', [0.0, 1j], ids=['real', 'complex'])
def test_least_squares_with_forgetting_is_that_of_the_weighted_rows(imaginary):
    rng, fit = np.random.default_rng(0), LeastSquares(3, 2)
    rows = rng.normal(size=(40, 5)) + imaginary * rng.normal(size=(40, 5))
    for row in rows:
        fit.add([row], 0.9)
    weighted = rows * np.sqrt(0.9 ** np.arange(39, -1, -1))[:, None]
    expected, squares, *_ = np.linalg.lstsq(weighted[:, :3], weighted[:, 3:], rcond=None)
    coefficients, _, explained = fit.solve()
    assert coefficients == pytest.approx(expected, abs=1e-5)
    assert 1 - explained == pytest.approx(squares / (abs(weighted[:, 3:]) ** 2).sum(0), abs=1e-5)
    assert fit.count == pytest.approx((1 - 0.9**40) / 0.1)


def test_a_ridge_draws_each_problem_of_a_batch_toward_the_prior():
    fit = LeastSquares(1, 1, (2,))
    fit.add([[[1.0, 3.0]], [[1.0, 3.0]]])
    assert fit.coefficients([1.0, 3.0], 1.0).ravel() == pytest.approx([2.0, 1.5], abs=1e-5)


def test_a_change_of_variables_is_that_of_the_rows():
    rows, matrix = np.random.default_rng(0).normal(size=(2, 3, 3))
    changed, direct = LeastSquares(2), LeastSquares(2)
    changed.add(rows)
    changed.transform(matrix)
    direct.add(rows @ matrix)
    assert changed.moments == pytest.approx(direct.moments)


def test_a_hysteresis_switches_on_net_evidence_and_releases():
    switch = Hysteresis(2, 3)
    evidence = True, False, True, None, True, False, False, True, False, False
    assert [int(switch.update(each)) for each in evidence] == [0, 0, 0, 0, 1, 1, 1, 1, 1, 0]


def test_a_gate_rejects_one_outlier_and_opens_for_a_noisy_source():
    gate = Gate()
    assert [gate.passes(residual, 0.1) for residual in (1e9, 0.2)] == [False, False]
    assert [gate.passes(1.0, 0.1) for _ in range(20)][-1]
