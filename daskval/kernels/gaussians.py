"""The two inner loops of a Gaussian mixture. A row's values do not depend on the rows around it."""

import numpy as np

from .jit import kernel
from .simd import lane_count, load, multiply_add, splat, store


@kernel
def fill_log_densities(
    panels: np.ndarray, means: np.ndarray, whiteners: np.ndarray, offsets: np.ndarray, gaps: np.ndarray, out: np.ndarray
) -> None:
    """out[c, i] = offsets[c] - |whiteners[c] (row i - means[c])|² / 2, for lower triangular whiteners.

    `gaps` is scratch space (features, lanes).
    """
    width, d = lane_count(panels), means.shape[1]
    zero = splat(panels, 0)
    for c in range(len(means)):
        whitener = whiteners[c]
        for panel in range(len(panels)):
            for feature in range(d):
                row = load(panels, (panel * d + feature) * width)
                store(gaps, feature * width, row - splat(zero, means[c, feature]))
            total = zero
            for upper in range(0, d, 2):  # Two at a time, to share the loads.
                lower, a, b = min(upper + 1, d - 1), zero, zero
                for feature in range(lower + 1):
                    gap = load(gaps, feature * width)
                    a = multiply_add(gap, splat(zero, whitener[upper, feature]), a)
                    b = multiply_add(gap, splat(zero, whitener[lower, feature]), b)
                total = multiply_add(a, a, total)
                if lower > upper:
                    total = multiply_add(b, b, total)
            density = multiply_add(total, splat(zero, -0.5), splat(zero, offsets[c]))
            store(out, c * out.shape[1] + panel * width, density)


@kernel
def gather_members(values: np.ndarray, shares: np.ndarray, mean: np.ndarray, out: np.ndarray) -> int:
    """Write sqrt(share) * (row - mean, 1) for each row whose share counts, and return how many there are."""
    count, d = 0, len(mean)
    for i in range(len(values)):
        if shares[i] > 1e-9:
            root = np.sqrt(shares[i])
            for feature in range(d):
                out[count, feature] = root * (values[i, feature] - mean[feature])
            out[count, d] = root
            count += 1
    return count
