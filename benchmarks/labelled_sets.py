"""Seeded data with known groups, and data with none. Label 0 marks noise."""

import numpy as np


def _joined(parts):
    return np.vstack(parts), np.repeat(np.arange(1, len(parts) + 1), [len(part) for part in parts])


def _rotation(rng, width):
    return np.linalg.qr(rng.normal(size=(width, width)))[0]


def _sizes(rng, k, ratio=1.0):
    shares = ratio ** rng.random(k)
    return np.maximum(shares / shares.sum() * rng.choice([300, 600, 1000, 1800]), 20).astype(int)


def centres(rng, k, width, gap):
    """Random centres, none nearer to another than `gap`, and most about that near to one."""
    found, box = [np.zeros(width)], 0.4 * gap / np.sqrt(width)
    while len(found) < k:
        trial, box = rng.uniform(-box, box, width), box * 1.01
        if np.linalg.norm(found - trial, axis=1).min() >= gap:
            found.append(trial)
    return np.array(found)


def blobs(rng):
    """Round Gaussians in 2 to 100 columns: some overlap, and some differ in size and spread."""
    k, width = rng.integers(2, 11), rng.choice([2, 2, 3, 5, 10, 20, 50, 100])
    spreads = rng.choice([1, 1, 2.0]) ** rng.uniform(-1, 0.3, k)
    if rng.random() < 0.5:
        middles = centres(rng, k, width, rng.uniform(3, 7))
    else:
        middles = rng.uniform(-10, 10, (k, width)) * rng.choice([1, 2 / np.sqrt(width)])
    parts = zip(middles, spreads, _sizes(rng, k, rng.choice([1, 1, 4, 10])), strict=True)
    return _joined([middle + spread * rng.normal(size=(size, width)) for middle, spread, size in parts])


