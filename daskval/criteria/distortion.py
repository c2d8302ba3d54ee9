"""The sum of squared distances to centroids. It falls with k, so as a criterion it means the elbow."""

import numpy as np

from .base import Criterion, Evidence, then_by_silhouette
from .sums import Sums, has_coordinates


def elbow_strength(k: np.ndarray, distortion: np.ndarray, total: float) -> np.ndarray:
    """On log scales, how much faster the lowest distortion falls on its way to each k than anywhere after it."""
    counts, place = np.unique(np.append(1, k), return_inverse=True)
    lowest = np.full(len(counts), total)
    np.minimum.at(lowest, place[1:], distortion)
    if not total > 0 or len(counts) == 1:
        return np.zeros(len(k))
    levels = np.log(np.maximum(np.minimum.accumulate(lowest) / total, 1e-18))
    before = np.append(0, -np.diff(levels) / np.diff(np.log(counts)))
    # Nothing is known of the curve past the last k, unless it has reached 0.
    after = np.maximum.accumulate(np.append(before[1:], 0)[::-1])[::-1]
    after[-1] = np.inf if lowest[-1] > 0 else 0
    # The last term keeps a chance lull in the tail from passing for an elbow.
    return (before / (after + 0.1 * np.median(before[1:]) + 1e-9))[place[1:]]


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    sums = Sums.of(evidence)
    return {"distortion": sums.distortion, "elbow": elbow_strength(sums.k, sums.distortion, sums.total.scatter.sum())}


distortion = Criterion(
    "distortion", _measure, lambda table: then_by_silhouette(table, table["elbow"]), cheap=True, honours=has_coordinates
)
