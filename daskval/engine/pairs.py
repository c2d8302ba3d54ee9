"""Exact silhouettes from every pair of rows: strips of rows against all columns, with no n x n array."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from dask.delayed import Delayed

from ..kernels import tiles
from ..kernels.cells import Cells, add_cluster_sums, arrange
from ..kernels.products import half_norms
from ..kernels.widths import silhouette_widths, sum_by_cluster
from ..metrics import Metric
from ..models import Labeller
from .dataset import IN_PLACE_BYTES, Chunk, Dataset
from .runner import added, fold, listed, task
from .scratch import Kept, OnDisk, Scratch
from .table import ranges

COLUMN_BYTES = 48 * 2**20
SUMS_BYTES = 16 * 2**20
MIRRORED_TASKS = 16


@dataclass(frozen=True)
class Widths:
    """Of some consecutive rows: their widths summed per cluster and, if asked for, each row's own."""

    totals: np.ndarray
    per_row: np.ndarray | None  # (3, rows) under the first labelling: label, width and neighbouring cluster.

    @staticmethod
    def of(sums: np.ndarray, labels: np.ndarray, offsets: np.ndarray, sizes: np.ndarray, per_row: bool) -> Widths:
        widths, neighbours = silhouette_widths(sums, labels, offsets, sizes)
        own = np.array([labels[0], widths[0], neighbours[0]]) if per_row else None
        return Widths(sum_by_cluster(widths, labels, offsets), own)

    @staticmethod
    def join(parts: Sequence[Widths]) -> Widths:
        own = [part.per_row for part in parts if part.per_row is not None]
        return Widths(added([part.totals for part in parts]), np.concatenate(own, axis=1) if own else None)


