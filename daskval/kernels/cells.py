"""Sums of distances to every cluster of many labellings, from one pass over the distances.

Columns that agree under every labelling form a cell, and a distance is added once, to its cell. Similar labellings
form a group with few cells of its own. A finished cell is added once per group, and a group's cell once per labelling.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .jit import kernel
from .products import fill_by_products, fill_half_norms
from .simd import BAND_ROWS, add_into, lane_count, lane_sum, load_band, multiply_add, splat, store, widen
from .tiles import TILE_REFS, aligned, fill_tile, writable

GROUP_CELLS = 96


class Cells(NamedTuple):
    ends: np.ndarray  # (cells,) where each cell ends among the sorted columns
    targets: np.ndarray  # (cells, groups) the group cell that holds it
    links: np.ndarray  # (links, 2) a group cell, and a cluster that holds it
    n_targets: int


def cell_keys(labels: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
    """A number for each column of `labels` (labellings, n), which equal columns share."""
    keys = labels[0].astype(np.int64).view(np.uint64)
    for labelling in labels[1:]:  # A 64-bit hash, each step of which is one to one.
        keys *= np.uint64(0x2545F4914F6CDD1D)
        keys ^= keys >> np.uint64(29)
        np.add(keys.view(np.int64), labelling, out=keys.view(np.int64))
    return keys


def common_cells(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the columns that keeps equal ones together, and where each run ends."""
    keys = cell_keys(labels)
    order = np.argsort(keys, kind="stable")
    return order, np.append(np.flatnonzero(np.diff(keys[order])) + 1, len(order))[: len(order)]


def arrange(labels: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, Cells]:
    """Sort columns into cells. Labelling l owns clusters offsets[l] to offsets[l + 1]; -1 is in none."""
    order, ends = common_cells(labels)
    of_cell = writable(labels[:, order[ends - 1]], np.int32)
    targets = np.empty_like(of_cell)
    links = np.empty((int(np.maximum(np.diff(offsets) + 1, GROUP_CELLS).sum()), 2), np.int32)
    table = np.empty(max(GROUP_CELLS**2, int(np.diff(offsets).max()) + 1), np.int32)
    trial, member = np.empty((2, len(ends)), np.int32)
    n_groups, n_targets, n_links = _group(of_cell, writable(offsets), table, trial, member, targets, links)
    return order, Cells(ends, writable(targets[:n_groups].T), links[:n_links], n_targets)


@kernel
def _group(
    labels: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    trial: np.ndarray,
    member: np.ndarray,
    targets: np.ndarray,
    links: np.ndarray,
) -> tuple[int, int, int]:
    """Add labellings to a group for as long as it keeps at most GROUP_CELLS cells."""
    n_labellings, n_cells = labels.shape
    group = n_targets = n_links = first = 0
    while first < n_labellings:
        current = targets[group]
        for cell in range(n_cells):
            current[cell] = 0
        count, last = 1, first
        while last < n_labellings:
            span = offsets[last + 1] - offsets[last] + 1
            if count * span > len(table):
                break
            for slot in range(count * span):
                table[slot] = -1
            finer = 0
            for cell in range(n_cells):
                slot = current[cell] * span + labels[last, cell] + 1
                if table[slot] < 0:
                    table[slot] = finer
                    finer += 1
                trial[cell] = table[slot]
            if finer > GROUP_CELLS and last > first:
                break
            for cell in range(n_cells):
                current[cell] = trial[cell]
            count, last = finer, last + 1
            if count > GROUP_CELLS:
                break
        for cell in range(n_cells):
            member[current[cell]] = cell
            current[cell] += n_targets
        for labelling in range(first, last):
            for target in range(count):
                label = labels[labelling, member[target]]
                if label >= 0:
                    links[n_links, 0], links[n_links, 1] = n_targets + target, offsets[labelling] + label
                    n_links += 1
        group, n_targets, first = group + 1, n_targets + count, last
    return group, n_targets, n_links


