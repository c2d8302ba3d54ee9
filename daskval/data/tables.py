"""Tables that are wholly in memory, served as windows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from .layout import Layout, Place
from .roles import Sample, assign_roles
from .source import ReadOptions, Rows, Schema, Source


def table_source(sample: Sample, options: ReadOptions, like: Schema | None) -> Source:
    schema, layout = assign_roles(sample, options, like)
    return _source(sample.name, schema, layout, [(sample.name, sample.table)], in_memory=True)


def parsed_files_source(
    sample: Sample, tables: Sequence[tuple[str, pa.Table]], options: ReadOptions, like: Schema | None
) -> Source:
    """Small files, each given as its name and its table."""
    schema, layout = assign_roles(sample, options, like)
    for name, table in tables:
        layout.check_columns(table.column_names, name)
    return _source(sample.name, schema, layout, tables, in_memory=False)


def _source(
    name: str, schema: Schema, layout: Layout, tables: Sequence[tuple[str, pa.Table]], in_memory: bool
) -> Source:
    numbers = [layout.numbers(table, Place(file_name)) for file_name, table in tables]
    columns = [_joined(pieces) for pieces in zip(*numbers, strict=True)]
    extra = pa.concat_tables([layout.extras(table) for _, table in tables]) if layout.extra.names else None
    return Source(name, schema, in_memory, len(columns[0]), partial(_window, layout, columns, extra))


def _joined(pieces: Sequence[Any]) -> pa.ChunkedArray:
    return pa.concat_tables([pa.table({"": piece}) for piece in pieces], promote_options="permissive")[0]


def _window(layout: Layout, columns: Sequence[Any], extra: pa.Table | None, start: int, stop: int) -> TableWindow:
    return TableWindow(layout, [column[start:stop] for column in columns], None if extra is None else extra[start:stop])


@dataclass(frozen=True, eq=False, repr=False)
class TableWindow:
    layout: Layout
    numbers: Sequence[pa.ChunkedArray]
    extra: pa.Table | None

    def __call__(self, extra: bool) -> Rows:
        return Rows(self.layout.matrix(self.numbers), self.extra if extra else None)

    def __reduce__(self) -> tuple[Any, ...]:
        # Arrow pickles the whole buffer behind a slice.
        extra = self.extra
        if extra is not None:
            extra = pa.Table.from_arrays([_copied(column) for column in extra.columns], schema=extra.schema)
        return TableWindow, (self.layout, [_copied(column) for column in self.numbers], extra)


def _copied(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([pa.concat_arrays([chunk]) for chunk in column.chunks], column.type)
