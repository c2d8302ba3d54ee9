"""Each point's nearest other points, under any metric and with no n x n array."""

import numpy as np

from .kernels import tiles
from .kernels.neighbours import keep_nearest
from .points import Points

TREE_POINTS = 10_000  # From here, on few columns, a k-d tree beats looking at every pair.
TREE_COLUMNS = 5


def nearest_neighbours(points: Points, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and float64 distances, both (points, count), nearest first. A point is not its own neighbour.

    `count` is cut to the number of other points. Weights play no part.
    """
    n, metric = len(points), points.metric
    count = min(count, n - 1)
    index, distance = np.zeros((n, count), np.int64), np.full((n, count), np.inf)
    if not count:
        return index, distance
    form = tiles.SQUARED if metric.form == tiles.EUCLIDEAN else metric.form
    if form == tiles.SQUARED and n >= TREE_POINTS and points.values.shape[1] <= TREE_COLUMNS:
        index, distance = _by_tree(points.values, count)
        return index, distance if metric.form == tiles.EUCLIDEAN else distance**2 * metric.parameter
    for rows, panels, refs in metric.packed(points.values, points.refs):
        scratch = tiles.aligned((tiles.TILE_REFS + 1, panels.shape[2]), panels.dtype)
        found = index[rows], distance[rows]
        keep_nearest(form, metric.parameter, panels, refs, rows.start, scratch[:-1], scratch[-1], *found)
    return index, distance if form == metric.form else np.sqrt(distance)


def _by_tree(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree

    distance, index = KDTree(values).query(values, count + 1)
    others = index != np.arange(len(values))[:, None]
    others[others.all(axis=1), -1] = False  # Its duplicates crowded the point itself out.
    return index[others].reshape(-1, count), distance[others].reshape(-1, count)
