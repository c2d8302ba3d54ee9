"""Turn fitted candidates into measured ones, reusing what a checkpoint holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..candidates import Candidate, KeptRows, Measurement, Score
from ..ranking import only_peels
from ..request import Request
from .checkpoint import Checkpoint
from .dataset import Dataset
from .measuring import Counted, count, estimated_scores, exact_scores
from .plan import Plan
from .sampling import Sample


def _scores(
    data: Dataset,
    plan: Plan,
    live: Sequence[Candidate],
    counted: Counted,
    sample: Sample,
    request: Request,
    checkpoint: Checkpoint,
) -> list[Score]:
    models, fits = [each.fitted for each in live], [plan.fit_key(each.algorithm, each.k) for each in live]
    if plan.scoring == "sampled":

        def in_contention(m: int, score: Score) -> bool:
            peels = only_peels(counted.moments[m].counts, score.clusters, data.n_rows)
            return request.allow_degenerate or not (peels or models[m].flaw)

        # The rows that are drawn depend on the whole field, so an estimate is reused only with the same one.
        key = "estimates", request.precision, request.allow_degenerate, *(part for fit in fits for part in fit)
        if checkpoint.get(key) is None:
            arguments = request.precision, request.random_state, in_contention
            checkpoint.put(key, estimated_scores(data, models, counted, sample, *arguments))
        return checkpoint.get(key)
    keys = [("score", *fit) for fit in fits]
    if missing := [m for m, key in enumerate(keys) if checkpoint.get(key) is None]:
        scores = exact_scores(data, plan.scoring, [models[m] for m in missing], [counted.moments[m] for m in missing])
        for m, score in zip(missing, scores, strict=True):
            checkpoint.put(keys[m], score)
    return [checkpoint.get(key) for key in keys]


def score_candidates(
    data: Dataset, plan: Plan, candidates: Sequence[Candidate], sample: Sample, request: Request, checkpoint: Checkpoint
) -> tuple[list[Candidate], KeptRows, np.ndarray | None]:
    """Also returns the rows that the result keeps and, for small data, every row's labels."""
    candidates = list(candidates)
    places = [at for at, candidate in enumerate(candidates) if not candidate.failure]
    if not places:
        empty = np.empty((0, data.width))
        return (
            candidates,
            KeptRows(np.empty(0, int), np.empty(0), empty, empty, np.empty((len(candidates), 0), int)),
            None,
        )
    live = [candidates[at] for at in places]
    counted = count(data, plan, [each.fitted for each in live], sample, request.random_state, keep=True)
    scores = _scores(data, plan, live, counted, sample, request, checkpoint)
    assert counted.kept is not None
    old = [counted.kept.labels, *([] if counted.labels is None else [counted.labels])]
    new = [np.full((len(candidates), labels.shape[1]), -1, labels.dtype) for labels in old]
    for m, at in enumerate(places):
        measurement = Measurement(counted.moments[m], counted.means[m], scores[m], counted.contingency[m])
        candidate, numbers = replace(live[m], measurement=measurement).largest_first()
        # On wide data these are large, so each old copy goes as soon as there is a new one.
        counted.moments[m], counted.means[m] = candidate.measured.moments, candidate.measured.means
        found = len(candidate.sizes)
        candidate = replace(candidate, k=candidate.k or found)
        if found < 2 and not candidate.fitted.flaw:
            failure = f"It has {'one cluster' if found else 'only noise'}, and a silhouette needs two clusters."
            candidate = Candidate(candidate.algorithm, candidate.k, failure=failure)
        else:
            for before, after in zip(old, new, strict=True):
                after[at] = numbers[before[m]]
        candidates[at] = candidate
    return candidates, replace(counted.kept, labels=new[0]), new[1] if len(new) > 1 else None
