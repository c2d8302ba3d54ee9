"""pandas and Dask frames, by way of Arrow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from . import cells
from .arrays import Selection, array_windows
from .layout import Feature, Layout, Place
from .names import is_id_name, unique_names
from .roles import SAMPLE_ROWS, Sample, assign_roles
from .source import Part, ReadOptions, Rows, Schema, Source
from .tables import table_source
from .wording import BadInput, option

_ENOUGH_TO_JUDGE = 20


def pandas_source(frame: pd.DataFrame, options: ReadOptions, like: Schema | None) -> Source:
    if set(frame.dtypes) in ({np.dtype("float32")}, {np.dtype("float64")}):
        # Such a frame is usually one matrix, which need not be taken apart into columns.
        sample = _sample("the table", frame.iloc[:SAMPLE_ROWS], "all")
        schema, layout = assign_roles(sample, options, like)
        if layout.names() == sample.table.column_names == list(schema.features) and not sample.index:
            windows = array_windows(frame.to_numpy(), Selection(sample.name, schema.dtype, None))
            return Source(sample.name, schema, True, len(frame), windows)
    return table_source(_sample("the table", frame, "all"), options, like)


def dask_frame_source(frame: Any, options: ReadOptions, like: Schema | None) -> Source:
    from dask.dataframe.utils import UNKNOWN_CATEGORIES

    meta = frame._meta.copy()
    for at, dtype in enumerate(meta.dtypes):
        if isinstance(dtype, pd.CategoricalDtype) and UNKNOWN_CATEGORIES in dtype.categories:
            meta.isetitem(at, meta.iloc[:, at].cat.set_categories(pd.Index([], dtype=str)))
        elif pd.api.types.is_object_dtype(dtype):  # It shows no type until it has rows.
            meta.isetitem(at, meta.iloc[:, at].astype("string"))
    sample = _sample("the Dask frame", meta, "types")
    schema, layout = assign_roles(sample, options, like)

    presumed_text = []
    if like is None and options.columns is None:
        presumed_text = [
            *schema.carried,
            *(feature.name for feature in layout.features if feature.reading == "category"),
        ]
        presumed_text = [name for name in presumed_text if not is_id_name(name) and name not in sample.index]
    names = sample.table.column_names
    if frame.columns.is_unique and frame.columns.nlevels == 1:
        needed = set(layout.names())
        kept = [at for at in range(len(frame.columns)) if names[at] in needed]
        frame, names = frame[list(frame.columns[kept])], [names[at] for at in kept] + list(sample.index)
    parts = [
        Part(partial(_partition_batches, layout, names, presumed_text, options.mixed, index), (partition,))
        for index, partition in enumerate(frame.to_delayed())
    ]
    return Source(sample.name, schema, parts=parts)


def _partition_batches(
    layout: Layout, names: Sequence[str], presumed_text: Sequence[str], mixed: bool, index: int, frame: pd.DataFrame
) -> Iterator[Rows]:
    if not len(frame):
        return
    table, place = pa.table(_columns(frame)[: len(names)], names), Place(f"partition {index} of the Dask frame")
    for name in presumed_text:
        _refuse_numbers_as_text(table.select([name]), place, mixed)
    yield from layout.batches(table, place)


def _refuse_numbers_as_text(table: pa.Table, place: Place, mixed: bool) -> None:
    """In pandas or a file such a column would be a feature, so it must not be passed over here."""
    name, first = table.column_names[0], table[0][:SAMPLE_ROWS]
    content = cells.content_of(first) if len(first) - first.null_count >= _ENOUGH_TO_JUDGE else "text"
    if content == "number":
        decimal = cells.decimal_evidence(first)[0] or "."
        Layout((Feature(name, "number", decimal=decimal),), pa.schema([]), "float64").numbers(table, place)
    if content in ("number", "boolean") or (mixed and content == "date") or pa.types.is_nested(first.type):
        raise BadInput(
            f"Column {name!r} of the Dask frame is declared as text but holds {content} values. Give it that type "
            "(astype, or dtype= and na_values= when reading), pass the file's path instead of a frame, "
            f"or leave the column out with {option('exclude')}."
        )


def _index_names(frame: pd.DataFrame) -> list[Any]:
    """A named index can key the labels. An unnamed one is only positions."""
    return [name for name in frame.index.names if name is not None and name not in frame.columns]


def _sample(name: str, frame: pd.DataFrame, extent: str) -> Sample:
    if not len(frame.columns):
        raise BadInput(f"There are no columns in {name}.")
    names = unique_names([*frame.columns, *_index_names(frame)])
    has_names = list(frame.columns) != list(range(len(frame.columns)))
    return Sample(
        name, pa.table(_columns(frame), names), extent, has_names=has_names, index=names[len(frame.columns) :]
    )


def _columns(frame: pd.DataFrame) -> list[Any]:
    index = [frame.index.get_level_values(name).to_series() for name in _index_names(frame)]
    return [_to_arrow(column) for column in [*(column for _, column in frame.items()), *index]]


def _to_arrow(column: pd.Series) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return _to_arrow(column.sparse.to_dense())
    if isinstance(dtype, np.dtype) and dtype.kind == "f":
        return pa.array(column.to_numpy(np.float32 if dtype.itemsize <= 4 else np.float64))
    if isinstance(dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(dtype, pd.IntervalDtype):
        column = column.astype(str)
    elif isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind == "O":
        column = (
            column.cat.rename_categories(unique_names(dtype.categories))
            if dtype.categories.inferred_type != "string"
            else column
        )
    return cells.from_objects(column)
