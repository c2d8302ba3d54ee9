"""All distances among some rows: square, in panels (panel, j, lane), or condensed as SciPy has them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .kernels import tiles
from .metrics import Metric

STRIP_ROWS = 64


def _empty(n: int, dtype: Any) -> np.ndarray:
    width = tiles.lanes(dtype)
    return tiles.aligned((-(-n // width), n, width), dtype)


def _place(matrix: np.ndarray, first_row: int, first_column: int, distances: np.ndarray) -> None:
    """Write one panel's distances (columns, lanes) into a matrix whose panels may have twice or half the lanes."""
    lanes, width = distances.shape[1], matrix.shape[2]
    at, lane = divmod(first_row, width)
    if lanes <= width:
        matrix[at, first_column:, lane : lane + lanes] = distances
    else:
        matrix[at : at + 2, first_column:] = distances.reshape(-1, 2, width).swapaxes(0, 1)[: len(matrix) - at]


def _clear_spare_lanes(matrix: np.ndarray) -> np.ndarray:
    matrix[-1, :, (matrix.shape[1] - 1) % matrix.shape[2] + 1 :] = 0
    return matrix


def square(metric: Metric, values: np.ndarray, rows: np.ndarray, dtype: Any) -> np.ndarray:
    matrix = _empty(len(values), dtype)
    width = matrix.shape[2]
    mirrors = metric.form != tiles.GIVEN and metric.is_costly(values.shape[1])
    for stretch, panels, refs in metric.packed(values, metric.reference(values, rows)):
        for panel in range(len(panels)):
            row = stretch.start + panel * panels.shape[2]
            first = row - row % width if mirrors else 0
            work = metric.form, metric.parameter, panels[panel : panel + 1], refs[first:]
            if panels.dtype == matrix.dtype:
                tiles.fill_tile(*work, matrix[row // width, first:])
            else:
                _place(matrix, row, first, tiles.tile(*work))
    for panel in range(1, len(matrix) if mirrors else 0):
        across = matrix[:panel, panel * width : (panel + 1) * width]
        matrix[panel, : panel * width, : across.shape[1]] = across.swapaxes(1, 2).reshape(panel * width, -1)
    return _clear_spare_lanes(matrix)


def as_dtype(matrix: np.ndarray, dtype: Any) -> np.ndarray:
    if matrix.dtype == dtype:
        return matrix
    converted = _empty(matrix.shape[1], dtype)
    for panel, distances in enumerate(matrix):
        _place(converted, panel * matrix.shape[2], 0, distances)
    return _clear_spare_lanes(converted)


def _from_strips(n: int, strip_at: Callable[[int], np.ndarray]) -> np.ndarray:
    """`strip_at(start)`: the distances from STRIP_ROWS rows to all rows, both from `start` on."""
    out, at = np.empty(n * (n - 1) // 2), 0
    for start in range(0, n, STRIP_ROWS):
        for i, distances in enumerate(strip_at(start)):
            count = n - start - i - 1
            out[at : at + count] = distances[i + 1 : i + 1 + count]
            at += count
    return out


def _from_panels(form: int, parameter: float, panels: np.ndarray, refs: np.ndarray) -> np.ndarray:
    def strip_at(start: int) -> np.ndarray:
        return tiles.tile(form, parameter, panels[start // panels.shape[2] :], refs[start : start + STRIP_ROWS])

    return _from_strips(len(refs), strip_at)


def condensed(metric: Metric, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    refs = metric.reference(values, rows)
    if metric.form != tiles.GIVEN:
        return _from_panels(metric.form, metric.parameter, tiles.pack(values), refs)
    if metric.function:  # With its arguments in the order that `square` uses.
        return _from_strips(len(refs), lambda start: metric.between(values[start:], refs[start : start + STRIP_ROWS]))
    return _from_strips(len(refs), lambda start: metric.between(values[start : start + STRIP_ROWS], refs[start:]).T)


def condense(matrix: np.ndarray) -> np.ndarray:
    return _from_panels(tiles.GIVEN, 1.0, matrix, np.arange(matrix.shape[1])[:, None])
