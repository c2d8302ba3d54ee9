"""Manhattan distances to whole clusters from one sorted sweep per feature."""

import numpy as np

from .jit import kernel
from .simd import prefetch


@kernel
def add_absolute_gaps(
    values: np.ndarray, order: np.ndarray, labels: np.ndarray, first_row: int, state: np.ndarray, sums: np.ndarray
) -> None:
    """Add to sums[i, c] the sum of |x - y| between row first_row + i and the rows y of cluster c.

    values: one feature, ascending; order and labels: the row and the cluster of each value; state: zeros (2, k).
    """
    n_rows, k = sums.shape
    slope, level = state[0], state[1]  # The sum is slope * x + level between two consecutive values.
    middle = values[len(values) // 2]
    for j in range(len(values)):
        slope[labels[j]] -= 1
        level[labels[j]] += values[j] - middle
    for j in range(len(values)):
        x, row = values[j] - middle, order[j] - first_row
        ahead = order[min(j + 24, len(values) - 1)] - first_row
        if 0 <= ahead < n_rows:
            prefetch(sums, ahead * k)
            prefetch(sums, ahead * k + k - 1)
        if 0 <= row < n_rows:
            for c in range(k):
                sums[row, c] += slope[c] * x + level[c]
        slope[labels[j]] += 2
        level[labels[j]] -= 2 * x
