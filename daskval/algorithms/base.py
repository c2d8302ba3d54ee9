"""What an algorithm is to the sweep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.hashing import stream
from ..metrics import Metric
from ..models import Block, Model, Step
from ..points import Points

Outcome = Model | Step | str  # A text is the reason for a failure.
MATRIX_ROWS = 10_000
MATRIX_FREE_ROWS = 50_000


def any_metric(metric: Metric) -> bool:
    return True


def euclidean_only(metric: Metric) -> bool:
    return metric.euclidean


def matrix_bytes(n_points: int, n_features: int) -> int:
    """A float32 square matrix, or a float64 condensed one."""
    return 4 * n_points**2


def no_matrix(n_points: int, n_features: int) -> int:
    return 8 * n_points * (n_features + 16)


@dataclass(frozen=True)
class Algorithm:
    """`prepare(points, ks, seed)` does the work that all k share, and `fit(prepared, k, seed)` the rest.

    Without `prepare`, `fit` gets the points, and each k is a task of its own. A candidate must not depend on
    which other k were asked for. An exception fails its own candidates only.
    """

    name: str
    fit: Callable[[Any, int, int], Model | Step]
    prepare: Callable[[Points, Sequence[int], int], Any] | None = None
    honours: Callable[[Metric], bool] = any_metric
    # Fitted on all rows up to this many, and on anchors beyond. None: on the sample, whatever `fit_rows` is.
    max_rows: int | None = MATRIX_ROWS
    memory: Callable[[int, int], int] = matrix_bytes  # Bytes, from the numbers of points and features.
    cost: float = 1.0  # Roughly how slow it is; the slowest start first.
    fingerprint: str | None = None  # Names the code and settings in checkpoints. None: never reused.
    takes_k: bool = True  # If not, it is fitted once, with k = 0, and enters with the clusters that it finds.
    takes_dask_array: bool = False  # It runs on the client, and gets (all rows as a Dask array, points).


def reason(error: BaseException) -> str:
    return str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"


def fit_each_k(algorithm: Algorithm, points: Any, ks: Sequence[int], seed: int) -> list[Outcome]:
    """Fit here and now. A failure is a value, so that it costs only its own candidates."""
    outcomes: list[Outcome] = []
    try:
        prepared = algorithm.prepare(points, ks, stream(seed, algorithm.name)) if algorithm.prepare else points
    except Exception as error:
        return [reason(error)] * len(ks)
    for k in ks:
        try:
            outcomes.append(algorithm.fit(prepared, k, stream(seed, algorithm.name, k)))
        except Exception as error:
            outcomes.append(reason(error))
    return outcomes


def labels_on(algorithm: Algorithm, points: Points, ks: Sequence[int], seed: int) -> list[np.ndarray | None]:
    """Fit on these points alone and label them, for each k; None where the fit failed. Steps ignore the weights."""
    given = (points.values, points) if algorithm.takes_dask_array else points
    block, labels = Block(points.values, points.rows), list[np.ndarray | None]()
    for outcome in fit_each_k(algorithm, given, ks, seed):
        while not isinstance(outcome, Model | str):
            outcome = outcome.advance(outcome.scan(block))
        if isinstance(outcome, str):
            labels.append(None)
        else:
            cells = outcome.router.route(block, points.metric) if outcome.router else slice(None)
            labels.append(outcome.table[cells])
    return labels
