"""Branches against the mean of a signal that is sampled every 0.1 ms."""

import itertools

import numpy as np
import pytest

from platform_motion_py.core.math.branches import Branches
from platform_motion_py.core.math.history import History
from platform_motion_py.core.math.windows import Windows

# The last item of the past lies beyond the branching, so no branch may read it.
PAST = {0.2: (1.0, -2.0, 7.0), 0.7: (3.0, 0.5, 7.0), 1.1: (50.0, 50.0, 50.0)}
TIMES = np.array([1.0, 1.25, 1.3])
VALUES = np.random.default_rng(0).uniform(-2.0, 2.0, (2, 3, 4))  # (channel, time, plan)


def branches(origin=0.0):
    past = History(10.0, (0.0, 0.0, 0.0))
    for t, value in PAST.items():
        past.append(origin + t, None, value)
    return Branches(past, origin + TIMES, VALUES)


def mean(plan, start, end):
    times = np.arange(start + 5e-5, end, 1e-4)
    values = np.array([(0.0, 0.0), PAST[0.2][:2], PAST[0.7][:2], *VALUES[..., plan].T])
    return values[np.searchsorted([0.2, 0.7, *TIMES], times)].mean(axis=0)


@pytest.mark.parametrize('origin', [0.0, 1e6], ids=['at the start', 'after twelve days'])
def test_means_run_from_the_shared_past_into_each_plan_whose_last_value_holds(origin):
    edges = np.array([0.0, 0.5, 0.9, 1.05, 1.2, 1.4, 3.0])
    means = [[mean(plan, *span) for plan in range(4)] for span in itertools.pairwise(edges)]
    assert branches(origin).means(origin + edges) == pytest.approx(np.array(means), abs=1e-5)


def test_windows_may_overlap_and_stretch():
    windows = Windows([((0, 0), (1, 0)), ((0, -0.3), (1, -0.3)), ((1, -0.25), (1, 0))])
    spans = (0.8, 1.4), (0.5, 1.1), (1.15, 1.4)
    means = [[mean(plan, *span) for span in spans] for plan in range(4)]
    assert branches().within(windows.at(0.8, 0.6)) == pytest.approx(np.array(means), abs=1e-5)


def test_the_averaged_branch_is_the_mean_of_all():
    expected = np.mean([mean(plan, 0.8, 1.5) for plan in range(4)], axis=0)
    ((found,),) = branches().averaged().means(np.array([0.8, 1.5]))
    assert found == pytest.approx(expected, abs=1e-5)
