"""The windows in which a signal is read, against the mean of a ramp: its value in the middle."""

import itertools

import numpy as np
import pytest

from platform_motion_py.core.math.history import Signal
from platform_motion_py.core.model.horizons import ENDINGS_S, PAST_PERIODS, TAPS_S, Horizons

PERIOD, ORIGIN = 0.04, 7.0
TIMES = np.array([0.0, 0.1, 0.25, 0.6])
SPANS = [(0, 1), (0, 3), (1, 3), (2, 3)]


class Ramp(Signal):
    def integral(self, times):
        return 0.5 * times[None] ** 2


def middles(edges):
    return np.array([0.5 * (a + b) for a, b in itertools.pairwise(edges)])


@pytest.mark.parametrize(('row', 'span'), [*enumerate(SPANS)])
def test_each_horizon_has_its_own_windows_though_it_shares_its_start_and_its_end(row, span):
    horizons = Horizons(TIMES, *np.transpose(SPANS), PERIOD)
    start, end = ORIGIN + TIMES[list(span)]
    past, ahead = (read(Ramp(), ORIGIN)[0, :, row, 0] for read in (horizons.past, horizons.ahead))
    assert horizons.values[row] == pytest.approx(end - start)
    assert past == pytest.approx(start - PERIOD * middles(PAST_PERIODS))
    assert ahead == pytest.approx([*(0.5 * (start + end) - TAPS_S), *(end - middles(ENDINGS_S))])
