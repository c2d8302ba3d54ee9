"""Does the data hold clusters at all? Four signs, each set so that one blob of any shape seldom shows it."""

from typing import Any

import numpy as np

from ..kernels import tiles
from ..kernels.branches import branch_sums
from ..kernels.hashing import stream
from ..points import Points
from . import valleys
from .base import Criterion, Evidence
from .density import Graph, as_lengths, labelled_graph

CLEAR_SILHOUETTE = 0.85
TREE_GAP = 0.8
LINE_ROWS = 10_000
LINE_VALUES = 2**19
LANDMARKS = 128
FEW_ROWS = 50


def _tightest(evidence: Evidence) -> float:
    """The highest silhouette that every cluster of one candidate reaches."""
    best = -1.0
    for each in evidence.candidates:
        score, sizes = each.measured.score.clusters, each.sizes
        rating_scale = evidence.kept.values.shape[1] == 1 and len(sizes) > 3 and score.min() > 1 - 1e-9
        if len(sizes) > 1 and sizes.sum() == evidence.n_rows and not rating_scale:
            best = max(best, float(score.min()))
    # Squaring the distances raises a silhouette from 1 - r to about 1 - r².
    return 1 - float(np.sqrt(max(1 - best, 0))) if evidence.metric.form == tiles.SQUARED else best


def _embedded(points: Points) -> np.ndarray:
    """Coordinates from the distances to a few rows (landmark MDS), less the axes that a curved metric makes up."""
    marks = np.unique(np.linspace(0, len(points) - 1, LANDMARKS).astype(int))
    squared = points.metric.between(points.values, points.refs[marks]).astype(np.float64).T ** 2
    squared -= squared[marks].mean(axis=0)
    squared -= squared.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(-squared[marks])
    real = variances > max(-3 * variances[0], 1e-9 * variances[-1])
    real[-1] = True
    return squared @ axes[:, real] / np.sqrt(np.maximum(variances[real], 1e-300))


