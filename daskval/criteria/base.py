"""What a criterion is to the sweep, and what it gets to look at."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..algorithms.base import Algorithm, any_metric
from ..candidates import Candidate, KeptRows
from ..metrics import Metric
from ..points import Points

EXACT_ROWS = 100_000  # Up to here, criteria that need the rows themselves look at them all.


class Evidence(Protocol):
    """The candidates that did not fail. Clusters are numbered by falling size, and -1 is noise."""

    candidates: Sequence[Candidate]
    table: pd.DataFrame  # Their ranking columns so far, in the same order.
    kept: KeptRows  # About 5,000 weighted rows, with every candidate's labels.
    algorithms: dict[str, Algorithm]  # Empty under `evaluate`.
    requested: frozenset[str]  # The criteria that the user named.
    seed: int
    notes: list[str]  # Add to it to tell the user something.
    findings: dict[str, Any]  # JSON values and arrays that the result keeps, for its summary and plots.
    memo: dict[str, Any]  # For work that criteria share.

    @property
    def n_rows(self) -> int: ...

    @property
    def metric(self) -> Metric: ...

    @property
    def sample(self) -> Points:
        """All rows up to 50,000, and a weighted sample beyond."""

    def sample_labels(self) -> np.ndarray:
        """(candidates, sample rows)"""

    def map(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any], stage: str = "") -> list[Any]:
        """`function(shared, job)` for each job, in parallel."""

    def map_rows(
        self, function: Callable[[Points, np.ndarray, Any], Any], jobs: Sequence[Any], stage: str = ""
    ) -> list[Any]:
        """`function(points, labels of every candidate, job)` in parallel: on all rows if few, else on the sample."""

    def scan(
        self, function: Callable[[np.ndarray, np.ndarray, Any], np.ndarray], shared: Any, stage: str = ""
    ) -> np.ndarray:
        """One more pass: the sum over blocks of `function(values, labels of every candidate, shared)`."""


@dataclass(frozen=True)
class Criterion:
    name: str
    # Ranking columns, one value per candidate. One of them has the criterion's name.
    measure: Callable[[Evidence], Mapping[str, Any]]
    # From the finished table, a number per row of which larger is better. None: the criterion's own column.
    merit: Callable[[pd.DataFrame], Any] | None = None
    cheap: bool = False  # Filled in without being asked for.
    needs: tuple[str, ...] = ()  # Criteria whose columns it reads.
    honours: Callable[[Metric], bool] = any_metric
    needs_truth: bool = False
    ranks: bool = True  # If not, it only adds findings, and cannot be the `criterion`.

    def merits(self, table: pd.DataFrame) -> np.ndarray:
        return np.asarray(table[self.name] if self.merit is None else self.merit(table), np.float64)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """A quotient of values of 0 or more, with 0/0 as 0 and x/0 as infinity."""
    return np.divide(above, below, out=np.where(above > 0, np.inf, 0.0), where=below > 0)


def smaller(column: str) -> Callable[[pd.DataFrame], Any]:
    """The merit of a column of which less is better."""
    return lambda table: -table[column]


def then_by_silhouette(table: pd.DataFrame, scores: Any) -> np.ndarray:
    """Merits for scores that choose k but no algorithm: the silhouette orders the rows that they leave tied."""
    scores = np.asarray(scores, np.float64)
    levels = np.unique(scores, return_inverse=True)[1]
    return np.where(np.isnan(scores), np.nan, 4 * levels + np.nan_to_num(table["silhouette"].to_numpy()))
