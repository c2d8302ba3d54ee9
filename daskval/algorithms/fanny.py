"""FANNY (Kaufman and Rousseeuw), exponent 2: minimise the sum over clusters of Σ u²u²d / 2Σu².

With w = u²/Σu², the condition for a minimum is u ∝ 1/e, where e = Dw - w'Dw/2. All k iterate that together,
so that one pass over the matrix serves them all.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels import tiles
from ..models import Model
from ..points import Points
from .base import Algorithm
from .pam import MedoidSearch

MAX_CYCLES = 200
COLLAPSED_GAP = 0.01  # Two clusters are one if no membership differs by this share of the largest.
FLOAT64_POINTS = 1024


class _Fit(NamedTuple):
    memberships: np.ndarray  # (k, points)
    objective: float
    gap: float


# Yields w and is sent Dw.
_Update = Generator[np.ndarray, np.ndarray, tuple[np.ndarray, float]]


def _update(u: np.ndarray, weights: np.ndarray) -> _Update:
    """The next memberships, and the objective of these."""
    w = u * u * weights
    mass = w.sum(axis=1, keepdims=True)
    w /= mass
    spread = yield w
    half = np.einsum("ij,ij->i", w, spread)[:, None] / 2
    # e can reach 0 on repeated rows, and go below it for distances that are not Euclidean.
    following = 1 / np.maximum(spread - half, 1e-12 * float(spread.max()) + 1e-300)
    return following / following.sum(axis=0), float((half * mass).sum())


def _smallest_gap(u: np.ndarray) -> float:
    """How far apart the two most alike clusters are, over the points where any cluster peaks."""
    peaks = u[:, u.argmax(axis=1)]
    gaps = np.abs(peaks[:, None] - peaks[None]).max(axis=2) / np.maximum.outer(peaks.diagonal(), peaks.diagonal())
    return float(gaps[np.triu_indices(len(u), 1)].min())


def _descend(u: np.ndarray, weights: np.ndarray, tolerance: float) -> Generator[np.ndarray, np.ndarray, _Fit]:
    """Cycles of two updates and a leap along them (SQUAREM), which is kept only if the objective falls."""
    longest = 1.0
    for _ in range(MAX_CYCLES):
        once, _ = yield from _update(u, weights)
        twice, objective = yield from _update(once, weights)
        step, gap = once - u, _smallest_gap(twice)
        if gap < COLLAPSED_GAP or np.abs(twice - once).max() <= tolerance * gap:
            break
        bend = twice - once - step
        length = min(max(np.sqrt((step**2).sum() / max((bend**2).sum(), 1e-300)), 1.0), longest)
        leap = np.maximum(u + 2 * length * step + length**2 * bend, twice / 10)
        landed, leap_objective = yield from _update(leap / leap.sum(axis=0), weights)
        if leap_objective <= objective * (1 + tolerance**2 * 10):
            u, longest = landed, longest * 3 if length == longest else longest
        else:
            u, longest = twice, max(longest / 3, 1.0)
    return _Fit(once, objective, gap)


def _prepare(points: Points, ks: Sequence[int], seed: int) -> tuple[dict[int, _Fit], np.ndarray]:
    precise, runs = len(points) <= FLOAT64_POINTS, {}
    few = points.thinned(FLOAT64_POINTS, 0)
    search = MedoidSearch(few)
    for k in ks:  # Each starts near PAM's solution.
        searched = search if few.n_distinct(k) >= k and len(few) >= min(2 * k, len(points)) else MedoidSearch(points)
        nearest = points.metric.nearest(points.values, [searched.points.refs[searched.medoids(k)]])[0][0]
        start = np.full((k, len(points)), 0.1 / (k - 1))
        start[nearest, np.arange(len(points))] = 0.9
        runs[k] = _descend(start, points.weights, 1e-7 if precise else 1e-4)
    del searched
    matrix = points.matrix() if precise else points.float32_matrix()
    fits, asked = {}, {k: next(run) for k, run in runs.items()}
    while asked:
        stacked = np.concatenate(list(asked.values()), dtype=matrix.dtype)
        stacked[stacked < 1e-25] = 0  # Subnormal products are slow.
        products = tiles.tile(tiles.DOT, 1.0, matrix, stacked)[:, : len(points)].astype(np.float64)
        for k, product in zip(list(asked), np.split(products, np.cumsum(list(asked))), strict=False):
            try:
                asked[k] = runs[k].send(product)
            except StopIteration as finished:
                fits[k] = finished.value
                del asked[k]
    return fits, points.rows


def _fit(prepared: tuple[dict[int, _Fit], np.ndarray], k: int, seed: int) -> Model:
    fits, rows = prepared
    memberships, objective, gap = fits[k]
    labels = memberships.argmax(axis=0).astype(np.int32)
    collapsed = gap < COLLAPSED_GAP or len(np.unique(labels)) < k
    flaw = "FANNY collapsed: some fuzzy clusters coincide, so their labels are noise." if collapsed else ""
    return Model(labels, details={"memberships": memberships.T.copy(), "rows": rows, "objective": objective}, flaw=flaw)


fanny = Algorithm("fanny", _fit, _prepare, cost=20)
