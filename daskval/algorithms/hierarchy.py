"""The top of a tree: one structure that is cut at every k, and drawn as the dendrogram."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models import Model

DRAWN_LEAVES = 30


@dataclass(frozen=True)
class Hierarchy:
    leaf: np.ndarray  # (points,) the leaf that holds each point
    merges: np.ndarray  # (leaves - 1, 2) in order; a cluster is named by its first leaf
    heights: np.ndarray
    sizes: np.ndarray  # (leaves,) in rows

    @staticmethod
    def top(merges: np.ndarray, heights: np.ndarray, weights: np.ndarray, ks: Sequence[int]) -> Hierarchy:
        """From all merges of the points, each cluster named by its first point."""
        below = max(len(weights) - max(*ks, DRAWN_LEAVES), 0)
        names, leaf = np.unique(_roots(len(weights), merges[:below]), return_inverse=True)
        return Hierarchy(leaf, np.searchsorted(names, merges[below:]), heights[below:], np.bincount(leaf, weights))

    def cut(self, k: int, seed: int = 0) -> Model:
        """Undo the last k - 1 merges. Heights would mislead, as centroid and median trees have inversions."""
        n_leaves = len(self.sizes)
        if k > n_leaves:
            raise ValueError(f"k={k} is more than the {n_leaves} groups that the tree can tell apart. Lower k.")
        clusters = np.unique(_roots(n_leaves, self.merges[: n_leaves - k]), return_inverse=True)[1]
        tree = {"merges": self.merges, "heights": self.heights, "sizes": self.sizes, "clusters": clusters}
        return Model(clusters[self.leaf].astype(np.int32), details={"tree": tree})


def _roots(n: int, merges: np.ndarray) -> np.ndarray:
    parent = np.arange(n)
    parent[merges[:, 1]] = merges[:, 0]
    while not np.array_equal(above := parent[parent], parent):
        parent = above
    return parent
