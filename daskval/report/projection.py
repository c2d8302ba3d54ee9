"""Places on a plane for the kept rows. They do not depend on the candidate, so maps can be compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..candidates import KeptRows
from ..data.names import resolve
from ..kernels.hashing import stream, uniform
from ..result import Result
from .columns import column_title
from .text import printable

MOST_PCA_COLUMNS = 500
_PLANES: WeakKeyDictionary[KeptRows, Plane] = WeakKeyDictionary()


@dataclass(frozen=True)
class Plane:
    places: np.ndarray  # (kept rows, 2); NaN where a value is missing
    titles: tuple[str, str]  # The second is empty if the rows are merely spread out along it.


def plane(result: Result, columns: Sequence[Any] | None = None) -> Plane:
    """Two named columns, or else the view that keeps most of the distances."""
    schema, preparation, metric = result.schema, result.preparation, result.metric
    if columns is not None:
        names = resolve(columns, schema.features, "columns") if metric.name != "precomputed" else []
        if len(names) != 2 or any(schema.kinds[schema.features.index(name)] == "category" for name in names):
            raise ValueError(f"columns must name two different numeric columns of the data, but it is {columns!r}.")
        return _of_columns(result, [schema.features.index(name) for name in names])
    numeric = all(schema.kinds[at] == "number" for at in preparation.columns) and preparation.on_gaps != "keep"
    if numeric and len(preparation.columns) <= 2 and not metric.spherical:
        return _of_columns(result, preparation.columns[:: -1 if metric.name == "haversine" else 1])
    if result.kept not in _PLANES:
        linear = metric.scales_tables or metric.euclidean or metric.spherical
        use = _principal if linear and result.kept.values.shape[1] <= MOST_PCA_COLUMNS else _from_distances
        _PLANES[result.kept] = use(result)
    return _PLANES[result.kept]


def _of_columns(result: Result, positions: Sequence[int]) -> Plane:
    kept, fill = result.kept, dict(zip(result.preparation.columns, result.preparation.fill, strict=True))
    places = [np.nan_to_num(kept.raw[:, at].astype(np.float64), nan=fill.get(at, np.nan)) for at in positions]
    titles = [printable(column_title(result, result.schema.features[at]), 50) for at in positions]
    if len(places) == 1:
        places, titles = [*places, uniform(stream(0, "spread out"), kept.rows)], [*titles, ""]
    return Plane(np.column_stack(places), (titles[0], titles[1]))


def _leading(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two largest eigenvalues and their vectors, with signs that do not depend on the LAPACK in use."""
    values, vectors = np.linalg.eigh(np.pad(matrix, (0, 1)))
    values, vectors = np.maximum(values[:-3:-1], 0), vectors[:-1, :-3:-1]
    real = values > 1e-12 * values[0]
    return values * real, vectors * real * np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])


def _principal(result: Result) -> Plane:
    kept = result.kept
    centred = kept.values - np.average(kept.values, axis=0, weights=kept.weights)
    scatter = (centred.T * kept.weights) @ centred
    spread, axes = _leading(scatter)
    first, second = spread / (np.trace(scatter) or 1)
    titles = f"Principal component 1 ({first:.0%} of the variance)", f"Principal component 2 ({second:.0%})"
    return Plane(centred @ axes, titles)


def _from_distances(result: Result) -> Plane:
    """Classical scaling of some landmarks, from which every row is placed (de Silva and Tenenbaum)."""
    kept, metric = result.kept, result.metric
    count = 20 if callable(metric.function) else 200
    landmarks = np.argsort(uniform(stream(0, "landmarks"), kept.rows) / kept.weights)[:count]
    refs = metric.reference(kept.values[landmarks], kept.rows[landmarks])
    squares = np.nan_to_num(metric.between(kept.values, refs).astype(np.float64), nan=1.0)
    squares **= 1 if metric.name == "sqeuclidean" or metric.spherical else 2
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    squares -= squares.mean(axis=0)
    spread, axes = _leading(-0.5 * squares[:, landmarks])
    places = -0.5 * squares.T @ axes / np.sqrt(np.where(spread > 0, spread, 1))
    return Plane(places, ("Principal coordinate 1", "Principal coordinate 2"))