@dataclass(frozen=True)
class Columns:
    """Rows that others are measured to, sorted into cells."""

    refs: np.ndarray
    norms: np.ndarray
    weights: np.ndarray
    cells: Cells
    order: np.ndarray

    @staticmethod
    def arranged(
        metric: Metric, refs: np.ndarray, labels: np.ndarray, offsets: np.ndarray, weights: np.ndarray | None = None
    ) -> Columns:
        order, cells = arrange(labels, offsets)
        refs, weights = refs[order], np.ones(len(refs)) if weights is None else weights[order]
        return Columns(refs, half_norms(metric.form, refs), weights, cells, order)

    def add_sums(
        self, metric: Metric, values: np.ndarray, n_clusters: int, sums: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's weighted sum of distances to each cluster: (clusters, rows and some padding)."""
        if sums is None:
            sums = np.zeros((n_clusters, -(-len(values) // 64) * 64))
        for rows, panels, refs in metric.packed(values, self.refs) if len(self.refs) else ():
            columns = refs, self.norms, self.weights, self.cells
            add_cluster_sums(metric.form, metric.parameter, panels, *columns, sums, rows.start)
        return sums


def strip_rows(n_clusters: int, most: int = 512, budget: int = SUMS_BYTES) -> int:
    return min(max(budget // (8 * n_clusters) // 64, 1) * 64, most)


def _labelled(chunk: Chunk, labeller: Labeller) -> tuple[np.ndarray, np.ndarray]:
    block = chunk.block
    assert block.rows is not None
    return labeller.metric.reference(block.values, block.rows), labeller.labels(block)


def _keep_columns(scratch: Scratch, on_disk: bool, labeller: Labeller, *blocks: tuple[np.ndarray, np.ndarray]) -> Kept:
    labels = np.concatenate([labels for _, labels in blocks], axis=1)
    columns = Columns.arranged(labeller.metric, np.concatenate([refs for refs, _ in blocks]), labels, labeller.offsets)
    return scratch.keep([columns, labels[:1]], on_disk)


def _score_strip(chunk: Chunk, labeller: Labeller, columns: list[Kept], sizes: np.ndarray, per_row: bool) -> Widths:
    values, labels, parts = chunk.block.values, labeller.labels(chunk.block), []
    # Short strips keep their sums in the cache; long ones read the columns from disk less often.
    step = (
        strip_rows(len(sizes), 2**16, 8 * SUMS_BYTES) if isinstance(columns[0], OnDisk) else strip_rows(len(sizes), 256)
    )
    for start, stop in ranges(len(values), step) or [(0, 0)]:
        sums = None
        for kept in columns:
            sums = kept[0].add_sums(labeller.metric, values[start:stop], len(sizes), sums)
        assert sums is not None
        parts.append(Widths.of(sums, labels[:, start:stop], labeller.offsets, sizes, per_row))
    return Widths.join(parts)


def _mirrored_sums(kept: Kept, metric: Metric, n_clusters: int, start: int, stop: int) -> np.ndarray:
    columns = kept[0]
    sums, panels = np.zeros((n_clusters, len(columns.refs) + 64)), tiles.pack(columns.refs[start:stop])
    arrays = columns.refs, columns.norms, columns.weights, columns.cells
    add_cluster_sums(metric.form, metric.parameter, panels, *arrays, sums, start, True)
    return sums


def _score_mirrored(sums: np.ndarray, kept: Kept, offsets: np.ndarray, sizes: np.ndarray, per_row: bool) -> Widths:
    order = kept[0].order
    widths = Widths.of(sums, kept[1][:, order], offsets, sizes, per_row)
    if widths.per_row is not None:
        widths.per_row[:, order] = widths.per_row.copy()
    return widths


def by_pairs(data: Dataset, labeller: Labeller, sizes: np.ndarray, per_row: bool) -> list[Delayed]:
    """Columns wait in scratch files that each strip reads for itself, so the graph grows with the strips only."""
    metric, n, sent = labeller.metric, data.n_rows, data.runner.constant(labeller)
    blocks = data.map(_labelled, sent)
    row_bytes = (8 if metric.name == "precomputed" else data.row_bytes) + len(labeller.tables)
    together = max((IN_PLACE_BYTES if data.in_place else COLUMN_BYTES) // (row_bytes * data.table.blocks[0][1]), 1)
    on_disk = len(blocks) > together
    columns: list[Any] = [
        task(_keep_columns, data.table.scratch, on_disk, sent, *blocks[start:stop])
        for start, stop in ranges(len(blocks), together)
    ]
    if (
        len(labeller.tables) == 1
        and not on_disk
        and metric.form != tiles.GIVEN
        and len(sizes) <= min(n / 256, 2**21 / n)
    ):
        # Equal shares of the triangle of pairs.
        count = min(MIRRORED_TASKS, -(-n * n // 2**24))
        cuts = sorted({min(round(n * (1 - np.sqrt(1 - at / count)) / 64) * 64, n) for at in range(count)} | {n})
        sums = [task(_mirrored_sums, columns[0], metric, len(sizes), *rows) for rows in pairwise(cuts)]
        return [task(_score_mirrored, fold(added, sums), columns[0], labeller.offsets, sizes, per_row)]
    step = min(max(-(-n // 32 // 64) * 64, 512, 2**25 // n // 64 * 64), 2**14, data.table.blocks[0][1])
    return data.map(_score_strip, sent, task(listed, *columns), sizes, per_row, step=step)


def expected_seconds(metric: Metric, width: int, dtype: Any, n_rows: int, threads: int) -> float:
    """How long `by_pairs` will take, from timing some random rows here."""
    size = 32 if metric.function else 1024
    trial = np.random.default_rng(0).random((size, width)).astype(dtype)
    columns = Columns.arranged(metric, trial, np.zeros((1, size), np.int8), np.array([0, 1]))
    timings = []
    for _ in range(3):  # The first may compile.
        started = time.perf_counter()
        columns.add_sums(metric, trial, 1)
        timings.append(time.perf_counter() - started)
    return min(timings) * (n_rows / size) ** 2 / threads
