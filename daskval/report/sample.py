"""As many of a result's kept rows as a picture needs and its metric can afford."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..candidates import KeptRows
from ..kernels.hashing import stream, uniform
from ..result import Result

LEAST_PER_CLUSTER = 20


def affordable_rows(result: Result) -> int:
    """How many rows can all be measured to each other in about a tenth of a second."""
    function, width = result.metric.function, result.kept.values.shape[1]
    if callable(function):
        return 200
    return max(int(np.sqrt((2e7 if function else 4e8) / width)), 300)


def thinned(result: Result, at: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions and weights of about `count` kept rows: clusters in proportion to size, but each with some.

    All are taken if they are few. The weights of a cluster add up to its exact size, and likewise for noise.
    """
    kept, sizes = result.kept, result.candidates[at].sizes
    sizes = np.append(sizes, result.n_rows - sizes.sum())
    least = int(np.clip(count // len(sizes), 2, LEAST_PER_CLUSTER))
    labels, share = kept.labels[at].astype(np.int64) % len(sizes), min(count / result.n_rows, 1)
    luck = uniform(stream(0, "shown"), kept.rows) / kept.weights  # Undoes the favour shown to rare rows.
    order = np.lexsort((luck, labels))
    place = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    positions = np.sort(order[(place < least) | (luck[order] < share)])
    labels, weights = labels[positions], np.maximum(kept.weights[positions], 1 / share)
    return positions, weights * sizes[labels] / np.bincount(labels, weights)[labels]


def weighted_widths(result: Result, at: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The clusters, silhouette widths and weights of some rows."""
    kept, (positions, weights) = result.kept, thinned(result, at, affordable_rows(result))
    fewer = KeptRows(kept.rows[positions], weights, kept.raw[:0], kept.values[positions], kept.labels[:, positions])
    return fewer.labels[at], replace(result, kept=fewer).kept_widths(at)[1], weights


def typical_rows(result: Result, at: int) -> np.ndarray:
    """For each cluster, the position of the kept row that is closest to the others; -1 if none was kept."""
    kept, metric, (positions, weights) = result.kept, result.metric, thinned(result, at, affordable_rows(result))
    typical = np.full(len(result.candidates[at].sizes), -1)
    labels = kept.labels[at][positions]
    for cluster in np.unique(labels[labels >= 0]):
        members = positions[labels == cluster]
        refs = metric.reference(kept.values[members], kept.rows[members])
        strips = (metric.between(kept.values[members[start : start + 512]], refs) for start in range(0, len(refs), 512))
        costs = np.concatenate([weights[labels == cluster] @ np.nan_to_num(strip, nan=1.0) for strip in strips])
        typical[cluster] = members[costs.argmin()]
    return typical
