"""DIANA (Kaufman and Rousseeuw): split the cluster of largest diameter, k - 1 times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.matrix import splinter, sum_and_reach
from ..kernels.tiles import writable
from ..points import Points
from .base import Algorithm
from .hierarchy import Hierarchy


class _Cluster(NamedTuple):
    members: np.ndarray
    to_members: np.ndarray  # Every point's weighted sum of distances to them.
    diameter: float


def _prepare(points: Points, ks: Sequence[int], seed: int) -> Hierarchy:
    matrix, weights = points.matrix(), writable(points.weights)
    padded = len(matrix) * matrix.shape[2]

    def measured(members: np.ndarray) -> _Cluster:
        sums, farthest = np.zeros(padded), np.empty(padded, matrix.dtype)
        sum_and_reach(matrix, members, weights, sums, farthest)
        return _Cluster(members, sums, float(farthest[members].max()) if len(members) > 1 else -1.0)

    clusters, leaf = [measured(np.arange(len(points)))], np.zeros(len(points), np.int64)
    splits, heights = [], []
    while len(clusters) < min(max(ks), len(points)):
        widest = max(range(len(clusters)), key=lambda c: clusters[c].diameter)
        members, to_members, diameter = clusters[widest]
        barred = np.where(leaf == widest, 0, np.inf)
        splinter(matrix, weights, barred, to_members, np.zeros(padded), np.empty(padded))
        leaves = barred[members] > 0
        leaf[members[leaves]] = len(clusters)
        splits.append((widest, len(clusters)))
        heights.append(diameter)
        clusters[widest] = measured(members[~leaves])
        clusters.append(measured(members[leaves]))
    return Hierarchy(leaf, np.array(splits[::-1]), np.array(heights[::-1]), np.bincount(leaf, weights))


diana = Algorithm("diana", Hierarchy.cut, _prepare, cost=2)
