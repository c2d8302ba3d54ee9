"""`compare` and `evaluate`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from .request import Request, choose_algorithms, cluster_counts
from .result import Result
from .sweep import Sweep


def compare(
    data: Any,
    k: int | Iterable[int] = range(2, 11),
    algorithms: Any = None,
    *,
    metric: Any = "euclidean",
    p: float | None = None,
    standardize: bool | None = None,
    columns: Any = None,
    exclude: Any = None,
    id_column: Any = None,
    missing: str = "drop",
    pca: int | None = None,
    criterion: str = "silhouette",
    extra_criteria: Iterable[str] | None = None,
    truth: Any = None,
    allow_degenerate: bool = False,
    fit_rows: int | None = None,
    exact: bool | None = None,
    precision: float = 0.002,
    random_state: Any = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Result:
    """Fit each algorithm at each k, score every result on the same rows, and rank them.

    Parameters
    ----------
    data : array, table, Dask collection, or a path, glob or URL
        Of any size. Tables are scaled and arrays are not, unless `standardize` says otherwise.
    k : int or iterable of int
    algorithms : names, estimators, {label: either} or "all"
        By default, those of the eleven that can honour the metric.
    metric, p
        The name of a distance, or a function of two rows; and Minkowski's exponent.
    columns, exclude, id_column
        Override which columns are features, and which one keys the labels.
    missing : "drop", "impute" or "error"
    pca : int
        Reduce the data to this many components first.
    criterion, extra_criteria
        What orders the ranking, and costly criteria to add as columns.
    truth : column name or labels
        Known groups to compare each candidate with. They are never a feature.
    allow_degenerate : bool
        Let a candidate win that only peels off outliers.
    fit_rows : int
        The most rows that a quadratic algorithm is fitted on.
    exact, precision
        Silhouettes are exact up to 100,000 rows, and wherever that is cheap. Otherwise they are estimated, until
        the leaders' 95% intervals have this half-width.
    checkpoint : folder
        Keep finished work there, and resume from it.
    client, progress
        A Dask client; else the active one, else threads. Progress shows on a terminal or in a notebook.
    sep, decimal, encoding, header, skip_rows, sheet, storage_options
        How to read files, where daskval cannot tell.

    Raises
    ------
    ValueError
        For bad input, before any fitting. A candidate that fails is a row of the ranking instead.
    """
    return _comparison(locals()).run(data, storage_options, checkpoint, client, progress)


def _comparison(arguments: Mapping[str, Any]) -> Sweep:
    request = Request.of(arguments)
    algorithms = choose_algorithms(arguments.get("algorithms"), request.distance)
    return Sweep(request, algorithms, cluster_counts(arguments.get("k", range(2, 11))), truth=arguments.get("truth"))


def plan(data: Any, k: int | Iterable[int] = range(2, 11), algorithms: Any = None, **options: Any) -> Any:
    """What `compare` would do with these arguments: print it for the rows, passes, sampling and peak memory."""
    _refuse_unknown("plan", options)
    sweep = _comparison(options | {"k": k, "algorithms": algorithms})
    return sweep.run(
        data, options.get("storage_options"), None, options.get("client"), options.get("progress"), dry=True
    )


def evaluate(data: Any, labels: Any, *, standardize: bool | None = False, **options: Any) -> Result:
    """Rank labellings that were made elsewhere.

    `labels` maps each name to one label per row, or to the column of `data` that holds them. It can also be a
    DataFrame of labellings, column names, or one labelling. -1 and missing labels are noise. The other keywords
    are those of `compare`, but nothing is scaled unless asked for.
    """
    _refuse_unknown("evaluate", options)
    if isinstance(labels, str) or (isinstance(labels, list | tuple) and _are_columns(labels)):
        labels = {name: name for name in ([labels] if isinstance(labels, str) else labels)}
    elif not isinstance(labels, Mapping | pd.DataFrame):
        labels = {"labels": labels}
    labellings = {str(name): each for name, each in labels.items()}
    if not labellings:
        raise ValueError("There is nothing to evaluate. Pass labellings, as in {'mine': labels}.")
    sweep = Sweep(Request.of(options | {"standardize": standardize}), labellings=labellings, truth=options.get("truth"))
    get = options.get
    return sweep.run(data, get("storage_options"), get("checkpoint"), get("client"), get("progress"))


def _are_columns(labels: Any) -> bool:
    """Distinct texts name columns: as labels they would put every row in a cluster of its own."""
    return all(isinstance(each, str) for each in labels) and len(set(labels)) == len(labels)


def _refuse_unknown(function: str, options: Mapping[str, Any]) -> None:
    for name in options.keys() - (compare.__kwdefaults__ or {}).keys():
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
