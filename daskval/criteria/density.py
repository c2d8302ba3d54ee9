"""The neighbour links and the density tree of a few thousand rows, which several criteria read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..algorithms.runt import core_distances
from ..algorithms.single import minimum_tree
from ..kernels import tiles
from ..kernels.hashing import stream, uniform
from ..kernels.spanning import merges_along
from ..neighbours import nearest_neighbours
from ..points import Points
from ..ranking import RARE_GROUP_SILHOUETTE
from .base import Evidence

LINKS = 10
GRAPH_ROWS = 2000
EVALUATED_ROWS = 1000  # `evaluate` fits nothing, so it has less time to spare.


@dataclass(frozen=True)
class Graph:
    points: Points
    neighbours: np.ndarray  # (points, links) nearest first
    distances: np.ndarray  # (points, links)
    core: np.ndarray
    merges: np.ndarray  # Of the minimum spanning tree of mutual-reachability distances.
    heights: np.ndarray

    @staticmethod
    def of(points: Points) -> Graph:
        neighbours, distances = nearest_neighbours(points, LINKS)
        edges, heights = minimum_tree(points, core := core_distances(distances))
        return Graph(points, neighbours, distances, core, merges_along(edges), heights)


def as_lengths(points: Points, distances: np.ndarray) -> np.ndarray:
    """Cosine and the other squared distances become plain ones, so that ratios mean the same under every metric."""
    return np.sqrt(distances) if points.metric.form == tiles.SQUARED else distances


def _even_draw(evidence: Evidence, count: int) -> tuple[Points, np.ndarray]:
    """Kept rows, drawn so that they lie as densely as the data does. A rare, distant group keeps a few."""
    kept = evidence.kept
    if len(kept.rows) <= count:
        return kept.points(evidence.metric), kept.labels
    chance = count * kept.weights / kept.weights.sum()
    for candidate, labels in zip(evidence.candidates, kept.labels, strict=True):
        sizes, apart = candidate.sizes, candidate.measured.score.clusters >= RARE_GROUP_SILHOUETTE
        for cluster in np.flatnonzero(apart & (sizes > LINKS) & (sizes * count < 2 * LINKS * evidence.n_rows)):
            members = labels == cluster
            chance[members] = np.maximum(chance[members], 2 * LINKS * kept.weights[members] / sizes[cluster])
    at = np.flatnonzero(uniform(stream(evidence.seed, "graph"), kept.rows) < chance)
    return kept.points(evidence.metric).take(at, kept.weights[at] / np.minimum(chance[at], 1)), kept.labels[:, at]


def labelled_graph(evidence: Evidence) -> tuple[Graph, np.ndarray]:
    """The graph of all rows of small data, else of an even draw; and every candidate's labels of its points."""
    if "labelled graph" not in evidence.memo:
        asked = evidence.algorithms or {"consensus", "structure"} & evidence.requested
        points, labels = _even_draw(evidence, GRAPH_ROWS if asked else EVALUATED_ROWS)
        evidence.memo["labelled graph"] = Graph.of(points), labels
    return evidence.memo["labelled graph"]
