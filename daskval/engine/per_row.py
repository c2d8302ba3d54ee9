"""Each row's label, silhouette width and neighbouring cluster, as arrays (3, rows) in input order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..kernels.moments import Moments
from ..kernels.widths import silhouette_widths, sum_by_cluster
from ..metrics import Metric
from ..models import Labeller
from ..points import Points
from .dataset import Chunk, Dataset
from .measuring import exact_widths
from .pairs import Columns, Widths, strip_rows
from .runner import task
from .table import ranges

DROPPED = np.array([[-1], [np.nan], [-1]])


def _own(widths: Widths) -> np.ndarray | None:
    return widths.per_row


def exact_per_row(data: Dataset, method: str, labeller: Labeller, moments: Moments) -> Any:
    """Of the rows that were not dropped. NumPy for data in memory, else a Dask array held by the workers."""
    parts = [task(_own, part) for part in exact_widths(data, method, labeller, [moments], per_row=True)]
    if data.table.source.in_memory:
        return np.concatenate(data.runner.compute(parts, "Scoring"), axis=1)
    import dask.array as da

    held = data.runner.persist(parts, "Scoring", parts)
    shapes = data.runner.compute([task(np.shape, part) for part in held])
    return da.concatenate([da.from_delayed(*each, np.float64) for each in zip(held, shapes, strict=True)], axis=1)


class AgainstSample:
    """Widths measured against weighted rows of each cluster. They are exact if those are all the rows."""

    def __init__(self, sample: Points, labels: np.ndarray, sizes: np.ndarray) -> None:
        self.metric: Metric = sample.metric
        self.sizes, self.offsets = sizes, np.array([0, len(sizes)])
        self.columns = Columns.arranged(sample.metric, sample.refs, labels[None], self.offsets, sample.weights)
        self.summed = sum_by_cluster(sample.weights, labels[None], self.offsets)

    def widths(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        per_row = np.empty((3, len(values)))
        per_row[0] = labels
        for start, stop in ranges(len(values), strip_rows(len(self.sizes), 4096)):
            sums = self.columns.add_sums(self.metric, values[start:stop], len(self.sizes))
            found = silhouette_widths(sums, labels[None, start:stop], self.offsets, self.sizes, self.summed)
            per_row[1:, start:stop] = np.concatenate(found)
        return per_row

    def of_chunk(self, chunk: Chunk, labeller: Labeller) -> np.ndarray:
        return chunk.in_input_order(self.widths(chunk.block.values, labeller.labels(chunk.block)[0]), DROPPED)
