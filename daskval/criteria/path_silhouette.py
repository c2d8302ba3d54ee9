"""The silhouette on path distances: two rows are as far apart as the sparsest place on the densest way between them."""

import numpy as np

from ..algorithms.base import MATRIX_ROWS
from ..kernels import tiles
from ..kernels.branches import path_sums
from ..kernels.widths import silhouette_widths, sum_by_cluster
from .base import Criterion, Evidence
from .density import Graph, labelled_graph
from .same_partition import first_finders

ANCHORS = 4096
BATCH_SUMS = 2**15  # So many stay in the second-level cache.


def path_silhouettes(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """One for each row of `labels` (labellings, points)."""
    weights, counts, scores = graph.points.weights, labels.max(axis=1).astype(np.int64) + 1, []
    batch_of = np.cumsum(counts) * len(weights) // BATCH_SUMS
    for batch in np.split(np.arange(len(labels)), np.flatnonzero(np.diff(batch_of)) + 1):
        own, offsets = labels[batch].astype(np.int32), np.append(0, np.cumsum(counts[batch]))
        sums = path_sums(graph.merges, graph.heights, weights, own, offsets)
        sizes, summed = (sum_by_cluster(each, own, offsets) for each in (np.ones(len(weights)), weights))
        scores.append(silhouette_widths(sums, own, offsets, sizes, summed)[0] @ weights)
    return np.concatenate(scores) / weights.sum()


def _per_candidate(evidence: Evidence, graph: Graph, labels: np.ndarray) -> np.ndarray:
    distinct, of_candidate = np.unique(first_finders(evidence), return_inverse=True)
    return path_silhouettes(graph, labels[distinct])[of_candidate]


def quick_path_silhouettes(evidence: Evidence) -> np.ndarray:
    """On the rows of `labelled_graph`."""
    if "path silhouettes" not in evidence.memo:
        evidence.memo["path silhouettes"] = _per_candidate(evidence, *labelled_graph(evidence))
    return evidence.memo["path silhouettes"]


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    if "path_silhouette" not in evidence.requested or labelled_graph(evidence)[0].points.complete:
        return {"path_silhouette": quick_path_silhouettes(evidence)}
    points, labels = evidence.sample, evidence.sample_labels()
    if not points.complete or (points.metric.form == tiles.GIVEN and len(points) > MATRIX_ROWS):
        anchors = points.anchors(ANCHORS, evidence.seed)
        points, labels = anchors, labels[:, np.searchsorted(points.rows, anchors.rows)]
        evidence.notes.append(f"Path silhouettes were measured on {len(points):,} weighted anchors.")
    return {"path_silhouette": path_silhouettes(Graph.of(points), labels)}


path_silhouette = Criterion("path_silhouette", _measure, cheap=True)
