"""Counts, means and sums of squares per cluster, which merge exactly and do not cancel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .jit import kernel
from .tiles import aligned, frozen, writable


@dataclass(frozen=True)
class Moments:
    counts: np.ndarray  # (clusters,) int64
    means: np.ndarray  # (clusters, features)
    scatter: np.ndarray  # (clusters, features) sums of squared differences from the means

    @staticmethod
    def of(values: np.ndarray, labels: np.ndarray, k: int) -> Moments:
        """Rows labelled -1 count nowhere."""
        counts, state = np.zeros(k, np.int64), aligned((k, 3, values.shape[1]), np.float64)
        state[:] = 0
        _accumulate(frozen(values), writable(labels, np.int32), counts, state)
        shift = state[:, 1] / np.maximum(counts, 1)[:, None]
        return Moments(counts, state[:, 0] + shift, np.maximum(state[:, 2] - shift * state[:, 1], 0))

    @staticmethod
    def of_each(values: np.ndarray, labellings: np.ndarray, ks: Sequence[int]) -> list[Moments]:
        """`of` under labellings that have no -1. One read of the rows serves as many as have few combinations."""
        most, each = min(len(values) // 64, 2**16 // max(values.shape[1], 16)), list[Moments]()
        while (first := len(each)) < len(ks):
            joint, last = labellings[first], first + 1
            while last < len(ks) and math.prod(ks[first : last + 1]) <= most:
                joint, last = joint * ks[last] + labellings[last], last + 1
            shape = ks[first:last]
            finest, tables = Moments.of(values, joint, math.prod(shape)), np.indices(shape).reshape(len(shape), -1)
            each += map(finest.pooled, tables, shape) if len(shape) > 1 else [finest]
        return each

    @staticmethod
    def merge(parts: Sequence[Moments]) -> Moments:
        """The same clusters over more rows."""
        total = parts[0]
        for part in parts[1:]:
            counts, gap = total.counts + part.counts, part.means - total.means
            share = (part.counts / np.maximum(counts, 1))[:, None]
            scatter = total.scatter + part.scatter + gap**2 * (share * total.counts[:, None])
            total = Moments(counts, total.means + gap * share, scatter)
        return total

    def pooled(self, table: np.ndarray, k: int) -> Moments:
        """Larger clusters: cluster c becomes part of table[c], or of none if that is -1."""
        counts, means, scatter = np.zeros(k, np.int64), *np.zeros((2, k, self.means.shape[1]))
        mine = map(writable, (self.counts, self.means, self.scatter))
        _pool(*mine, writable(table, np.int32), counts, means, scatter)
        return Moments(counts, means, scatter)


@kernel
def _accumulate(values: np.ndarray, labels: np.ndarray, counts: np.ndarray, state: np.ndarray) -> None:
    """state[c] holds the cluster's first row, and the sums and squared sums of differences from it."""
    for i in range(len(values)):
        c = labels[i]
        if c < 0:
            continue
        if counts[c] == 0:
            for feature in range(values.shape[1]):
                state[c, 0, feature] = values[i, feature]
        counts[c] += 1
        for feature in range(values.shape[1]):
            gap = values[i, feature] - state[c, 0, feature]
            state[c, 1, feature] += gap
            state[c, 2, feature] += gap * gap


@kernel
def _pool(
    counts: np.ndarray,
    means: np.ndarray,
    scatter: np.ndarray,
    table: np.ndarray,
    new_counts: np.ndarray,
    new_means: np.ndarray,
    new_scatter: np.ndarray,
) -> None:
    for part in range(len(table)):
        c = table[part]
        if c >= 0 and counts[part] > 0:
            share = counts[part] / (new_counts[c] + counts[part])
            for feature in range(means.shape[1]):
                gap = means[part, feature] - new_means[c, feature]
                new_means[c, feature] += gap * share
                new_scatter[c, feature] += scatter[part, feature] + gap * (share * new_counts[c]) * gap
            new_counts[c] += counts[part]


def cluster_sums(values: np.ndarray, labels: np.ndarray, distances: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(clusters, features + 2): the sums of differences from each centre, the count, and the sum of `distances`."""
    sums = np.zeros((len(centres), values.shape[1] + 2))
    _add_differences(frozen(values), labels, distances, writable(centres, np.float64), sums)
    return sums


@kernel
def _add_differences(
    values: np.ndarray, labels: np.ndarray, distances: np.ndarray, centres: np.ndarray, sums: np.ndarray
) -> None:
    d = values.shape[1]
    for i in range(len(values)):
        c = labels[i]
        for feature in range(d):
            sums[c, feature] += values[i, feature] - centres[c, feature]
        sums[c, d] += 1
        sums[c, d + 1] += distances[i]
