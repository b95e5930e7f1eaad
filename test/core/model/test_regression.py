"""The corrections, on a made-up base whose misfit is known, and how far they are trusted."""

import math

import numpy as np
import pytest

from platform_motion_py.core.model.features import Regime, Rows
from platform_motion_py.core.model.regression import Regression
from platform_motion_py.core.model.tuning import HORIZONS_S, SPACING_S, Tuning

REGIME = Regime(commanded=False, gyro=False, wheels=False)
COUNT = 20  # samples in a batch, which makes it a second


def rows(regression, twists, change=0.0):
    """Return the rows for bases that have long had these twists (n, 3).

    Under commands, the physical model has them `change` by so much.
    """
    measured = np.hstack((np.tile(twists, 2).repeat(8, axis=1), twists))
    planned = np.zeros((len(twists), regression.design.matrix.shape[1] - measured.shape[1]))
    planned[:, 0:6:2], planned[:, 1:6:2] = twists + 0.5 * change, twists + change
    return Rows(measured[..., None], planned[..., None])


def terms(regression, twists, change=0.0):
    return regression.design.terms(rows(regression, twists, change), len(HORIZONS_S))


def correction(regression, twist, horizon, change=0.0):
    """Return (mean or last, axis)."""
    _, found = regression.table.outcomes(rows(regression, np.array([twist]), change), [horizon])
    return found[..., 0, 0].T


def taught(seconds, drag=0.2, regression=None, *, noise=0.002, spikes=0.0, start=0, **tuning):
    """Teach a base that loses `drag` of its twist in each second, so half that of its mean."""
    regression, rng = regression or Regression(REGIME, Tuning(**tuning)), np.random.default_rng(0)
    horizons = HORIZONS_S[:, None].repeat(COUNT, axis=1)
    for second in range(seconds):
        twists = rng.uniform(-1.0, 1.0, (*horizons.shape, 3))
        left = 1.0 - drag * horizons[..., None, None] * np.array([[0.5], [1.0]])
        outcomes = rng.normal(twists[:, :, None] * left, noise)
        outcomes[:, 0] += spikes * (second == seconds - 1) * twists[:, :1]
        given = terms(regression, twists.reshape(-1, 3))
        regression.learn(
            given, np.moveaxis(outcomes, 3, 0), horizons, horizons > 0, SPACING_S, start + second
        )
        regression.solve()
    return regression


def drag_of(regression, horizon=0.4, speed=0.5):
    """Return the drag that the correction of the last forward speed implies."""
    return -correction(regression, (speed, 0.0, 0.0), horizon)[1, 0] / (speed * horizon)


@pytest.mark.parametrize('horizon', [0.02, 0.05, 0.17, 0.5, 0.9])
def test_it_finds_the_misfit_at_its_horizons_and_between_them(horizon):
    twist = np.array([0.8, -0.5, 0.3])
    expected = -0.2 * horizon * np.array((0.5 * twist, twist))
    assert correction(taught(20), twist, horizon) == pytest.approx(
        expected, rel=0.03, abs=0.01 * horizon
    )


def commanded(shares, **tuning):
    """Teach a base that makes, in each second, this share of the physical model's change.

    Return the correction of a change of 1 m/s.
    """
    regime, rng = REGIME._replace(commanded=True), np.random.default_rng(0)
    tuning = Tuning(without=frozenset({'command', 'steering', 'skid'}), **tuning)
    regression, horizons = Regression(regime, tuning), HORIZONS_S[:, None].repeat(COUNT, axis=1)
    for share in shares:
        changes = rng.uniform(-1.0, 1.0, (*horizons.shape, 1, 3))
        outcomes = rng.normal(share * changes * np.array([[0.5], [1.0]]), 0.01)
        given = terms(regression, np.zeros((horizons.size, 3)), changes.reshape(-1, 3))
        regression.learn(
            given, np.moveaxis(outcomes, 3, 0), horizons, horizons > 0, SPACING_S, 0.0
        )
        regression.solve()
    return correction(regression, (0.0, 0.0, 0.0), 0.4, 1.0)[1, 0]


