import numpy as np
import pytest

from platform_motion_py.core.math.history import Continued, History, Intervals


def history(*pieces, span=100.0):
    result = History(span, [1.0])
    for t, value in pieces:
        result.append(t, f'at {t}', [value])
    return result


def test_means_weigh_each_piece_by_its_length():
    found = history((2.0, 3.0)).means(np.array([0.0, 1.0, 3.0, 9.0]))
    assert found[0] == pytest.approx([1.0, 2.0, 3.0])


def test_what_is_taken_back_leaves_no_trace():
    signal = history((1.0, 5.0), (3.0, 9.0))
    assert signal.means(np.array([3.0, 4.0]))[0] == pytest.approx([9.0])
    signal.append(4.0, 'at 4.0', [7.0])
    assert signal.pop_after(2.0) == [(3.0, 'at 3.0'), (4.0, 'at 4.0')]
    signal.append(2.0, 'late', [1.0])
    assert signal.means(np.array([1.0, 2.0, 5.0]))[0] == pytest.approx([5.0, 1.0])


def test_it_keeps_its_span_and_does_not_grow():
    signal = history(*((float(t), float(t)) for t in range(5000)))
    edges = np.arange(4900.0, 5001.0)
    assert signal.means(edges)[0] == pytest.approx(edges[:-1])
    assert len(signal.items) < 300


def test_a_fork_goes_on_by_itself():
    signal, edges = history((1.0, 5.0), (2.0, 6.0), (3.0, 7.0)), np.array([2.5, 3.0, 5.0])
    fork = signal.fork(2.5)
    fork.append(4.0, 'planned', [9.0])
    assert fork.means(edges)[0] == pytest.approx([6.0, 8.0])
    assert signal.means(edges)[0] == pytest.approx([6.0, 7.0])


def test_the_initial_value_can_be_set_afterwards():
    signal = history((2.0, 3.0))
    signal.set_initial([7.0])
    assert signal.means(np.array([0.0, 1.0, 3.0]))[0] == pytest.approx([7.0, 5.0])


def test_a_continued_signal_keeps_its_past_and_replaces_its_future():
    signal = Continued(history((1.0, 2.0), (3.5, 99.0)), [3.0, 4.0], np.array([[4.0, 8.0]]))
    assert signal.means(np.array([1.0, 2.0, 4.0, 6.0]))[0] == pytest.approx([2.0, 3.0, 8.0])


def test_intervals_may_overlap_and_share_their_ends():
    intervals = Intervals([(-2.0, -1.0), (-1.0, 1.0), (-2.0, 1.0)])
    assert intervals.means(history((2.0, 4.0)), 2.0)[0] == pytest.approx([1.0, 2.5, 2.0])
