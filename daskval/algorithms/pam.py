"""PAM (Kaufman and Rousseeuw): BUILD once for all k, then the best SWAP until none gains. Ties go as in R."""

from collections.abc import Sequence

import numpy as np

from ..kernels.matrix import price_swaps
from ..kernels.tiles import aligned, writable
from ..models import Model
from ..points import Points
from .base import Algorithm

_TIE = 1 + 1e-13  # Costs this close differ only by rounding.


class MedoidSearch:
    def __init__(self, points: Points, ks: Sequence[int] = (), seed: int = 0) -> None:
        self.points, self.matrix, self.weights = points, points.matrix(), writable(points.weights)
        self.built: list[int] = []

    def distances(self, medoids: Sequence[int] | np.ndarray) -> np.ndarray:
        """(medoids, points)"""
        return self.matrix[:, medoids].swapaxes(0, 1).reshape(len(medoids), -1)[:, : len(self.points)]

    def _costs(self, k: int, nearest: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(points, k): the total distance if that point replaced that medoid."""
        costs = aligned((len(self.matrix), k, self.matrix.shape[2]), np.float64)
        costs[:] = 0
        price_swaps(self.matrix, self.weights, nearest, writable(first), writable(second), costs)
        return costs.swapaxes(1, 2).reshape(-1, k)[: len(self.points)]

    def build(self, k: int) -> list[int]:
        n = len(self.points)
        while len(self.built) < k:
            closest = self.distances(self.built).min(axis=0) if self.built else np.full(n, np.finfo("f4").max)
            closest = closest.astype(self.matrix.dtype)
            costs = self._costs(1, np.zeros(n, np.int64), closest, closest)[:, 0]
            costs[self.built] = np.inf
            self.built.append(int(np.flatnonzero(costs <= costs.min() * _TIE)[-1]))
        return self.built[:k]

    def medoids(self, k: int) -> np.ndarray:
        """Their ascending positions among the points."""
        medoids, everyone = np.sort(self.build(k)), np.arange(len(self.points))
        while True:
            distances = self.distances(medoids)
            nearest = distances.argmin(axis=0)
            first = distances[nearest, everyone]
            distances[nearest, everyone] = np.inf
            costs = self._costs(k, nearest, first, distances.min(axis=0))
            current = costs[medoids[0], 0]  # Swapping a medoid for itself.
            costs[medoids] = np.inf
            if not costs.min() * _TIE**2 < current:
                return medoids
            newcomer, leaving = divmod(int(np.argmax(costs <= costs.min() * _TIE)), k)
            medoids[leaving] = newcomer
            medoids.sort()


def _fit(search: MedoidSearch, k: int, seed: int) -> Model:
    points, medoids = search.points, search.medoids(k)
    objective = np.average(search.distances(medoids).min(axis=0), weights=points.weights)
    return Model.nearest(points.refs[medoids], medoids=points.rows[medoids], objective=float(objective))


pam = Algorithm("pam", _fit, MedoidSearch, cost=5)
