"""The least distance between two clusters over the greatest within one. One pass over the pairs serves all."""

import numpy as np

from ..kernels import tiles
from ..kernels.cells import common_cells
from ..kernels.indices import find_extremes
from ..points import Points
from .base import Criterion, Evidence, ratio

JOBS = 8
STRIP_ROWS = 512


def _extremes(points: Points, labels: np.ndarray, job: int) -> tuple[np.ndarray, int]:
    """For this job's strips of points, against all later points: see `find_extremes`."""
    metric, all_refs, (order, cell_ends) = points.metric, points.refs, common_cells(labels)
    form = tiles.SQUARED if metric.form == tiles.EUCLIDEAN else metric.form
    extremes = np.full((2, len(labels)), np.inf)
    ordered = points.shared("in cells", lambda: points.values[order])
    for start in range(job * STRIP_ROWS, len(points), JOBS * STRIP_ROWS):
        stop = min(start + STRIP_ROWS, len(points))
        ends = np.append(cell_ends[(cell_ends > start) & (cell_ends < stop)], stop)
        runs = tiles.writable(labels[:, order[ends - 1]].T, np.int32)
        for rows, panels, refs in metric.packed(ordered[start:], all_refs[order[start:stop]]):
            row_labels = tiles.pack(labels[:, order[start:][rows]].T, panels.dtype)
            tile, state = (
                tiles.aligned((*shape, panels.shape[2]), panels.dtype) for shape in ([tiles.TILE_REFS], extremes.shape)
            )
            state[:] = np.inf
            find_extremes(form, metric.parameter, panels, row_labels, refs, ends - start, runs, tile, state, extremes)
    return extremes if form == metric.form else np.sign(extremes) * np.sqrt(np.abs(extremes)), len(points)


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    parts = evidence.map_rows(_extremes, range(JOBS), "Dunn")
    (separation, diameter), n_points = np.abs(np.min([part for part, _ in parts], axis=0)), parts[0][1]
    if n_points < evidence.n_rows:
        evidence.notes.append(f"dunn comes from a sample of {n_points:,} rows, so its true value may be lower.")
    return {"dunn": np.where(np.isfinite(separation), ratio(separation, diameter), np.nan)}


dunn = Criterion("dunn", _measure)
