"""Complete, average, centroid, median and Ward linkage as SciPy defines them, and R's unsquared variants."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..kernels import tiles
from ..kernels.agglomerate import AVERAGE, CENTROID, COMPLETE, MEDIAN, WARD, agglomerate
from ..points import Points
from .base import MATRIX_FREE_ROWS, MATRIX_ROWS, Algorithm, euclidean_only, matrix_bytes, no_matrix
from .hierarchy import Hierarchy


def matrix_is_faster(n_points: int, n_features: int) -> bool:
    return n_features > 48 and n_points <= MATRIX_ROWS


def least_memory(n_points: int, n_features: int) -> int:
    return (matrix_bytes if matrix_is_faster(n_points, n_features) else no_matrix)(n_points, n_features)


def _on_distances(rule: int, points: Points, ks: Sequence[int], seed: int) -> Hierarchy:
    merges, heights = agglomerate(rule, points.weights, condensed=points.condensed())
    return Hierarchy.top(merges, heights, points.weights, ks)


def on_centres(rule: int, points: Points, ks: Sequence[int], seed: int) -> Hierarchy:
    if matrix_is_faster(*points.values.shape):
        squared = points.condensed()
        if points.metric.form == tiles.EUCLIDEAN:
            np.square(squared, out=squared)
        merges, heights = agglomerate(rule, points.weights, condensed=squared)
    else:
        merges, heights = agglomerate(rule, points.weights, values=points.precise_values())
    return Hierarchy.top(merges, np.sqrt(np.maximum(heights, 0)), points.weights, ks)


def _distance_linkage(name: str, rule: int) -> Algorithm:
    return Algorithm(name, Hierarchy.cut, partial(_on_distances, rule), cost=3)


def _centre_linkage(name: str, rule: int) -> Algorithm:
    prepare = partial(on_centres, rule)
    return Algorithm(name, Hierarchy.cut, prepare, euclidean_only, MATRIX_FREE_ROWS, least_memory, cost=2)


complete = _distance_linkage("complete", COMPLETE)
average = _distance_linkage("average", AVERAGE)
median = _centre_linkage("median", MEDIAN)
centroid = _centre_linkage("centroid", CENTROID)
ward = _centre_linkage("ward", WARD)
ward_d = _distance_linkage("ward_d", WARD)
centroid_d = _distance_linkage("centroid_d", CENTROID)
median_d = _distance_linkage("median_d", MEDIAN)
