"""k-means: the lowest distortion of 17 k-means++ restarts, refined on all rows. Under cosine, centres stay unit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..kernels import lloyd, tiles
from ..kernels.moments import cluster_sums
from ..kernels.tiles import aligned
from ..metrics import Metric
from ..models import Block, Model, Step
from ..points import Points
from .base import Algorithm, no_matrix

RESTARTS = 17
RESTART_POINTS = 8192
RESTART_BYTES = 4 * 2**20
POLISHED_POINTS = 2500
_SQUARED = Metric("sqeuclidean")


class Solution(NamedTuple):
    distortion: float
    centres: np.ndarray
    labels: np.ndarray
    sums: np.ndarray  # About the first point.
    mass: np.ndarray


class Solver:
    """k-means runs on one set of points."""

    def __init__(self, points: Points) -> None:
        self.values, self.weights = tiles.frozen(points.values), tiles.writable(points.weights)
        self.panels = points.shared("panels", lambda: tiles.pack(points.values))
        self.spherical = points.metric.spherical
        self.padded, self.dtype = len(self.panels) * self.panels.shape[2], self.panels.dtype

    def seeds(self, k: int, rng: np.random.Generator) -> np.ndarray:
        n_trials, (n, d) = 2 + int(np.log(k)), self.values.shape
        draws = rng.random((k, n_trials))
        draws[1:].sort(axis=1)
        scratch = np.empty((n_trials, d), self.dtype), aligned((n_trials, self.padded), self.dtype), np.empty(n)
        centres = np.empty((k, d), self.dtype)
        lloyd.seed_centres(self.values, self.panels, self.weights, draws, *scratch, centres)
        return centres

    def descend(self, centres: np.ndarray, tolerance: float) -> Solution:
        centres, k = np.array(centres, self.dtype), len(centres)
        tile, found = (
            aligned((tiles.TILE_REFS, self.panels.shape[2]), self.dtype),
            aligned((2, 1, self.padded), self.dtype),
        )
        state = np.full(len(self.values), -1, self.dtype), np.zeros(centres.shape), np.zeros(k)
        settings = self.spherical, tolerance, np.array([0, k]), tile, found[0], found[1]
        return Solution(
            lloyd.iterate(self.values, self.panels, self.weights, *settings, *state, centres), centres, *state
        )

    def _distances(self, solution: Solution, factors: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each point's squared distance to its own centre, and the least to another, times that one's factor."""
        first, second = np.empty((2, len(self.values)))
        width = self.panels.shape[2]
        for start in range(0, len(first), 4096):
            rows = slice(start, start + 4096)
            own = solution.labels[rows].astype(np.intp), np.arange(len(first[rows]))
            panels = self.panels[start // width : (start + 4096) // width]
            distances = tiles.tile(tiles.SQUARED, 1.0, panels, solution.centres)[:, : len(own[0])]
            first[rows], distances[own] = distances[own], np.inf
            second[rows] = (distances if factors is None else distances * factors[:, None]).min(axis=0)
        return first, second

    def relocate(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Move the centre that is missed least to where it is needed, while that helps.

        No restart may have found every group, and then a larger k could look worse than a smaller one.
        """
        failures = 0
        while failures < 3 and best.distortion > 0:
            first, second = self._distances(best)
            missed = np.bincount(best.labels.astype(np.intp), self.weights * (second - first), len(best.centres))
            centres = best.centres.copy()
            needed = np.argmax(self.weights * first / rng.exponential(size=len(first)))
            centres[np.argsort(missed)[failures % len(missed)]] = self.values[needed]
            trial = self.descend(centres, 1e-4)
            best, failures = (trial, 0) if trial.distortion < best.distortion * (1 - 1e-4) else (best, failures + 1)
        return best

    def polish(self, best: Solution) -> Solution:
        """Hartigan's moves, on unweighted points: they escape optima in which Lloyd's iterations stay."""
        for _ in range(20):
            if best.mass.min() < 1:
                break
            first, second = self._distances(best, best.mass / (best.mass + 1))
            gains = first * (best.mass / np.maximum(best.mass - 1, 1))[best.labels.astype(np.intp)]
            doubtful = np.flatnonzero(second < gains * 1.02)  # Near misses may gain once others have moved.
            if not lloyd.move_single_points(self.values, best.labels, doubtful, best.sums, best.mass):
                break
            best = self.descend(self.values[0] + best.sums / best.mass[:, None], 0.0)
        return best


@dataclass(frozen=True)
class Refinement:
    """One of Lloyd's iterations on all rows."""

    centres: np.ndarray
    spherical: bool
    restarts: np.ndarray
    passes_left: int = 2

    def scan(self, block: Block) -> np.ndarray:
        """Per cluster: the sums about its centre, the count and the distortion."""
        (labels,), (distances,) = block.nearest(_SQUARED, [self.centres])
        return cluster_sums(block.values, labels, distances, self.centres)

    def advance(self, total: np.ndarray) -> Model | Step:
        counts = total[:, -2:-1]
        shift = total[:, :-2] / np.maximum(counts, 1)
        centres = self.centres + shift
        if self.spherical:
            centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-300)
        centres = centres.astype(self.centres.dtype)
        if self.passes_left > 1 and (counts * shift**2).sum() > 1e-3 * total[:, -1].sum():
            return replace(self, centres=centres, passes_left=self.passes_left - 1)
        return Model.nearest(centres, True, restart_distortions=self.restarts)


def best_of(points: Points, k: int, seed: int, restarts: int = RESTARTS) -> tuple[Solution, np.ndarray]:
    """The best solution on the points, and each restart's distortion after any refinement that it got."""
    count = max(min(RESTART_POINTS, RESTART_BYTES // points.values[0].nbytes), POLISHED_POINTS)
    few = points.shared("restart points", lambda: points.thinned(count, 0))
    rough, fine, rng = Solver(few), Solver(points), np.random.default_rng(seed)
    runs = [rough.descend(rough.seeds(k, rng), 1e-4) for _ in range(restarts)]
    distortions = np.array([run.distortion for run in runs])
    # On few points, optima differ by single points, and the lowest need not stay so when they are moved.
    finalists = np.unique(distortions, return_index=True)[1][: 6 if len(points) <= POLISHED_POINTS and k <= 20 else 1]
    runs[finalists[0]] = rough.relocate(runs[finalists[0]], rng)
    for at in finalists:
        runs[at] = fine.descend(runs[at].centres, 0.0 if few is points else 1e-5)
        if points.complete and not fine.spherical:
            runs[at] = fine.polish(runs[at])
    best = min((runs[at] for at in finalists), key=lambda run: run.distortion)
    if few is points:
        return best, np.array([run.distortion for run in runs])
    # Priced on the thinned points, so put on the scale of all of them.
    return best, distortions * (best.distortion / distortions.min() if distortions.min() else 1)


def _fit(points: Points, k: int, seed: int) -> Model | Step:
    best, restarts = best_of(points, k, seed)
    if points.complete:
        return Model.nearest(best.centres, True, restart_distortions=restarts)
    return Refinement(best.centres, points.metric.spherical, restarts)


def has_centres(metric: Metric) -> bool:
    return metric.euclidean or metric.spherical


kmeans = Algorithm("kmeans", _fit, honours=has_centres, max_rows=None, memory=no_matrix, cost=0.5)
