"""A Gaussian mixture with full covariances, by EM: several short starts, the best to convergence, then all rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..kernels import tiles
from ..kernels.gaussians import fill_log_densities, gather_members
from ..metrics import Metric
from ..models import Block, Model, Step
from ..plain import storable
from ..points import Points
from .base import Algorithm
from .kmeans import Solver, best_of, has_centres

RIDGE = 1e-6  # Of each column's variance within the k-means clusters.
TOLERANCE = 2e-4  # In log-likelihood per row.
MAX_ITERATIONS = 100
START_POINTS = 2048
START_ITERATIONS = 6
STRETCH_VALUES = 2**16  # Rows are taken in stretches that stay in the cache.
MOST_SUMS = 2**18  # Beyond this many covariances, a pass over all rows refines only the weights and means.


def _stretches(values: np.ndarray) -> Iterator[slice]:
    step = min(max(STRETCH_VALUES // values.shape[1], 512), 4096)
    return (slice(start, start + step) for start in range(0, len(values), step))


@storable
@dataclass(frozen=True, eq=False)
class Mixture:
    """The cell is the most probable component."""

    shares: np.ndarray  # (k,)
    means: np.ndarray  # (k, features)
    whiteners: np.ndarray  # (k, features, features) inverses of the covariances' Cholesky factors

    def log_densities(self, values: np.ndarray) -> np.ndarray:
        """(k, rows), mixing weights included."""
        panels, d = tiles.pack(values, np.float64), values.shape[1]
        offsets = np.log(self.shares) + np.log(self.whiteners.diagonal(0, 1, 2)).sum(axis=1) - d / 2 * np.log(2 * np.pi)
        out = tiles.aligned((len(self.means), len(panels) * panels.shape[2]), np.float64)
        parameters = tiles.writable(self.means), tiles.writable(self.whiteners), offsets
        fill_log_densities(panels, *parameters, tiles.aligned(panels.shape[1:], np.float64), out)
        return out[:, : len(values)]

    def route(self, block: Block, metric: Metric) -> np.ndarray:
        cells = np.empty(len(block.values), np.int32)
        for rows in _stretches(block.values):
            cells[rows] = self.log_densities(block.values[rows]).argmax(axis=0)
        return cells

    def posterior(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Memberships (k, rows), and each row's log-likelihood."""
        densities = self.log_densities(values)
        peak = densities.max(axis=0)
        memberships = densities - peak
        np.exp(np.maximum(memberships, -60, out=memberships), out=memberships)  # Underflow is slow.
        total = memberships.sum(axis=0)
        memberships /= total
        return memberships, peak + np.log(total)

    def expect(self, values: np.ndarray, weights: np.ndarray, full: bool = True) -> np.ndarray:
        """The E step, flat so that blocks add up: `_products`, then the log-likelihood."""
        products, likelihood = np.zeros(1), 0.0
        for rows in _stretches(values):
            memberships, likelihoods = self.posterior(values[rows])
            products = products + _products(values[rows], memberships * weights[rows], self.means, full)
            likelihood += (likelihoods * weights[rows]).sum()
        return np.append(products, likelihood)

    def maximise(self, sums: np.ndarray, ridge: np.ndarray) -> Mixture:
        """The M step, from the products about these means."""
        k, d = self.means.shape
        products = sums.reshape(k, -1, d + 1)
        mass = np.maximum(products[:, -1, -1], 1e-12)
        shift, whiteners = products[:, -1, :-1] / mass[:, None], self.whiteners
        if products.shape[1] > 1:
            covariances = products[:, :-1, :-1] / mass[:, None, None] - shift[:, :, None] * shift[:, None]
            # The second term outweighs rounding in a component far wider than the ridge.
            diagonal = np.einsum("cii->ci", covariances)
            diagonal += ridge + 1e-11 * (diagonal + shift**2)
            whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(covariances)))
        return Mixture(mass / mass.sum(), self.means + shift, whiteners)


def _products(values: np.ndarray, shares: np.ndarray, means: np.ndarray, full: bool = True) -> np.ndarray:
    """Per component, the weighted sum of zz' for z = (row - mean, 1); unless `full`, only its last row."""
    values, gathered = tiles.frozen(values, np.float64), np.empty((len(values), values.shape[1] + 1))
    products = []
    for share, mean in zip(shares, tiles.writable(means), strict=True):
        members = gathered[: gather_members(values, share, mean, gathered)]
        products.append(members.T @ members if full else members[:, -1:].T @ members)
    return np.array(products)


def _climb(mixture: Mixture, points: Points, ridge: np.ndarray, iterations: int) -> tuple[Mixture, float]:
    """EM. Returns the last mixture that was priced, and its mean log-likelihood."""
    previous, mass = -np.inf, points.weights.sum()
    while True:
        sums = mixture.expect(points.values, points.weights)
        if (likelihood := sums[-1] / mass) - previous < TOLERANCE or not iterations:
            return mixture, float(likelihood)
        mixture, previous, iterations = mixture.maximise(sums[:-1], ridge), likelihood, iterations - 1


