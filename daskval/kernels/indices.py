"""The inner loops of the Davies-Bouldin and Dunn indices, and of mutual information by chance."""

import numpy as np

from .jit import kernel, reduction
from .simd import if_less, lane_count, load, lowest, splat, store
from .tiles import TILE_REFS, fill_tile


@reduction
def add_radii(
    values: np.ndarray, weights: np.ndarray, labels: np.ndarray, centres: np.ndarray, sums: np.ndarray
) -> None:
    """Add to sums[c] each row's weighted distance to centre c, its weighted square, and its weight.

    Noise belongs to the last centre.
    """
    for i in range(len(values)):
        c, squared = labels[i] if labels[i] >= 0 else len(centres) - 1, 0.0
        for feature in range(values.shape[1]):
            squared += (values[i, feature] - centres[c, feature]) ** 2
        sums[c, 0] += weights[i] * np.sqrt(squared)
        sums[c, 1] += weights[i] * squared
        sums[c, 2] += weights[i]


@kernel
def find_extremes(
    form: int,
    parameter: float,
    panels: np.ndarray,
    row_labels: np.ndarray,
    refs: np.ndarray,
    ends: np.ndarray,
    run_labels: np.ndarray,
    tile: np.ndarray,
    state: np.ndarray,
    extremes: np.ndarray,
) -> None:
    """Per labelling, lower extremes[0] to the least distance between clusters, and [1] to minus the most within one.

    The references come in runs that every labelling keeps together, so a run is reduced once for them all.
    row_labels: packed like the rows; run_labels: (runs, labellings); state: infinities (2, labellings, lanes).
    """
    width, count = lane_count(panels), run_labels.shape[1]
    slack, endless = splat(panels, 0.25), splat(panels, np.inf)
    for panel in range(len(panels)):
        start = tile_start = tile_stop = 0
        for run in range(len(ends)):
            near, far = endless, splat(panels, 0)
            for j in range(start, ends[run]):
                if j >= tile_stop:
                    tile_start, tile_stop = j, j + TILE_REFS
                    fill_tile(form, parameter, panels[panel : panel + 1], refs[tile_start:tile_stop], tile)
                here = load(tile, (j - tile_start) * width)
                near, far = if_less(here, near, here, near), if_less(far, here, here, far)
            start, far = ends[run], splat(panels, 0) - far
            for m in range(count):
                apart = load(row_labels, (panel * count + m) * width) - splat(panels, run_labels[run, m])
                between, within = (
                    if_less(apart * apart, slack, endless, near),
                    if_less(apart * apart, slack, far, endless),
                )
                least, most = load(state, m * width), load(state, (count + m) * width)
                store(state, m * width, if_less(between, least, between, least))
                store(state, (count + m) * width, if_less(within, most, within, most))
    for side in range(2):
        for m in range(count):
            extremes[side, m] = min(extremes[side, m], lowest(load(state, (side * count + m) * width)))


@kernel
def information_by_chance(cluster_sizes: np.ndarray, class_sizes: np.ndarray) -> float:
    """The mean mutual information over shuffles. A cell's hypergeometric law is walked out from its mode."""
    n, total = 0.0, 0.0
    for a in cluster_sizes:
        n += a
    for a in cluster_sizes:
        for b in class_sizes:
            mode = np.floor((a + 1) * (b + 1) / (n + 2))
            mass, information = 1.0, mode * np.log(max(mode, 1.0) * n / (a * b))
            for step in (-1.0, 1.0):
                x, chance = mode, 1.0
                while chance > 1e-18:
                    if step > 0:
                        chance *= (a - x) * (b - x) / ((x + 1) * (n - a - b + x + 1))
                    else:
                        chance *= x * (n - a - b + x) / ((a - x + 1) * (b - x + 1))
                    x += step
                    mass += chance
                    information += chance * x * np.log(max(x, 1.0) * n / (a * b))
            total += information / mass / n
    return total
