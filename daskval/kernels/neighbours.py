"""The few nearest reference points of each row."""

import numpy as np

from .jit import kernel
from .simd import lane_count, load, lowest
from .tiles import TILE_REFS, fill_tile


@kernel
def keep_nearest(
    form: int,
    parameter: float,
    panels: np.ndarray,
    refs: np.ndarray,
    first_row: int,
    tile: np.ndarray,
    bar: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
) -> None:
    """Fill index and distance (rows, count), nearest first. Row i is reference first_row + i, which is skipped.

    `distance` starts infinite. `tile` (TILE_REFS, lanes) and `bar` (lanes,) are scratch space.
    """
    width, last = lane_count(panels), index.shape[1] - 1
    n_tiles = (len(refs) + TILE_REFS - 1) // TILE_REFS
    for panel in range(len(panels)):
        for lane in range(width):
            bar[lane] = np.inf if panel * width + lane < len(index) else -np.inf
        for turn in range(n_tiles):
            # Starting at the rows' own place finds good neighbours early in sorted data.
            start = (turn + (first_row + panel * width) // TILE_REFS) % n_tiles * TILE_REFS
            stop = min(start + TILE_REFS, len(refs))
            fill_tile(form, parameter, panels[panel : panel + 1], refs[start:stop], tile)
            for j in range(stop - start):
                if lowest(load(tile, j * width) - load(bar, 0)) >= 0:
                    continue
                for lane in range(width):
                    i = panel * width + lane
                    if tile[j, lane] < bar[lane] and start + j != first_row + i:
                        at = last
                        while at and distance[i, at - 1] > tile[j, lane]:
                            index[i, at], distance[i, at] = index[i, at - 1], distance[i, at - 1]
                            at -= 1
                        index[i, at], distance[i, at] = start + j, tile[j, lane]
                        bar[lane] = distance[i, last]
