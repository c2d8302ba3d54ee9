"""Estimated silhouettes: independent batches of rows, each measured against its own sample of every cluster.

The batches give a t-interval that covers both kinds of sampling noise. A width is not linear in its mean distances,
so few columns bias it. Each batch therefore has two halves of columns: their disagreement with the whole measures
the bias, which is taken off, and which also widens the interval.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from ..candidates import Score, interval
from ..kernels.widths import silhouette_widths, sum_by_cluster
from ..models import Labeller
from .draws import Draw, Drawn, Rarity, Rate
from .pairs import Columns, strip_rows
from .plan import POOL_BYTES
from .runner import Runner, task
from .table import ranges

FIRST_BATCHES = 16
MOST_BATCHES = 512
BATCH_ROWS = 2048
HALF_COLUMNS = 512  # Of each cluster.
MOST_HALF_COLUMNS = 12_000  # In all, in the first round.


def design(
    rarity: Rarity,
    sampled: np.ndarray,
    weights: np.ndarray,
    row_bytes: int,
    seed: int,
    batches: int = FIRST_BATCHES,
    columns: float = HALF_COLUMNS,
) -> Draw:
    """A round whose rows fit one pool. `sampled` and `weights`: the rarities and weights of the sample."""
    room, n_rows = POOL_BYTES / (row_bytes + 4 * len(rarity.of_cell) + 16), weights.sum()
    floor = min(BATCH_ROWS, room / 3 / FIRST_BATCHES) / n_rows
    most_columns = MOST_HALF_COLUMNS * columns / HALF_COLUMNS
    while True:
        rows = Rate("rows", min(12, columns), min(floor, 1), batches)
        halves = Rate("columns", columns, 0, 2 * batches)
        crowded = rows.expected(sampled, weights) + halves.expected(sampled, weights) > room
        if crowded and batches > FIRST_BATCHES:
            batches = max(int(batches * 0.8), FIRST_BATCHES)
        elif columns > 8 and (crowded or (halves.chance(sampled) * weights).sum() > most_columns):
            columns *= 0.8
        else:
            return Draw(rarity, (rows, halves), seed)


def _batch(pool: Drawn, draw: Draw, turn: int, labeller: Labeller, sizes: np.ndarray) -> np.ndarray:
    """(2, clusters): each cluster's mean width with the bias taken off, and that bias. NaN if it had no row."""
    metric, offsets, halves, summed = labeller.metric, labeller.offsets, [], []
    for half in (2 * turn, 2 * turn + 1):
        at, weights = draw.rates[1].in_turn(half, draw.seed, pool.rows, pool.rarity)
        labels = labeller.labels_of(pool.cells[:, at])
        halves.append(Columns.arranged(metric, pool.values(at), labels, offsets, weights))
        summed.append(sum_by_cluster(weights, labels, offsets))
    at, weights = draw.rates[0].in_turn(turn, draw.seed, pool.rows, pool.rarity)
    totals = np.zeros((3, len(sizes)))
    for start, stop in ranges(len(at), strip_rows(len(sizes))):
        values, labels = pool.values(at[start:stop]), labeller.labels_of(pool.cells[:, at[start:stop]])
        sums = [half.add_sums(metric, values, len(sizes)) for half in halves]
        apart = sum(silhouette_widths(sums[h], labels, offsets, sizes, summed[h])[0] for h in (0, 1)) / 2
        whole = silhouette_widths(sums[0] + sums[1], labels, offsets, sizes, summed[0] + summed[1])[0]
        for total, value in zip(totals, (2 * whole - apart, apart - whole, 1), strict=True):
            total += sum_by_cluster(value * weights[start:stop], labels, offsets)
    return totals[:2] / np.where(totals[2] > 0, totals[2], np.nan)


@dataclass(frozen=True)
class Batches:
    """One candidate's batches so far."""

    values: np.ndarray  # (batches, 2, clusters), as from `_batch`
    weights: np.ndarray
    ids: np.ndarray

    def plus(self, more: Batches) -> Batches:
        values = np.concatenate([self.values, more.values])
        return Batches(values, np.append(self.weights, more.weights), np.append(self.ids, more.ids))

    def _filled(self) -> np.ndarray:
        known = ~np.isnan(self.values)
        return np.where(known, self.values, np.nansum(self.values, axis=0) / np.maximum(known.sum(axis=0), 1))

    def bias(self, shares: np.ndarray) -> float:
        """The allowance for bias. If it falls only with the root of the columns, 1.4 times the correction is left."""
        return 1.4 * abs(np.average(self._filled()[:, 1] @ shares, weights=self.weights))

    def score(self, shares: np.ndarray) -> Score:
        """`shares`: each cluster's share of all rows."""
        means, biases = self._filled().swapaxes(0, 1)
        clusters, margins = interval(means, self.weights)
        margins += 1.4 * np.abs(np.average(biases, axis=0, weights=self.weights))
        margins[np.isnan(self.values[:, 0]).sum(axis=0) > len(means) - 2] = 2  # Next to unseen.
        overall, margin = interval(means @ shares, self.weights)
        batches = np.array([means @ shares, self.weights, self.ids])
        return Score(float(overall), clusters.clip(-1, 1), float(margin) + self.bias(shares), margins, batches)


def run_round(
    runner: Runner, pool: Delayed, draw: Draw, labeller: Labeller, sizes: np.ndarray, number: int
) -> list[Batches]:
    sent = runner.constant(labeller)
    tasks = [task(_batch, pool, draw, turn, sent, sizes) for turn in range(draw.rates[0].turns)]
    values = np.array(runner.compute(tasks, "Scoring"))
    weights = np.full(len(values), draw.rates[1].per_cluster)
    ids = number * MOST_BATCHES + np.arange(len(values))
    return [Batches(each, weights, ids) for each in np.split(values, labeller.offsets[1:-1], axis=2)]


def further_effort(scores: Sequence[Score], biases: Sequence[float], precision: float) -> tuple[int, float]:
    """How many more batches the leaders need, and how many columns per cluster each half should have."""
    batches, columns = 8.0, float(HALF_COLUMNS)
    for score, bias in zip(scores, biases, strict=True):
        assert score.batches is not None
        so_far, mean_columns = score.batches.shape[1], np.average(score.batches[1], weights=score.batches[1])
        noise, room = score.margin - bias, precision - min(bias, precision / 3)
        batches = max(batches, so_far * (1.3 * (noise / room) ** 2 - 1))
        if bias > precision / 3:
            columns, batches = max(columns, mean_columns * min(4 * bias / precision, 16)), max(batches, FIRST_BATCHES)
    return math.ceil(batches), columns
