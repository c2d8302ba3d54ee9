"""What an algorithm is to the sweep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..metrics import Metric
from ..models import Model, Step
from ..points import Points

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
