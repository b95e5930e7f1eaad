"""Makes a covariance of whatever a publisher has put in a message's 36 cells."""

import functools

import numpy as np

HUGE = 1e30  # a larger variance says no more, and sums of it could overflow
LEAST_EIGENVALUE = 1e-9  # of the correlation matrix
_PLANAR = np.ix_((0, 1, 5), (0, 1, 5))  # x, y and yaw


@functools.lru_cache(maxsize=4)  # Each message is predicted from at several ticks.
def repaired(cells: tuple[float, ...]) -> tuple[float, ...]:
    """Return a symmetric 6 x 6 matrix that is positive definite on the axes that it gives.

    An axis whose variance is negative, as ROS marks an unknown one, or is no number, gets zeros.
    """
    variances = cells[::7]
    diagonal = len(cells) == 36 and cells.count(0.0) == 30 + variances.count(0.0)
    if diagonal and all(0.0 <= variance <= HUGE for variance in variances):
        return cells
    matrix = np.zeros((6, 6))
    if len(cells) == 36:
        matrix[:] = np.nan_to_num(cells, nan=0.0).clip(-HUGE, HUGE).reshape(6, 6)
    if not matrix.flat[9:].any() and matrix.flat[4] > 0.0 < matrix.flat[8]:
        # A 3 x 3 matrix over x, y and yaw, copied into the first nine cells.
        block, matrix = matrix.flat[:9].reshape(3, 3), np.zeros((6, 6))
        matrix[_PLANAR] = block
    deviations = np.sqrt(np.where(matrix.diagonal() > 1 / HUGE, matrix.diagonal(), 0.0))
    scales = np.outer(deviations, deviations)
    shared = np.divide(0.5 * (matrix + matrix.T), scales, np.zeros((6, 6)), where=scales > 0.0)
    np.fill_diagonal(shared, 0.0)
    shared = shared.clip(-1.0, 1.0)
    # The correlations are shrunk by just as much as makes them possible together.
    lowest = np.linalg.eigvalsh(shared)[0]
    shared *= (1.0 - LEAST_EIGENVALUE) / max(-lowest, 1.0 - LEAST_EIGENVALUE)
    return tuple((scales * (np.eye(6) + shared)).ravel().tolist())
