"""k-means on weighted points: greedy k-means++ seeds, Lloyd's iterations and Hartigan's single moves."""

import numpy as np

from .jit import inlined, reduction
from .nearest import find_nearest
from .tiles import SQUARED, fill_tile


@reduction
def seed_centres(
    values: np.ndarray,
    panels: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    trials: np.ndarray,
    tile: np.ndarray,
    closest: np.ndarray,
    centres: np.ndarray,
) -> None:
    """Fill `centres`; each is the best of a few points drawn, by `draws` (k, trials), in proportion to distortion."""
    n, total = len(values), 0.0
    for i in range(n):
        closest[i] = 1
        total += weights[i]
    for c in range(len(centres)):
        n_trials, i, passed = (1 if c == 0 else len(trials)), 0, weights[0] * closest[0]
        for trial in range(n_trials):  # The draws ascend.
            while passed < draws[c, trial] * total and i < n - 1:
                i += 1
                passed += weights[i] * closest[i]
            for feature in range(values.shape[1]):
                trials[trial, feature] = values[i, feature]
        fill_tile(np.intp(SQUARED), 1.0, panels, trials[:n_trials], tile)
        if c == 0:
            for i in range(n):
                closest[i] = tile[0, i]
        best = 0
        for trial in range(n_trials):
            distortion = 0.0
            for i in range(n):
                distortion += weights[i] * min(closest[i], tile[trial, i])
            if trial == 0 or distortion < total:
                best, total = trial, distortion
        for i in range(n):
            closest[i] = min(closest[i], tile[best, i])
        for feature in range(values.shape[1]):
            centres[c, feature] = trials[best, feature]


@inlined
def _shift(values: np.ndarray, i: int, weight: float, c: int, sums: np.ndarray, mass: np.ndarray) -> None:
    mass[c] += weight
    for feature in range(values.shape[1]):
        sums[c, feature] += weight * (np.float64(values[i, feature]) - values[0, feature])


@reduction
def iterate(
    values: np.ndarray,
    panels: np.ndarray,
    weights: np.ndarray,
    spherical: bool,
    tolerance: float,
    bounds: np.ndarray,
    tile: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    mass: np.ndarray,
    centres: np.ndarray,
) -> float:
    """Move `centres` until an iteration gains at most `tolerance` of the distortion, and return that distortion.

    labels start at -1, and sums (about the first point) and mass at 0. Only points that move touch the sums.
    """
    n, previous, distortion = len(values), 0.0, 0.0
    for iteration in range(301):
        find_nearest(np.intp(SQUARED), 1.0, panels, centres, bounds, tile, index, distance)
        distortion = 0.0
        for i in range(n):
            distortion += weights[i] * distance[0, i]
        for i in range(n):
            if index[0, i] != labels[i]:
                if labels[i] >= 0:
                    _shift(values, i, -weights[i], np.intp(labels[i]), sums, mass)
                labels[i] = index[0, i]
                _shift(values, i, weights[i], np.intp(labels[i]), sums, mass)
        if iteration == 300 or (iteration and previous - distortion <= tolerance * distortion):
            break
        previous = distortion
        for c in range(len(centres)):
            if mass[c] < 0.5:  # An empty cluster starts again at the worst-served point.
                worst = 0
                for i in range(n):
                    worst = i if distance[0, i] > distance[0, worst] else worst
                distance[0, worst] = 0
                for feature in range(values.shape[1]):
                    centres[c, feature] = values[worst, feature]
                continue
            length = 0.0
            for feature in range(values.shape[1]):
                centres[c, feature] = values[0, feature] + sums[c, feature] / mass[c]
                length += centres[c, feature] ** 2
            if spherical and length > 0:
                for feature in range(values.shape[1]):
                    centres[c, feature] /= np.sqrt(length)
    return distortion


@reduction
def move_single_points(
    values: np.ndarray, labels: np.ndarray, doubtful: np.ndarray, sums: np.ndarray, mass: np.ndarray
) -> int:
    """Hartigan's rule: move each doubtful point if that lowers the distortion, its pull on both centres counted."""
    moves = 0
    for i in doubtful:
        own = best = np.intp(labels[i])
        if mass[own] < 1.5:
            continue
        gain, least = 0.0, np.inf
        for c in range(len(mass)):
            squared, share = 0.0, 1 / mass[c]
            for feature in range(values.shape[1]):
                squared += (np.float64(values[i, feature]) - values[0, feature] - sums[c, feature] * share) ** 2
            if c == own:
                gain = squared * mass[c] / (mass[c] - 1)
            elif squared * mass[c] / (mass[c] + 1) < least:
                least, best = squared * mass[c] / (mass[c] + 1), np.intp(c)
        if least < gain * (1 - 1e-12):
            _shift(values, i, -1.0, own, sums, mass)
            _shift(values, i, 1.0, best, sums, mass)
            labels[i], moves = best, moves + 1
    return moves