def many(rng):
    k, width = rng.integers(9, 16), rng.choice([2, 2, 3])
    middles = centres(rng, k, width, rng.uniform(3.3, 7))
    return _joined([middle + rng.normal(size=(1800 // k, width)) for middle in middles])


def ellipses(rng):
    k, width = rng.integers(2, 8), rng.choice([2, 2, 2, 3, 6])
    parts = zip(centres(rng, k, width, rng.uniform(3.5, 7)), _sizes(rng, k, 4), strict=True)
    return _joined(
        [
            middle + rng.normal(size=(size, width)) * 6 ** rng.uniform(-0.8, 0.4, width) @ _rotation(rng, width)
            for middle, size in parts
        ]
    )


def densities(rng):
    k, width = rng.integers(2, 7), rng.choice([2, 2, 3])
    parts = zip(centres(rng, k, width, rng.uniform(3.2, 5)), _sizes(rng, k, 10), strict=True)
    return _joined([middle + rng.normal(size=(size, width)) * 6 ** rng.uniform(-1, 0.15) for middle, size in parts])


def _arc(rng, size, radius, blur, span=2 * np.pi, start=0.0):
    angle = start + rng.uniform(0, span, size)
    return radius * np.column_stack([np.cos(angle), np.sin(angle)]) + blur * rng.normal(size=(size, 2))


def rings(rng):
    k, blur, inner = rng.integers(2, 5), rng.uniform(0.03, 0.15), rng.choice([0, 1])
    sizes = np.sort(_sizes(rng, k, 2)) + 150
    return _joined([_arc(rng, size, inner + at, blur if inner + at else 0.17) for at, size in enumerate(sizes)])


def moons(rng):
    k, blur = rng.integers(2, 5), rng.uniform(0.04, 0.12)
    arcs = enumerate(_sizes(rng, k, 3) + 50)
    return _joined(
        [_arc(rng, size, 1, blur, np.pi, np.pi * at) + np.array([1.15 * at, 0.45 * (at % 2)]) for at, size in arcs]
    )


def spirals(rng):
    k, turns, parts = rng.integers(2, 5), rng.uniform(0.7, 1.5), []
    blur = rng.uniform(0.02, 0.1) / k
    for at, size in enumerate(_sizes(rng, k) + 150):
        along = np.sqrt(rng.uniform(0.05, 1, size)) * turns
        angle = 2 * np.pi * (along + at / k)
        parts.append(
            along[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + blur * rng.normal(size=(size, 2))
        )
    return _joined(parts)


def chains(rng):
    k, blur, parts = rng.integers(2, 6), rng.uniform(0.03, 0.13), []
    for at, size in enumerate(_sizes(rng, k, 2) + 80):
        link = np.column_stack([_arc(rng, size, 1, blur), blur * rng.normal(size=size)])
        parts.append(link[:, [0, 1 + at % 2, 2 - at % 2]] + [1.35 * at, 0, 0])
    X, y = _joined(parts)
    return X @ _rotation(rng, 3), y


def bands(rng):
    k, wave, blur, parts = rng.integers(2, 6), rng.choice([0, 0.4, 0.8]), rng.uniform(0.05, 0.17), []
    length, draw = k * rng.uniform(1, 2.5), rng.choice([rng.random, lambda size: rng.normal(0.5, 0.22, size)])
    for at, size in enumerate(_sizes(rng, k, 2) + 80):
        along = draw(size) * length
        parts.append(np.column_stack([along, at + wave * np.sin(along * 1.3) + blur * rng.normal(size=size)]))
    return _joined(parts)


def _figure(rng, size):
    kind, along = rng.integers(5), rng.uniform(-1, 1, size)
    if kind == 0:
        return rng.uniform(-1, 1, (size, 2)) * rng.uniform(0.3, 1.2, 2)
    if kind == 1:
        return _arc(rng, size, np.sqrt(rng.random((size, 1))), 0) * rng.uniform(0.4, 1.1, 2)
    if kind == 2:
        return _arc(rng, size, rng.uniform(0.9, 1.8) + rng.uniform(-0.15, 0.15, (size, 1)), 0.02, rng.uniform(2.5, 7))
    if kind == 3:
        return np.column_stack([2 * along, rng.uniform(0, 0.7) * np.sin(4 * along) + rng.uniform(-0.17, 0.17, size)])
    return rng.normal(size=(size, 2)) * rng.uniform(0.12, 0.35)


def figures(rng):
    """Boxes, discs, arcs, waves and blobs, packed with narrow gaps."""
    parts, gap = [], rng.uniform(0.2, 0.5)
    for size in _sizes(rng, rng.integers(3, 10), 3) + 70:
        figure, reach = _figure(rng, size) @ _rotation(rng, 2), 0.3
        placed = figure
        while parts and np.linalg.norm(np.vstack(parts)[::2, None] - placed[::2], axis=2).min() < gap:
            placed, reach = figure + rng.uniform(-reach, reach, 2), reach * 1.06
        parts.append(placed)
    return _joined(parts)


def noisy(rng):
    """Another family, under 3% to 15% of uniform noise."""
    X, y = rng.choice([figures, figures, figures, rings, moons, bands, ellipses, densities])(rng)
    low, high, count = X.min(axis=0), X.max(axis=0), int(len(X) * rng.uniform(0.03, 0.15))
    noise = low + (high - low) * rng.uniform(-0.08, 1.08, (count, X.shape[1]))
    return np.vstack([X, noise]), np.append(y, np.zeros(count, int))


def tables(rng):
    """Like measurements: correlated, skewed or heavy-tailed columns, some of which say nothing."""
    k, hidden, width = rng.integers(2, 7), rng.integers(2, 6), rng.integers(4, 30)
    parts = zip(centres(rng, k, hidden, rng.uniform(3, 6)), _sizes(rng, k, 4) // 2 + 15, strict=True)
    X, y = _joined([mid + rng.standard_t(7, (size, hidden)) * rng.uniform(0.5, 1.1, hidden) for mid, size in parts])
    X = X @ (rng.normal(size=(hidden, width)) * (rng.random(width) < 0.85)) / np.sqrt(hidden)
    X += rng.uniform(0.2, 0.8) * rng.normal(size=X.shape)
    return np.where(rng.random(width) < 0.4, np.exp(0.5 * X / X.std(axis=0)), X), y


def unequal(rng):
    """Clear Gaussians, one of which is 5 to 25 times the size of the others."""
    k, width = rng.integers(2, 7), rng.choice([2, 2, 3, 8, 30, 100])
    sizes = rng.integers(30, 80, k)
    sizes[0] *= rng.integers(5, 25)
    parts = zip(centres(rng, k, width, rng.uniform(5, 14)), sizes, strict=True)
    return _joined([middle + rng.uniform(0.6, 1.2) * rng.normal(size=(size, width)) for middle, size in parts])


def enclosed(rng):
    """Blobs inside a ring or a sphere."""
    k, width = rng.integers(1, 5), rng.choice([2, 2, 3])
    middles, sizes = centres(rng, k, width, rng.uniform(5, 9)), np.sort(_sizes(rng, k + 1, 4))
    middles -= middles.mean(axis=0)
    shell = rng.normal(size=(sizes[-1] + 200, width))
    shell *= (np.linalg.norm(middles, axis=1).max() + rng.uniform(6, 10)) / np.linalg.norm(shell, axis=1)[:, None]
    inside = [middle + rng.normal(size=(size, width)) for middle, size in zip(middles, sizes[:-1], strict=True)]
    return _joined([*inside, shell + rng.uniform(0.2, 0.8) * rng.normal(size=shell.shape)])


def streaks(rng):
    """Long, thin Gaussians, which may touch or cross."""
    k = rng.integers(2, 9)
    parts = zip(centres(rng, k, 2, rng.uniform(2, 4)), _sizes(rng, k, 2) + 30, strict=True)
    return _joined(
        [
            mid + rng.normal(size=(size, 2)) * rng.uniform([0.8, 0.08], [2, 0.3]) @ _rotation(rng, 2)
            for mid, size in parts
        ]
    )


def bridged(rng):
    """Figures under noise, with trails of noise between them."""
    X, y = figures(rng)
    ends = X[rng.integers(len(X), size=(2, 3))].repeat(len(X) // 60, axis=1)
    trails = ends[0] + rng.random((ends.shape[1], 1)) * (ends[1] - ends[0]) + 0.04 * rng.normal(size=ends[0].shape)
    noise = np.vstack([trails, rng.uniform(X.min(axis=0), X.max(axis=0), (len(X) // 20, 2))])
    return np.vstack([X, noise]), np.append(y, np.zeros(len(noise), int))


def rare(rng):
    """One large Gaussian, and distant groups of 1% to 2% of the rows."""
    k, width = rng.integers(2, 5), rng.choice([2, 3, 8])
    parts = zip(centres(rng, k, width, rng.uniform(8, 25)), [1800, *rng.integers(20, 40, k - 1)], strict=True)
    return _joined([middle + rng.normal(size=(size, width)) for middle, size in parts])


def embeddings(rng):
    """Groups in a few hidden dimensions, spread over many columns."""
    k, hidden, width = rng.integers(2, 10), rng.integers(5, 20), rng.choice([64, 128, 300])
    parts = zip(centres(rng, k, hidden, rng.uniform(4.5, 9)), _sizes(rng, k, 4) // 2 + 20, strict=True)
    X, y = _joined([mid + rng.normal(size=(size, hidden)) * rng.uniform(0.5, 1.3, hidden) for mid, size in parts])
    X = X @ rng.normal(size=(hidden, width)) / np.sqrt(hidden)
    return X + rng.uniform(0.2, 1) * rng.normal(size=X.shape), y


FAMILIES = (
    *(blobs, many, ellipses, densities, rings, moons, spirals, chains),
    *(bands, figures, noisy, tables, unequal, enclosed, streaks, bridged, rare, embeddings),
)


def generated(family, seed):
    """At most 2,000 shuffled rows, and their groups."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    X, y = family(rng)
    rows = rng.permutation(len(X))[:2000]
    return X[rows], y[rows]


STRUCTURELESS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "correlated": lambda rng, shape: (
        rng.normal(size=shape) * rng.choice([0.3, 0.7, 0.95]) ** np.arange(shape[1]) @ _rotation(rng, shape[1])
    ),
    "log-normal": lambda rng, shape: rng.lognormal(0, rng.choice([0.3, 0.5, 1]), shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "gamma": lambda rng, shape: rng.gamma(rng.uniform(2, 8), size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape),
    "rounded": lambda rng, shape: np.round(1.5 * rng.normal(size=shape)),
}


def planted(rng, sizes, width, gap):
    """Unit Gaussians whose closest centres are exactly `gap` apart."""
    middles = centres(rng, len(sizes), width, gap)
    apart = np.linalg.norm(middles[:, None] - middles, axis=2)
    middles *= gap / apart[apart > 0].min()
    return _joined([middle + rng.normal(size=(size, width)) for middle, size in zip(middles, sizes, strict=True)])[0]
