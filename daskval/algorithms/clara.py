"""CLARA: PAM on several samples, each holding the best medoids so far, and each priced on all rows."""

from dataclasses import dataclass

import numpy as np

from ..metrics import Metric
from ..models import Block, Model, Step
from ..points import Points
from .base import Algorithm, no_matrix
from .pam import MedoidSearch

SAMPLES = 5


@dataclass(frozen=True)
class MedoidTrials:
    refs: np.ndarray  # (trials, k, features)
    rows: np.ndarray  # (trials, k)
    metric: Metric

    def scan(self, block: Block) -> np.ndarray:
        distances = block.nearest(self.metric, list(self.refs))[1]
        return np.append(distances.sum(axis=1, dtype=np.float64), len(block.values))

    def advance(self, total: np.ndarray) -> Model:
        costs = total[:-1] / total[-1]
        best = costs.argmin()
        return Model.nearest(self.refs[best], True, medoids=self.rows[best], objective=costs[best], trial_costs=costs)


def _fit(points: Points, k: int, seed: int) -> Model | Step:
    rng, metric, refs = np.random.default_rng(seed), points.metric, points.refs
    trials: list[np.ndarray] = []
    costs: list[float] = []
    gaps: list[np.intp] = []
    for sample in range(SAMPLES):
        size = min(240 + 4 * k, len(points) if sample == SAMPLES - 1 else max(len(points) * 2 // 3, k + 1))
        priority = rng.exponential(size=len(points)) / points.weights
        if trials:
            priority[trials[np.argmin(costs)]] = -1
            priority[gaps[np.argmin(costs)]] = -1  # On tied data a sample can lack a whole group.
        drawn = np.sort(np.argpartition(priority, size - 1)[:size])
        trials.append(drawn[MedoidSearch(points.take(drawn, np.ones(size))).medoids(k)])
        distances = metric.nearest(points.values, [refs[trials[-1]]])[1][0]
        costs.append((distances * points.weights).sum())
        gaps.append(distances.argmax())
    step = MedoidTrials(refs[np.array(trials)], points.rows[np.array(trials)], metric)
    return step.advance(np.append(costs, len(points))) if points.complete else step


clara = Algorithm("clara", _fit, max_rows=None, memory=no_matrix, cost=0.1)
