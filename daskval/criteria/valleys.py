"""Is there a line along which the rows form two humps?

A convex part of one convex blob has a single hump along any line. The lines tried are the columns, the principal
axes, and those that join neighbouring groups of a Ward tree. None depends on the candidates.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..algorithms.linkage import ward
from ..metrics import Metric
from ..points import Points

BINS = 48
WINDOWS = (2, 4, 6, 9)  # In bins.
DEPTH = 0.9  # However many rows there are, a valley must be below this share of its peaks.
GROUP_COUNTS = (2, 3, 4, 6, 9, 14, 22, 36)
WARD_ROWS = 600
MOST_AXES = 12
MOST_COLUMNS = 128
_EUCLIDEAN = Metric("euclidean")
_BIN = np.arange(BINS)


def principal_scores(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """On the leading axes. Few rows get few axes, among which chance could else find a gap."""
    scaled = centred * np.sqrt(weights)[:, None]
    if centred.shape[1] > MOST_COLUMNS:  # Subspace iteration, as the whole covariance would cost width³.
        basis = np.random.default_rng(0).normal(size=(centred.shape[1], 2 * MOST_AXES))
        for _ in range(4):
            basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
        return principal_scores(centred @ basis, weights)
    axes = np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1]
    return centred @ axes[:, : int(np.clip(len(centred) // 30, 2, MOST_AXES))]


def _histograms(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of lines (lines, rows) between -1 and 1, scaled so that counts vary as those of unweighted rows would."""
    bins = np.clip((places + 1) * (BINS / 2) + 1, 0, BINS + 1).astype(np.intp)
    mass, squares = (np.array([np.bincount(line, w, BINS + 2)[1:-1] for line in bins]) for w in (weights, weights**2))
    return mass / np.maximum(squares / np.maximum(mass, 1), 1).max(axis=1, keepdims=True)


