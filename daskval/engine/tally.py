"""The labelling pass: exact counts and moments for every candidate, and the rows drawn along the way."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.moments import Moments
from ..models import Labeller
from .dataset import TRUTH, Chunk
from .draws import Draw, Drawn
from .runner import added


@dataclass(frozen=True)
class Request:
    labeller: Labeller
    draws: tuple[Draw, ...] = ()
    moments: bool = True
    raw_means: bool = False  # The user's units cannot be recovered from the metric's, so they are summed too.
    n_classes: int = 0
    all_labels: bool = False


@dataclass(frozen=True)
class Tally:
    """Lists hold one entry per router, with one row per cell."""

    moments: list[Moments]
    raw: list[Moments]  # Of the features with gaps as 0, then of whether each is present.
    contingency: list[np.ndarray]
    drawn: list[Drawn]
    labels: list[np.ndarray]  # Pieces (candidates, input rows); -1 for a dropped row.

    def __sizeof__(self) -> int:
        """With the room that a merge takes, which is twice as much again, so that Dask spills in time."""
        return sum(6 * each.means.nbytes for each in self.moments + self.raw) + sum(map(sys.getsizeof, self.drawn))

    @staticmethod
    def merge(parts: Sequence[Tally]) -> Tally:
        return Tally(
            [Moments.merge(each) for each in zip(*(part.moments for part in parts), strict=True)],
            [Moments.merge(each) for each in zip(*(part.raw for part in parts), strict=True)],
            [added(each) for each in zip(*(part.contingency for part in parts), strict=True)],
            [Drawn.join(each) for each in zip(*(part.drawn for part in parts), strict=True)],
            [piece for part in parts for piece in part.labels],
        )


def tally(chunk: Chunk, request: Request) -> Tally:
    labeller, block = request.labeller, chunk.block
    cells = np.concatenate([labeller.cells(stripe) for stripe in chunk.stripes()], axis=1)

    def moments_of(values: np.ndarray) -> list[Moments]:
        return Moments.of_each(values, cells, labeller.n_cells)

    moments = moments_of(block.values[:, : None if labeller.metric.has_coordinates else 0]) if request.moments else []
    raw, contingency, labels = [], [], []
    if request.raw_means:
        features = chunk.features
        gaps = np.isnan(features)
        raw = moments_of(
            np.hstack([np.where(gaps, 0, features), ~gaps]) if chunk.preparation.on_gaps == "keep" else features
        )
    if request.n_classes:
        known = block.given[TRUTH] >= 0
        for of_row, n in zip(cells, labeller.n_cells, strict=True):
            pairs = of_row[known].astype(np.int64) * request.n_classes + block.given[TRUTH][known]
            contingency.append(np.bincount(pairs, minlength=n * request.n_classes).reshape(n, -1))
    if request.all_labels:
        labels.append(chunk.in_input_order(labeller.labels_of(cells), -1))
    return Tally(moments, raw, contingency, Draw.each(request.draws, chunk, cells), labels)
