"""Euclidean distances as |x|² - 2xy + |y|², which is half the arithmetic of summing differences.

Only for sums of float64 distances: a last digit may differ from `fill_tile`'s, which would break a fit's ties.
"""

from typing import Any

import numpy as np

from .jit import inlined
from .simd import if_less, lane_count, load, lowest, multiply_add, prefetch, splat, sqrt, store
from .tiles import EUCLIDEAN

CANCELLED = 1e-4  # A squared distance below this share of |x|² has lost too many digits.


def half_norms(form: int, refs: np.ndarray) -> np.ndarray:
    """-|y|² / 2 for each reference point, or nothing where products do not apply or do not pay."""
    if form == EUCLIDEAN and refs.dtype == np.float64 and refs.shape[1] >= 8 and len(refs) >= 256:
        norms = np.einsum("ij,ij->i", refs, refs)
        if 1e-200 < norms.max() < 1e200:
            return norms / -2
    return np.empty(0)


@inlined
def fill_half_norms(panels: np.ndarray, out: np.ndarray) -> None:
    width, n_features = lane_count(panels), panels.shape[1]
    for panel in range(len(panels)):
        total = splat(panels, 0)
        for feature in range(n_features):
            x = load(panels, (panel * n_features + feature) * width)
            total = multiply_add(x, x, total)
        store(out, panel * width, total * splat(panels, -0.5))


@inlined
def _larger(a: Any, b: Any) -> Any:
    return if_less(b, a, a, b)


@inlined
def _take_root(out: np.ndarray, at: int) -> None:
    store(out, at, sqrt(load(out, at)))


@inlined
def _add_products(x: Any, refs: Any, j: int, feature: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return (
        multiply_add(x, splat(x, refs[j, feature]), a),
        multiply_add(x, splat(x, refs[j + 1, feature]), b),
        multiply_add(x, splat(x, refs[j + 2, feature]), c),
        multiply_add(x, splat(x, refs[j + 3, feature]), d),
    )


@inlined
def fill_by_products(panels: Any, row_norms: Any, refs: Any, norms: Any, out: Any) -> bool:
    """As `fill_tile` for a multiple of four references, given both sides' half norms. False if it cancelled."""
    width, n_features, stride, factor = lane_count(panels), refs.shape[1], out.shape[1], splat(panels, -2)
    for panel in range(len(panels)):
        first, own, closest = panel * n_features * width, load(row_norms, panel * width), splat(panels, -np.inf)
        rooted = 0
        for j in range(0, len(refs), 4):
            a, b = own + splat(own, norms[j]), own + splat(own, norms[j + 1])
            c, d = own + splat(own, norms[j + 2]), own + splat(own, norms[j + 3])
            for start in range(0, n_features - 3, 4):
                if rooted < j:  # Earlier roots are spread out, so that the divider works beside the multipliers.
                    _take_root(out, rooted * stride + panel * width)
                    rooted += 1
                for line in (0, 8):  # Of the next tile.
                    prefetch(refs, (len(refs) + j) * n_features + 4 * start + line)
                for step in range(4):
                    x = load(panels, first + (start + step) * width)
                    a, b, c, d = _add_products(x, refs, j, np.uintp(start + step), a, b, c, d)
            for feature in range(n_features & ~3, n_features):
                a, b, c, d = _add_products(
                    load(panels, first + feature * width), refs, j, np.uintp(feature), a, b, c, d
                )
            closest, at = _larger(closest, _larger(_larger(a, b), _larger(c, d))), j * stride + panel * width
            store(out, at, a * factor)
            store(out, at + stride, b * factor)
            store(out, at + 2 * stride, c * factor)
            store(out, at + 3 * stride, d * factor)
        for j in range(rooted, len(refs)):
            _take_root(out, j * stride + panel * width)
        if not lowest(own * splat(own, CANCELLED) - closest) > 1e-290:
            return False
    return True
