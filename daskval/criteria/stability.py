"""Stability (Hennig, 2007): how much of each cluster its algorithm finds again in bootstrap samples."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..algorithms.base import Algorithm, labels_on
from ..kernels.hashing import stream
from ..points import Points
from ..ranking import best_first
from .base import Criterion, Evidence
from .same_partition import first_finders

RESAMPLES = 100
RESAMPLES_PER_TASK = 10
LEADING_PARTITIONS = 5

_Member = tuple[int, int, int]  # A candidate's position, the k that it is fitted with, and its number of clusters.


def cross_table(one: np.ndarray, other: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The weight that each of the k clusters of `one` shares with each of `other`. Row and column 0 are noise."""
    span = int(other.max()) + 2
    return np.bincount((one.astype(np.int64) + 1) * span + other + 1, weights, (k + 1) * span).reshape(-1, span)


def _best_jaccard(table: np.ndarray) -> np.ndarray:
    """Each cluster's with its closest match; NaN for one with no row in the sample."""
    sizes, shared = table[1:].sum(axis=1), table[1:, 1:]
    union = sizes[:, None] + table[:, 1:].sum(axis=0) - shared
    return np.where(sizes > 0, (shared / np.maximum(union, 1)).max(axis=1, initial=0), np.nan)


def _resample(
    shared: tuple[Points, np.ndarray, Mapping[str, Algorithm]], job: tuple[str, Sequence[_Member], Sequence[int]]
) -> list[np.ndarray]:
    """For each member, its Jaccard coefficients (resamples, clusters)."""
    (points, labels, algorithms), (name, members, seeds) = shared, job
    found: list[list[np.ndarray]] = [[] for _ in members]
    for seed in seeds:
        drawn = np.unique(np.random.default_rng(seed).integers(len(points), size=len(points)))
        sample = points.take(drawn)
        most = min(len(sample) - 1, sample.n_distinct(max(k for _, k, _ in members)))
        ks = [k for _, k, _ in members if k <= most]
        refits = dict(zip(ks, labels_on(algorithms[name], sample, ks, seed) if ks else [], strict=True))
        for scores, (at, k, n_clusters) in zip(found, members, strict=True):
            again = np.full(len(sample), -1) if (refit := refits.get(k)) is None else refit
            scores.append(_best_jaccard(cross_table(labels[at, drawn], again, sample.weights, n_clusters)))
    return [np.array(scores) for scores in found]


def _chosen(evidence: Evidence) -> Sequence[int]:
    """The leaders: the finders of the best partitions by silhouette, or by consensus if named, and both winners."""
    ordering = "consensus" if "consensus" in evidence.requested else "silhouette"
    if "stability_all" in evidence.requested:
        return range(len(evidence.candidates))
    table, firsts = evidence.table, first_finders(evidence)
    orders = {name: firsts[best_first(table, table[name].to_numpy())].tolist() for name in ("consensus", "silhouette")}
    leading = [*dict.fromkeys(orders[ordering])][:LEADING_PARTITIONS] + [order[0] for order in orders.values()]
    return np.flatnonzero(np.isin(firsts, leading)).tolist()


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    candidates, column = evidence.candidates, np.full(len(evidence.candidates), np.nan)
    if not evidence.algorithms:
        evidence.notes.append("Stability was not measured: labels made elsewhere come with no algorithm to run again.")
        return {"stability": column}
    members: dict[str, list[_Member]] = {}
    for at in _chosen(evidence):
        name, k = candidates[at].algorithm, candidates[at].k
        members.setdefault(name, []).append((at, k * evidence.algorithms[name].takes_k, len(candidates[at].sizes)))
    seeds = [stream(evidence.seed, "stability", number) for number in range(RESAMPLES)]
    batches = [seeds[at : at + RESAMPLES_PER_TASK] for at in range(0, RESAMPLES, RESAMPLES_PER_TASK)]
    points, jobs = (
        evidence.kept.points(evidence.metric),
        [(*each, batch) for each in members.items() for batch in batches],
    )
    done = iter(evidence.map(_resample, (points, evidence.kept.labels, evidence.algorithms), jobs, "Resampling"))
    evidence.findings["stability"] = []
    for name, own in members.items():
        for (at, _, _), *parts in zip(own, *(next(done) for _ in batches), strict=True):
            scores = np.ma.masked_invalid(np.vstack(parts)).mean(axis=0)
            column[at] = scores.mean()
            evidence.findings["stability"].append((name, candidates[at].k, scores.filled(np.nan)))
    if not points.complete:
        evidence.notes.append(f"Stability was measured by resampling {len(points):,} weighted rows.")
    return {"stability": column}


stability = Criterion("stability", _measure, needs=("consensus",))
stability_all = Criterion("stability_all", lambda evidence: {}, lambda table: table["stability"], needs=("stability",))
