"""Distortion as a share of that of k random rows taken as centroids, which are not allowed to move."""

import numpy as np

from ..kernels import tiles
from ..kernels.hashing import stream
from ..points import Points
from .base import Criterion, Evidence, ratio, smaller
from .sums import Sums, has_coordinates

JOBS = 4
DRAWS = 100  # Per job.


def _by_chance(points: Points, job: tuple[int, int]) -> np.ndarray:
    """Mean distortion per row with 1, 2, ... random centroids. Each draw serves every k, as its first k rows."""
    largest, rng = min(job[0], len(points)), np.random.default_rng(job[1])
    panels, shares = tiles.pack(points.values), points.weights / points.weights.sum()
    totals = np.zeros(largest)
    for _ in range(DRAWS):
        nearest = np.full(len(points), np.inf, panels.dtype)
        for at, row in enumerate(rng.choice(len(points), largest, replace=False, p=shares)):
            distances = tiles.tile(tiles.SQUARED, 1.0, panels, points.values[row : row + 1])[0, : len(points)]
            totals[at] += np.minimum(nearest, distances, out=nearest) @ shares
    return np.pad(totals / DRAWS, (0, job[0] - largest))


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    sums = Sums.of(evidence)
    jobs = [(sums.k.max(), stream(evidence.seed, "chance", job)) for job in range(JOBS)]
    by_chance = np.mean(evidence.map(_by_chance, evidence.sample, jobs, "Chance fit"), axis=0)
    return {"chance_fit": ratio(sums.distortion / evidence.n_rows, by_chance[sums.k - 1])}


chance_fit = Criterion("chance_fit", _measure, smaller("chance_fit"), honours=has_coordinates)
