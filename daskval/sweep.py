"""The method: plan, fit, score, rank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .algorithms import Algorithm
from .candidates import Candidate, KeptRows
from .criteria import CRITERIA, Criterion, choose_criteria
from .data import open_source
from .engine.checkpoint import Checkpoint, open_checkpoint
from .engine.dataset import TRUTH, Dataset
from .engine.evidence import SweepEvidence
from .engine.fitting import Fits
from .engine.given import GivenLabels
from .engine.labelling import Input
from .engine.plan import Plan
from .engine.preparing import prepared
from .engine.sampling import Sample, draw_sample
from .engine.scoring import score_candidates
from .engine.session import open_table, surviving_losses
from .engine.table import Table
from .models import Given, Model
from .notes import method_notes
from .ranking import best_first, ranked, tabulate
from .request import MOST_K, Request
from .result import Result


@dataclass(frozen=True)
class Sweep:
    """Either `algorithms` at each of `ks`, or `labellings` made elsewhere."""

    request: Request
    algorithms: dict[str, Algorithm] = field(default_factory=dict)
    ks: Sequence[int] = ()
    labellings: Mapping[str, Any] = field(default_factory=dict)
    truth: Any = None

    def run(
        self, data: Any, storage_options: Any, checkpoint: Any, client: Any, progress: bool | None, dry: bool = False
    ) -> Any:
        """A `Result`, or with `dry` the `Plan`."""
        request = self.request
        criteria = choose_criteria(
            [request.criterion, *request.extra_criteria], request.distance, self.truth is not None
        )
        columns = dict.fromkeys(each for each in (*self.labellings.values(), self.truth) if isinstance(each, str))
        source = open_source(data, request.reading(columns, storage_options))
        with open_checkpoint(checkpoint, storage_options) as saved, open_table(source, client, progress) as table:
            schema = source.schema
            plan = self._plan(table, table.n_rows, request.pca or len(schema.features), np.dtype(schema.dtype).itemsize)
            if table.n_rows:
                plan.check_memory(table.runner)
            if dry and table.n_rows:
                return plan
            with threadpool_limits(1):  # Dask owns the threads.
                return surviving_losses(lambda: self._sweep(table, criteria, saved), table)

    def _sweep(self, table: Table, criteria: list[Criterion], checkpoint: Checkpoint) -> Result:
        request, seed, metric = self.request, self.request.random_state, self.request.distance
        given = {name: GivenLabels(repr(name), labels, table) for name, labels in self.labellings.items()}
        most_given = max((len(labels.names) for labels in given.values()), default=0)
        if self.truth is not None:
            given[TRUTH] = GivenLabels("truth", self.truth, table, noise=False, most=MOST_K)
        data, survey = prepared(table, request.cleaning(metric), metric, seed, given, request.pca)
        checkpoint.identify(data, survey.digest, seed)
        plan = self._plan(table, data.n_rows, data.width, data.dtype.itemsize, most_given)
        sample = draw_sample(data, survey.sample, plan.sample_rows, seed)

        candidates = Fits(data, plan, sample.points, seed, checkpoint).run(self.ks) if self.algorithms else []
        candidates += [_given_candidate(name, given[name], data.n_rows) for name in self.labellings]
        candidates, kept, labels = score_candidates(data, plan, candidates, sample, request, checkpoint)

        notes = [*table.source.schema.notes, *data.preparation.notes, *method_notes(plan, candidates)]
        ranking, findings = self._rank(data, sample, candidates, kept, criteria, notes)
        origin = Input(table.source, data.preparation, data.metric, True, table.part_lengths, given, survey.digest)
        settings = request.recorded() | {
            "data": table.source.name,
            "k": list(self.ks),
            "algorithms": list(self.algorithms),
        }
        settings |= {"labels": list(self.labellings), "truth": self.truth if isinstance(self.truth, str) else None}
        return Result(
            ranking,
            notes,
            settings,
            findings,
            candidates,
            table.source.schema,
            data.preparation,
            data.metric,
            kept,
            labels,
            origin,
        )

    def _plan(self, table: Table, n_rows: int, width: int, itemsize: int, most_given: int = 0) -> Plan:
        count = sum(len(self.ks) if each.takes_k else 1 for each in self.algorithms.values()) + len(self.labellings)
        request, source = self.request, table.source
        shape = n_rows, width, itemsize, request.distance, self.algorithms, count, max(self.ks, default=most_given)
        return Plan(*shape, request.fit_rows, request.exact, source.window is None, source.reading_bytes)

    def _rank(
        self,
        data: Dataset,
        sample: Sample,
        candidates: list[Candidate],
        kept: KeptRows,
        criteria: list[Criterion],
        notes: list[str],
    ) -> tuple[Any, dict[str, Any]]:
        request, table = self.request, tabulate(candidates, data.n_rows, self.request.allow_degenerate)
        live = [at for at, candidate in enumerate(candidates) if not candidate.failure]
        if not live:
            return table.assign(**{each.name: np.nan for each in criteria}), {"votes": {}}
        named = frozenset([request.criterion, *request.extra_criteria])
        named |= {"stability_all"} if request.criterion == "stability" else set()  # To order by it, all need it.
        survivors, their_rows = [candidates[at] for at in live], replace(kept, labels=kept.labels[live])
        evidence = SweepEvidence(
            data,
            sample,
            survivors,
            their_rows,
            table.iloc[live].copy(),
            self.algorithms,
            named,
            request.random_state,
            notes,
        )
        votes = {}
        for criterion in criteria:
            evidence.table = evidence.table.assign(**criterion.measure(evidence))
            if criterion.name in evidence.table and not np.isnan(merits := criterion.merits(evidence.table)).all():
                winner = survivors[best_first(evidence.table, merits)[0]]
                votes[criterion.name] = (winner.algorithm, winner.k)
        merits = np.full(len(table), np.nan)
        merits[live] = CRITERIA[request.criterion].merits(evidence.table)
        table = table.join(evidence.table.drop(columns=table.columns))
        return ranked(table, candidates, merits, request.precision), evidence.findings | {"votes": votes}


def _given_candidate(name: str, labels: GivenLabels, n_rows: int) -> Candidate:
    model = Model(np.append(np.arange(len(labels.names)), -1), Given(name))
    return Candidate(name, 0, model, rows_fitted=n_rows, names=tuple(labels.names))
