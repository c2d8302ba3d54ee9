"""From a table to a dataset: check, clean, scale and reduce its rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data import Preparation, Settings, Survey, Window
from ..metrics import Metric
from .dataset import Dataset, first_pass
from .given import GivenLabels
from .table import Table


def _check_distances(window: Window, start: int) -> None:
    values = window(False).values
    diagonal = np.abs(values[:, start:].diagonal())
    if diagonal.max() > 100 * np.finfo(values.dtype).eps * max(values.max(), 1):
        raise ValueError(
            f"Precomputed distances must be 0 on the diagonal, but entry {start + diagonal.argmax()} is "
            f"{diagonal.max():g}. If these are similarities, convert them; else use numpy.fill_diagonal(X, 0)."
        )
    if values.min() < -100 * np.finfo(values.dtype).eps:
        raise ValueError(f"Precomputed distances cannot be negative, but one is {values.min():g}.")


def _with_pca(table: Table, preparation: Preparation, n_components: int, seed: int) -> Preparation:
    if n_components > min(preparation.width, preparation.n_rows):
        raise ValueError(
            f"pca={n_components} asks for more components than {preparation.n_rows:,} rows of {preparation.width} "
            "columns have. Lower pca."
        )
    from dask_ml.decomposition import PCA

    with Dataset(table, preparation, Metric("euclidean")).as_dask_array() as array:
        # dask-ml's exact solver wants tall blocks. Each power iteration of the other costs two passes.
        exact = preparation.width <= min(array.chunks[0][0], 2048) or len(array.chunks[0]) == 1
        solver = {"svd_solver": "full"} if exact else {"svd_solver": "randomized", "iterated_power": 2}
        pca = PCA(n_components, random_state=seed % 2**32, **solver).fit(array.astype(np.float64))
    note = (
        f"PCA reduced {preparation.width} columns to {n_components}, "
        f"which hold {pca.explained_variance_ratio_.sum():.1%} of the variance."
    )
    return replace(preparation.with_projection(pca.mean_, pca.components_), notes=(*preparation.notes, note))


def prepared(
    table: Table,
    settings: Settings,
    metric: Metric,
    seed: int,
    given: Mapping[str, GivenLabels],
    pca: int | None = None,
) -> tuple[Dataset, Survey]:
    preparation, survey = first_pass(table, settings, seed)
    metric.check_shape(table.n_rows, len(preparation.features))
    if metric.name == "precomputed":
        table.runner.compute(table.map(_check_distances))
    if pca:
        preparation = _with_pca(table, preparation, pca, seed)
    return Dataset(table, preparation, metric, given), survey
