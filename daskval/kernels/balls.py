"""Nearest references among many, skipping those that the triangle inequality rules out. The answer is exact.

Rows are sorted into balls around a few centres. If the reference nearest to a centre is m away, a row within r of that
centre has a reference within m + r, so no reference beyond m + 2r of the centre can be its nearest.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import tiles
from .jit import kernel
from .nearest import find_nearest, nearest_in_panels
from .simd import lane_count
from .tiles import aligned, pack, writable

MOST_CENTRES = 64
ROWS_PER_CENTRE = 256
BALL_ROWS = 128


def worth_sorting(form: int, parameter: float, n_rows: int, n_refs: int) -> bool:
    is_norm = form in (tiles.SQUARED, tiles.MANHATTAN, tiles.CHEBYSHEV) or (form == tiles.MINKOWSKI and parameter >= 1)
    return is_norm and n_rows >= 4 * ROWS_PER_CENTRE and n_refs >= 3 * min(n_rows // ROWS_PER_CENTRE, MOST_CENTRES) + 32


def _centres(form: int, parameter: float, values: np.ndarray) -> np.ndarray:
    """The means of a few rows, grouped around those among them that are farthest apart."""
    count = min(len(values) // ROWS_PER_CENTRE, MOST_CENTRES)
    few = values[:: len(values) // (8 * count)]
    apart = tiles.tile(form, parameter, pack(few), few)[:, : len(few)]
    seeds, gaps = [0], apart[0].copy()
    for _ in range(count - 1):
        seeds.append(int(gaps.argmax()))
        np.minimum(gaps, apart[seeds[-1]], out=gaps)
    group = apart[seeds].argmin(axis=0)
    members = group == np.unique(group)[:, None]
    return writable((members / members.sum(axis=1, keepdims=True)) @ few, values.dtype)


@dataclass(frozen=True)
class Balls:
    form: int
    parameter: float
    n_rows: int
    centres: np.ndarray
    panels: np.ndarray  # The rows, by centre and then outwards. A panel has one centre.
    rows: np.ndarray  # The row in each lane.
    starts: np.ndarray  # (balls + 1,) the first lane of each ball
    centre_of: np.ndarray
    radii: np.ndarray

    @staticmethod
    def of(form: int, parameter: float, values: np.ndarray) -> Balls:
        centres, width = _centres(form, parameter, values), tiles.lanes(values.dtype)
        found = nearest_in_panels(form, parameter, pack(values), centres, np.array([0, len(centres)]))
        centre, reach = found[0, 0, : len(values)].astype(np.int64), found[1, 0, : len(values)]
        with np.errstate(over="ignore"):  # The bits of a float ascend with it.
            order = np.argsort(centre << 32 | reach.astype(np.float32).view(np.uint32))
        counts = np.bincount(centre)
        padded = -(-counts // width) * width
        place = np.arange(padded.sum()) - np.repeat(np.cumsum(padded) - padded, padded)
        rows = order[np.repeat(np.cumsum(counts) - counts, padded) + np.minimum(place, np.repeat(counts - 1, padded))]
        starts = np.flatnonzero(place % BALL_ROWS == 0)
        radii = _as_length(form, np.maximum.reduceat(reach[rows], starts))
        lanes = pack(values.take(rows, axis=0)), rows, np.append(starts, len(rows))
        return Balls(form, parameter, len(values), centres, *lanes, centre[rows[starts]], radii)

    def nearest(self, refs: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `find_nearest`, in the rows' own order: (sets, rows)."""
        dtype, n_sets = self.panels.dtype, len(bounds) - 1
        to_centres = tiles.tile(self.form, self.parameter, pack(self.centres), refs)[:, : len(self.centres)]
        to_centres = _as_length(self.form, to_centres.T)
        closest = np.minimum.reduceat(to_centres, bounds[:-1], axis=1)
        # With room for rounding and underflow, so that nothing is skipped that could tie.
        slack, floor = 1.001 + 4 * refs.shape[1] * np.finfo(dtype).eps, 1e3 * np.sqrt(np.finfo(dtype).tiny)
        limits = writable((closest[self.centre_of] + 2 * self.radii[:, None]) * slack + floor)
        index, distance = np.empty((n_sets, self.n_rows), np.int32), np.empty((n_sets, self.n_rows), dtype)
        _search_balls(
            self.form,
            self.parameter,
            self.panels,
            self.rows,
            self.starts,
            self.centre_of,
            refs,
            bounds,
            to_centres,
            limits,
            np.empty(len(refs), np.int32),
            np.empty_like(refs),
            np.zeros_like(bounds),
            aligned((tiles.TILE_REFS, self.panels.shape[2]), dtype),
            aligned((2, n_sets, BALL_ROWS), dtype),
            index,
            distance,
        )
        return index, distance


def _as_length(form: int, distances: np.ndarray) -> np.ndarray:
    distances = writable(distances, np.float64)
    return np.sqrt(distances) if form == tiles.SQUARED else distances


@kernel
def _search_balls(
    form: int,
    parameter: float,
    panels: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    centre_of: np.ndarray,
    refs: np.ndarray,
    bounds: np.ndarray,
    to_centres: np.ndarray,
    limits: np.ndarray,
    kept: np.ndarray,
    kept_refs: np.ndarray,
    kept_bounds: np.ndarray,
    tile: np.ndarray,
    found: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
) -> None:
    width = lane_count(panels)
    for ball in range(len(centre_of)):
        to_centre, count = to_centres[centre_of[ball]], 0
        for s in range(len(bounds) - 1):
            for j in range(bounds[s], bounds[s + 1]):
                kept[count] = j
                count += to_centre[j] <= limits[ball, s]
            kept_bounds[s + 1] = count
        for at in range(count):
            for feature in range(refs.shape[1]):
                kept_refs[at, feature] = refs[kept[at], feature]
        start, stop = starts[ball], starts[ball + 1]
        own = panels[start // width : stop // width]
        find_nearest(form, parameter, own, kept_refs[:count], kept_bounds, tile, found[0], found[1])
        for s in range(len(bounds) - 1):
            for lane in range(stop - start):
                row = np.uintp(rows[start + lane])
                index[s, row] = kept[np.uintp(kept_bounds[s] + np.intp(found[0, s, lane]))] - bounds[s]
                distance[s, row] = found[1, s, lane]
