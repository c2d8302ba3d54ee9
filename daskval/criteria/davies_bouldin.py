"""The mean over clusters of the worst ratio of two radii to the distance between their centroids."""

import numpy as np

from ..kernels import tiles
from ..kernels.indices import add_radii
from .base import EXACT_ROWS, Criterion, Evidence, ratio, smaller
from .sums import Sums, has_coordinates


def _distance_sums(
    values: np.ndarray, labels: np.ndarray, centroids: list[np.ndarray], weights: np.ndarray | None = None
) -> np.ndarray:
    bounds = np.cumsum([0, *map(len, centroids)])
    totals, weights = np.zeros((bounds[-1], 3)), np.ones(len(values)) if weights is None else weights
    rows = tiles.frozen(values), tiles.writable(weights)
    for at, centres in enumerate(centroids):
        add_radii(*rows, tiles.writable(labels[at]), tiles.writable(centres), totals[bounds[at] : bounds[at + 1]])
    return totals


def _radii(evidence: Evidence, sums: Sums) -> np.ndarray:
    """Each cluster's mean distance to its centroid, for one candidate after another."""
    kept, centroids = evidence.kept, [moments.means for moments in sums.each]
    counts = np.concatenate([moments.counts for moments in sums.each])
    if len(kept.values) == evidence.n_rows:
        return _distance_sums(kept.values, kept.labels, centroids)[:, 0] / counts
    if evidence.n_rows <= EXACT_ROWS or "davies_bouldin" in evidence.requested:
        return evidence.scan(_distance_sums, centroids, "Davies-Bouldin")[:, 0] / counts
    evidence.notes.append(
        f"davies_bouldin is estimated from {len(kept.values):,} rows. Name it in extra_criteria for its exact value."
    )
    # The root mean square is known exactly, so the sample only has to say what share of it the mean is.
    first, second, mass = _distance_sums(kept.values, kept.labels, centroids, kept.weights).T
    share = np.where(second > 0, ratio(first, np.sqrt(second * mass)), 1)
    return share * np.sqrt(np.concatenate([moments.scatter.sum(axis=1) for moments in sums.each]) / counts)


def _measure(evidence: Evidence) -> dict[str, list[float]]:
    sums, values = Sums.of(evidence), []
    for moments, radii in zip(sums.each, np.split(_radii(evidence, sums), np.cumsum(sums.k)[:-1]), strict=True):
        centres = moments.means
        apart = tiles.tile(tiles.EUCLIDEAN, 1.0, tiles.pack(centres), centres)[:, : len(centres)]
        likeness = np.divide(radii[:, None] + radii, apart, out=np.full(apart.shape, np.inf), where=apart > 0)
        np.fill_diagonal(likeness, 0)
        values.append(likeness.max(axis=1).mean() if len(centres) > 1 else np.nan)
    return {"davies_bouldin": values}


davies_bouldin = Criterion("davies_bouldin", _measure, smaller("davies_bouldin"), cheap=True, honours=has_coordinates)
