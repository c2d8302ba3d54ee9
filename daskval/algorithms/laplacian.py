"""A neighbour graph scaled to the data, and the low end of its normalised Laplacian's spectrum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..kernels import tiles
from ..neighbours import nearest_neighbours
from ..points import Points

NEIGHBOURS = 15
SCALE_NEIGHBOUR = 7  # Zelnik-Manor and Perona's choice.
WEAKEST_EDGE = 1e-4  # Keeps an outlier attached to its neighbours, so that it does not use up an eigenvector.
DENSE_POINTS = 300


@dataclass(frozen=True)
class Spectrum:
    nodes: Points  # The distinct points, weighing what their copies do.
    node_of: np.ndarray  # (points,)
    component: np.ndarray  # (nodes,) the connected part of the graph that each is in
    eigenvalues: np.ndarray  # Ascending, with an exact 0 per component.
    eigenvectors: np.ndarray  # (nodes, eigenvalues)

    @staticmethod
    def of(points: Points, count: int) -> Spectrum:
        """The `count` smallest, or as many as there are distinct points.

        Each component is solved alone: Lanczos' method can miss copies of a repeated eigenvalue.
        """
        from scipy.sparse.csgraph import connected_components

        nodes, node_of = _distinct(points)
        graph = affinities(nodes)
        n_components, component = connected_components(graph, directed=False)
        degrees = graph.sum(axis=1)
        found: list[tuple[float, np.ndarray, np.ndarray]] = []
        with threadpool_limits(1):  # SciPy's own BLAS may have been loaded since the sweep set its limit.
            for part in range(min(n_components, count)):
                members = np.flatnonzero(component == part)
                wanted = min(count - n_components + 1, len(members))
                values, vectors = np.zeros(1), np.sqrt(degrees[members] / degrees[members].sum())[:, None]
                if wanted > 1:
                    values, vectors = _smallest(graph[members][:, members], wanted, nodes.values.shape[1] <= 2)
                    values = np.append(0, np.maximum(values[1:], 1e-15))
                found += [(value, members, vector) for value, vector in zip(values, vectors.T, strict=True)]
        found = sorted(found, key=lambda each: each[0])[:count]
        eigenvectors = np.zeros((len(nodes), len(found)))
        for column, (_, members, vector) in enumerate(found):
            eigenvectors[members, column] = vector
        return Spectrum(nodes, node_of, component, np.array([each[0] for each in found]), eigenvectors)


def _distinct(points: Points) -> tuple[Points, np.ndarray]:
    """Copies of a row would be each other's only neighbours, and the graph would fall to pieces."""
    seen: dict[bytes, int] = {}
    first = np.array([seen.setdefault((row + 0.0).tobytes(), at) for at, row in enumerate(points.values)])
    if len(seen) == len(points):
        return points, first
    positions, node_of = np.unique(first, return_inverse=True)
    return points.take(positions, np.bincount(node_of, points.weights)), node_of


def affinities(points: Points) -> Any:
    """Sparse and symmetric: exp(-d² / (s_i s_j)) between neighbours, s being the distance to the 7th."""
    from scipy.sparse import csr_array

    if (n := len(points)) == 1:
        return csr_array(np.ones((1, 1)))
    index, distance = nearest_neighbours(points, min(NEIGHBOURS, max(n // 8, 2)))
    if points.metric.form == tiles.SQUARED:
        distance = np.sqrt(distance)
    count = index.shape[1]
    scale = np.maximum(distance[:, min(SCALE_NEIGHBOUR, count) - 1], 1e-12 * distance.max() + 1e-150)
    strength = np.maximum(np.exp(-(distance / scale[:, None]) * (distance / scale[index])), WEAKEST_EDGE)
    strength *= np.sqrt(points.weights[:, None] * points.weights[index])
    graph = csr_array((strength.ravel(), index.ravel(), np.arange(n + 1) * count), (n, n))
    return (graph + graph.T) / 2


def _smallest(graph: Any, count: int, flat: bool) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and vectors of a connected graph's Laplacian, I - D^-½ A D^-½."""
    from scipy.sparse import diags_array, eye_array
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

    n, scaling = graph.shape[0], diags_array(graph.sum(axis=1) ** -0.5)
    adjacency = (scaling @ graph @ scaling).tocsr()
    if n <= max(DENSE_POINTS, 4 * count):
        values, vectors = np.linalg.eigh(adjacency.toarray())
        return 1 - values[::-1][:count], vectors[:, ::-1][:, :count]
    options = {"k": count, "which": "LA", "v0": np.random.default_rng(0).random(n), "tol": 1e-9}
    # Lanczos is slow just where the graph is thin, and there a sparse factorisation is cheap.
    if not flat:
        try:
            values, vectors = eigsh(adjacency, ncv=min(2 * count + 20, n), maxiter=150, **options)
            return 1 - values[::-1], vectors[:, ::-1]
        except ArpackNoConvergence:
            pass
    shift = 1e-6
    shifted = ((1 + shift) * eye_array(n) - adjacency).tocsc()
    factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    values, vectors = eigsh(LinearOperator((n, n), factors.solve, dtype=np.float64), **options)
    return 1 / values[::-1] - shift, vectors[:, ::-1]
