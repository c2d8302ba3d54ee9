"""Euclidean distances as |x|² - 2xy + |y|², which is half the arithmetic of summing differences.

Only for sums of float64 distances: a last digit may differ from `fill_tile`'s, which would break a fit's ties.
"""

from typing import Any

import numpy as np

from .jit import inlined
from .simd import if_less, lane_count, load, lowest, multiply_add, splat, sqrt, store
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
def panel_half_norms(panel: np.ndarray) -> Any:
    total = splat(panel, 0)
    for feature in range(panel.shape[1]):
        x = load(panel, feature * lane_count(panel))
        total = multiply_add(x, x, total)
    return total * splat(panel, -0.5)


@inlined
def _larger(a: Any, b: Any) -> Any:
    return if_less(b, a, a, b)


@inlined
def fill_by_products(panel: np.ndarray, own: Any, refs: np.ndarray, theirs: np.ndarray, out: np.ndarray) -> bool:
    """As `fill_tile` for one panel and a multiple of four references, given their half norms. False if it cancelled."""
    width, closest, factor = lane_count(panel), splat(panel, -np.inf), splat(panel, -2)
    for j in range(0, len(refs), 4):
        a, b = own + splat(own, theirs[j]), own + splat(own, theirs[j + 1])
        c, d = own + splat(own, theirs[j + 2]), own + splat(own, theirs[j + 3])
        for feature in range(refs.shape[1]):
            x = load(panel, feature * width)
            a = multiply_add(x, splat(x, refs[j, feature]), a)
            b = multiply_add(x, splat(x, refs[j + 1, feature]), b)
            c = multiply_add(x, splat(x, refs[j + 2, feature]), c)
            d = multiply_add(x, splat(x, refs[j + 3, feature]), d)
        closest = _larger(closest, _larger(_larger(a, b), _larger(c, d)))
        store(out, j * width, sqrt(a * factor))
        store(out, (j + 1) * width, sqrt(b * factor))
        store(out, (j + 2) * width, sqrt(c * factor))
        store(out, (j + 3) * width, sqrt(d * factor))
    return lowest(own * splat(own, CANCELLED) - closest) > 1e-290
