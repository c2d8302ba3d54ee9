"""The weighted rows that algorithms are fitted on: every row of small data, a sample or anchors of large data."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from .kernels import tiles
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
    _memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: Any = field(default_factory=threading.RLock, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Points, (self.values, self.rows, self.weights, self.metric, self.complete)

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
        if len(self) <= SHARED_MATRIX_ROWS:
            return self.shared("matrix", lambda: self.new_matrix(np.float64))
        return self.new_matrix(np.float32)

    def new_matrix(self, dtype: Any) -> np.ndarray:
        n, width, metric = len(self), tiles.lanes(dtype), self.metric
        matrix = tiles.aligned((-(-n // width), n, width), dtype)
        values = self.precise_values() if dtype == np.float64 else self.values
        for rows, panels, refs in metric.packed(values, self.refs):
            lanes = panels.shape[2]
            for panel in range(len(panels)):
                at, lane = divmod(rows.start + panel * lanes, width)
                if lanes == width:
                    tiles.fill_tile(metric.form, metric.parameter, panels[panel : panel + 1], refs, matrix[at])
                    continue
                distances = tiles.tile(metric.form, metric.parameter, panels[panel : panel + 1], refs)
                if lanes < width:
                    matrix[at, :, lane : lane + lanes] = distances
                else:
                    matrix[at : at + 2] = distances.reshape(n, 2, width).swapaxes(0, 1)[: len(matrix) - at]
        matrix[-1, :, (n - 1) % width + 1 :] = 0
        return matrix

    def precise_values(self) -> np.ndarray:
        """float32 rows are measured in float64, as other libraries would, while that costs little."""
        return self.values.astype(np.float64, copy=False) if self.values.size <= 2**20 else self.values

    def condensed(self) -> np.ndarray:
        """A new float64 array of the distances i < j, in SciPy's order."""
        n, at, metric = len(self), 0, self.metric
        out = np.empty(n * (n - 1) // 2)
        if metric.function and n <= SHARED_MATRIX_ROWS:
            panels, refs = self.matrix(), np.arange(n)[:, None]
        elif metric.form != tiles.GIVEN:
            panels, refs = tiles.pack(self.precise_values()), self.values
        else:
            panels, refs = None, self.refs
        for start in range(0, n, 64):
            if panels is None:
                strip = metric.between(self.values[start : start + 64], refs[start:]).T
            else:
                later = panels[start // panels.shape[2] :]
                strip = tiles.tile(metric.form, metric.parameter, later, refs[start : start + 64])
            for i, distances in enumerate(strip):
                count = n - start - i - 1
                out[at : at + count] = distances[i + 1 : i + 1 + count]
                at += count
        return out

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
