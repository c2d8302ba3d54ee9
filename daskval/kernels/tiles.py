"""The distance kernel, `fill_tile`: some reference points against panels of rows.

Distances are sums of differences, not the |x|² - 2xy + |y|² of a matrix product. That never cancels, keeps ties and
zeros exact, and gives a pair the same value in any tile.
"""

import math
from typing import Any

import numpy as np

from .jit import inlined, kernel
from .simd import LANE_BYTES, absolute, if_less, lane_count, load, multiply_add, raised, splat, sqrt, store

EUCLIDEAN, SQUARED, HAVERSINE, MANHATTAN, CHEBYSHEV, HAMMING, DOT, MINKOWSKI, GOWER, GIVEN = range(10)
GOWER_FALSE = -(2.0**60)  # A pair that is false on both sides says nothing, as in R's daisy.
TILE_REFS = 64  # A tile of this many reference points stays in the first-level cache.


def lanes(dtype: Any) -> int:
    return LANE_BYTES // np.dtype(dtype).itemsize


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line; a vector load across two lines costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def frozen(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A read-only, C-ordered view. numba compiles anew for each layout, so rows reach kernels in this one."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def writable(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """The one layout of every other kernel argument. Arrays from another worker can arrive read-only."""
    return np.require(array, dtype, ["C", "W", "A", "E"])


def pack(values: np.ndarray, dtype: Any = None) -> np.ndarray:
    """Lay rows out as panels (panel, feature, lane). The last row fills any spare lanes."""
    values = frozen(values, dtype)
    width = lanes(values.dtype)
    panels = aligned((-(-len(values) // width), values.shape[1], width), values.dtype)
    _transpose(values, panels)
    return panels


@kernel
def _transpose(values: np.ndarray, panels: np.ndarray) -> None:
    width = lane_count(panels)
    for panel in range(len(panels)):
        for lane in range(width):
            row = min(panel * width + lane, len(values) - 1)
            for feature in range(values.shape[1]):
                panels[panel, feature, lane] = values[row, feature]


@inlined
def _grow(form: int, total: Any, x: Any, y: float) -> Any:
    if form == DOT:
        return multiply_add(x, splat(x, y), total)
    gap = x - splat(x, y)
    if form <= HAVERSINE:
        return multiply_add(gap, gap, total)
    gap = absolute(gap)
    if form == MANHATTAN:
        return total + gap
    if form == CHEBYSHEV:
        return if_less(total, gap, gap, total)
    return if_less(splat(x, 0), gap, total + splat(x, 1), total)


@inlined
def _fill_four_at_a_time(form: int, factor: float, panels: Any, refs: Any, out: Any) -> None:
    n_refs, n_features, width, stride = len(refs), refs.shape[1], lane_count(panels), out.shape[1]
    zero, scale = splat(panels, 0), splat(panels, factor)
    for panel in range(len(panels)):
        first = panel * n_features * width
        for j in range(0, n_refs - 3, 4):
            a = b = c = d = zero
            for feature in range(n_features):
                x = load(panels, first + feature * width)
                a = _grow(form, a, x, refs[j, feature])
                b = _grow(form, b, x, refs[j + 1, feature])
                c = _grow(form, c, x, refs[j + 2, feature])
                d = _grow(form, d, x, refs[j + 3, feature])
            if form == EUCLIDEAN:
                a, b, c, d = sqrt(a), sqrt(b), sqrt(c), sqrt(d)
            at = j * stride + panel * width
            store(out, at, a * scale)
            store(out, at + stride, b * scale)
            store(out, at + 2 * stride, c * scale)
            store(out, at + 3 * stride, d * scale)
        for j in range(n_refs - n_refs % 4, n_refs):
            a = zero
            for feature in range(n_features):
                a = _grow(form, a, load(panels, first + feature * width), refs[j, feature])
            store(out, j * stride + panel * width, (sqrt(a) if form == EUCLIDEAN else a) * scale)


@inlined
def _power(x: Any, p: float) -> Any:
    if p != int(p):
        return raised(x, splat(x, p))
    result = x
    for _ in range(int(p) - 1):
        result = result * x
    return result


@inlined
def _gower(panels: Any, first: int, refs: Any, j: int) -> Any:
    zero, one, any_value = splat(panels, 0), splat(panels, 1), splat(panels, np.inf)
    total = weight = zero
    for feature in range(refs.shape[1]):
        x, y = load(panels, first + feature * lane_count(panels)), refs[j, feature]
        gap = absolute(x - splat(x, y))
        # A value against a gap weighs next to nothing: it only sets rows with nothing to compare 1 apart.
        faint = splat(x, 1e-30)
        if np.isnan(y):
            counts = if_less(x, any_value, faint, zero)
        elif y == GOWER_FALSE:
            counts = if_less(gap, one, zero, if_less(x, any_value, one, faint))
        else:
            counts = if_less(x, any_value, one, faint)
        total = multiply_add(if_less(gap, one, gap, one), counts, total)
        weight = weight + counts
    return if_less(zero, weight, total / weight, zero)


@inlined
def _minkowski(p: float, panels: Any, first: int, refs: Any, j: int, out: Any, at: int) -> None:
    width = lane_count(panels)
    largest = total = splat(panels, 0)
    for feature in range(refs.shape[1]):
        largest = _grow(np.intp(CHEBYSHEV), largest, load(panels, first + feature * width), refs[j, feature])
    unit = if_less(total, largest, largest, splat(panels, 1))  # Powers of gaps in this unit cannot overflow.
    for feature in range(refs.shape[1]):
        gap = absolute(load(panels, first + feature * width) - splat(panels, refs[j, feature])) / unit
        total = total + _power(gap, p)
    store(out, j * out.shape[1] + at, _power(total, 1 / p) * unit)


@kernel
def fill_tile(form: int, parameter: float, panels: np.ndarray, refs: np.ndarray, out: np.ndarray) -> None:
    """Set out[j, i] to the distance from reference point j to packed row i.

    `parameter` is Minkowski's p, and otherwise a factor. HAVERSINE takes points on the unit sphere. With GIVEN the
    rows are distances already, and refs[j, 0] says which of their columns belongs to j.
    """
    width = lane_count(panels)
    if form <= DOT:
        _fill_four_at_a_time(form, parameter, panels, refs, out)
        if form == HAVERSINE:
            for j in range(len(refs)):
                for i in range(len(panels) * width):
                    out[j, i] = 2 * np.arcsin(min(np.sqrt(out[j, i]) / 2, 1.0))
        return
    for panel in range(len(panels)):
        first = panel * panels.shape[1] * width
        for j in range(len(refs)):
            if form == GIVEN:
                store(out, j * out.shape[1] + panel * width, load(panels, first + np.intp(refs[j, 0]) * width))
            elif form == GOWER:
                store(out, j * out.shape[1] + panel * width, _gower(panels, first, refs, j))
            else:
                _minkowski(parameter, panels, first, refs, j, out, panel * width)


def tile(form: int, parameter: float, panels: np.ndarray, refs: np.ndarray) -> np.ndarray:
    """`fill_tile` into a new array (refs, packed rows)."""
    out = aligned((len(refs), len(panels) * panels.shape[2]), panels.dtype)
    fill_tile(form, parameter, panels, writable(refs, panels.dtype), out)
    return out
