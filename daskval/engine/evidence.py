"""The `Evidence` that criteria get, on a running sweep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..algorithms import Algorithm
from ..candidates import Candidate, KeptRows
from ..metrics import Metric
from ..models import Labeller
from ..points import Points
from .dataset import Chunk, Dataset
from .runner import added, task
from .sampling import Sample


def _scan(chunk: Chunk, labeller: Labeller, function: Callable[..., np.ndarray], shared: Any) -> np.ndarray:
    return added([function(stripe.values, labeller.labels(stripe), shared) for stripe in chunk.stripes()])


@dataclass
class SweepEvidence:
    """See `criteria.base.Evidence`."""

    data: Dataset
    drawn: Sample
    candidates: Sequence[Candidate]
    kept: KeptRows
    table: Any
    algorithms: dict[str, Algorithm]
    requested: frozenset[str]
    seed: int
    notes: list[str]
    findings: dict[str, Any] = field(default_factory=dict)
    memo: dict[str, Any] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return self.data.n_rows

    @property
    def metric(self) -> Metric:
        return self.data.metric

    @property
    def sample(self) -> Points:
        return self.drawn.points

    def _labeller(self) -> Labeller:
        return Labeller([candidate.fitted for candidate in self.candidates], self.metric)

    def sample_labels(self) -> np.ndarray:
        if "sample labels" not in self.memo:
            self.memo["sample labels"] = self._labeller().labels(self.drawn.block)
        return self.memo["sample labels"]

    def map(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any], stage: str = "") -> list[Any]:
        sent = self.data.runner.constant(shared)
        return self.data.runner.compute([task(function, sent, job) for job in jobs], stage)

    def scan(
        self, function: Callable[[np.ndarray, np.ndarray, Any], np.ndarray], shared: Any, stage: str = ""
    ) -> np.ndarray:
        runner = self.data.runner
        parts = self.data.map(_scan, runner.constant(self._labeller()), function, runner.constant(shared))
        return runner.reduce(added, parts, stage)
