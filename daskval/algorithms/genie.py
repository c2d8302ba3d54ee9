"""Genie (Gagolewski, Bartoszuk and Cena, 2016): single linkage that keeps cluster sizes from growing too unequal."""

from collections.abc import Sequence

import numpy as np

from ..kernels.branches import genie_order
from ..kernels.spanning import merges_along
from ..points import Points
from .base import Algorithm
from .hierarchy import Hierarchy
from .linkage import least_memory
from .single import minimum_tree

GINI_THRESHOLD = 0.3


def _prepare(points: Points, ks: Sequence[int], seed: int) -> Hierarchy:
    edges, lengths = minimum_tree(points)
    order = genie_order(edges, lengths, points.weights, GINI_THRESHOLD)
    return Hierarchy.top(merges_along(edges[order]), np.maximum.accumulate(lengths[order]), points.weights, ks)


genie = Algorithm("genie", Hierarchy.cut, _prepare, memory=least_memory)
