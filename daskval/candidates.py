"""What is known of one algorithm at one k, and the rows that a result keeps to show it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .kernels.moments import Moments
from .metrics import Metric
from .models import Model
from .plain import storable
from .points import Points

storable(Moments)


@storable
@dataclass(frozen=True, eq=False)
class Score:
    """A silhouette, overall and per cluster, with the half-widths of its 95% intervals."""

    overall: float
    clusters: np.ndarray
    margin: float
    cluster_margins: np.ndarray
    # An estimate's independent batches (3, batches): value, weight and id. Equal ids are the same rows.
    batches: np.ndarray | None = None

    @property
    def exact(self) -> bool:
        return self.batches is None

    def may_equal(self, other: Score) -> bool:
        """Whether the 95% interval of the difference holds 0. Batches that both share pair them."""
        if self.batches is None or other.batches is None:
            return abs(self.overall - other.overall) <= self.margin + other.margin
        _, mine, theirs = np.intersect1d(self.batches[2], other.batches[2], return_indices=True)
        difference, margin = interval(self.batches[0, mine] - other.batches[0, theirs], self.batches[1, mine])
        return bool(abs(difference) <= margin)


def interval(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of batches along the first axis, and the half-width of its 95% interval."""
    from scipy.special import stdtrit

    shares = weights / weights.sum()
    mean, count = shares @ values, 1 / (shares**2).sum()
    variance = shares**2 @ (values - mean) ** 2 * count / (count - 1)
    return mean, stdtrit(count - 1, 0.975) * np.sqrt(variance)


@storable
@dataclass(frozen=True, eq=False)
class Measurement:
    """What the passes over all rows found, per cluster."""

    moments: Moments  # Of the rows as the metric sees them.
    means: np.ndarray  # Of the features as the user gave them.
    score: Score
    contingency: np.ndarray | None = None  # (clusters + 1, classes) against `truth`; the last row is noise.

    def reordered(self, order: np.ndarray) -> Measurement:
        moments = Moments(self.moments.counts[order], self.moments.means[order], self.moments.scatter[order])
        score = replace(
            self.score, clusters=self.score.clusters[order], cluster_margins=self.score.cluster_margins[order]
        )
        contingency = None if self.contingency is None else self.contingency[np.append(order, -1)]
        return Measurement(moments, self.means[order], score, contingency)


@storable
@dataclass(frozen=True, eq=False)
class Candidate:
    algorithm: str
    k: int
    model: Model | None = None
    failure: str = ""
    rows_fitted: int = 0
    measurement: Measurement | None = None
    names: tuple[Any, ...] | None = None  # The user's own label for each cluster.

    @property
    def fitted(self) -> Model:
        if self.model is None:
            raise ValueError(f"{self.algorithm} at k={self.k} failed: {self.failure}")
        return self.model

    @property
    def measured(self) -> Measurement:
        if self.measurement is None:
            raise ValueError(f"{self.algorithm} at k={self.k} failed: {self.failure}")
        return self.measurement

    @property
    def sizes(self) -> np.ndarray:
        return self.measured.moments.counts

    def largest_first(self) -> tuple[Candidate, np.ndarray]:
        """Clusters numbered by falling size, empty ones dropped; and the new number of each old one, then -1."""
        model, sizes = self.fitted, self.sizes
        # Equal sizes go by position, so that one partition has one numbering whoever found it.
        position = self.measured.moments.means[:, :1].round(9).sum(axis=1)
        order = np.lexsort((position, -sizes))[: np.count_nonzero(sizes)]
        numbers = np.full(len(sizes) + 1, -1, np.int32)
        numbers[order] = np.arange(len(order))
        return replace(
            self,
            model=model.renumbered(numbers, order),
            measurement=self.measured.reordered(order),
            names=None if self.names is None else tuple(self.names[c] for c in order),
        ), numbers


@dataclass(frozen=True, eq=False)
class KeptRows:
    """A weighted sample that holds some rows of every cluster: all rows, if the data is small."""

    rows: np.ndarray  # Ascending row numbers in the input.
    weights: np.ndarray  # How many rows each stands for.
    raw: np.ndarray  # (rows, schema features) as the user gave them
    values: np.ndarray  # As the metric sees them.
    labels: np.ndarray  # (candidates, rows); all -1 for a failed candidate
    extra: Any = None  # A pyarrow Table of the id and the carried columns.

    @property
    def complete(self) -> bool:
        return bool((self.weights == 1).all())

    def points(self, metric: Metric) -> Points:
        return Points(self.values, self.rows, self.weights, metric, self.complete)
