"""Drop-in replacements for scikit-learn's silhouette functions, which also take Dask collections and files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .data import open_source
from .engine.dataset import Dataset
from .engine.given import GivenLabels
from .engine.measuring import Counted, count, estimated_scores, exact_scores
from .engine.per_row import exact_per_row
from .engine.plan import Plan
from .engine.preparing import prepared
from .engine.sampling import Sample, draw_sample
from .engine.session import open_table, surviving_losses
from .engine.table import Table
from .metrics import Metric
from .models import Given, Model
from .request import Request, whole_number

_Finish = Callable[[Dataset, Plan, Model, Counted, Sample | None], Any]


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    exact: bool = True,
    precision: float = 0.002,
    client: Any = None,
    **kwds: Any,
) -> float:
    """The mean silhouette width. Nothing is scaled, and -1 is a cluster like any other.

    `sample_size` scores the same random rows as scikit-learn, among themselves. `exact=False` is the better way
    to save time: it estimates the score of all rows to within `precision`, at 95% confidence.
    """
    if sample_size is not None:
        X, labels = _subsample(X, labels, metric, whole_number("sample_size", sample_size, 1), random_state)
    seed = 0 if random_state is None else random_state
    request = Request.of({"exact": exact, "precision": precision, "random_state": seed})

    def finish(data: Dataset, plan: Plan, model: Model, counted: Counted, sample: Sample | None) -> float:
        if sample is None:
            return exact_scores(data, plan.scoring, [model], counted.moments)[0].overall
        return estimated_scores(data, [model], counted, sample, precision, request.random_state, lambda *_: True)[
            0
        ].overall

    return _measure(X, labels, request, metric, kwds, client, finish)


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", client: Any = None, **kwds: Any) -> Any:
    """Each row's exact silhouette width: a NumPy array for data in memory, and otherwise a Dask array."""

    def finish(data: Dataset, plan: Plan, model: Model, counted: Counted, sample: Sample | None) -> Any:
        return exact_per_row(data, plan.scoring, counted.labeller, counted.moments[0])[1]

    return _measure(X, labels, Request(exact=True), metric, kwds, client, finish)


def _measure(
    X: Any, labels: Any, request: Request, metric: Any, kwds: dict[str, Any], client: Any, finish: _Finish
) -> Any:
    inverse = kwds.pop("VI", None) if isinstance(metric, str) and metric == "mahalanobis" else None
    distance = Metric.named(metric if inverse is None else "euclidean", **kwds)
    request = replace(request, metric=distance, id_column=False)
    source = open_source(X, request.reading([labels] if isinstance(labels, str) else [], None))

    def run(table: Table) -> Any:
        given = GivenLabels("`labels`", labels, table, noise=False)
        if given.has_gaps:
            raise ValueError("Some labels are missing. Fill them in, or use evaluate, which counts them as noise.")
        if table.n_rows and not 1 < len(given.names) < table.n_rows:
            raise ValueError(
                f"Number of labels is {len(given.names)}. Valid values are 2 to n_samples - 1 (inclusive)."
            )
        seed = request.random_state
        data, survey = prepared(table, request.cleaning(distance, raw=True), distance, seed, {"labels": given})
        if inverse is not None:
            data = Dataset(
                table,
                data.preparation.with_projection(np.zeros(data.width), _root(inverse, data.width)),
                distance,
                data.given,
            )
        plan = Plan(
            data.n_rows, data.width, data.dtype.itemsize, distance, {}, 1, len(given.names), exact=request.exact
        )
        sample = draw_sample(data, survey.sample, plan.sample_rows, seed) if plan.scoring == "sampled" else None
        model = Model(np.arange(len(given.names)), Given("labels"))
        return finish(data, plan, model, count(data, plan, [model], sample, seed, keep=False), sample)

    with open_table(source, client, None) as table:
        return surviving_losses(lambda: run(table), table)


def _root(inverse_covariance: Any, width: int) -> np.ndarray:
    if np.shape(inverse_covariance) != (width, width):
        raise ValueError(f"VI must be a {width} x {width} matrix, but its shape is {np.shape(inverse_covariance)}.")
    weights, directions = np.linalg.eigh(inverse_covariance)
    return (directions * np.sqrt(np.maximum(weights, 0))).T


def _subsample(X: Any, labels: Any, metric: Any, size: int, random_state: Any) -> tuple[Any, Any]:
    from sklearn.utils import check_random_state

    def sliceable(values: Any) -> Any:
        if hasattr(values, "to_dask_array"):
            values = values.to_dask_array()
        if hasattr(values, "compute_chunk_sizes"):
            return values.copy().compute_chunk_sizes() if np.isnan(values.shape).any() else values
        return values.tocsr() if hasattr(values, "tocsr") else np.asarray(values)

    X, labels = sliceable(X), sliceable(labels)
    if X.shape[0] != labels.shape[0]:
        raise ValueError(
            f"`labels` has {labels.shape[0]:,} labels, but the data has {X.shape[0]:,} rows. Give one label per row."
        )
    rows = np.sort(check_random_state(random_state).permutation(X.shape[0])[:size])
    return X[rows][:, rows] if isinstance(metric, str) and metric == "precomputed" else X[rows], labels[rows]
