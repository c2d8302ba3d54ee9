"""Each row's key and label as Arrow tables, made on the workers and kept in input order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from dask.delayed import Delayed

from ..candidates import Candidate
from ..models import Block, Labeller
from .dataset import Chunk, Dataset
from .given import GivenLabels
from .labelling import Input, label_chunk
from .places import Place
from .runner import task
from .session import surviving_losses
from .table import Table, ranges

LABEL_COLUMN = "cluster"
MOST_HELD_BLOCKS = 16


@dataclass(frozen=True)
class _Recipe:
    labeller: Labeller
    fitted: bool
    key: str | None
    key_position: int | None  # Set if the key is a counter that was read among the values.
    names: pa.Array | None


def _label_table(chunk: Chunk, recipe: _Recipe) -> pa.Table:
    if recipe.key is None:
        keys = np.arange(chunk.start, chunk.start + len(chunk.raw))
    elif recipe.key_position is not None:
        keys = chunk.raw.values[:, recipe.key_position].astype(np.int64)
    else:
        keys = chunk.raw.extra[recipe.key]  # type: ignore[index]
    if not recipe.fitted:  # Its row numbers are not those of the fit.
        chunk = replace(chunk, block=Block(chunk.block.values, None))
    labels = label_chunk(chunk, recipe.labeller)
    if recipe.names is not None:
        labels = recipe.names.take(labels % len(recipe.names))
    return pa.table([keys, labels], [recipe.key or "row", LABEL_COLUMN + "_label" * (recipe.key == LABEL_COLUMN)])


def _name_table(names: Sequence[Any]) -> pa.Array:
    """The user's own labels, then -1. They stay numbers if they all are."""
    if all(type(name) in (int, float) for name in names):
        return pa.array([*names, -1])
    return pa.array([*map(str, names), "-1"])


def parquet_options(schema: pa.Schema) -> dict[str, Any]:
    """Keys do not repeat, and whole ones mostly count up."""
    key = schema.field(0)
    encoding = {key.name: "DELTA_BINARY_PACKED"} if key.type == pa.int64() else None
    return {"use_dictionary": schema.names[1:], "column_encoding": encoding}


def _write_part(labels: pa.Table, place: Place) -> None:
    with place.writing() as file:
        pq.write_table(labels, file, **parquet_options(labels.schema))


@dataclass(frozen=True)
class RowLabels:
    table: Table
    origin: Input
    candidate: Candidate

    def _tasks(self) -> list[Delayed]:
        origin, candidate = self.origin, self.candidate
        if not self.table.n_rows:
            raise ValueError(f"There are no rows in {origin.source.name}.")
        key, position = origin.source.schema.id_column, None
        if origin.fitted and key is None and (position := origin.preparation.id_position) is not None:
            key = origin.source.schema.features[position]
        names, given = None, {}
        if candidate.names is not None:  # They are read again, as the sweep's copy may have gone with its worker.
            names, column = _name_table(candidate.names), candidate.algorithm
            given = {column: GivenLabels(repr(column), column, self.table)}
        recipe = _Recipe(Labeller([candidate.fitted], origin.metric), origin.fitted, key, position, names)
        data = Dataset(self.table, origin.preparation, origin.metric, given)
        return data.map(_label_table, self.table.runner.constant(recipe), extra=key is not None and position is None)

    def write_parts(self, folder: Place) -> None:
        """A Parquet file per block, each written by a worker. Their names sort in input order."""

        def write() -> None:
            digits = max(len(str(len(self.table.blocks))), 5)
            tables = enumerate(self._tasks())
            parts = [task(_write_part, each, folder / f"part-{at:0{digits}}.parquet") for at, each in tables]
            self.table.runner.compute(parts, "Writing")

        folder.make_folder()
        surviving_losses(write, self.table)
        folder.remove_unfinished()

    def stream(self, encode: Callable[[pa.Table, bool], Any], receive: Callable[[Any], Any]) -> None:
        """Call `receive(encode(table, is the first))` for each block in turn, holding only a few at a time."""
        runner, done = self.table.runner, 0

        def go_on() -> None:
            nonlocal done
            tables = list(enumerate(self._tasks()))[done:]
            for start, stop in ranges(len(tables), min(4 * runner.threads, MOST_HELD_BLOCKS)):
                for piece in runner.compute([task(encode, each, at == 0) for at, each in tables[start:stop]]):
                    receive(piece)
                    done += 1

        surviving_losses(go_on, self.table)
