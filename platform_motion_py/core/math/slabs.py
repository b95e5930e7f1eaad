"""Matrix products for many plans, kept on one core."""

import numpy as np

from .history import Array

SLAB = 2**18  # multiplications in a product, past which OpenBLAS wakes its threads


def product(left: Array, right: Array) -> Array:
    """Return `left @ right`, in slabs of its rows or its columns, whichever are more.

    Threads gain little on products of this size, and then spin, which doubles the CPU time.
    """
    rows, (inner, columns) = left.shape[-2], right.shape[-2:]
    if rows * inner * columns <= SLAB:
        return np.asarray(left @ right)
    stacks = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    result = np.empty((*stacks, rows, columns), np.result_type(left, right))
    width = max(SLAB // (inner * min(rows, columns)), 16)
    for start in range(0, max(rows, columns), width):
        slab = slice(start, start + width)
        if rows > columns:
            np.matmul(left[..., slab, :], right, out=result[..., slab, :])
        else:
            np.matmul(left, right[..., slab], out=result[..., slab])
    return result