def _from_partition(points: Points, labels: np.ndarray, k: int, ridge: np.ndarray) -> Mixture:
    shares = (labels == np.arange(k)[:, None]) * points.weights
    means = shares @ points.values / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
    return Mixture(np.empty(0), means, np.empty(0)).maximise(_products(points.values, shares, means), ridge)


def _sphered(points: Points) -> Points:
    """With unit covariance, so that k-means can see parallel, elongated groups."""
    centred = points.values - np.average(points.values, axis=0, weights=points.weights)
    variances, axes = np.linalg.eigh((centred.T * points.weights) @ centred)
    values = centred @ (axes / np.sqrt(np.maximum(variances, 1e-9 * variances[-1] + 1e-300)))
    return Points(values, points.rows, points.weights, Metric("euclidean"))


def _start(points: Points, k: int, seed: int) -> tuple[Mixture, np.ndarray]:
    """The most likely of three starts after a few iterations, and the ridge."""
    size = max(START_POINTS, 4 * k * points.values.shape[1])
    few = points.shared(f"mixture points {size}", lambda: points.thinned(size, 0))
    best, rng = best_of(few, k, seed, restarts=3)[0], np.random.default_rng(seed)
    residuals = few.values.astype(np.float64) - best.centres[best.labels.astype(np.intp)]
    within = np.average(residuals**2, axis=0, weights=few.weights)
    overall = few.values.var(axis=0, dtype=np.float64)
    ridge = RIDGE * np.maximum(within, 1e-6 * np.where(np.ptp(few.values, axis=0) > 0, overall, overall.max() or 1))
    partitions = [best.labels]
    for view in (few.shared("sphered", lambda: _sphered(few)), few):
        solver = Solver(view)
        partitions.append(solver.descend(solver.seeds(k, rng), 1e-2).labels)
    starts = [_climb(_from_partition(few, labels, k, ridge), few, ridge, START_ITERATIONS) for labels in partitions]
    # A component with too few rows for its covariance has a likelihood that only the ridge bounds.
    flat = [int((mixture.shares * len(few) < len(ridge) + 1).sum()) for mixture, _ in starts]
    return starts[max(range(len(starts)), key=lambda at: (-flat[at], starts[at][1]))][0], ridge


@dataclass(frozen=True)
class Refinement:
    """One EM iteration on all rows."""

    mixture: Mixture
    ridge: np.ndarray
    passes_left: int = 2

    def scan(self, block: Block) -> np.ndarray:
        k, d = self.mixture.means.shape
        full = k * d * d <= MOST_SUMS
        if not len(block.values):
            return np.zeros(k * (d + 1) ** (1 + full) + 2)
        return np.append(self.mixture.expect(block.values, np.ones(len(block.values)), full), len(block.values))

    def advance(self, total: np.ndarray) -> Model | Step:
        mixture = self.mixture.maximise(total[:-2], self.ridge)
        moves = np.einsum("cij,cj->ci", mixture.whiteners, mixture.means - self.mixture.means)
        if self.passes_left > 1 and mixture.shares @ (moves**2).mean(axis=1) > 1e-3:
            return replace(self, mixture=mixture, passes_left=self.passes_left - 1)
        details = {"log_likelihood": float(total[-2] / total[-1])}
        return Model(np.arange(len(mixture.means)), mixture, details, all_rows=True)


def _fit(points: Points, k: int, seed: int) -> Model | Step:
    mixture, ridge = _start(points, k, seed)
    mixture, likelihood = _climb(mixture, points, ridge, MAX_ITERATIONS)
    if not points.complete:
        return Refinement(mixture, ridge)
    memberships = np.hstack([mixture.posterior(points.values[rows])[0] for rows in _stretches(points.values)])
    # A component that wins no row is no cluster, so it must not win a new row either.
    wins = np.bincount(memberships.argmax(axis=0), minlength=k) > 0
    memberships = memberships[np.argsort(~wins, kind="stable")].T.astype(np.float32, order="C")
    details = {"log_likelihood": likelihood, "memberships": memberships, "rows": points.rows}
    router = Mixture(mixture.shares[wins], mixture.means[wins], mixture.whiteners[wins])
    return Model(np.arange(wins.sum()), router, details, all_rows=True)


def _memory(n_points: int, n_features: int) -> int:
    """At k = 10: copies of the points, their memberships, and the covariances of the starts and models."""
    return 8 * (n_points * (3 * n_features + 32) + 160 * n_features**2)


gmm = Algorithm("gmm", _fit, honours=has_centres, max_rows=None, memory=_memory, cost=4)
