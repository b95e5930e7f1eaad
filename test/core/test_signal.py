import numpy as np
import pytest

from platform_motion_py.core.spatial.history import CAPACITY, Signal


def test_means_weigh_each_piece_by_its_length():
    signal = Signal([1.0])
    signal.append(2.0, [3.0])
    assert signal.means(np.array([0.0, 1.0, 3.0, 9.0]))[:, 0] == pytest.approx([1.0, 2.0, 3.0])


def test_a_piece_replaces_those_that_start_after_it():
    signal = Signal([0.0])
    for t, value in (1.0, 5.0), (3.0, 9.0), (2.0, 1.0):
        signal.append(t, [value])
    assert signal.means(np.array([1.0, 2.0, 4.0]))[:, 0] == pytest.approx([5.0, 1.0])


def test_the_recent_past_survives_an_overflow():
    signal, end = Signal([0.0]), 3 * CAPACITY
    for t in range(end):
        signal.append(float(t), [float(t)])
    edges = np.arange(end - CAPACITY // 2 + 1, end + 1.0)
    assert signal.means(edges)[:, 0] == pytest.approx(edges[:-1])
