"""The corrections, on a made-up base whose misfit is known, and how far they are believed."""

import math

import numpy as np
import pytest

from platform_motion_py.core.model.adaptive import features, trust
from platform_motion_py.core.model.adaptive.features import Regime
from platform_motion_py.core.model.adaptive.regression import Regression
from platform_motion_py.core.model.adaptive.trust import ChangeDetector, Trust
from platform_motion_py.core.model.adaptive.tuning import HORIZONS, SPACING, Tuning

REGIME = Regime(commanded=False, gyro=False, wheels=False)
COUNT = 20  # samples in a batch, which makes it a second


def rows(twists, regime=REGIME, change=0.0):
    """Return the rows of bases that have long had these twists (n, 3).

    Under commands, the physical model has them `change` by so much.
    """
    past = np.zeros((len(twists), *features.layout(REGIME)['past']))
    past[..., features.TRAVEL] = past[..., features.REPORTED] = twists[:, None]
    physical = np.array((twists + 0.5 * change, twists + change))
    blocks = {
        name: np.zeros((len(twists), *shape)) for name, shape in features.layout(regime).items()
    }
    blocks |= {
        'past': past,
        'twist': twists[:, None],
        'physical': physical,
        'ramp': physical.swapaxes(0, 1),
    }
    return features.rows(blocks, regime)


def taught(seconds, drag=0.2, regression=None, *, noise=0.002, spikes=0.0, **tuning):
    """Teach a base that loses `drag` of its twist in each second, so half that of its mean."""
    regression, rng = regression or Regression(REGIME, Tuning(**tuning)), np.random.default_rng(0)
    horizons = HORIZONS[:, None].repeat(COUNT, axis=1)
    for second in range(seconds):
        twists = rng.uniform(-1.0, 1.0, (*horizons.shape, 3))
        left = 1.0 - drag * horizons[..., None, None] * np.array([[0.5], [1.0]])
        outcomes = rng.normal(twists[:, :, None] * left, noise)
        outcomes[:, 0] += spikes * (second == seconds - 1) * twists[:, :1]
        regression.learn(rows(twists.reshape(-1, 3)), outcomes, horizons, horizons > 0, SPACING)
        regression.solve()
    return regression


def drag_of(regression, horizon=0.4, speed=0.5):
    """Return the drag that the correction of the last forward speed implies."""
    correction = regression.correction(rows(np.array([[speed, 0.0, 0.0]]))[0], horizon)
    return -correction[1, 0] / (speed * horizon)


@pytest.mark.parametrize('horizon', [0.02, 0.05, 0.17, 0.5, 0.9])
def test_it_finds_the_misfit_at_its_horizons_and_between_them(horizon):
    twists = np.array([[0.8, -0.5, 0.3], [-0.4, 0.6, -0.9]])
    expected = -0.2 * horizon * np.array((0.5 * twists, twists))
    assert taught(20).correction(rows(twists), horizon) == pytest.approx(
        expected, rel=0.03, abs=0.01 * horizon
    )


def commanded(shares, **tuning):
    """Teach a base that makes, in each second, this share of the physical model's change.

    Return the correction of a change of 1 m/s.
    """
    regime, rng = REGIME._replace(commanded=True), np.random.default_rng(0)
    tuning = Tuning(without=frozenset({'command taps', 'steering', 'skid'}), **tuning)
    regression, horizons = Regression(regime, tuning), HORIZONS[:, None].repeat(COUNT, axis=1)
    for share in shares:
        changes = rng.uniform(-1.0, 1.0, (*horizons.shape, 1, 3))
        outcomes = rng.normal(share * changes * np.array([[0.5], [1.0]]), 0.01)
        given = rows(np.zeros((horizons.size, 3)), regime, changes.reshape(-1, 3))
        regression.learn(given, outcomes, horizons, horizons > 0, SPACING)
        regression.solve()
    return regression.correction(rows(np.zeros((1, 3)), regime, 1.0)[0], 0.4)[1, 0]


def test_a_firm_prior_holds_it_to_the_physical_model():
    assert commanded([0.7] * 10) == pytest.approx(-0.3, abs=0.02)
    assert commanded([0.7] * 10, ridge=(1e9, 1e9), prior_trust=(1, 1)) == pytest.approx(
        0.0, abs=0.01
    )


def test_it_gives_way_once_the_physical_model_is_right_again():
    assert commanded([0.7] * 30 + [1.0] * 12, surprise=math.inf, outlier=1e9) == pytest.approx(
        0.0, abs=0.03
    )


