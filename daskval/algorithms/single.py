"""Single linkage: the minimum spanning tree, cut at its longest edges."""

from collections.abc import Sequence

import numpy as np

from ..kernels import tiles
from ..kernels.spanning import merges_along, spanning_tree
from ..points import Points
from .base import MATRIX_FREE_ROWS, Algorithm
from .hierarchy import Hierarchy
from .linkage import least_memory, matrix_is_faster


def minimum_tree(points: Points, core: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Edges (n - 1, 2) and their lengths, shortest first; see `spanning_tree` for `core`."""
    metric = points.metric
    if metric.form == tiles.GIVEN or matrix_is_faster(*points.values.shape):
        return spanning_tree(tiles.GIVEN, 1.0, points.matrix(), np.arange(len(points))[:, None], core)
    return spanning_tree(metric.form, metric.parameter, tiles.pack(points.precise_values()), points.values, core)


def _prepare(points: Points, ks: Sequence[int], seed: int) -> Hierarchy:
    edges, lengths = minimum_tree(points)
    return Hierarchy.top(merges_along(edges), lengths, points.weights, ks)


single = Algorithm("single", Hierarchy.cut, _prepare, max_rows=MATRIX_FREE_ROWS, memory=least_memory)
