"""Agglomerative clustering by lists of nearest neighbours, which is right for centroid and median linkage too.

Each cluster remembers its nearest among the later ones. A merge that may have changed it leaves the old distance
as a lower bound, and the search is repeated only if that bound comes to the top. Ties go to the earliest pair.
"""

from typing import NamedTuple

import numpy as np

from .jit import inlined, kernel
from .nearest import first_smallest
from .simd import lane_count, prefetch
from .tiles import SQUARED, aligned, fill_tile, pack

COMPLETE, AVERAGE, CENTROID, MEDIAN, WARD = range(5)
STALE = -1


class _Clusters(NamedTuple):
    """Clusters are apart by `condensed` distances or, if that is empty, by those between their packed `centres`."""

    condensed: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray
    gone: np.ndarray  # inf for a cluster that was merged away, else 0
    bound: np.ndarray
    nearest: np.ndarray
    # Scratch, for the clusters whose distances one pass computes.
    searchers: np.ndarray
    rows: np.ndarray
    their_centres: np.ndarray
    urgency: np.ndarray


def agglomerate(
    rule: int, weights: np.ndarray, condensed: np.ndarray | None = None, values: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Merges (n - 1, 2), each cluster named by its first point, and their heights. `condensed` is used up.

    Centroid, median and Ward take squared distances, or `values` and then no matrix at all.
    """
    n = len(weights)
    centres = np.empty((0, 0, 0))
    if values is not None:
        centres = pack(values)
        centres -= centres[0, :, :1].copy()  # Means of offset data would lose digits.
    # Reading all but the narrowest centres takes longer than measuring four clusters against them.
    together = 4 if centres.shape[1] > 4 else 1
    clusters = _Clusters(
        np.empty(0) if condensed is None else condensed,
        centres,
        np.array(weights, np.float64),
        np.zeros(n),
        np.full(n, -np.inf),
        np.full(n, STALE),
        np.empty(together, np.int64),
        aligned((together, (n // 64 + 1) * 64), centres.dtype),
        np.empty((together, centres.shape[1]), centres.dtype),
        np.empty(n),
    )
    names, merges, heights = np.arange(n), np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    while (live := len(names)) > 1:
        # Dropping merged clusters now and then keeps every loop dense.
        steps = slice(n - live, n - live + (live // 5 if live > 200 else live - 1))
        _merge_some(rule, *clusters, merges[steps], heights[steps])
        merges[steps] = names[merges[steps]]
        kept = np.flatnonzero(clusters.gone == 0)
        _compact(clusters.condensed, clusters.centres, kept, live)
        position = np.append(np.cumsum(clusters.gone == 0) - 1, STALE)
        clusters = clusters._replace(
            sizes=clusters.sizes[kept],
            gone=clusters.gone[kept],
            bound=clusters.bound[kept],
            nearest=position[clusters.nearest[kept]],
        )
        names = names[kept]
    return merges, heights


@inlined
def _row_start(i: int, n: int) -> int:
    """The pair i < j is at _row_start(i, n) + j."""
    return i * (2 * n - i - 3) // 2 - 1


@kernel
def _compact(condensed: np.ndarray, centres: np.ndarray, kept: np.ndarray, n: int) -> None:
    width, at = lane_count(centres), 0
    for new in range(len(kept)):
        old = kept[new]
        for feature in range(centres.shape[1]):
            centres[new // width, feature, new % width] = centres[old // width, feature, old % width]
        if len(condensed):
            start = _row_start(old, n)
            for later in range(new + 1, len(kept)):
                condensed[np.uintp(at)] = condensed[np.uintp(start + kept[later])]
                at += 1


@inlined
def _updated(rule: int, to_a: float, to_b: float, share: float, pull: float) -> float:
    return max(to_a, to_b) if rule == COMPLETE else to_a + share * (to_b - to_a) - pull


@inlined
def _merge_distances(rule: int, condensed: np.ndarray, n: int, a: int, b: int, share: float, row: np.ndarray) -> None:
    """Lance and Williams' update of a's distances; those to earlier clusters are also left in `row`."""
    start_a, start_b = _row_start(a, n), _row_start(b, n)
    pull = 0.0 if rule <= AVERAGE else share * (1 - share) * condensed[start_a + b]
    for i in range(a):  # Down two columns, where every read misses the cache.
        ahead = _row_start(i + 24, n)
        prefetch(condensed, ahead + a)
        prefetch(condensed, ahead + b)
        start = _row_start(i, n)
        row[i] = condensed[start + a] = _updated(rule, condensed[start + a], condensed[start + b], share, pull)
    for i in range(a + 1, b):
        prefetch(condensed, _row_start(i + 32, n) + b)
        condensed[start_a + i] = _updated(rule, condensed[start_a + i], condensed[_row_start(i, n) + b], share, pull)
    to_a, to_b = condensed[start_a + b + 1 : start_a + n], condensed[start_b + b + 1 : start_b + n]
    for i in range(len(to_a)):
        to_a[i] = _updated(rule, to_a[i], to_b[i], share, pull)


@inlined
def _most_urgent(bound: np.ndarray, nearest: np.ndarray, urgency: np.ndarray, searchers: np.ndarray) -> int:
    """Fill searchers[1:] with the stale clusters that will come to the top next. Returns how many there are in all."""
    n = len(bound)
    for i in range(n):
        urgency[i] = bound[i] if nearest[i] == STALE else np.inf
    for count in range(1, len(searchers)):
        urgency[searchers[count - 1]] = np.inf
        searchers[count] = first_smallest(urgency, np.intp(0), n)
        if urgency[searchers[count]] == np.inf:
            return count
    return len(searchers)


@kernel
def _merge_some(
    rule: int,
    condensed: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
    gone: np.ndarray,
    bound: np.ndarray,
    nearest: np.ndarray,
    searchers: np.ndarray,
    rows: np.ndarray,
    their_centres: np.ndarray,
    urgency: np.ndarray,
    merges: np.ndarray,
    heights: np.ndarray,
) -> None:
    n, width, step = len(sizes), lane_count(centres), 0
    while step < len(merges):
        a = searchers[0] = first_smallest(bound, np.intp(0), n)
        b = nearest[a]
        # Only under these rules can a merge come nearer to an earlier cluster than both its parts were.
        looks_back = b != STALE and CENTROID <= rule <= MEDIAN
        if b != STALE:
            merges[step, 0], merges[step, 1], heights[step] = a, b, bound[a]
            step += 1
            share = 0.5 if rule == MEDIAN else sizes[b] / (sizes[a] + sizes[b])
            if len(condensed):
                _merge_distances(rule, condensed, n, a, b, share, rows[0])
            for feature in range(centres.shape[1]):
                gap = centres[b // width, feature, b % width] - centres[a // width, feature, a % width]
                centres[a // width, feature, a % width] += share * gap
            sizes[a] += sizes[b]
            gone[b] = bound[b] = np.inf
            for i in range(b):
                nearest[i] = STALE if (nearest[i] == a) | (nearest[i] == b) else nearest[i]

        count, skipped = _most_urgent(bound, nearest, urgency, searchers) if len(searchers) > 1 else 1, 0
        if len(condensed):
            source, later = condensed[_row_start(a, n) + a + 1 :], rows[0, a + 1 : n]
            for i in range(len(later)):
                later[i] = source[i]
        else:
            skipped = 0 if looks_back else a
            for s in range(count):
                at = searchers[s]
                skipped = min(skipped, at)
                for feature in range(centres.shape[1]):
                    their_centres[s, feature] = centres[at // width, feature, at % width]
            skipped -= skipped % width
            panels = centres[skipped // width : (n + width - 1) // width]
            fill_tile(np.intp(SQUARED), 1.0, panels, their_centres[:count], rows)

        for s in range(count):
            at, row = searchers[s], rows[s]  # row[i - skipped] is the distance to cluster i.
            first = 0 if looks_back and s == 0 else at + 1
            distances, their_sizes, their_gone = row[first - skipped : n - skipped], sizes[first:], gone[first:]
            size = sizes[at]
            for i in range(len(distances)):
                factor = 2 * size * their_sizes[i] / (size + their_sizes[i]) if rule == WARD else 1.0
                distances[i] = distances[i] * factor + their_gone[i]
            for i in range(at if first == 0 else 0):
                closer = row[i] < bound[i]
                bound[i], nearest[i] = (row[i] if closer else bound[i]), (at if closer else nearest[i])
            bound[at] = np.inf
            if at + 1 < n:
                nearest[at] = first_smallest(row, at + 1 - skipped, n - skipped) + skipped
                bound[at] = row[nearest[at] - skipped]
