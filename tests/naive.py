"""Slow, plain versions of what the kernels do, and data to try them on."""

import numpy as np
from scipy.spatial.distance import cdist


def blobs(n, d=4, centres=3, seed=0, spread=10.0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(centres, size=n)
    return rng.uniform(-spread, spread, (centres, d))[labels] + rng.normal(size=(n, d)), labels


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def widths(distances, labels):
    """-1 is noise."""
    out = np.zeros(len(labels))
    for i, own in enumerate(labels):
        if own >= 0 and (labels == own).sum() > 1:
            a = distances[i, labels == own].sum() / ((labels == own).sum() - 1)
            b = min(distances[i, labels == other].mean() for other in set(labels) - {own, -1})
            out[i] = (b - a) / max(a, b) if max(a, b) else 0
    return out


def pam(distances, weights, k):
    def cost(medoids):
        return weights @ distances[:, medoids].min(axis=1)

    medoids, n = [], len(distances)
    for _ in range(k):
        medoids.append(min((h for h in range(n) if h not in medoids), key=lambda h: cost([*medoids, h])))
    while True:
        best = min(([*medoids[:m], h, *medoids[m + 1 :]] for h in range(n) for m in range(k)), key=cost)
        if cost(best) >= cost(medoids) - 1e-10:
            return cost(medoids) / weights.sum()
        medoids = best


def diana(X, k):
    distances, clusters = cdist(X, X), [list(range(len(X)))]
    while len(clusters) < k:
        rest, splinter = max(clusters, key=lambda c: distances[np.ix_(c, c)].max()), []
        while len(rest) > 1:
            pull = distances[np.ix_(rest, rest)].sum(axis=1) / (len(rest) - 1)
            if splinter:
                pull -= distances[np.ix_(rest, splinter)].mean(axis=1)
            if pull.max() <= 0:
                break
            splinter.append(rest.pop(pull.argmax()))
        clusters.append(splinter)
    labels = np.empty(len(X), int)
    for number, members in enumerate(clusters):
        labels[members] = number
    return labels


def cut(linkage, k):
    """A SciPy tree after all but its last k - 1 merges."""
    n = len(linkage) + 1
    labels = np.arange(n)
    for step, (a, b) in enumerate(linkage[: n - k, :2]):
        labels[(labels == a) | (labels == b)] = n + step
    return labels
