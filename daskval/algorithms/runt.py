"""Runt pruning (Stuetzle and Nugent, 2010): the density tree, cut where both sides hold the most excess mass.

Single linkage cuts the longest edges, which lead to outliers. A branch of outliers has next to no mass.
"""

from collections.abc import Sequence

import numpy as np

from ..kernels.branches import branch_sums
from ..kernels.spanning import merges_along
from ..neighbours import nearest_neighbours
from ..points import Points
from .base import Algorithm
from .hierarchy import Hierarchy
from .linkage import least_memory
from .single import minimum_tree

CORE_NEIGHBOURS = 5


def core_distances(neighbour_distances: np.ndarray) -> np.ndarray:
    """How far each point's 5th neighbour is; a nearer one below 50 points, where a cluster may hold fewer."""
    return neighbour_distances[:, int(np.clip(len(neighbour_distances) // 10, 1, CORE_NEIGHBOURS)) - 1]


def _density_tree(points: Points) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edges, lengths and core distances. A copy of a row hangs on its original, or ties could part the two."""
    neighbours, distances = nearest_neighbours(points, CORE_NEIGHBOURS)
    core, own = core_distances(distances), np.arange(len(points))
    original = np.minimum(own, np.where((distances == 0) & (core > 0)[:, None], neighbours, len(own)).min(axis=1))
    copies, rest = own[original < own], own[original == own]
    edges, lengths = minimum_tree(points.take(rest) if len(copies) else points, core[rest])
    edges = np.vstack([np.column_stack([original[copies], copies]), rest[edges]])
    return edges, np.append(np.zeros(len(copies)), lengths), core


def _prepare(points: Points, ks: Sequence[int], seed: int) -> Hierarchy:
    (edges, lengths, core), weights = _density_tree(points), points.weights
    merges = merges_along(edges)
    # With density taken as 1 / core², this much of each branch lies above the density at which it joins.
    below = branch_sums(merges, weights * core**2) / np.where(lengths > 0, lengths**2, 1)[:, None]
    runts = np.maximum(branch_sums(merges, weights) - below, 1e-9).min(axis=1) * (lengths > 0)
    order = np.argsort(runts, kind="stable")
    return Hierarchy.top(merges_along(edges[order]), runts[order], weights, ks)


runt = Algorithm("runt", Hierarchy.cut, _prepare, memory=least_memory)
