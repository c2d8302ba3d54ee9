"""The minimum spanning tree, by Prim's method on one row of distances at a time."""

import numpy as np

from .jit import kernel
from .nearest import first_smallest
from .simd import lane_count
from .tiles import GIVEN, aligned, fill_tile, writable


def spanning_tree(
    form: int, parameter: float, panels: np.ndarray, refs: np.ndarray, core: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Edges (n - 1, 2) and their lengths, shortest first. `panels` are used up, unless the form is GIVEN.

    With `core`, no edge is shorter than the core distance of either end (mutual reachability).
    """
    n = len(refs)
    edges, lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    core = np.zeros(n) if core is None else np.array(core, np.float64)
    row = aligned((1, len(panels) * panels.shape[2]), panels.dtype)
    state = np.arange(n), np.full(n, np.inf), np.zeros(n, np.int64)
    _grow_tree(form, parameter, panels, writable(refs, panels.dtype), core, *state, row, edges, lengths)
    order = np.argsort(lengths, kind="stable")
    return edges[order], lengths[order]


@kernel
def _grow_tree(
    form: int,
    parameter: float,
    panels: np.ndarray,
    refs: np.ndarray,
    core: np.ndarray,
    point: np.ndarray,
    reach: np.ndarray,
    parent: np.ndarray,
    row: np.ndarray,
    edges: np.ndarray,
    lengths: np.ndarray,
) -> None:
    width, live, slot = lane_count(panels), len(refs), np.intp(0)
    for step in range(len(edges)):
        joined, floor = point[slot], core[slot]
        if form == GIVEN:
            core[slot] = reach[slot] = np.inf
        else:  # The last point takes the slot, so that the rows outside the tree stay packed.
            live -= 1
            point[slot], core[slot], reach[slot], parent[slot] = point[live], core[live], reach[live], parent[live]
            for feature in range(panels.shape[1]):
                panels[slot // width, feature, slot % width] = panels[live // width, feature, live % width]
        fill_tile(form, parameter, panels[: (live + width - 1) // width], refs[joined : joined + 1], row)
        for i in range(live):
            length = max(row[0, i], core[i], floor)
            closer = length < reach[i]
            reach[i], parent[i] = (length if closer else reach[i]), (joined if closer else parent[i])
        slot = first_smallest(reach, np.intp(0), live)
        edges[step, 0], edges[step, 1], lengths[step] = parent[slot], point[slot], reach[slot]


def merges_along(edges: np.ndarray) -> np.ndarray:
    """The merges that joining `edges` in order makes, each cluster named by its first point."""
    merges = np.array(edges, np.int64)
    _name_merges(merges, np.arange(len(edges) + 1))
    return merges


@kernel
def _name_merges(merges: np.ndarray, root: np.ndarray) -> None:
    for step in range(len(merges)):
        for end in range(2):
            at = merges[step, end]
            while root[at] != at:
                root[at] = root[root[at]]
                at = root[at]
            merges[step, end] = at
        a, b = min(merges[step, 0], merges[step, 1]), max(merges[step, 0], merges[step, 1])
        merges[step, 0], merges[step, 1], root[b] = a, b, a