def _unrounded(values: np.ndarray, seed: int) -> np.ndarray | None:
    """Repeated values spread out halfway to the next ones, as the steps of a scale are no gaps. None if few repeat."""
    columns = np.sort(values[:: len(values) // 2000 + 1].T, axis=1)
    rounded = np.flatnonzero((np.diff(columns, axis=1) == 0).mean(axis=1) > 0.25)
    if not len(rounded):
        return None
    values, rng = values.astype(np.float64), np.random.default_rng(stream(seed, "unround"))
    for column in rounded:
        levels, level = np.unique(values[:, column], return_inverse=True)
        if len(levels) > 1:
            padded = np.r_[2 * levels[0] - levels[1], levels, 2 * levels[-1] - levels[-2]]
            bounds = (padded[1:] + padded[:-1]) / 2
            values[:, column] = rng.uniform(bounds[level], bounds[level + 1])
    return values


def _angles(points: Points) -> np.ndarray:
    """Of rows on a circle, from their mean direction. Along a straight line, even a full circle has two humps."""
    plane = points.values @ np.linalg.eigh(points.values.T @ points.values)[1][:, -2:] @ [1, 1j]
    return np.angle(plane * np.conj(plane.mean() or 1))[:, None]


def _without_strays(values: np.ndarray) -> np.ndarray:
    """A few wild rows would set every axis and scale, so they are moved to the middle."""
    gaps = values - np.median(values[:: len(values) // 200 + 1], axis=0).astype(np.float64)
    distance = np.abs(gaps).max(axis=1)
    strays = distance > 4 * np.quantile(distance, 0.9)
    if strays.sum() <= min(len(values) / 25, 9):
        gaps[strays] = 0
    return gaps


def _coordinates(points: Points, seed: int) -> np.ndarray:
    if not points.metric.has_coordinates:
        values = _embedded(points)
    elif (points.metric.name, points.values.shape[1]) in (("cosine", 3), ("correlation", 4)):
        values = _angles(points)
    else:
        values = points.values if (spread := _unrounded(points.values, seed)) is None else spread
    values = _without_strays(values)
    values = values - points.weights @ values / points.weights.sum()
    return values / (np.abs(values).max() or 1)


def _on_lines(points: Points, seed: int) -> dict[str, float]:
    """It stops at the first valley that is deep enough."""
    centred, weights = _coordinates(points, seed), points.weights
    needed = 3.9 + 0.15 * float(np.log(max(len(points) / 50, 1)))  # More rows get more lines, and so more chances.
    scores = valleys.principal_scores(centred, weights)
    lines = [valleys.along_axes(each, weights) for each in (centred, scores)]
    depth, more = valleys.valley_depth(np.vstack(lines)), valleys.between_groups(scores, weights)
    while depth < needed and (counts := next(more, None)) is not None:
        depth = max(depth, valleys.valley_depth(counts))
        lines.append(counts)
    found = {"valley_depth": depth, "valley_depth_needed": needed}
    return found if depth >= needed else found | {"bell_gap": valleys.bell_gap(np.vstack(lines))}


def _tree_gap(graph: Graph, seed: int) -> float:
    """The log of how many times denser two branches of the density tree are than the place where they join."""
    points = graph.points
    if points.metric.has_coordinates and (values := _unrounded(points.values, seed)) is not None:
        graph = Graph.of(Points(values, points.rows, points.weights, points.metric))
    if not (apart := graph.heights[graph.heights > 0]).size or len(points) < 20:
        return 0.0
    least = apart[0] if points.metric.has_coordinates or graph.core.all() else np.median(apart)
    core, heights, links = (
        np.log(as_lengths(points, np.maximum(each, floor)))
        for each, floor in ((graph.core, least), (graph.heights, least), (graph.distances, least / 100))
    )
    sizes = branch_sums(graph.merges, np.ones(len(points)))
    gaps = (heights[:, None] - branch_sums(graph.merges, core) / sizes) * np.sqrt(np.minimum(sizes / 50, 1))
    # Rows along one straight line leave wide gaps by chance. The valleys judge those.
    scores = valleys.principal_scores(_coordinates(points, seed), points.weights)
    thickness = scores[:, 1:].std(axis=0).max(initial=0) / (np.ptp(scores[:, 0]) or 1)
    ends = np.array([scores[:, 0].argmin(), scores[:, 0].argmax()])
    length = as_lengths(points, points.metric.between(points.values[ends], points.refs[ends])).max()
    even_rows = branch_sums(graph.merges, points.weights / points.weights.max())  # Rare groups were drawn densely.
    counted = (even_rows.min(axis=1) >= 9.5) & (np.exp(heights) < thickness * length)
    dimension = 1 / max(float(np.mean(links[:, -1:] - links[:, :-1])), 1 / 3)  # Levina and Bickel's, up to 3.
    return float(gaps.min(axis=1)[counted].max(initial=0) * dimension)


def _judge(evidence: Evidence, found: dict[str, Any]) -> tuple[bool, str]:
    """Looks for the cheapest sign first, and adds what it measures to `found`."""
    found["least_silhouette"] = _tightest(evidence)
    if found["least_silhouette"] >= CLEAR_SILHOUETTE:
        return True, f"Every cluster of one candidate has a silhouette of {CLEAR_SILHOUETTE} or more."
    graph, sample = labelled_graph(evidence)[0], evidence.sample
    count = min(LINE_ROWS, LINE_VALUES // sample.values.shape[1], 5 * len(graph.points))
    few = graph.points.complete or count <= len(graph.points) or not evidence.metric.has_coordinates
    points = graph.points if few else sample.thinned(count, evidence.seed)
    found |= {"rows": len(points), **_on_lines(points, evidence.seed)}
    depth, needed = found["valley_depth"], found["valley_depth_needed"]
    if depth >= needed:
        return True, (
            f"The rows thin out between two groups by {depth:.1f} standard errors, "
            f"where one blob seldom reaches {needed:.1f}."
        )
    if found["bell_gap"]:
        return True, f"Along one direction the rows form two bells, {found['bell_gap']:.1f} standard deviations apart."
    found |= {"tree_gap": _tree_gap(graph, evidence.seed), "tree_gap_needed": TREE_GAP}
    if found["tree_gap"] >= TREE_GAP:
        return True, f"Two groups are at least {np.exp(found['tree_gap']):.1f} times as dense as any way between them."
    if evidence.n_rows < FEW_ROWS:
        return False, f"With only {evidence.n_rows} rows, none of its gaps is wider than chance would leave."
    return False, (
        f"Its rows thin out between groups by at most {depth:.1f} standard errors, "
        f"and a single blob of this size can reach {needed:.1f}."
    )


def _measure(evidence: Evidence) -> dict[str, Any]:
    found: dict[str, Any] = {}
    has_structure, why = _judge(evidence, found)
    evidence.findings["structure"] = {"has_structure": has_structure, "why": why, **found}
    return {}


structure = Criterion("structure", _measure, cheap=True, ranks=False)
