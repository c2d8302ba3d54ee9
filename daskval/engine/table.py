"""Any range of an input's rows, on any worker. Costly inputs are computed once, into scratch files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.source import Rows, Source
from .runner import Runner, task
from .scratch import Kept, OnDisk, Scratch

BLOCK_BYTES = 32 * 2**20
MAX_BLOCK_ROWS = 2**19
MIN_BLOCK_ROWS = 2**13


def block_rows(n_rows: int, row_bytes: int) -> int:
    """From the shape alone, so that sums round alike for any chunks or workers."""
    most = min(MAX_BLOCK_ROWS, 2 ** int(np.log2(max(BLOCK_BYTES // row_bytes, 1))))
    count = min(max(n_rows // MIN_BLOCK_ROWS, 1), 8)
    return min(most, max(-(-n_rows // count), 1))


def ranges(n_rows: int, step: int) -> list[tuple[int, int]]:
    return [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def block_ranges(n_rows: int, row_bytes: int) -> list[tuple[int, int]]:
    """The last blocks of many are small, so that the workers finish a pass together."""
    step = block_rows(n_rows, row_bytes)
    tail = (n_rows // step - 2) * step if n_rows > 8 * step else n_rows
    return ranges(tail, step) + [(tail + a, tail + b) for a, b in ranges(n_rows - tail, max(step // 4, 1))]


def overlaps(bounds: np.ndarray, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Each piece bounds[i]:bounds[i + 1] that has rows of start:stop, and which of its rows those are."""
    for piece in range(int(np.searchsorted(bounds, start, "right")) - 1, int(np.searchsorted(bounds, stop))):
        first, last = int(bounds[piece]), int(bounds[piece + 1])
        if last > first:
            yield piece, max(start, first) - first, min(stop, last) - first


@dataclass(frozen=True)
class _StagedPart:
    kept: Kept  # Each batch's values, then its extra columns.
    lengths: list[int]


def _stage(scratch: Scratch, read: Callable[..., Iterator[Rows]], *inputs: Any) -> _StagedPart:
    lengths: list[int] = []

    def items() -> Iterator[Any]:
        for batch in read(*inputs):
            lengths.append(len(batch))
            yield from (batch.values, batch.extra)

    return _StagedPart(scratch.keep(items()), lengths)


@dataclass(frozen=True)
class _StagedWindow:
    pieces: list[tuple[Kept, int, int, int]]  # The part, its batch, and the rows of that.

    def __call__(self, extra: bool) -> Rows:
        return Rows.join(
            [
                Rows(kept[2 * batch], kept[2 * batch + 1] if extra else None).slice(start, stop)
                for kept, batch, start, stop in self.pieces
            ]
        )


def _present(paths: list[str]) -> list[str]:
    return [path for path in paths if os.path.exists(path)]


class Table:
    def __init__(self, source: Source, runner: Runner, scratch: Scratch) -> None:
        self.source, self.runner, self.scratch = source, runner, scratch
        self._staged: dict[int, _StagedPart] = {}
        self._sent: dict[tuple[int, int], Any] = {}
        self._stage_missing()
        self.part_lengths = [sum(self._staged[at].lengths) for at in range(len(source.parts))]
        self.n_rows = sum(self.part_lengths) if source.n_rows is None else source.n_rows
        self.row_bytes = max(len(source.schema.features), 1) * np.dtype(source.schema.dtype).itemsize
        self.blocks = block_ranges(self.n_rows, self.row_bytes)

    def _stage_missing(self) -> None:
        missing = [at for at in range(len(self.source.parts)) if at not in self._staged]
        tasks = [
            task(_stage, self.scratch, self.source.parts[at].read, *self.source.parts[at].inputs) for at in missing
        ]
        self._staged |= zip(missing, self.runner.compute(tasks, "Reading") if tasks else [], strict=True)
        staged = [self._staged[at] for at in range(len(self.source.parts))]
        self._batches = [(part.kept, batch) for part in staged for batch in range(len(part.lengths))]
        self._bounds = np.cumsum([0, *(length for part in staged for length in part.lengths)])

    def recover(self) -> None:
        """Compute again the parts that were lost with their workers."""
        held = {at: part.kept for at, part in self._staged.items() if isinstance(part.kept, OnDisk)}
        paths = [kept.path for kept in held.values()]
        if self.runner.client is None:
            found: dict[str | None, list[str]] = {None: _present(paths)}
        else:
            found = self.runner.client.run(_present, paths, on_error="ignore")
        self._staged = {at: self._staged[at] for at, kept in held.items() if kept.path in found.get(kept.owner, ())}
        self._sent.clear()
        self._stage_missing()
        if self.part_lengths != [sum(self._staged[at].lengths) for at in range(len(self.source.parts))]:
            raise ValueError(f"{self.source.name} changed while it was being read. Run again on data that stays put.")

    def window(self, start: int, stop: int) -> tuple[Any, str | None]:
        """What reads these rows, and the worker that can do so fastest."""
        if self.source.window is None:
            pieces = [(*self._batches[batch], a, b) for batch, a, b in overlaps(self._bounds, start, stop)]
            return _StagedWindow(pieces), pieces[len(pieces) // 2][0].owner
        if not self.source.in_memory:
            return self.source.window(start, stop), None
        if (start, stop) not in self._sent:
            self._sent[start, stop] = self.runner.constant(self.source.window(start, stop))
        return self._sent[start, stop], None

    def map(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """A task `function(window, first row, *args)` for each block."""
        windows = [self.window(*block) for block in self.blocks]
        return [
            task(function, window, start, *args, near=owner, turn=start)
            for (window, owner), (start, _) in zip(windows, self.blocks, strict=True)
        ]
