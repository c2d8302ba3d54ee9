"""The inner loops of PAM and DIANA, on a distance matrix in panels: matrix[panel, j, lane]."""

import numpy as np

from .jit import kernel
from .nearest import first_smallest
from .simd import add_into, if_less, lane_count, load, multiply_add, prefetch, splat, store, widen


@kernel
def price_swaps(
    matrix: np.ndarray,
    weights: np.ndarray,
    nearest: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Add to costs[panel, m, lane] the total distance once that point replaces medoid m.

    Point j is first[j] from its medoid nearest[j], and second[j] from the next one.
    """
    width, n, k = lane_count(matrix), matrix.shape[1], costs.shape[1]
    for panel in range(len(matrix)):
        shared = widen(splat(matrix, 0))
        for j in range(n):
            distance = load(matrix, (panel * n + j) * width)
            near, far, weight = splat(matrix, first[j]), splat(matrix, second[j]), splat(shared, weights[j])
            staying = widen(if_less(distance, near, distance, near))
            orphaned = widen(if_less(distance, far, distance, far))
            shared = multiply_add(staying, weight, shared)
            add_into(costs, (panel * k + nearest[j]) * width, (orphaned - staying) * weight)
        for m in range(k):
            add_into(costs, (panel * k + m) * width, shared)


@kernel
def sum_and_reach(
    matrix: np.ndarray, members: np.ndarray, weights: np.ndarray, sums: np.ndarray, farthest: np.ndarray
) -> None:
    """For every point, add its weighted distances to `members` to `sums`, and set the largest in `farthest`."""
    width, n = lane_count(matrix), matrix.shape[1]
    for panel in range(len(matrix)):
        largest = splat(matrix, 0)
        total = widen(largest)
        for j in members:
            distance = load(matrix, (panel * n + j) * width)
            total = multiply_add(widen(distance), splat(total, weights[j]), total)
            largest = if_less(largest, distance, distance, largest)
        add_into(sums, panel * width, total)
        store(farthest, panel * width, largest)


@kernel
def splinter(
    matrix: np.ndarray,
    weights: np.ndarray,
    barred: np.ndarray,
    to_all: np.ndarray,
    to_splinter: np.ndarray,
    pull: np.ndarray,
) -> None:
    """DIANA's split of the points whose `barred` is 0. Those that leave get `barred` = inf.

    to_all: each point's weighted sum of distances to the cluster; to_splinter: zeros; pull: scratch.
    """
    width, n = lane_count(matrix), matrix.shape[1]
    staying, left, count = 0.0, 0.0, 0
    for i in range(n):
        if barred[i] == 0:
            staying, count = staying + weights[i], count + 1
    for _ in range(count - 1):
        per_staying, per_left = 1 / (staying - 1), 1 / left if left else 0.0
        for i in range(n):
            pull[i] = barred[i] + to_splinter[i] * per_left - (to_all[i] - to_splinter[i]) * per_staying
        mover = first_smallest(pull, np.intp(0), n)
        if left and pull[mover] >= -1e-13 * to_all[mover] * per_staying:  # A tie stays, whatever the rounding.
            return
        barred[mover], staying, left = np.inf, staying - weights[mover], left + weights[mover]
        for panel in range(len(matrix)):
            for line in range(0, width, width // 4):
                prefetch(matrix, ((panel + 6) * n + mover) * width + line)
            distance = widen(load(matrix, (panel * n + mover) * width))
            add_into(to_splinter, panel * width, distance * splat(distance, weights[mover]))
