"""Exact silhouettes from cluster means, for squared Euclidean, cosine and correlation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from dask.delayed import Delayed

from ..kernels import tiles
from ..kernels.moments import Moments
from ..models import Labeller
from .dataset import Chunk, Dataset
from .pairs import Widths, strip_rows
from .table import ranges


def _score_by_means(
    chunk: Chunk, labeller: Labeller, clusters: tuple[np.ndarray, np.ndarray, np.ndarray], per_row: bool
) -> Widths:
    (sizes, means, scatter), metric, parts = clusters, labeller.metric, []
    step = strip_rows(len(sizes), max(2**16 // len(sizes), 128))
    for stripe in chunk.stripes():
        all_labels = labeller.labels(stripe)
        for start, stop in ranges(len(stripe.values), step) or [(0, 0)]:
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
