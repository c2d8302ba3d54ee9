"""Arrays in memory or in Dask: every column is a feature unless the user says otherwise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from . import cells
from .layout import Feature, Layout, Place, rows_per_batch
from .names import resolve, unique_names
from .roles import for_new_data, matching_positions
from .source import Part, ReadOptions, Rows, Schema, Source
from .wording import BadInput


@dataclass(frozen=True)
class Selection:
    """How a block of an array becomes Rows."""

    name: str
    dtype: str
    positions: tuple[int | None, ...] | None  # None: all columns. None within: a column that is not needed.
    extra: tuple[tuple[str, int], ...] = ()

    def rows(self, block: Any, extra: bool, first_row: int = 0) -> Rows:
        block = _dense(block)
        carried = None
        if extra and self.extra:
            carried = pa.table({name: cells.from_objects(block[:, at]) for name, at in self.extra})
        if self.positions is not None:
            block = block.take([at or 0 for at in self.positions], axis=1)
        if block.dtype.kind not in "fiub":
            block = self._parsed(block, first_row)
        return Rows(np.ascontiguousarray(block, self.dtype), carried)

    def _parsed(self, block: np.ndarray, first_row: int) -> np.ndarray:
        names = unique_names(self.positions or range(block.shape[1]))
        table = pa.table([cells.from_objects(column) for column in block.T], names)
        layout = Layout(tuple(Feature(name, "number") for name in names), pa.schema([]), self.dtype)
        return layout.matrix(layout.numbers(table, Place(self.name, first_row)))


def _dense(block: Any) -> np.ndarray:
    if np.ma.isMaskedArray(block):
        block = np.ma.filled(block.astype(np.result_type(block.dtype, np.float32)), np.nan)
    block = np.asarray(block.todense() if hasattr(block, "todense") else block)
    return block[:, None] if block.ndim == 1 else block


def select(
    name: str, shape: tuple[Any, ...], dtype: Any, options: ReadOptions, like: Schema | None
) -> tuple[Schema, Selection]:
    if len(shape) not in (1, 2):
        raise BadInput(f"{name} has shape {shape}, but rows by columns are needed. Reshape it to (rows, -1).")
    if 0 in shape:
        raise BadInput(f"{name} has no {'rows' if shape[0] == 0 else 'columns'}: its shape is {shape}.")
    if dtype.kind not in "fiubOUST":
        raise BadInput(f"{name} holds {dtype} values. Convert them to real numbers.")
    names = [str(at) for at in range(shape[1] if len(shape) == 2 else 1)]
    has_id = options.id_column is not None and options.id_column is not False
    keys = resolve([options.id_column], names, "id_column") if has_id else []
    positions: list[int | None]
    if like is not None:
        if "category" in like.kinds:
            raise BadInput("The result was fitted on a table with categories. Pass a table with the same columns.")
        schema = for_new_data(like, keys[0] if keys else None)
        positions = matching_positions(like, len(names), name)
    else:
        labels = resolve(options.label_columns, names, "labels or truth")
        barred = {*keys, *labels, *resolve(options.exclude, names, "exclude")}
        chosen = names if options.columns is None else resolve(options.columns, names, "columns")
        features = tuple(column for column in chosen if column not in barred)
        if not features:
            raise BadInput(f"No column of {name} is left to cluster. Name more columns, or exclude fewer.")
        positions = [int(feature) for feature in features]
        schema = Schema(
            is_table=False,
            features=features,
            kinds=("boolean" if dtype.kind == "b" else "number",) * len(features),
            dtype="float32" if dtype.kind == "f" and dtype.itemsize <= 4 and not options.mixed else "float64",
            id_column=keys[0] if keys else None,
            label_columns=tuple(labels),
            positions=tuple(map(int, features)),
            n_columns=len(names),
        )
    extra = tuple((column, int(column)) for column in dict.fromkeys([*keys, *schema.label_columns]))
    return schema, Selection(
        name, schema.dtype, None if positions == list(range(len(names))) else tuple(positions), extra
    )


@dataclass(frozen=True, eq=False, repr=False)
class ArrayWindow:
    block: Any
    selection: Selection
    first_row: int

    def __call__(self, extra: bool) -> Rows:
        return self.selection.rows(self.block, extra, self.first_row)


def array_windows(array: Any, selection: Selection) -> Callable[[int, int], ArrayWindow]:
    return lambda start, stop: ArrayWindow(array[start:stop], selection, start)


def array_source(array: Any, options: ReadOptions, like: Schema | None) -> Source:
    """Anything that can be sliced by rows in this process."""
    schema, selection = select("the array", array.shape, array.dtype, options, like)
    return Source(selection.name, schema, True, array.shape[0], array_windows(array, selection))


def dask_array_source(array: Any, options: ReadOptions, like: Schema | None) -> Source:
    if array.ndim == 2 and np.isnan(array.shape[1]):
        raise BadInput("The Dask array's number of columns is not known. Call .compute_chunk_sizes() on it first.")
    schema, selection = select("the Dask array", array.shape, array.dtype, options, like)
    grid = array.to_delayed().reshape(array.numblocks[0], -1)
    parts = [Part(partial(_chunk_batches, selection, index), tuple(chunks)) for index, chunks in enumerate(grid)]
    return Source(selection.name, schema, parts=parts)


def _chunk_batches(selection: Selection, index: int, *chunks: Any) -> Iterator[Rows]:
    selection = replace(selection, name=f"chunk {index} of {selection.name}")
    chunks = tuple(chunk.tocsr() if hasattr(chunk, "tocsr") else chunk for chunk in chunks)
    step = rows_per_batch(8 * sum(int(np.prod(chunk.shape[1:])) for chunk in chunks))
    for start in range(0, chunks[0].shape[0], step):
        pieces = [_dense(chunk[start : start + step]) for chunk in chunks]
        yield selection.rows(pieces[0] if len(pieces) == 1 else np.hstack(pieces), True, start)
