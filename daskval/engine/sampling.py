"""The weighted sample that fits start from: every row of small data, else a draw that favours outlying rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.hashing import stream, uniform
from ..models import Block
from ..points import Points, Spread
from .dataset import Chunk, Dataset


@dataclass(frozen=True)
class Sample:
    points: Points
    given: dict[str, np.ndarray]

    @property
    def block(self) -> Block:
        return Block(self.points.values, self.points.rows, self.given)


_Drawn = tuple[Block, np.ndarray]  # Rows, and the chance that each had.


def _everything(chunk: Chunk) -> _Drawn:
    return chunk.block, np.ones(len(chunk.block.values))


def _draw(chunk: Chunk, spread: Spread, share: float, seed: int) -> _Drawn:
    block = chunk.block
    assert block.rows is not None
    chance = share * spread.favour(block.values, power=2)
    at = np.flatnonzero(uniform(stream(seed, "sample"), block.rows) < chance)
    return Block(block.values[at], block.rows[at], {name: codes[at] for name, codes in block.given.items()}), chance[at]


def _join(parts: Sequence[_Drawn]) -> _Drawn:
    blocks = [block for block, _ in parts]
    given = {name: np.concatenate([block.given[name] for block in blocks]) for name in blocks[0].given}
    values, rows = np.concatenate([block.values for block in blocks]), np.concatenate([block.rows for block in blocks])  # type: ignore[misc]
    return Block(values, rows, given), np.concatenate([chance for _, chance in parts])


def draw_sample(data: Dataset, pilot: np.ndarray, size: int, seed: int) -> Sample:
    """About `size` rows. `pilot`, a uniform sample of raw rows, says what an ordinary row is."""
    complete = size >= data.n_rows
    if complete:
        parts = data.map(_everything, step=data.table.n_rows)
    else:
        values = data.metric.embed(data.preparation.apply(pilot)[0])
        spread = Spread.of(Points(values, np.arange(len(values)), np.ones(len(values)), data.metric), seed)
        parts = data.map(_draw, data.runner.constant(spread), size / data.n_rows, seed)
    block, chance = data.runner.reduce(_join, parts, "Sampling")
    assert block.rows is not None
    return Sample(Points(block.values, block.rows, 1 / np.minimum(chance, 1), data.metric, complete), block.given)
