"""Count, sum and score many models over all rows, by whichever method the plan chose."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from dask.delayed import Delayed
from dask.utils import format_time

from ..candidates import KeptRows, Score
from ..kernels.hashing import stream
from ..kernels.moments import Moments
from ..models import Labeller, Model
from . import estimate, pairs
from .by_means import by_means
from .by_sorting import by_sorting
from .dataset import TRUTH, Dataset
from .draws import Draw, Drawn, Rarity, Rate
from .plan import EXACT_ROWS, Plan
from .runner import FAN_IN, fold, task
from .sampling import Sample
from .tally import Request, Tally, tally

KEPT_ROWS = 5000
KEPT_BYTES = 16 * 2**20
KEPT_PER_CLUSTER = 20.0


@dataclass(frozen=True)
class Counted:
    """The labelling pass, per model."""

    labeller: Labeller
    moments: list[Moments]
    means: list[np.ndarray]
    contingency: list[np.ndarray | None]
    kept: KeptRows | None
    labels: np.ndarray | None  # (models, input rows), if the rows are few
    first_round: tuple[Draw, Delayed] | None

    @property
    def sizes(self) -> np.ndarray:
        return np.concatenate([each.counts for each in self.moments])


def _without_pool(total: Tally, pooled: bool) -> Tally:
    return replace(total, drawn=total.drawn[: len(total.drawn) - pooled])


def _pool(total: Tally) -> Drawn:
    return total.drawn[-1]


def _pass(data: Dataset, request: Request, pooled: bool, stage: str) -> tuple[Tally, Delayed]:
    """The tally, and the pool of rows for an estimate, which stays on the workers."""
    extra = any(draw.as_given for draw in request.draws)
    parts = data.map(tally, data.runner.constant(request), extra=extra)
    large = sum(request.labeller.n_cells) * data.width > 2**19
    total = fold(Tally.merge, parts, 2 if large else FAN_IN)  # A merge holds all that it merges.
    summary, pool = data.runner.persist(
        [task(_without_pool, total, pooled), task(_pool if pooled else bool, total)], stage, parts
    )
    return data.runner.compute([summary])[0], pool


def _kept_draw(data: Dataset, judged: Callable[[], tuple[Rarity, np.ndarray]], sample: Sample, seed: int) -> Draw:
    size = int(np.clip(KEPT_BYTES // data.row_bytes, 1000, KEPT_ROWS))
    if data.n_rows <= size:
        return Draw(None, (), seed, as_given=True)
    (rarity, sampled), rate = judged(), Rate("kept", KEPT_PER_CLUSTER, 0.9 * size / data.n_rows)
    while rate.per_cluster > 3 and rate.expected(sampled, sample.points.weights) > 1.5 * size:
        rate = replace(rate, per_cluster=rate.per_cluster * 0.8)
    return Draw(rarity, (rate,), seed, as_given=True)


def count(data: Dataset, plan: Plan, models: Sequence[Model], sample: Sample | None, seed: int, keep: bool) -> Counted:
    """One pass. `keep` also draws what a result needs: the rows that it shows, and all labels of small data."""
    labeller, metric, preparation = Labeller(models, data.metric), data.metric, data.preparation
    draws, pooled = [], plan.scoring == "sampled"
    if sample is not None:
        judged = cache(partial(Rarity.judged, labeller, sample, seed))
        draws += [_kept_draw(data, judged, sample, seed)] if keep else []
        if pooled:
            draws.append(estimate.design(*judged(), sample.points.weights, data.row_bytes, stream(seed, "round", 0)))
    invertible = metric.keeps_coordinates and not preparation.projections
    request = Request(
        labeller,
        tuple(draws),
        raw_means=keep and not invertible and metric.name != "precomputed",
        n_classes=len(data.given[TRUTH].names) if TRUTH in data.given else 0,
        all_labels=keep and data.n_rows <= EXACT_ROWS,
    )
    total, pool = _pass(data, request, pooled, "Labelling")

    moments, means, contingency = [], [], []
    for table, router, k in zip(labeller.tables, labeller.router_of, np.diff(labeller.offsets), strict=True):
        moments.append(total.moments[router].pooled(table, k))
        if total.raw:
            raw = total.raw[router].pooled(table, k).means
            if preparation.on_gaps == "keep":
                sums, present = np.hsplit(raw, 2)
                raw = sums / np.where(present > 1e-15, present, np.nan)
            means.append(raw)
        else:
            means.append(moments[-1].means * preparation.scale + preparation.center if invertible else np.empty((k, 0)))
        contingency.append(np.zeros((k + 1, request.n_classes), np.int64) if request.n_classes else None)
        if (counts := contingency[-1]) is not None:
            np.add.at(counts, table, total.contingency[router])
    kept = _kept_rows(total.drawn[0], draws[0], labeller) if keep else None
    labels = np.concatenate(total.labels, axis=1) if total.labels else None
    return Counted(labeller, moments, means, contingency, kept, labels, (draws[-1], pool) if pooled else None)


def _kept_rows(drawn: Drawn, draw: Draw, labeller: Labeller) -> KeptRows:
    assert drawn.raw is not None
    weights = 1 / draw.rates[0].chance(drawn.rarity) if draw.rates else np.ones(len(drawn.rows))
    labels = labeller.labels_of(drawn.cells)
    return KeptRows(drawn.rows, weights, drawn.raw.values, np.concatenate(drawn.pieces), labels, drawn.raw.extra)


def exact_widths(
    data: Dataset, method: str, labeller: Labeller, moments: Sequence[Moments], per_row: bool = False
) -> list[Delayed]:
    """Tasks that give `Widths`; for one labelling, of consecutive rows."""
    sizes = np.concatenate([each.counts for each in moments])
    if method == "means":
        return by_means(data, labeller, moments, per_row)
    if method == "sorted":
        return by_sorting(data, labeller, sizes, per_row)
    if data.n_rows > EXACT_ROWS and data.metric.name != "precomputed":
        seconds = pairs.expected_seconds(data.metric, data.width, data.dtype, data.n_rows, data.runner.threads)
        print(f"Exact silhouettes of {data.n_rows:,} rows should take about {format_time(seconds)}.", file=sys.stderr)
    return pairs.by_pairs(data, labeller, sizes, per_row)


def exact_scores(data: Dataset, method: str, models: Sequence[Model], moments: Sequence[Moments]) -> list[Score]:
    labeller = Labeller(models, data.metric)
    totals = data.runner.reduce(pairs.Widths.join, exact_widths(data, method, labeller, moments), "Scoring").totals
    return [
        Score(float(sums.sum() / data.n_rows), sums / np.maximum(each.counts, 1), 0.0, np.zeros(len(sums)))
        for sums, each in zip(np.split(totals, labeller.offsets[1:-1]), moments, strict=True)
    ]


def estimated_scores(
    data: Dataset,
    models: Sequence[Model],
    counted: Counted,
    sample: Sample,
    precision: float,
    seed: int,
    in_contention: Callable[[int, Score], bool],
) -> list[Score]:
    """Everyone gets the first round. Further rounds, a pass each, go to those who might be best."""
    assert counted.first_round is not None
    draw, pool = counted.first_round
    batches = estimate.run_round(data.runner, pool, draw, counted.labeller, counted.sizes, 0)
    shares = [each.counts / data.n_rows for each in counted.moments]
    scores = [each.score(share) for each, share in zip(batches, shares, strict=True)]
    spent = 0
    for number in range(1, 2**31):
        rivals = [m for m, score in enumerate(scores) if in_contention(m, score)] or range(len(scores))
        bar = max(scores[m].overall - scores[m].margin for m in rivals) - precision
        leaders = [m for m in rivals if scores[m].overall + scores[m].margin >= bar and not scores[m].exact]
        short = [m for m in leaders if scores[m].margin > precision]
        if not short:
            break
        more, columns = estimate.further_effort(
            [scores[m] for m in short], [batches[m].bias(shares[m]) for m in short], precision
        )
        chosen, moments = [models[m] for m in leaders], [counted.moments[m] for m in leaders]
        labeller = Labeller(chosen, data.metric)
        pairs_per_batch = estimate.BATCH_ROWS * 2 * columns * np.diff(labeller.offsets).max()
        if (spent + more) * pairs_per_batch > data.n_rows**2:
            for m, score in zip(leaders, exact_scores(data, "pairs", chosen, moments), strict=True):
                scores[m] = score
            continue
        rarity, sampled = Rarity.judged(labeller, sample, seed)
        effort = stream(seed, "round", number), min(more, estimate.MOST_BATCHES), columns
        draw = estimate.design(rarity, sampled, sample.points.weights, data.row_bytes, *effort)
        pool = _pass(data, Request(labeller, (draw,), moments=False), True, "Sampling the leaders")[1]
        sizes = np.concatenate([each.counts for each in moments])
        for m, fresh in zip(leaders, estimate.run_round(data.runner, pool, draw, labeller, sizes, number), strict=True):
            batches[m] = batches[m].plus(fresh)
            scores[m] = batches[m].score(shares[m])
        spent += draw.rates[0].turns
    return scores