def test_a_firm_prior_holds_it_to_the_physical_model():
    assert commanded([0.7] * 10) == pytest.approx(-0.3, abs=0.02)
    assert commanded([0.7] * 10, ridge=(1e9, 1e9), prior_trust=(1, 1)) == pytest.approx(
        0.0, abs=0.01
    )


def test_it_gives_way_once_the_physical_model_is_right_again():
    assert commanded([0.7] * 30 + [1.0] * 12, outlier_sigmas=1e9) == pytest.approx(0.0, abs=0.03)


def test_with_no_evidence_it_corrects_nothing():
    assert drag_of(Regression(REGIME, Tuning())) == 0.0
    assert drag_of(taught(3, drag=0.0, noise=0.3)) == pytest.approx(0.0, abs=0.1)


def test_a_correction_is_limited_far_beyond_the_speeds_that_were_seen():
    regression = taught(10)
    near, far = drag_of(regression), drag_of(regression, speed=300.0)
    assert near == pytest.approx(0.2, rel=0.05)
    assert 0.0 < far < 0.1 * near


def test_a_bump_teaches_far_less_than_it_would_by_least_squares():
    def harm(**tuning):
        regression = taught(20, spikes=0.5, **tuning)
        return abs(drag_of(regression) - drag_of(taught(20, **tuning)))

    assert harm() < 0.3 * harm(outlier_sigmas=1e9)


def test_old_motion_is_forgotten_by_the_memory():
    regression = taught(30, forgetting_time_s=10.0)
    assert regression.experience == pytest.approx(sum(math.exp(-age / 10) for age in range(30)))
    assert drag_of(taught(30, 0.205, regression)) == pytest.approx(0.205, abs=0.002)


def test_a_correction_that_no_longer_comes_true_is_not_applied():
    regression = taught(40)
    assert drag_of(taught(6, -0.3, regression)) == pytest.approx(0.0, abs=0.02)


def test_a_base_that_has_changed_is_learned_anew_sooner_than_by_the_memory_alone():
    steady = taught(20, -0.3, taught(40, change_ratio=math.inf))
    assert drag_of(taught(20, -0.3, taught(40))) < drag_of(steady) - 0.1


def test_one_violent_second_does_not_erase_the_past_or_make_the_model_young():
    regression = taught(40)
    before = regression.experience
    taught(1, regression=regression, noise=0.1)
    assert regression.experience > before
    assert drag_of(regression) == pytest.approx(0.2, abs=0.02)


def test_noise_that_doubles_is_no_change_of_the_base():
    def drag(**tuning):
        return drag_of(taught(3, regression=taught(40, **tuning), noise=0.004))

    assert drag() == drag(change_ratio=math.inf)


def test_taking_a_batch_back_restores_what_it_caused_to_be_forgotten():
    regression = taught(40)
    before = regression.experience, drag_of(regression)
    taught(1, -0.3, regression, start=40)
    assert drag_of(regression) < before[1] - 0.03
    regression.undo(39.5, 40.5)
    assert (regression.experience, drag_of(regression)) == pytest.approx(before, rel=1e-3)


def test_an_axis_that_is_forgotten_is_the_only_one():
    regression, row = taught(10), (0.5, 0.5, 0.5)
    before = correction(regression, row, 0.4)
    regression.forget(2)
    assert correction(regression, row, 0.4) == pytest.approx(before * (1, 1, 0), abs=1e-4)


def test_what_is_stored_gives_the_same_corrections():
    regression, copy = taught(10), Regression(REGIME, Tuning())
    copy.import_learned(regression.export_learned())
    row = (0.5, -0.3, 0.8)
    assert correction(copy, row, 0.5) == pytest.approx(correction(regression, row, 0.5), abs=1e-4)
