"""The nearest reference point of each row, and the smallest entry of a long array."""

import numpy as np

from .jit import inlined, kernel
from .simd import if_less, lane_count, load, lowest, splat, store
from .tiles import TILE_REFS, aligned, fill_tile


def nearest_in_panels(
    form: int, parameter: float, panels: np.ndarray, refs: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """`find_nearest` into a new array (index and distance, sets, packed rows)."""
    found = aligned((2, len(bounds) - 1, len(panels) * panels.shape[2]), panels.dtype)
    find_nearest(form, parameter, panels, refs, bounds, aligned((TILE_REFS, panels.shape[2]), panels.dtype), *found)
    return found


@kernel
def find_nearest(
    form: int,
    parameter: float,
    panels: np.ndarray,
    refs: np.ndarray,
    bounds: np.ndarray,
    tile: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
) -> None:
    """For each set refs[bounds[s]:bounds[s + 1]], fill index[s] and distance[s]. The first of equals wins.

    `index` has the rows' float type, so that it shares their lanes. `tile` is scratch space (TILE_REFS, lanes).
    """
    width = lane_count(panels)
    for panel in range(len(panels)):
        rows = panels[panel : panel + 1]
        tile_start = tile_stop = 0
        for s in range(len(bounds) - 1):
            best, winner = splat(panels, np.inf), splat(panels, 0)
            for j in range(bounds[s], bounds[s + 1]):
                if j >= tile_stop:
                    tile_start, tile_stop = j, j + TILE_REFS
                    fill_tile(form, parameter, rows, refs[tile_start:tile_stop], tile)
                here = load(tile, (j - tile_start) * width)
                winner = if_less(here, best, splat(panels, j - bounds[s]), winner)
                best = if_less(here, best, here, best)
            store(index, s * index.shape[1] + panel * width, winner)
            store(distance, s * index.shape[1] + panel * width, best)


@inlined
def first_smallest(values: np.ndarray, start: int, stop: int) -> int:
    """np.argmin over values[start:stop], as a position in `values`, at vector speed."""
    width = lane_count(values)
    tail = stop - (stop - start) % width
    best, where = splat(values, np.inf), splat(values, start)
    for at in range(start, tail, width):
        here = load(values, at)
        where = if_less(here, best, splat(values, at), where)
        best = if_less(here, best, here, best)
    smallest = lowest(best)
    found = int(lowest(if_less(splat(values, smallest), best, splat(values, np.inf), where)))
    while found < tail and values[found] > smallest:
        found += 1
    for at in range(tail, stop):
        if values[at] < smallest:
            smallest, found = values[at], at
    return found
