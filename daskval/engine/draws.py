"""Rows drawn during a labelling pass, with chances that keep small clusters whole and favour outlying rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.source import Rows
from ..kernels.hashing import stream, uniform
from ..kernels.widths import sum_by_cluster
from ..models import Labeller
from ..points import Spread
from .dataset import Chunk
from .sampling import Sample


@dataclass(frozen=True)
class Rarity:
    """A row's share of the smallest cluster that it is in, under any labelling, as judged from the sample."""

    of_cell: list[np.ndarray]  # Per router.
    spread: Spread

    @staticmethod
    def judged(labeller: Labeller, sample: Sample, seed: int) -> tuple[Rarity, np.ndarray]:
        """Also returns the rarity of the sample's own rows."""
        points, spread = sample.points, Spread.of(sample.points, seed)
        cells, favour = labeller.cells(sample.block), spread.favour(points.values, power=1)
        labels, offsets = labeller.labels_of(cells), labeller.offsets
        mass = sum_by_cluster(points.weights * favour, labels, offsets)
        if not points.complete:  # Err on the small side: a cluster seen once may hold no other row.
            seen = sum_by_cluster(np.ones(len(points)), labels, offsets)
            mass *= np.where(seen < 3, 0.02, seen / (seen + 8))
        of_cell = [np.zeros(n) for n in labeller.n_cells]
        for m, (table, router) in enumerate(zip(labeller.tables, labeller.router_of, strict=True)):
            shares = np.append(1 / np.maximum(mass[offsets[m] : offsets[m + 1]], 0.5), 0)
            np.maximum(of_cell[router], shares[table], out=of_cell[router])
        rarity = Rarity(of_cell, spread)
        return rarity, rarity.of(points.values, cells)

    def of(self, values: np.ndarray, cells: np.ndarray) -> np.ndarray:
        shares = self.of_cell[0].take(cells[0])
        for of_cell, of_row in zip(self.of_cell[1:], cells[1:], strict=True):
            np.maximum(shares, of_cell.take(of_row), out=shares)
        return shares * self.spread.favour(values, power=1)


@dataclass(frozen=True)
class Rate:
    """Draws `turns` samples that overlap as little as they can. Each has about `per_cluster` rows of every cluster."""

    purpose: str
    per_cluster: float
    floor: float = 0.0  # The least chance of any row.
    turns: int = 1

    def chance(self, rarity: np.ndarray) -> np.ndarray:
        return np.clip(self.per_cluster * rarity, self.floor, 1)

    def ever(self, seed: int, rows: np.ndarray, rarity: np.ndarray) -> np.ndarray:
        spot = uniform(stream(seed, self.purpose), rows) * self.turns
        return spot - np.floor(spot) < self.chance(rarity) * self.turns

    def in_turn(self, turn: int, seed: int, rows: np.ndarray, rarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions drawn, and their weights."""
        spot, chance = uniform(stream(seed, self.purpose), rows) + turn / self.turns, self.chance(rarity)
        positions = np.flatnonzero(spot - np.floor(spot) < chance)
        return positions, 1 / chance[positions]

    def expected(self, rarity: np.ndarray, weights: np.ndarray) -> float:
        """How many rows all turns draw, from the rarities of a weighted sample."""
        return float((np.minimum(self.chance(rarity) * self.turns, 1) * weights).sum())


@dataclass(frozen=True)
class Draw:
    rarity: Rarity | None  # None draws every row.
    rates: tuple[Rate, ...]
    seed: int
    as_given: bool = False  # Keep the rows as the user gave them too.

    @staticmethod
    def each(draws: Sequence[Draw], chunk: Chunk, cells: np.ndarray) -> list[Drawn]:
        """The draws of one pass share their `rarity`."""
        block, drawn = chunk.block, []
        assert block.rows is not None
        judge = next((draw.rarity for draw in draws if draw.rarity), None)
        rarity = judge.of(block.values, cells) if judge else np.ones(len(block.rows))
        for draw in draws:
            wanted = [rate.ever(draw.seed, block.rows, rarity) for rate in draw.rates if draw.rarity]
            at = np.flatnonzero(np.any(wanted, axis=0)) if wanted else np.arange(len(block.rows))
            raw = chunk.raw.take(block.rows[at] - chunk.start) if draw.as_given else None
            drawn.append(Drawn([block.values[at]], block.rows[at], rarity[at], cells[:, at], raw))
        return drawn


@dataclass(frozen=True)
class Drawn:
    pieces: list[np.ndarray]  # The values, left in pieces: joining them would double the memory.
    rows: np.ndarray
    rarity: np.ndarray
    cells: np.ndarray
    raw: Rows | None

    def __sizeof__(self) -> int:
        return sum(piece.nbytes for piece in self.pieces) + self.cells.nbytes

    def values(self, positions: np.ndarray) -> np.ndarray:
        """Of ascending positions."""
        starts = np.cumsum([0, *map(len, self.pieces)])
        cuts = np.searchsorted(positions, starts)
        return np.concatenate(
            [piece[positions[cuts[at] : cuts[at + 1]] - starts[at]] for at, piece in enumerate(self.pieces)]
        )

    @staticmethod
    def join(parts: Sequence[Drawn]) -> Drawn:
        raw = [part.raw for part in parts if part.raw is not None]
        return Drawn(
            [piece for part in parts for piece in part.pieces],
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.rarity for part in parts]),
            np.concatenate([part.cells for part in parts], axis=1),
            Rows.join(raw) if raw else None,
        )