def test_with_no_evidence_it_corrects_nothing():
    assert drag_of(Regression(REGIME, Tuning())) == 0.0
    assert drag_of(taught(3, drag=0.0, noise=0.3)) == pytest.approx(0.0, abs=0.1)


def test_a_correction_fades_far_beyond_the_speeds_that_were_seen():
    regression = taught(10)
    near, far = drag_of(regression), drag_of(regression, speed=300.0)
    assert near == pytest.approx(0.2, rel=0.05)
    assert 0.0 < far < 0.1 * near


def test_a_bump_teaches_far_less_than_it_would_by_least_squares():
    def harm(**tuning):
        regression = taught(20, spikes=0.5, surprise=math.inf, **tuning)
        return abs(drag_of(regression) - drag_of(taught(20, **tuning)))

    assert harm() < 0.3 * harm(outlier=1e9)


def test_old_motion_is_forgotten_by_the_memory():
    regression = taught(30, memory=10.0)
    assert regression.experience == pytest.approx(sum(math.exp(-age / 10) for age in range(30)))
    assert drag_of(taught(30, 0.205, regression)) == pytest.approx(0.205, abs=0.002)


def test_a_base_that_has_changed_is_learned_afresh_in_seconds():
    assert drag_of(taught(6, -0.3, taught(30))) == pytest.approx(-0.3, abs=0.06)


def test_a_correction_that_no_longer_comes_true_is_not_applied():
    regression = taught(40, surprise=math.inf)
    assert drag_of(taught(6, -0.3, regression)) == pytest.approx(0.0, abs=0.02)


def test_an_axis_that_is_forgotten_is_the_only_one():
    regression, row = taught(10), rows(np.array([[0.5, 0.5, 0.5]]))[0]
    before = regression.correction(row, 0.4)
    regression.forget(2)
    assert regression.correction(row, 0.4) == pytest.approx(before * (1, 1, 0), abs=1e-4)


def test_what_is_stored_gives_the_same_corrections():
    regression, copy = taught(10), Regression(REGIME, Tuning())
    copy.import_learned(regression.export_learned())
    row = rows(np.array([[0.5, -0.3, 0.8]]))[0]
    assert copy.correction(row, 0.5) == pytest.approx(regression.correction(row, 0.5), abs=1e-4)


@pytest.mark.parametrize(('came_true', 'expected'), [(0.4, 0.4), (3.0, 1.0), (-1.0, 0.0)])
def test_trust_is_the_share_of_the_corrections_that_lately_came_true(came_true, expected):
    said, weight = np.random.default_rng(0).normal(size=(1, 1, 50, 2)), np.ones((1, 1, 50, 1))
    belief = Trust((1, 1, 2), 0.7)
    assert belief.value(np.ones(1)) == pytest.approx(0.7)
    belief.learn(said, 0.9 * said, weight, np.ones((1, 1)))
    belief.learn(said, came_true * said, weight, np.zeros((1, 1)))
    assert belief.value(np.full(1, 1e-9)) == pytest.approx(expected)


def test_as_much_evidence_as_the_prior_has_moves_trust_half_way():
    said, belief = np.ones((1, 1, round(trust.PRIOR_ROWS), 1)), Trust((1, 1, 1), 0.7)
    belief.learn(2.0 * said, 0.2 * said, said, np.ones((1, 1)))
    assert belief.value(np.full(1, 4.0)) == pytest.approx(0.4)


@pytest.mark.parametrize(
    ('ours', 'theirs', 'changed'),
    [
        pytest.param(50.0, 1.0, True, id='only our errors grow'),
        pytest.param(50.0, 50.0, False, id='a lively manoeuvre'),
        pytest.param(1.0, 0.0, False, id='only those of the constant twist shrink'),
        pytest.param(1.0, 1.0, False, id='as usual'),
    ],
)
def test_a_change_is_errors_that_are_large_and_that_no_manoeuvre_explains(ours, theirs, changed):
    detector, usual = ChangeDetector(4.0), np.ones((3, len(HORIZONS), COUNT))
    for _ in range(60):
        detector.learn(usual, usual, usual[..., 0])
    misses, changes = usual.copy(), usual.copy()
    misses[1], changes[1] = ours, theirs
    for _ in range(2):
        kept = detector.learn(misses, changes, usual[..., 0])
    assert kept.ravel() == pytest.approx([1.0, math.exp(-changed / trust.FORGETTING), 1.0])
