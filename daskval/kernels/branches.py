"""Sums along the merges of a spanning tree, and the order in which Genie makes them.

`merges` come from `spanning.merges_along`: the second cluster of each joins the first, which keeps its name.
"""

import numpy as np

from .jit import inlined, kernel
from .tiles import writable


def branch_sums(merges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of `values` over each of the two clusters that a merge joins: (merges, 2)."""
    sums = np.empty(merges.shape)
    _sum_branches(writable(merges), np.array(values, np.float64), sums)
    return sums


@kernel
def _sum_branches(merges: np.ndarray, totals: np.ndarray, sums: np.ndarray) -> None:
    for step in range(len(merges)):
        a, b = merges[step, 0], merges[step, 1]
        sums[step, 0], sums[step, 1] = totals[a], totals[b]
        totals[a] += totals[b]


def path_sums(
    merges: np.ndarray, heights: np.ndarray, weights: np.ndarray, labels: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Weighted sums of path distances (clusters, points), at a constant cost each.

    The path distance of two points is the height of the merge that joins them. Labelling l of `labels`
    (labellings, points) owns clusters offsets[l] to offsets[l + 1]; -1 is in none.
    """
    held, sums = np.zeros((2, len(weights), offsets[-1]))
    tree = writable(merges), writable(heights), writable(weights, np.float64)
    _sum_paths(*tree, writable(labels, np.int32), writable(offsets), held, sums)
    return sums.T


@kernel
def _sum_paths(
    merges: np.ndarray,
    heights: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    offsets: np.ndarray,
    held: np.ndarray,
    sums: np.ndarray,
) -> None:
    for labelling in range(len(labels)):
        for i in range(len(weights)):
            if labels[labelling, i] >= 0:
                held[i, offsets[labelling] + labels[labelling, i]] = weights[i]
    for step in range(len(merges)):
        a, b = merges[step, 0], merges[step, 1]
        for c in range(held.shape[1]):
            held[a, c] += held[b, c]
    for step in range(len(merges) - 1, -1, -1):  # Undo the merges; each side is `height` from all of the other.
        a, b, height = merges[step, 0], merges[step, 1], heights[step]
        for c in range(held.shape[1]):
            held[a, c] -= held[b, c]
            sums[b, c] = sums[a, c] + height * held[a, c]
            sums[a, c] += height * held[b, c]


def genie_order(edges: np.ndarray, lengths: np.ndarray, weights: np.ndarray, threshold: float) -> np.ndarray:
    """The order in which to join `edges`, which come shortest first.

    While the Gini index of the cluster sizes is above `threshold`, the next edge must touch a smallest cluster.
    """
    n, order = len(weights), np.empty(len(edges), np.int64)
    state = np.array(weights, np.float64), np.arange(n), np.arange(n), np.arange(n), np.zeros(len(edges), np.bool_)
    gaps = float(np.sort(weights) @ (2.0 * np.arange(n) - n + 1))
    _order_merges(writable(edges), np.count_nonzero(lengths == 0), threshold * weights.sum(), gaps, *state, order)
    return order


@inlined
def _root(parent: np.ndarray, at: int) -> int:
    while parent[at] != at:
        parent[at] = parent[parent[at]]
        at = parent[at]
    return at


@kernel
def _order_merges(
    edges: np.ndarray,
    n_repeats: int,
    limit: float,
    gaps: float,
    sizes: np.ndarray,
    parent: np.ndarray,
    slot: np.ndarray,
    owner: np.ndarray,
    used: np.ndarray,
    order: np.ndarray,
) -> None:
    """sizes[:live] are those of the clusters, by `slot`. `gaps` is the sum of their differences over all pairs."""
    shortest = searched = 0
    searched_for = 0.0
    for step in range(len(edges)):
        live = len(sizes) - step
        while used[shortest]:
            shortest += 1
        edge = shortest
        if step >= n_repeats and gaps > limit * (live - 1):  # Equal rows always join first.
            least = np.inf
            for at in range(live):
                least = min(least, sizes[at])
            edge = searched if least == searched_for else shortest
            while used[edge] or least < min(
                sizes[slot[_root(parent, edges[edge, 0])]], sizes[slot[_root(parent, edges[edge, 1])]]
            ):
                edge += 1
            searched, searched_for = edge, least
        a, b = _root(parent, edges[edge, 0]), _root(parent, edges[edge, 1])
        order[step], used[edge], parent[b] = edge, True, a
        one, other = sizes[slot[a]], sizes[slot[b]]
        gaps += abs(one - other) - one - other
        for at in range(live):
            gaps += abs(sizes[at] - one - other) - abs(sizes[at] - one) - abs(sizes[at] - other)
        sizes[slot[a]] = one + other
        free, last = slot[b], owner[live - 1]
        sizes[free], owner[free], slot[last] = sizes[live - 1], last, free