def along_axes(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Histograms (lines, bins) of the columns; of the widest, if they are many."""
    spread = np.sqrt(weights @ centred**2 / weights.sum())
    widest = np.argsort(-spread, kind="stable")[:MOST_COLUMNS]
    return _histograms(centred.T[widest] / (3.2 * np.where(spread > 0, spread, 1)[widest, None]), weights)


def between_groups(scores: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """For ever more groups, the histograms along the line from each to its nearest."""
    counts = [k for k in GROUP_COUNTS if k <= max(2, len(scores) // 40)]
    rows = np.random.default_rng(0).permutation(len(scores))[:WARD_ROWS]
    assert ward.prepare is not None
    tree = ward.prepare(Points(scores[rows], np.arange(len(rows)), weights[rows], _EUCLIDEAN), counts, 0)
    for k in counts:
        view = np.ascontiguousarray(scores[:, :k])
        centres = _means(view[rows], tree.cut(k).table, weights[rows])
        for _ in range(3):
            centres = _means(view, _EUCLIDEAN.nearest(view, [centres])[0][0], weights)
        apart = ((centres[:, None] - centres) ** 2).sum(axis=2)
        if len(centres) > 1:
            squared = (centres**2).sum(axis=1)[:, None] - 2 * centres @ view.T  # Less each row's own square.
            pairs = sorted({(min(pair), max(pair)) for pair in enumerate(apart.argsort(axis=1)[:, 1].tolist())})
            yield np.vstack([_through_border(a, b, squared, apart, weights) for a, b in pairs])


def _means(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels, weights)
    sums = np.column_stack([np.bincount(labels, weights * column) for column in values.T])
    return sums[sizes > 0] / sizes[sizes > 0, None]


def _through_border(a: int, b: int, squared: np.ndarray, apart: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Only rows in line with the border of a and b count: the groups themselves narrow there, faking a valley."""
    offset = (squared[a] - squared[b]) / max(2 * apart[a, b], 1e-300)  # The centres are at -1/2 and 1/2.
    near = np.flatnonzero(np.abs(offset) < 1.4)
    on_border = squared[:, near] + (apart[:, a] - apart[:, b])[:, None] * offset[near]
    on_border[b] = np.inf
    inside = near[on_border[a] <= on_border.min(axis=0)]
    return _histograms(offset[None, inside] / 1.4, weights[inside])


def _running_totals(counts: np.ndarray) -> np.ndarray:
    return np.hstack([np.zeros((len(counts), 1)), counts.cumsum(axis=1)])


def valley_depth(counts: np.ndarray) -> float:
    """The most standard errors by which a window holds fewer rows than windows on both sides of it."""
    totals, depth = _running_totals(counts), 0.0
    for width in WINDOWS:
        held = totals[:, width:] - totals[:, :-width]
        left = np.maximum.accumulate(held, axis=1)[:, : -2 * width]
        right = np.maximum.accumulate(held[:, ::-1], axis=1)[:, ::-1][:, 2 * width :]
        peak, valley = DEPTH * np.minimum(left, right), held[:, width:-width]
        depth = max(depth, (np.sqrt(2 * peak + 0.75) - np.sqrt(2 * valley + 0.75)).max())  # Anscombe's transform.
    return float(depth)


def _rising(counts: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Isotonic regression of the bins up to `last`, by its max-min formula."""
    totals, span = _running_totals(counts), _BIN - _BIN[:, None] + 1
    means = (totals[:, None, 1:] - totals[:, :-1, None]) / np.maximum(span, 1)
    means = np.where(last[:, None, None] >= _BIN, means, np.inf)
    return np.where(span > 0, np.minimum.accumulate(means[:, :, ::-1], axis=2)[:, :, ::-1], 0).max(axis=1)


def _one_hump(counts: np.ndarray) -> np.ndarray:
    mode = (counts @ np.exp(-((_BIN - _BIN[:, None]) ** 2) / 8)).argmax(axis=1)
    return np.where(mode[:, None] >= _BIN, _rising(counts, mode), _rising(counts[:, ::-1], BINS - 2 - mode)[:, ::-1])


def _two_bells(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two Gaussians of one spread, by EM from the best cut: the curve, their gap in s.d., and the smaller's rows."""
    n, below, moment = counts.sum(axis=1, keepdims=True), counts.cumsum(axis=1), (counts * _BIN).cumsum(axis=1)
    between = (moment[:, -1:] * below - moment * n) ** 2 / np.maximum(below * (n - below), 1e-9)
    first = between.argmax(axis=1)[:, None] >= _BIN
    bells = np.array([first, ~first], float)
    for _ in range(12):
        mass = bells * (counts / bells.sum(axis=0))
        sizes = mass.sum(axis=2, keepdims=True) + 1e-9
        means = (mass @ _BIN)[..., None] / sizes
        squares = (_BIN - means) ** 2
        variance = (mass * squares).sum(axis=(0, 2))[:, None] / n + 0.01
        bells = sizes * np.exp(-np.minimum(squares / (2 * variance), 200))
    return bells.sum(axis=0), ((means[1] - means[0]) / np.sqrt(variance))[:, 0], sizes.min(axis=0)[:, 0]


def bell_gap(counts: np.ndarray) -> float:
    """The widest gap, in s.d., between two Gaussians that fit a line about as well as any single hump; else 0.

    This sees a small group beside a large one, where the valley is too shallow to count. The limits, two of them in
    log-likelihood, were set on simulated blobs: see `benchmarks/choice.py structure`.
    """
    counts = counts[counts.sum(axis=1) >= 50]
    curves, gaps, smaller = _two_bells(counts)
    clear = (smaller >= 25) & ((gaps - 3) * np.minimum(smaller, 100) >= 28)
    counts = counts[clear]
    flat = (counts.cumsum(axis=1) > 0) & (counts[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    fits = np.array([curves[clear], _one_hump(counts), flat])
    bells, hump, level = (counts * np.log(np.maximum(fits / fits.sum(axis=2, keepdims=True), 1e-12))).sum(axis=2)
    head_start = 4.5 + 0.02 * np.minimum(counts.sum(axis=1), 1000)  # A free-form hump bends to every bin.
    return float(gaps[clear][(bells > hump - head_start) & (bells > level + 10)].max(initial=0))
