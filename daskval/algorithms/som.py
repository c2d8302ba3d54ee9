"""Kohonen's batch self-organising map. One map serves all k: Ward's linkage merges its units into clusters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..kernels.agglomerate import WARD
from ..metrics import Metric
from ..models import Model
from ..points import Points
from .base import MATRIX_FREE_ROWS, Algorithm
from .hierarchy import Hierarchy
from .kmeans import has_centres
from .linkage import on_centres

MOST_SIDE = 20
EPOCHS = 24
FINE_EPOCHS = 4  # The last ones see every point; the others, which only unfold the map, a sample.
ROUGH_POINTS = 8192
LAST_RADIUS = 0.3

_Map = tuple[np.ndarray, Hierarchy, dict[str, object]]  # Each point's unit, the tree of the units, and details.


def grid_side(n_points: int) -> int:
    """About 5 sqrt(n) units, Vesanto's rule of thumb."""
    return int(np.clip(round(np.sqrt(5 * np.sqrt(n_points))), 4, MOST_SIDE))


def _flat_sheet(points: Points, side: int) -> np.ndarray:
    """Units spread over the plane of the two main axes."""
    mean = np.average(points.values, axis=0, weights=points.weights)
    centred = (points.values - mean) * np.sqrt(points.weights / points.weights.sum())[:, None]
    axes = np.random.default_rng(0).normal(size=(centred.shape[1], min(centred.shape[1], 6)))
    for _ in range(6):  # Subspace iteration: wide data needs no covariance matrix.
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    _, spreads, rotation = np.linalg.svd(centred @ axes, full_matrices=False)
    plane = (spreads[:, None] * (rotation @ axes.T))[:2]
    steps = np.linspace(-1.5, 1.5, side)
    grid = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2)
    if len(plane) == 1:
        grid = np.linspace(-1.5, 1.5, side * side)[:, None]
    return mean + grid @ plane


def _epoch(points: Points, units: np.ndarray, side: int, radius: float) -> np.ndarray:
    """Each unit moves to the mean of the points, weighted by how near their best unit is to it on the grid."""
    from scipy.sparse import csc_array

    n, origin = len(points), units.mean(axis=0)
    best = points.metric.nearest(points.values, [units])[0][0]
    hits = csc_array((points.weights, best, np.arange(n + 1)), (len(units), n))
    mass = np.bincount(best, points.weights, len(units))
    sums = np.column_stack([hits @ points.values - mass[:, None] * origin, mass])
    # A Gaussian on the grid is one along its rows times one along its columns.
    pull = np.exp(-0.5 * (np.subtract.outer(np.arange(side), np.arange(side)) / radius) ** 2)
    sums = (pull @ (pull @ sums.reshape(side, -1)).reshape(side, side, -1)).reshape(len(units), -1)
    units = np.where(sums[:, -1:] > 1e-100, origin + sums[:, :-1] / np.maximum(sums[:, -1:], 1e-100), units)
    if points.metric.spherical:
        units /= np.maximum(np.linalg.norm(units, axis=1, keepdims=True), 1e-300)
    return units


def _serve_the_farthest(points: Points, units: np.ndarray) -> np.ndarray:
    """Units that win no point go to the worst-served points, or a small, distant group could share one."""
    (best,), (distance,) = points.metric.nearest(points.values, [units])
    refs = points.refs
    for idle in np.flatnonzero(np.bincount(best, minlength=len(units)) == 0):
        if not distance[worst := (distance * np.sqrt(points.weights)).argmax()]:
            break
        units[idle] = refs[worst]
        crowd = np.flatnonzero(best == best[worst])
        distance[crowd] = np.minimum(distance[crowd], points.metric.between(refs[crowd], refs[worst : worst + 1])[0])
    return units


def _prepare(points: Points, ks: Sequence[int], seed: int) -> _Map:
    side, few = grid_side(len(points)), points.thinned(ROUGH_POINTS, seed)
    units = _flat_sheet(few, side)
    for epoch, radius in enumerate(np.geomspace(side / 4, LAST_RADIUS, EPOCHS)):
        units = _epoch(few if epoch < EPOCHS - FINE_EPOCHS else points, units, side, radius)
    units = _serve_the_farthest(points, units).astype(points.values.dtype)
    (best,), (distance,) = points.metric.nearest(points.values, [units])
    used, unit_of = np.unique(best, return_inverse=True)
    mass = np.bincount(unit_of, points.weights)
    tree = on_centres(WARD, Points(units[used], used, mass, Metric("euclidean")), ks, seed)
    error = float(np.average(distance, weights=points.weights))
    return unit_of, tree, {"units": units.reshape(side, side, -1), "quantisation_error": error}


def _fit(prepared: _Map, k: int, seed: int) -> Model:
    unit_of, tree, details = prepared
    model = tree.cut(k)
    return replace(model, table=model.table[unit_of], details=model.details | details)


def _memory(n_points: int, n_features: int) -> int:
    return 8 * (n_points + MOST_SIDE**2) * (3 * n_features + 16)


som = Algorithm("som", _fit, _prepare, has_centres, MATRIX_FREE_ROWS, _memory)
