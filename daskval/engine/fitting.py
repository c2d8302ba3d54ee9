"""Fit every algorithm at every k in parallel, then run the passes that some fits ask for, sharing each read."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ..algorithms.base import Algorithm, Outcome, fit_each_k
from ..candidates import Candidate
from ..models import Model, Nearest, Step
from ..points import Points
from .checkpoint import Checkpoint
from .dataset import Chunk, Dataset
from .plan import Plan
from .runner import added, task
from .scratch import ScratchLost

_turns = threading.Condition()
_reserved = 0


@contextmanager
def _memory_turn(needed: int, budget: int) -> Iterator[None]:
    """Wait until this process has room, so that its threads do not all build their matrices at once."""
    global _reserved
    with _turns:
        _turns.wait_for(lambda: _reserved == 0 or _reserved + needed <= budget)
        _reserved += needed
    try:
        yield
    finally:
        with _turns:
            _reserved -= needed
            _turns.notify_all()


def _fit(algorithm: Algorithm, points: Points, ks: Sequence[int], seed: int, needed: int, budget: int) -> list[Outcome]:
    with _memory_turn(needed, budget):
        return fit_each_k(algorithm, points, ks, seed)


def _scan(chunk: Chunk, steps: Sequence[Step]) -> list[np.ndarray]:
    totals = ([step.scan(stripe) for step in steps] for stripe in chunk.stripes())
    return reduce(lambda total, more: _add_each([total, more]), totals)


def _add_each(parts: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [added(column) for column in zip(*parts, strict=True)]


def _anchors(sample: Points, count: int, seed: int) -> Points:
    return sample.anchors(count, seed)


def _obstacle(algorithm: Algorithm, k: int, points: Points, n_rows: int, n_distinct: int) -> str:
    if not algorithm.honours(points.metric):
        return f"{algorithm.name} cannot honour the {points.metric.name} metric. Use another algorithm, such as pam."
    if k >= n_rows:
        return f"k={k} needs at least {k + 1} rows, but the data has {n_rows}. Lower k."
    if n_distinct == 1:
        return "All rows are equal, so there is nothing to cluster. Check which columns were used."
    if k > n_distinct:
        return f"k={k} needs {k} distinct rows, but the data has only {n_distinct}. Lower k."
    if k > len(points):
        return f"k={k} is more than the {len(points)} rows that are fitted. Raise fit_rows."
    return ""


class Fits:
    """The fits of one sweep."""

    def __init__(self, data: Dataset, plan: Plan, sample: Points, seed: int, checkpoint: Checkpoint) -> None:
        self.data, self.plan, self.sample, self.seed, self.checkpoint = data, plan, sample, seed, checkpoint
        self.runner = data.runner
        self.points = {False: sample}
        if any(map(plan.on_anchors, plan.algorithms.values())):
            self.points[True] = self.runner.compute([task(_anchors, sample, plan.n_anchors, seed)])[0]
        self.outcomes: dict[tuple[str, int], Outcome] = {}

    def run(self, ks: Sequence[int]) -> list[Candidate]:
        n_distinct, jobs = self.sample.n_distinct(max(ks)), []
        for name, algorithm in self.plan.algorithms.items():
            points, wanted = self.points[self.plan.on_anchors(algorithm)], []
            for k in ks if algorithm.takes_k else [0]:
                known = _obstacle(algorithm, k, points, self.plan.n_rows, n_distinct) or self.checkpoint.get(
                    self.plan.fit_key(name, k)
                )
                self.outcomes[name, k] = known or ""
                wanted += [] if known else [k]
            jobs += [(name, wanted)] if wanted and algorithm.prepare else [(name, [k]) for k in wanted]
        jobs.sort(key=lambda job: (-self.plan.algorithms[job[0]].cost, -job[1][0]))
        self._fit_on_workers([job for job in jobs if not self.plan.algorithms[job[0]].takes_dask_array])
        for name, wanted in jobs:
            if (algorithm := self.plan.algorithms[name]).takes_dask_array:
                with self.data.as_dask_array() as array:
                    points = self.points[self.plan.on_anchors(algorithm)]
                    outcomes = fit_each_k(algorithm, (array, points), wanted, self.seed)
                if any(
                    str(each).startswith(("ScratchLost:", "KilledWorker:"))
                    for each in outcomes
                    if isinstance(each, str)
                ):
                    raise ScratchLost(name)  # The cluster's fault, not the estimator's.
                self._record(name, wanted, outcomes)
        self._finish_steps()
        return self._candidates()

    def _record(self, name: str, ks: Sequence[int], outcomes: Sequence[Outcome]) -> None:
        for k, outcome in zip(ks, outcomes, strict=True):
            self.outcomes[name, k] = outcome
            # A failure may have been the machine's, so the next run tries again.
            self.checkpoint.put(self.plan.fit_key(name, k), outcome, durable=not isinstance(outcome, str))

    def _fit_on_workers(self, jobs: list[tuple[str, list[int]]], alone: bool = False) -> None:
        budget, killed = self.plan.check_memory(self.runner), []
        # Left free for the fits themselves: as much again, which is what two of their own matrices take.
        roomy = 0 < 2 * (kept := self.plan.kept_matrix_bytes()) <= budget
        budget -= kept * roomy
        sent = {
            on_anchors: self.runner.constant(replace(points, roomy=True) if roomy else points)
            for on_anchors, points in self.points.items()
            if jobs
        }

        def done(position: int, outcomes: Any) -> None:
            name, ks = jobs[position]
            if not isinstance(outcomes, Exception):
                self._record(name, ks, outcomes)
            elif alone:
                self._record(
                    name, ks, ["The fit killed its worker, repeatedly: it crashed or ran out of memory."] * len(ks)
                )
            else:
                killed.append(jobs[position])

        tasks = []
        for name, ks in jobs:
            algorithm = self.plan.algorithms[name]
            points, needed = sent[self.plan.on_anchors(algorithm)], self.plan.fit_bytes(algorithm)
            tasks.append(task(_fit, algorithm, points, ks, self.seed, needed, budget))
        self.runner.each(tasks, "Fitting", done)
        for job in killed:  # Dask blames every task on a dead worker; only the guilty one dies alone as well.
            self._fit_on_workers([job], alone=True)

    def _finish_steps(self) -> None:
        while live := {key: step for key, step in self.outcomes.items() if not isinstance(step, Model | str)}:
            scans = self.data.map(_scan, self.runner.constant(list(live.values())))
            totals = self.runner.reduce(_add_each, scans, "Refining")
            for ((name, k), step), total in zip(live.items(), totals, strict=True):
                self._record(name, [k], [step.advance(total)])

    def _candidates(self) -> list[Candidate]:
        routers = {key: Nearest(each.refs, each.rows if each.complete else None) for key, each in self.points.items()}
        candidates = []
        for (name, k), outcome in self.outcomes.items():
            if isinstance(outcome, Model):
                on_anchors = self.plan.on_anchors(self.plan.algorithms[name])
                rows = self.plan.n_rows if outcome.all_rows else len(self.points[on_anchors])
                model = outcome if outcome.router else replace(outcome, router=routers[on_anchors])
                candidates.append(Candidate(name, k, model, rows_fitted=rows))
            else:
                candidates.append(Candidate(name, k, failure=str(outcome)))
        return candidates
