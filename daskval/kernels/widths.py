"""From sums of distances to silhouette widths."""

import numpy as np

from .jit import kernel
from .tiles import writable


def silhouette_widths(
    sums: np.ndarray, labels: np.ndarray, offsets: np.ndarray, sizes: np.ndarray, summed: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's width and neighbouring cluster under each labelling, both (labellings, rows).

    sums[c, i] covers columns of total weight summed[c], by default all sizes[c] rows of cluster c.
    Noise, a row alone in its cluster, and 0/0 score 0.
    """
    widths, neighbours = np.empty(labels.shape), np.empty(labels.shape, np.int32)
    sizes = writable(sizes, np.float64)
    summed = sizes if summed is None else writable(summed, np.float64)
    _fill_widths(writable(sums), writable(labels, np.int32), writable(offsets), sizes, summed, widths, neighbours)
    return widths, neighbours


@kernel
def _fill_widths(
    sums: np.ndarray,
    labels: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    summed: np.ndarray,
    widths: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    n_rows = labels.shape[1]
    for labelling in range(len(labels)):
        own, between, neighbour = labels[labelling], widths[labelling], neighbours[labelling]
        first = offsets[labelling]
        for i in range(n_rows):
            between[i], neighbour[i] = np.inf, -1
        for cluster in range(offsets[labelling + 1] - first):
            if summed[first + cluster] > 0:
                to_cluster, share = sums[first + cluster], 1 / summed[first + cluster]
                for i in range(n_rows):
                    mean = to_cluster[i] * share
                    closer = (mean < between[i]) & (own[i] != cluster)
                    between[i] = mean if closer else between[i]
                    neighbour[i] = cluster if closer else neighbour[i]
        for i in range(n_rows):
            c, b, width = first + own[i], between[i], 0.0
            if own[i] < 0:
                neighbour[i] = -1
            elif sizes[c] > 1 and summed[c] > 0 and b < np.inf:
                a = sums[c, i] / (summed[c] - summed[c] / sizes[c])  # The row itself is no neighbour.
                if max(a, b) > 0:
                    width = (b - a) / max(a, b)
            between[i] = width


def sum_by_cluster(values: np.ndarray, labels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Add up values (labellings, rows), or one value per row, over each cluster."""
    totals = np.zeros(offsets[-1])
    _add_by_cluster(writable(np.atleast_2d(values), np.float64), writable(labels, np.int32), writable(offsets), totals)
    return totals


@kernel
def _add_by_cluster(values: np.ndarray, labels: np.ndarray, offsets: np.ndarray, totals: np.ndarray) -> None:
    for labelling in range(len(labels)):
        source = values[min(labelling, len(values) - 1)]
        for i in range(labels.shape[1]):
            if labels[labelling, i] >= 0:
                totals[offsets[labelling] + labels[labelling, i]] += source[i]
