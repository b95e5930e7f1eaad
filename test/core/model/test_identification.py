"""The identifier on a linear problem, where least squares and the Kalman filter are exact."""

import numpy as np
import pytest

from platform_motion_py.core.model import identification
from platform_motion_py.core.model.identification import Identifier, Parameter

NOISE, TRUTH = 0.1, np.array([0.6, -0.3])
PRIOR = np.array([0.2, 0.0]), np.diag([1.0, 0.25])


def identifier(low=-9.0, drift=0.0):
    return Identifier(
        [Parameter('a', 0.2, 1.0, -9.0, 9.0, drift), Parameter('b', 0.0, 0.5, low, 9.0, drift)]
    )


def windows(count, seed=0, truth=TRUTH):
    """Return slopes (residual, window, axis, parameter), and what was measured.

    Each miss is NOISE in size and comes with its opposite, so that all weights are equal.
    """
    rng = np.random.default_rng(seed)
    slopes = rng.normal(0.05, 0.1, (4, count, 3, 2)).repeat(2, axis=0)
    return slopes, slopes @ truth + NOISE * np.array([1.0, -1.0] * 4)[:, None, None]


def step(fit, slopes, measured, *, retired=0, elapsed=0.0, valid=None):
    def residuals(tried):
        return (np.einsum('rwap,pc->crwa', slopes, tried) - measured).swapaxes(1, 2)

    fit.step(
        residuals,
        (np.ones(slopes.shape[:2], bool) if valid is None else valid).T,
        retired,
        elapsed,
    )


def posterior(slopes, measured):
    """Return the mean and covariance by one update of a Kalman filter."""
    rows, (mean, covariance) = slopes.reshape(-1, 2), PRIOR
    noise = NOISE**2 / identification.INDEPENDENT_SHARE * np.eye(len(rows))
    gain = covariance @ rows.T @ np.linalg.inv(rows @ covariance @ rows.T + noise)
    return mean + gain @ (measured.ravel() - rows @ mean), covariance - gain @ rows @ covariance


def converged(slopes, measured, fit=None, **options):
    fit = fit or identifier()
    for _ in range(6):
        step(fit, slopes, measured, **options)
    return fit


def test_it_finds_the_posterior_of_a_linear_problem():
    fit, (mean, covariance) = converged(*windows(4)), posterior(*windows(4))
    assert fit.values == pytest.approx(mean, abs=1e-3)
    assert fit.errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.01)
    total = mean.sum(), covariance.sum() ** 0.5
    assert fit.estimate_sum('a', 'b') == pytest.approx(total, rel=0.01)


def test_windows_that_were_given_up_still_count_once():
    slopes, measured = windows(6)
    fit = converged(slopes[:, :4], measured[:, :4])
    step(fit, slopes[:, :4], measured[:, :4], retired=3, elapsed=3.0)
    converged(slopes[:, 3:], measured[:, 3:], fit)
    mean, covariance = posterior(slopes, measured)
    assert fit.values == pytest.approx(mean, abs=1e-3)
    assert fit.errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.01)
    assert fit.residuals == pytest.approx([NOISE] * 3, rel=0.02)


@pytest.mark.parametrize('elapsed', [4.0, 1e6])
def test_uncertainty_grows_as_a_random_walk_but_not_past_the_prior(elapsed):
    slopes, measured = windows(4)
    fit = converged(slopes, measured, identifier(drift=0.1))
    expected = np.minimum(np.square(fit.errors) + 0.1**2 * elapsed, PRIOR[1].diagonal())
    step(fit, slopes, measured, retired=4, elapsed=elapsed)
    step(fit, 0.0 * slopes, 0.0 * measured)
    assert np.square(fit.errors) == pytest.approx(expected, rel=0.01)


def test_a_parameter_at_the_end_of_its_range_leaves_the_other_at_its_best():
    slopes, measured = windows(30)
    slopes[..., 1] += slopes[..., 0]  # so that one can stand in for the other
    measured += slopes[..., 0] * TRUTH[1]
    (best,), *_ = np.linalg.lstsq(slopes[..., :1].reshape(-1, 1), measured.ravel(), rcond=None)
    fit = converged(slopes, measured, identifier(low=0.0))
    assert fit.values == pytest.approx((best, 0.0), abs=0.02)


def test_one_step_moves_by_at_most_a_standard_deviation_of_the_prior():
    fit, (slopes, measured) = identifier(), windows(40, truth=np.array([0.2, 5.0]))
    step(fit, slopes, measured)
    assert fit.values[1] == pytest.approx(0.5)


def test_a_window_that_fits_badly_counts_for_little():
    slopes, measured = windows(6)
    measured[:, 2] += 3.0
    assert abs(posterior(slopes, measured)[0] - TRUTH).max() > 0.5
    assert converged(slopes, measured).values == pytest.approx(TRUTH, abs=0.06)


def test_a_residual_that_is_not_valid_counts_for_nothing():
    slopes, measured = windows(4)
    measured[:2] = 99.0
    fit = converged(slopes, measured, valid=np.arange(32).reshape(8, 4) >= 8)
    assert fit.values == pytest.approx(posterior(slopes[2:], measured[2:])[0], abs=1e-3)


def test_a_settled_fit_lets_go_once_window_after_window_is_far_off():
    fit = converged(*windows(300))
    step(fit, *windows(300), retired=300, elapsed=300.0)
    converged(*windows(4, seed=1, truth=np.array([3.6, -0.3])), fit)
    assert 2.1 < fit.values[0] < 3.6  # over half way, on 4 windows against 300


def test_the_usual_residual_moves_toward_that_of_the_windows_given_up():
    fit, (slopes, measured) = converged(*windows(40)), windows(40)
    step(fit, slopes, measured, retired=40, elapsed=1.0)
    step(
        fit,
        slopes,
        2.0 * measured - slopes @ TRUTH,
        retired=40,
        elapsed=identification.NOISE_MEMORY_S / 4,
    )
    assert np.square(fit.residuals) == pytest.approx((0.75 + 0.25 * 2.0**2) * NOISE**2, rel=0.02)


def test_a_restart_forgets_one_parameter_and_keeps_the_other():
    fit = converged(*windows(4))
    kept = fit.estimate('a')
    fit.restart('b', 20.0)
    assert (fit.estimate('a'), fit.estimate('b')) == (kept, (9.0, 0.5))
    assert fit.estimate_sum('a', 'b').error == pytest.approx(np.hypot(kept.error, 0.5))


def test_a_stored_covariance_must_be_positive_definite():
    data = identifier().export_learned() | {'covariance': [[1.0, 2.0], [2.0, 1.0]]}
    with pytest.raises(ValueError, match='positive definite'):
        identifier().import_learned(data)
