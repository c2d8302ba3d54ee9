"""Apply something to every row of an input, in order: at once if it is in memory, else lazily on the workers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from ..data import Preparation, Rows, Source, Window
from ..kernels.hashing import content_hash
from ..metrics import Metric
from ..models import Labeller
from .dataset import Chunk
from .given import GivenLabels
from .runner import Runner, same, task
from .table import block_ranges


def label_chunk(chunk: Chunk, labeller: Labeller) -> np.ndarray:
    labels = np.concatenate([labeller.labels(stripe)[0] for stripe in chunk.stripes()], dtype=np.int32)
    return chunk.in_input_order(labels, -1)


def _whole(window: Window) -> Iterator[Rows]:
    yield window(False)


def _apply(
    job: Callable[[Chunk], np.ndarray],
    recipe: tuple[Preparation, Metric],
    read: Callable[..., Iterator[Rows]],
    start: int | None,
    names: Sequence[str],
    *rest: Any,
) -> np.ndarray:
    results, done = [], 0
    empty = Rows(np.empty((0, max(recipe[0].columns) + 1)))
    for batch in read(*rest[len(names) :]):
        given = {name: codes[done : done + len(batch)] for name, codes in zip(names, rest, strict=False)}
        results.append(job(Chunk.of(batch, None if start is None else start + done, *recipe, given)))
        done += len(batch)
    return np.concatenate(results or [job(Chunk.of(empty, None, *recipe, {}))], axis=-1)


@dataclass(frozen=True)
class Input:
    """An input with the recipe that cleans it."""

    source: Source
    preparation: Preparation
    metric: Metric
    # The rest is known only of the data that was fitted.
    fitted: bool = False
    part_lengths: Sequence[int] = ()
    given: Mapping[str, GivenLabels] = field(default_factory=dict)
    digest: int = 0

    def pieces(self, job: Callable[[Chunk], np.ndarray]) -> list[tuple[Delayed, float]]:
        """A task for each stretch of rows, and its length, which is NaN if unknown."""
        source = self.source
        stretches: list[tuple[Any, ...]] = []
        if source.window is not None:
            for start, stop in self._blocks():
                stretches.append((_whole, (source.window(start, stop),), start, stop))
        else:
            bounds = np.cumsum([0, *self.part_lengths]) if self.fitted else np.full(len(source.parts) + 1, np.nan)
            stretches = [(part.read, part.inputs, *bounds[at : at + 2]) for at, part in enumerate(source.parts)]
        shared, recipe, pieces = task(same, job), (self.preparation, self.metric), []
        for read, inputs, start, stop in stretches:
            if stop != start:
                codes = [labels.codes(start, stop) for labels in self.given.values()]
                first = int(start) if self.fitted else None
                pieces.append(
                    (task(_apply, shared, recipe, read, first, list(self.given), *codes, *inputs), stop - start)
                )
        return pieces

    def _blocks(self) -> list[tuple[int, int]]:
        schema, n_rows = self.source.schema, self.source.n_rows or 0
        return block_ranges(n_rows, len(schema.features) * np.dtype(schema.dtype).itemsize)

    def check_unchanged(self) -> None:
        """Labels of large data in memory are worked out on demand, from rows that the user can still overwrite."""
        if self.fitted and self.source.in_memory and (window := self.source.window):
            digest = sum(content_hash(window(start, stop)(False).values, start) for start, stop in self._blocks())
            if digest % 2**64 != self.digest:
                raise ValueError(
                    "The data has been changed since it was clustered. Use predict(data), or compare again."
                )

    def frame(self, job: Callable[[Chunk], np.ndarray], to_frame: Callable[[np.ndarray, int], pd.DataFrame]) -> Any:
        """For fitted data: `to_frame(job(chunk), first row)`, joined."""
        pieces = self.pieces(job)
        starts = np.cumsum([0, *(length for _, length in pieces)]).tolist()
        frames = [task(to_frame, piece, start) for (piece, _), start in zip(pieces, starts, strict=False)]
        if self.source.in_memory:
            self.check_unchanged()
            return pd.concat(Runner(on_threads=True).compute(frames))
        import dask.dataframe as dd

        return dd.from_delayed(frames, to_frame(np.empty((3, 0)), 0), (*starts[:-1], starts[-1] - 1))

    def labels(self, labeller: Labeller) -> Any:
        pieces = self.pieces(partial(label_chunk, labeller=labeller))
        if self.source.in_memory or not pieces:
            self.check_unchanged()
            return np.concatenate(
                [np.empty(0, np.int32), *Runner(on_threads=True).compute([piece for piece, _ in pieces])]
            )
        import dask.array as da

        arrays = [da.from_delayed(piece, (length,), np.int32) for piece, length in pieces]
        return da.concatenate(arrays, allow_unknown_chunksizes=True)