def add_cluster_sums(
    form: int,
    parameter: float,
    panels: np.ndarray,
    refs: np.ndarray,
    norms: np.ndarray,
    weights: np.ndarray,
    cells: Cells,
    sums: np.ndarray,
    first_row: int,
    mirror: bool = False,
) -> None:
    """Add to sums[c, first_row + i] the weighted distances from packed row i to the sorted columns `refs` of cluster c.

    `norms` are their `half_norms`. With `mirror`, the rows are the columns from `first_row` on, and `sums` has a
    place for every column. Each pair is then computed once and added on both sides, which pays while few cells share
    a band.
    """
    width = max(panels.shape[2], BAND_ROWS)
    tile = aligned((TILE_REFS, width), panels.dtype)
    tile[:] = 0  # The last band may not fill it.
    _add_sums(
        form,
        parameter,
        panels,
        writable(refs, panels.dtype),
        writable(norms),
        writable(weights, np.float64),
        *map(writable, cells[:3]),
        first_row,
        tile,
        aligned((width,), panels.dtype),
        aligned((cells.n_targets, width), np.float64),
        aligned((width, width), panels.dtype),
        np.zeros((len(cells.ends), len(refs)) if mirror else (0, 0)),
        sums,
    )


@kernel
def _add_sums(
    form: int,
    parameter: float,
    panels: np.ndarray,
    refs: np.ndarray,
    norms: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
    links: np.ndarray,
    first_row: int,
    tile: np.ndarray,
    row_norms: np.ndarray,
    partial: np.ndarray,
    masks: np.ndarray,
    mirrored: np.ndarray,
    sums: np.ndarray,
) -> None:
    width, n_refs = max(lane_count(panels), BAND_ROWS), len(refs)
    zero, band = widen(splat(load_band(tile, 0), 0)), width // lane_count(panels)
    for panel in range(0, len(panels), band):
        rows, place = panels[panel : panel + band], first_row + panel * lane_count(panels)
        for target in range(len(partial)):
            store(partial, target * width, zero)
        begin = cell = n_masks = 0
        if len(mirrored):
            begin = place
            while ends[cell] <= begin:
                cell += 1
            covered = begin
            while covered < min(begin + width, n_refs):
                for lane in range(width):
                    masks[n_masks, lane] = covered <= begin + lane < ends[cell + n_masks]
                covered, n_masks = ends[cell + n_masks], n_masks + 1
        own_cell, total = cell, zero
        fill_half_norms(rows, row_norms)
        patience = 4 if len(norms) else 0  # Products are given up where they keep cancelling.
        for start in range(begin, n_refs, TILE_REFS):
            stop = min(start + TILE_REFS, n_refs)
            filled = False
            if patience > 0 and (stop - start) % 4 == 0:
                filled = fill_by_products(rows, row_norms, refs[start:stop], norms[start:stop], tile)
                patience += 1 if filled else -1
            if not filled:
                fill_tile(form, parameter, rows, refs[start:stop], tile)
            for j in range(start, stop):
                total = multiply_add(
                    widen(load_band(tile, (j - start) * width)), splat(zero, weights[np.uintp(j)]), total
                )
                if j + 1 == ends[np.uintp(cell)]:
                    for group in range(targets.shape[1]):
                        add_into(partial, targets[cell, group] * width, total)
                    cell, total = cell + 1, zero
            for m in range(n_masks):
                mask = load_band(masks, m * width)
                for j in range(max(start, begin + width), stop):
                    distances = load_band(tile, (j - start) * width)
                    mirrored[own_cell + m, np.uintp(j)] += lane_sum(distances * mask if n_masks > 1 else distances)
        for link in range(len(links)):
            source, target = links[link, 0] * width, links[link, 1] * sums.shape[1] + place
            for lane in range(0, width, BAND_ROWS):
                add_into(sums, target + lane, load_band(partial, source + lane))
    for cell in range(len(mirrored)):
        for link in range(len(links)):
            for group in range(targets.shape[1]):
                if targets[cell, group] == links[link, 0]:
                    for j in range(n_refs):
                        sums[links[link, 1], j] += mirrored[cell, j]
