"""Exact silhouettes from sorted columns, for Manhattan distance and for one column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from ..kernels import tiles
from ..kernels.prefix import add_absolute_gaps
from ..models import Labeller
from .dataset import IN_PLACE_BYTES, Chunk, Dataset
from .pairs import Widths, strip_rows
from .runner import listed, task
from .scratch import Kept, Scratch
from .table import ranges

SORTED_SUMS_BYTES = 128 * 2**20
SWEEP_CELLS = 16


def _keep_by_column(chunk: Chunk, labeller: Labeller, on_disk: bool, scratch: Scratch) -> Kept:
    """Each feature, then each router's cells."""
    cells = np.concatenate([labeller.cells(stripe) for stripe in chunk.stripes()], axis=1)
    return scratch.keep([*np.ascontiguousarray(chunk.block.values.T), *cells], on_disk)


def _sort_feature(blocks: list[Kept], feature: int, on_disk: bool, scratch: Scratch) -> Kept:
    values = np.concatenate([block[feature] for block in blocks])
    order = np.argsort(values)
    return scratch.keep([(values[order].astype(np.float64, copy=False), order.astype(np.int32))], on_disk)


@dataclass(frozen=True)
class _Sweep:
    """Consecutive labellings that together have few cells, so that one sweep along each feature serves them all."""

    first: int
    cell_of: np.ndarray  # For each of their router's cells.
    labels: np.ndarray  # (labellings, cells)

    @staticmethod
    def of(labeller: Labeller, first: int, last: int) -> _Sweep:
        labels, cell_of = np.unique(labeller.tables[first:last], axis=1, return_inverse=True)
        return _Sweep(first, cell_of.ravel().astype(np.min_scalar_type(labels.shape[1])), labels)

    @staticmethod
    def each(labeller: Labeller) -> list[_Sweep]:
        sweeps = [_Sweep.of(labeller, 0, 1)]
        for m in range(1, len(labeller.tables)):
            shares_router = labeller.router_of[m] == labeller.router_of[m - 1]
            if shares_router and (joint := _Sweep.of(labeller, sweeps[-1].first, m + 1)).n_cells <= SWEEP_CELLS:
                sweeps[-1] = joint
            else:
                sweeps.append(_Sweep.of(labeller, m, m + 1))
        return sweeps

    @property
    def n_cells(self) -> int:
        return self.labels.shape[1]


def _score_sorted(
    blocks: list[Kept],
    features: list[Kept],
    labeller: Labeller,
    sweep: _Sweep,
    rows: tuple[int, int],
    sizes: np.ndarray,
    per_row: bool,
) -> Widths:
    routed = np.concatenate([block[len(features) + labeller.router_of[sweep.first]] for block in blocks])
    cells, (start, stop) = sweep.cell_of[routed], rows
    sums = np.zeros((stop - start, sweep.n_cells))
    for feature in features:
        values, order = map(tiles.writable, feature[0])
        add_absolute_gaps(values, order, cells.take(order).astype(np.int32), start, np.zeros((2, sweep.n_cells)), sums)
    offsets = labeller.offsets[sweep.first : sweep.first + len(sweep.labels) + 1]
    mine, ks = slice(offsets[0], offsets[-1]), np.diff(offsets)
    holds = np.concatenate([labels == np.arange(k)[:, None] for labels, k in zip(sweep.labels, ks, strict=True)])
    holds, parts = holds.astype(np.float64), []
    for first, last in ranges(len(sums), strip_rows(len(holds), 8192, 2**20)):
        labels = sweep.labels.take(cells[start + first : start + last], axis=1)
        parts.append(Widths.of(holds @ sums[first:last].T, labels, offsets - offsets[0], sizes[mine], per_row))
    own, totals = Widths.join(parts), np.zeros(len(sizes))
    totals[mine] = own.totals
    return Widths(totals, own.per_row)


def by_sorting(data: Dataset, labeller: Labeller, sizes: np.ndarray, per_row: bool) -> list[Delayed]:
    """Manhattan distance adds up over features, and along one feature prefix sums give every cluster's total."""
    n, scratch, sent = data.n_rows, data.table.scratch, data.runner.constant(labeller)
    on_disk = n * (20 * data.width + 4 * len(labeller.routers)) > (IN_PLACE_BYTES if data.in_place else 2**26)
    blocks = task(listed, *data.map(_keep_by_column, sent, on_disk, scratch))
    features = task(listed, *(task(_sort_feature, blocks, at, on_disk, scratch) for at in range(data.width)))
    sweeps = _Sweep.each(labeller)
    longest = n if len(sweeps) > 1 else -(-n // 2)
    return [
        task(_score_sorted, blocks, features, sent, sweep, rows, sizes, per_row)
        for sweep in sweeps
        for rows in ranges(n, min(max(SORTED_SUMS_BYTES // (8 * sweep.n_cells), 1), longest))
    ]
