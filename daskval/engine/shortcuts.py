"""Exact silhouettes without n² work, for the metrics that allow it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from dask.delayed import Delayed

from ..kernels import tiles
from ..kernels.moments import Moments
from ..kernels.prefix import add_absolute_gaps
from ..models import Labeller
from .dataset import IN_PLACE_BYTES, Chunk, Dataset
from .pairs import Widths, strip_rows
from .runner import listed, task
from .scratch import Kept, Scratch
from .table import ranges

SORTED_SUMS_BYTES = 128 * 2**20


def _score_by_means(
    chunk: Chunk, labeller: Labeller, clusters: tuple[np.ndarray, np.ndarray, np.ndarray], per_row: bool
) -> Widths:
    (sizes, means, scatter), metric, parts = clusters, labeller.metric, []
    for stripe in chunk.stripes():
        all_labels = labeller.labels(stripe)
        for start, stop in ranges(len(stripe.values), strip_rows(len(sizes), max(2**16 // len(sizes), 128))) or [
            (0, 0)
        ]:
            values, labels = stripe.values[start:stop], all_labels[:, start:stop]
            sums = tiles.tile(tiles.SQUARED, 1.0, tiles.pack(values, np.float64), means)
            sums *= sizes[:, None]
            sums += scatter[:, None]
            if metric.spherical and len(blank := np.flatnonzero(values[:, -1])):
                # Two rows without a direction are at one place, yet as far apart as any unrelated rows.
                sums[:, blank] += 2 * (means[:, -1] * sizes)[:, None]
                labelling, row = np.nonzero(labels[:, blank] >= 0)
                sums[labeller.offsets[labelling] + labels[labelling, blank[row]], blank[row]] -= 2
            parts.append(Widths.of(sums, labels, labeller.offsets, sizes, per_row))
    return Widths.join(parts)


def by_means(data: Dataset, labeller: Labeller, moments: Sequence[Moments], per_row: bool) -> list[Delayed]:
    """The squared distances to a cluster add up to its size times that to its mean, plus its scatter."""
    clusters = (
        np.concatenate([each.counts for each in moments]),
        np.concatenate([each.means for each in moments]),
        np.concatenate([each.scatter.sum(axis=1) for each in moments]),
    )
    return data.map(_score_by_means, data.runner.constant(labeller), data.runner.constant(clusters), per_row)


def _keep_by_column(chunk: Chunk, labeller: Labeller, on_disk: bool, scratch: Scratch) -> Kept:
    """Each feature, then each router's cells."""
    cells = np.concatenate([labeller.cells(stripe) for stripe in chunk.stripes()], axis=1)
    return scratch.keep([*np.ascontiguousarray(chunk.block.values.T), *cells], on_disk)


def _sort_feature(blocks: list[Kept], feature: int, on_disk: bool, scratch: Scratch) -> Kept:
    values = np.concatenate([block[feature] for block in blocks])
    order = np.argsort(values)
    return scratch.keep([(values[order].astype(np.float64, copy=False), order.astype(np.int32))], on_disk)


def _score_sorted(
    blocks: list[Kept],
    features: list[Kept],
    labeller: Labeller,
    m: int,
    rows: tuple[int, int],
    sizes: np.ndarray,
    per_row: bool,
) -> Widths:
    labels = labeller.tables[m][np.concatenate([block[len(features) + labeller.router_of[m]] for block in blocks])]
    mine, (start, stop) = slice(*labeller.offsets[m : m + 2]), rows
    k = len(sizes[mine])
    sums = np.zeros((stop - start, k))
    for feature in features:
        values, order = map(tiles.writable, feature[0])
        add_absolute_gaps(values, order, labels.take(order).astype(np.int32), start, np.zeros((2, k)), sums)
    own = Widths.join(
        [
            Widths.of(
                sums[first:last].T, labels[None, start + first : start + last], np.array([0, k]), sizes[mine], per_row
            )
            for first, last in ranges(len(sums), 8192)
        ]
    )
    totals = np.zeros(len(sizes))
    totals[mine] = own.totals
    return Widths(totals, own.per_row)


def by_sorting(data: Dataset, labeller: Labeller, sizes: np.ndarray, per_row: bool) -> list[Delayed]:
    """Manhattan distance adds up over features, and along one feature prefix sums give every cluster's total."""
    n, scratch, sent = data.n_rows, data.table.scratch, data.runner.constant(labeller)
    on_disk = n * (20 * data.width + 4 * len(labeller.routers)) > (IN_PLACE_BYTES if data.in_place else 2**26)
    blocks = task(listed, *data.map(_keep_by_column, sent, on_disk, scratch))
    features = task(listed, *(task(_sort_feature, blocks, at, on_disk, scratch) for at in range(data.width)))
    longest = n if len(labeller.tables) > 1 else -(-n // 2)
    return [
        task(_score_sorted, blocks, features, sent, m, rows, sizes, per_row)
        for m, k in enumerate(np.diff(labeller.offsets))
        for rows in ranges(n, min(max(SORTED_SUMS_BYTES // (8 * int(k)), 1), longest))
    ]
