"""The compiled loops of the first pass and of cleaning. Each works along rows, so that it vectorises over columns."""

import numpy as np

from ..kernels.jit import kernel


def _read_only(values: np.ndarray) -> np.ndarray:
    """One compiled form then serves every input of a dtype."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def ranges(values: np.ndarray) -> np.ndarray:
    """Count, minimum, maximum and sum of each column, skipping NaN."""
    out = np.repeat([[0.0], [np.inf], [-np.inf], [0.0]], values.shape[1], axis=1)
    _add_ranges(_read_only(values), *out)
    return out


@kernel
def _add_ranges(values: np.ndarray, count: np.ndarray, low: np.ndarray, high: np.ndarray, total: np.ndarray) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            x = np.float64(values[i, j])
            count[j] += 1.0 if x == x else 0.0
            total[j] += x if x == x else 0.0
            low[j] = x if x < low[j] else low[j]
            high[j] = x if x > high[j] else high[j]


def deviations(values: np.ndarray, mean: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Per column: the sum of deviations from `mean`, that of their squares, and the count strictly inside the range."""
    out = np.zeros((3, values.shape[1]))
    _add_deviations(_read_only(values), mean, low, high, *out)
    return out


@kernel
def _add_deviations(
    values: np.ndarray,
    mean: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    drift: np.ndarray,
    squares: np.ndarray,
    between: np.ndarray,
) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            x = np.float64(values[i, j])
            deviation = x - mean[j] if x == x else 0.0
            drift[j] += deviation
            squares[j] += deviation * deviation
            between[j] += 1.0 if (x > low[j]) & (x < high[j]) else 0.0


def rescale(
    values: np.ndarray,
    columns: np.ndarray,
    fill: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray,
    drop: bool,
    dtype: str,
) -> tuple[np.ndarray, np.ndarray]:
    """(values[:, columns] - center) / scale with gaps filled, and per row whether all of that is finite.

    With `drop`, the other rows are left out of the first result.
    """
    out, finite = np.empty((len(values), len(columns)), dtype), np.empty(len(values), bool)
    gather = not np.array_equal(columns, np.arange(len(columns)))
    constants = map(_read_only, (columns.astype(np.uint64), fill, center, scale))
    return out[: _rescale(_read_only(values), *constants, gather, drop, out, finite)], finite


@kernel
def _rescale(
    values: np.ndarray,
    columns: np.ndarray,
    fill: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray,
    gather: bool,
    drop: bool,
    out: np.ndarray,
    finite: np.ndarray,
) -> int:
    written = 0
    for i in range(values.shape[0]):
        faults = 0
        for j in range(len(columns)):
            x = np.float64(values[i, columns[j]] if gather else values[i, j])
            out[written, j] = ((x if x == x else fill[j]) - center[j]) / scale[j]
            faults += not abs(out[written, j]) < np.inf
        finite[i] = faults == 0
        written += faults == 0 or not drop
    return written


def project(values: np.ndarray, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(values - mean) @ matrix. Unlike BLAS, it rounds a row the same way whatever rows are beside it."""
    out = np.empty((len(values), matrix.shape[1]), values.dtype)
    _project(_read_only(values), _read_only(mean), _read_only(matrix), np.empty(matrix.shape[1]), out)
    return out


@kernel
def _project(values: np.ndarray, mean: np.ndarray, matrix: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    for i in range(values.shape[0]):
        for k in range(len(sums)):
            sums[k] = 0.0
        for j in range(values.shape[1]):
            deviation = values[i, j] - mean[j]
            for k in range(len(sums)):
                sums[k] += deviation * matrix[j, k]
        for k in range(len(sums)):
            out[i, k] = sums[k]
