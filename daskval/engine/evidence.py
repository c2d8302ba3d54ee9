"""The `Evidence` that criteria get, on a running sweep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..algorithms import Algorithm
from ..candidates import Candidate, KeptRows
from ..criteria.base import EXACT_ROWS
from ..metrics import Metric
from ..models import Labeller
from ..points import Points
from .dataset import Chunk, Dataset
from .runner import added, fold, task
from .sampling import Sample

GATHERED_BYTES = 128 * 2**20  # The most rows that are brought together on one worker.


def _scan(chunk: Chunk, labeller: Labeller, function: Callable[..., np.ndarray], shared: Any) -> np.ndarray:
    return added([function(stripe.values, labeller.labels(stripe), shared) for stripe in chunk.stripes()])


_Labelled = tuple[Points, np.ndarray]


def _labelled(chunk: Chunk, labeller: Labeller) -> _Labelled:
    block, labels = chunk.block, np.hstack([labeller.labels(stripe) for stripe in chunk.stripes()])
    assert block.rows is not None
    return Points(block.values, block.rows, np.ones(len(block.rows)), labeller.metric, True), labels


def _joined(parts: Sequence[_Labelled]) -> _Labelled:
    values = np.vstack([points.values for points, _ in parts])
    rows = np.concatenate([points.rows for points, _ in parts])
    return Points(values, rows, np.ones(len(rows)), parts[0][0].metric, True), np.hstack([each for _, each in parts])


def _on_rows(function: Callable[..., Any], labelled: _Labelled, job: Any) -> Any:
    return function(*labelled, job)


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

    def map_rows(
        self, function: Callable[[Points, np.ndarray, Any], Any], jobs: Sequence[Any], stage: str = ""
    ) -> list[Any]:
        data, runner = self.data, self.data.runner
        if not self.sample.complete and self.n_rows <= min(EXACT_ROWS, GATHERED_BYTES // data.row_bytes):
            labelled = fold(_joined, data.map(_labelled, runner.constant(self._labeller())), fan_in=2**20)
        else:  # A view with a memo of its own, since what jobs share there may depend on the labels.
            labelled = runner.constant((replace(self.sample), self.sample_labels()))
        return runner.compute([task(_on_rows, function, labelled, job) for job in jobs], stage)

    def scan(
        self, function: Callable[[np.ndarray, np.ndarray, Any], np.ndarray], shared: Any, stage: str = ""
    ) -> np.ndarray:
        runner = self.data.runner
        parts = self.data.map(_scan, runner.constant(self._labeller()), function, runner.constant(shared))
        return runner.reduce(added, parts, stage)
