"""Spectral clustering (Ng, Jordan and Weiss) on a sparse neighbour graph, with one decomposition for all k."""

from collections.abc import Sequence

import numpy as np

from ..kernels.spanning import merges_along
from ..metrics import Metric
from ..models import Model
from ..points import Points
from .base import MATRIX_FREE_ROWS, Algorithm
from .hierarchy import Hierarchy
from .kmeans import best_of
from .laplacian import Spectrum
from .single import minimum_tree

PROBES = 64  # The points of a component that its distance to the others is measured from.


def _component_tree(spectrum: Spectrum, ks: Sequence[int]) -> Hierarchy:
    """Single linkage of the graph's components. The eigenvectors cannot say which of them belong together."""
    nodes, component = spectrum.nodes, spectrum.component
    count, refs = component.max() + 1, nodes.refs
    gaps = np.full((count, count), np.inf)
    for part in range(count):
        members = np.flatnonzero(component == part)
        probes = refs[members[:: -(-len(members) // PROBES)]]
        np.minimum.at(gaps[part], component, nodes.metric.nearest(nodes.values, [probes])[1][0].astype(np.float64))
    sizes = np.bincount(component, nodes.weights)
    edges, lengths = minimum_tree(Points(np.minimum(gaps, gaps.T), np.arange(count), sizes, Metric("precomputed")))
    return Hierarchy.top(merges_along(edges), lengths, sizes, ks)


def _prepare(points: Points, ks: Sequence[int], seed: int) -> tuple[Spectrum, Hierarchy | None]:
    spectrum = Spectrum.of(points, max(ks))
    return spectrum, _component_tree(spectrum, ks) if spectrum.component.max() + 1 >= min(ks) else None


def _fit(prepared: tuple[Spectrum, Hierarchy | None], k: int, seed: int) -> Model:
    spectrum, tree = prepared
    if k > len(spectrum.nodes):
        raise ValueError(f"k={k} is more than the {len(spectrum.nodes)} distinct rows that are fitted. Lower k.")
    if tree is not None and k <= spectrum.component.max() + 1:
        labels = tree.cut(k).table[spectrum.component]
    else:
        vectors, nodes = spectrum.eigenvectors[:, :k], spectrum.nodes
        embedding = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        labels = best_of(Points(embedding, nodes.rows, nodes.weights, Metric("euclidean")), k, seed, 10)[0].labels
    return Model(labels[spectrum.node_of].astype(np.int32), details={"eigenvalues": spectrum.eigenvalues[:k]})


def _memory(n_points: int, n_features: int) -> int:
    """Copies of the points, the graph, and Lanczos' vectors or the sparse factors."""
    return 8 * n_points * (2 * n_features + 600)


spectral = Algorithm("spectral", _fit, _prepare, max_rows=MATRIX_FREE_ROWS, memory=_memory, cost=6)
