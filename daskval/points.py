"""The weighted rows that algorithms are fitted on: every row of small data, a sample or anchors of large data."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from . import matrices
from .kernels.hashing import stream, uniform
from .metrics import Metric

T = TypeVar("T")
SHARED_MATRIX_ROWS = 4096  # Up to here a matrix is float64, and kept for the next algorithm.


@dataclass(frozen=True, eq=False)
class Points:
    values: np.ndarray  # (n, features), embedded for the metric
    rows: np.ndarray  # (n,) ascending row numbers in the input
    weights: np.ndarray  # (n,) how many rows each point stands for: 1 or more
    metric: Metric
    complete: bool = False  # These are all the rows.
    roomy: bool = False  # There is memory to keep a large matrix between fits. No distance depends on it.
    _memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: Any = field(default_factory=threading.RLock, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Points, (self.values, self.rows, self.weights, self.metric, self.complete, self.roomy)

    def __sizeof__(self) -> int:
        return self.values.nbytes

    @property
    def refs(self) -> np.ndarray:
        return self.metric.reference(self.values, self.rows)

    def take(self, positions: np.ndarray, weights: np.ndarray | None = None) -> Points:
        weights = self.weights[positions] if weights is None else weights
        return Points(self.values[positions], self.rows[positions], weights, self.metric)

    def shared(self, name: str, make: Callable[[], T]) -> T:
        """What `make` returns, computed once for all the threads that work on these points."""
        with self._lock:
            if name not in self._memo:
                self._memo[name] = make()
            return self._memo[name]

    def matrix(self) -> np.ndarray:
        """All distances, in panels (panel, j, lane). Do not write to it. Large ones are float32, to fit in 1 GB."""
        return self._kept_matrix() if len(self) <= SHARED_MATRIX_ROWS else self.float32_matrix()

    def float32_matrix(self) -> np.ndarray:
        if self._keeps_matrix:
            return matrices.as_dtype(self._kept_matrix(), np.float32)
        return matrices.square(
            self.metric, self.precise_values() if self._costly else self.values, self.rows, np.float32
        )

    def condensed(self) -> np.ndarray:
        """A new float64 array of the distances i < j, in SciPy's order."""
        if self._keeps_matrix:
            return matrices.condense(self._kept_matrix())
        return matrices.condensed(self.metric, self.precise_values(), self.rows)

    @property
    def _costly(self) -> bool:
        return self.metric.is_costly(self.values.shape[1])

    @property
    def _keeps_matrix(self) -> bool:
        return self._costly and (self.roomy or len(self) <= SHARED_MATRIX_ROWS)

    def _kept_matrix(self) -> np.ndarray:
        def make() -> np.ndarray:
            values = self.precise_values()
            exact = np.float64 if self.metric.function or len(self) <= SHARED_MATRIX_ROWS else values.dtype
            return matrices.square(self.metric, values, self.rows, exact)

        return self.shared("matrix", make)

    def precise_values(self) -> np.ndarray:
        """float32 rows are measured in float64, as other libraries would, while that costs little."""
        return self.values.astype(np.float64, copy=False) if self.values.size <= 2**20 else self.values

    def n_distinct(self, at_most: int) -> int:
        """How many of the points differ, counting no further than `at_most`."""
        seen = set()
        for row in self.values:
            seen.add((row + 0.0).tobytes())  # Adding 0 makes -0.0 and 0.0 one value.
            if len(seen) >= at_most:
                break
        return len(seen)

    def thinned(self, count: int, seed: int) -> Points:
        """About `count` of the points, favouring outlying ones, with weights that make up for it."""
        if len(self) <= count:
            return self
        spread = Spread.of(self, seed)
        chance = np.minimum(count / self.weights.sum() * self.weights * spread.favour(self.values, power=2), 1)
        chosen = np.flatnonzero(uniform(stream(seed, "thin"), self.rows) < chance)
        return self.take(chosen, self.weights[chosen] / chance[chosen])

    def anchors(self, count: int, seed: int) -> Points:
        """At most `count` distinct points, each weighing what is nearest to it.

        Half are drawn by weight. The rest come in rounds, from where the anchors so far are farthest, so that a
        rare, distant group gets its own.
        """
        gap, nearest = np.full(len(self), np.inf), np.zeros(len(self), np.int64)
        rng, appeal, refs, left = np.random.default_rng(stream(seed, "anchors")), self.weights, self.refs, count
        for rounds_left in range(17, 0, -1):
            size = left // 2 + 1 if rounds_left == 17 else -(-left // rounds_left)
            priority = appeal / rng.exponential(size=len(self))
            priority[gap.argmax()] *= np.inf if appeal[gap.argmax()] > 0 and rounds_left < 17 else 1
            chosen = np.sort(np.argpartition(-priority, min(size, len(self) - 1))[:size])
            if not len(chosen := chosen[priority[chosen] > 0]):
                break
            (index,), (distance,) = self.metric.nearest(self.values, [refs[chosen]])
            closer = distance < gap
            gap[closer], nearest[closer] = distance[closer], chosen[index[closer]]
            appeal, left = self.weights * gap**2, left - len(chosen)
        weights = np.bincount(nearest, self.weights)
        return self.take(np.flatnonzero(weights), weights[weights > 0])


@dataclass(frozen=True)
class Spread:
    """Tells outlying rows from ordinary ones, by their distance to a few ordinary rows."""

    seeds: np.ndarray
    metric: Metric
    means: tuple[float, float]  # Of that distance, and of its square.

    @staticmethod
    def of(points: Points, seed: int) -> Spread:
        priority = uniform(stream(seed, "spread"), points.rows) / points.weights
        seeds = points.refs[np.argsort(priority)[: min(32, len(points) // 4 + 1)]]
        distance = points.metric.nearest(points.values, [seeds])[1][0].astype(np.float64)
        means = (float(np.average(distance**power, weights=points.weights)) for power in (1, 2))
        return Spread(seeds, points.metric, (next(means), next(means)))

    def favour(self, values: np.ndarray, power: int) -> np.ndarray:
        """How much likelier than average each row should be drawn: 1/2 or more, and about 1 on average."""
        distance = self.metric.nearest(values, [self.seeds])[1][0].astype(np.float64)
        if not (mean := self.means[power - 1]):
            return np.where(distance > 0, 1e12, 1.0)
        return 0.5 + 0.5 * distance**power / mean
