"""The gap statistic (Tibshirani, Walther and Hastie): each algorithm's fit against its fit to uniform data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..algorithms.base import Algorithm, labels_on
from ..algorithms.kmeans import kmeans
from ..kernels.hashing import stream
from ..kernels.moments import Moments
from ..metrics import Metric
from ..points import Points
from .base import Criterion, Evidence, then_by_silhouette
from .sums import Sums

REFERENCES = 20
MOST_ROWS = 2000


@dataclass(frozen=True)
class Box:
    """The data's range along its principal axes."""

    origin: np.ndarray
    edges: np.ndarray  # (axes, features)
    n_rows: int
    metric: Metric

    @staticmethod
    def around(points: Points, n_rows: int) -> Box:
        mean = np.average(points.values, axis=0, weights=points.weights)
        centred = points.values - mean
        weighted = centred * np.sqrt(points.weights)[:, None]
        if len(points) < len(mean):
            axes = np.linalg.svd(weighted, full_matrices=False)[2]
        else:
            axes = np.linalg.eigh(weighted.T @ weighted)[1].T
        along = centred @ axes.T
        return Box(mean + along.min(axis=0) @ axes, np.ptp(along, axis=0)[:, None] * axes, n_rows, points.metric)

    def draw(self, seed: int) -> Points:
        values = self.origin + np.random.default_rng(seed).random((self.n_rows, len(self.edges))) @ self.edges
        if self.metric.spherical:
            values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
        return Points(values, np.arange(self.n_rows), np.ones(self.n_rows), self.metric, True)


def _distortion(points: Points, labels: np.ndarray | None) -> float:
    return np.nan if labels is None else Moments.of(points.values, labels + 1, int(labels.max()) + 2).scatter.sum()


def _by_chance(shared: tuple[Box, list[tuple[Algorithm | None, list[int]]]], seed: int) -> np.ndarray:
    """On one reference set: the distortion of one cluster, then that of each algorithm at each of its k."""
    box, refits = shared
    points = box.draw(seed)
    distortions = [_distortion(points, np.zeros(len(points), int))]
    for algorithm, ks in refits:
        seen = points if algorithm or box.metric.spherical else _euclidean(points)
        distortions += [_distortion(points, labels) for labels in labels_on(algorithm or kmeans, seen, ks, seed)]
    return np.array(distortions)


def _euclidean(points: Points) -> Points:
    return Points(points.values, points.rows, points.weights, Metric("euclidean"), True)


def _refits(evidence: Evidence, counts: np.ndarray) -> tuple[list[tuple[Algorithm | None, list[int]]], np.ndarray]:
    """What to fit to a reference, and each candidate's place in the results. None: k-means stands in."""
    wanted = []
    for candidate, count in zip(evidence.candidates, counts, strict=True):
        algorithm = evidence.algorithms.get(candidate.algorithm)
        own = algorithm is not None and algorithm.takes_k and not algorithm.takes_dask_array
        wanted.append((candidate.algorithm, candidate.k) if own else ("", int(count)))
    fits = sorted(set(wanted))
    names = dict.fromkeys(name for name, _ in fits)
    refits = [(evidence.algorithms.get(name), [k for each, k in fits if each == name]) for name in names]
    return refits, 1 + np.array([fits.index(each) for each in wanted])


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    sums, n = Sums.of(evidence), evidence.n_rows
    size = min(n, max(MOST_ROWS, 2 * int(sums.k.max())))
    (box,) = evidence.map(Box.around, evidence.sample, [size])
    refits, places = _refits(evidence, sums.k)
    seeds = [stream(evidence.seed, "gap", reference) for reference in range(REFERENCES)]
    by_chance = np.array(evidence.map(_by_chance, (box, refits), seeds, "Gap"))[:, np.append(0, places)]
    k, fitted = np.append(1, sums.k), np.append(sums.total.scatter.sum(), sums.distortion)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Per degree of freedom, so that references with fewer rows than the data are on its scale.
        logs = np.log(by_chance / (size - k))
        gaps = logs.mean(axis=0) - np.log(fitted / (n - k))
        errors = logs.std(axis=0, ddof=1) * np.sqrt(1 + 1 / REFERENCES)
    if size < n:
        evidence.notes.append(f"gap uses reference sets of {size:,} rows, and gap_se is their standard error.")
    evidence.findings["gap_of_one_cluster"] = float(gaps[0])
    if (gaps[0] >= gaps - errors)[1:].all():
        evidence.notes.append("By the gap statistic, no candidate is better than leaving the rows in one cluster.")
    return {"gap": gaps[1:], "gap_se": errors[1:]}


def one_standard_error(table: pd.DataFrame) -> np.ndarray:
    """Each algorithm's smallest k whose gap is within a standard error of the next k's; then the best silhouette."""
    table = table.reset_index(drop=True)
    chosen = np.where(table["gap"].isna(), np.nan, 0)
    known = table[table["gap"].notna()].sort_values("n_clusters", kind="stable")
    # Labellings made elsewhere have a name each, so they form one curve, of the best at each k.
    if known["algorithm"].is_unique:
        known = known.loc[known.groupby("n_clusters")["gap"].idxmax()].assign(algorithm="")
    for _, curve in known.groupby("algorithm"):
        gaps, errors = curve["gap"].to_numpy(), curve["gap_se"].to_numpy()
        chosen[curve.index[np.argmax(np.append(gaps[:-1] >= gaps[1:] - errors[1:], True))]] = 1
    return then_by_silhouette(table, chosen)


def _has_uniform_reference(metric: Metric) -> bool:
    return metric.scales_tables or metric.euclidean or metric.spherical


gap = Criterion("gap", _measure, one_standard_error, needs=("chance_fit",), honours=_has_uniform_reference)
