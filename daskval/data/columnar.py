"""Parquet and Feather files, read one row group at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from .layout import Layout, Place, rows_per_batch
from .locations import Location, name_of
from .names import unique_names
from .roles import SAMPLE_ROWS, Sample, assign_roles
from .source import BATCH_BYTES, Part, ReadOptions, Rows, Schema, Source
from .spans import overlaps
from .wording import BadInput

# A Parquet row group decodes only from its start, so windows into a larger one would repeat too much work.
GIANT_GROUP_BYTES = 160 * 2**20
_STRIPE_BYTES = 96 * 2**20
_COLUMNS_AT_ONCE = 32  # Each open column holds a page and a dictionary, of up to 1 MB each.
_SAMPLE_CELLS = 2**22
_DECODED_BYTES = 2 * 2**20


class _Parquet:
    def __init__(self, stream: Any) -> None:
        import pyarrow.parquet as pq

        self.file = pq.ParquetFile(stream, buffer_size=2**18, pre_buffer=False)
        self.schema = self.file.schema_arrow

    def group_lengths(self) -> list[int]:
        return [self.file.metadata.row_group(group).num_rows for group in range(self.file.num_row_groups)]

    def batches(self, group: int, columns: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        names = [self.schema.field(at).name for at in columns]
        for batch in self.file.iter_batches(rows, [group], names, use_threads=False):
            yield batch.select(names)  # A name also selects columns that it is a dotted prefix of.


class _Feather:
    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.schema = pa.ipc.open_file(stream).schema

    def _reader(self, columns: Sequence[int]) -> Any:
        options = pa.ipc.IpcReadOptions(included_fields=list(columns), use_threads=False)
        return pa.ipc.open_file(self.stream, options=options)

    def group_lengths(self) -> list[int]:
        reader = self._reader([0])
        return [len(reader.get_batch(group)) for group in range(reader.num_record_batches)]

    def batches(self, group: int, columns: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        batch = self._reader(columns).get_batch(group).select(np.argsort(np.argsort(columns)).tolist())
        return (batch.slice(start, rows) for start in range(0, len(batch), rows))


@dataclass(frozen=True)
class Group:
    """A Parquet row group or a Feather record batch."""

    file: Location
    kind: str
    index: int = 0
    rows_before: int = 0
    n_rows: int = 0

    @property
    def partition_keys(self) -> dict[str, str | None]:
        pairs = [map(unquote, folder.split("=", 1)) for folder in self.file.folders if "=" in folder]
        return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}

    @contextmanager
    def open(self) -> Iterator[_Parquet | _Feather]:
        reader, native = (_Parquet, pa.OSFile) if self.kind == "parquet" else (_Feather, pa.memory_map)
        is_native = self.file.is_local and not self.file.compression
        with self.file.guarded(), native(self.file.path) if is_native else self.file.open() as stream:
            yield reader(stream)

    def tables(
        self, reader: Any, names: Sequence[str], start: int, stop: int, step: int
    ) -> Iterator[tuple[int, pa.Table]]:
        """The named columns from `start` to `stop`, in pieces, each with its first row in the group."""
        positions = {name: at for at, name in enumerate(unique_names(reader.schema.names))}
        stored = [name for name in names if name in positions]
        keys = {key: value for key, value in self.partition_keys.items() if key in names and key not in positions}
        first = 0
        for batch in reader.batches(self.index, [positions[name] for name in stored] or [0], step):
            if first + len(batch) > start:
                piece = batch[max(0, start - first) : stop - first]
                columns = dict(zip(stored, piece.columns, strict=False))
                for key, value in keys.items():
                    columns[key] = pa.repeat(pa.scalar(value, pa.string()), len(piece)).dictionary_encode()
                yield max(first, start), pa.table(columns or piece)
            first += len(batch)
            if first >= stop:
                return

    def place(self, row: int) -> Place:
        return Place(self.file.name, self.rows_before + row)


def columnar_source(files: Sequence[Location], kind: str, options: ReadOptions, like: Schema | None) -> Source:
    groups, stored_types = [], {}
    for file in files:
        whole = Group(file, kind)
        with whole.open() as reader:
            lengths = reader.group_lengths()
            if sum(lengths):
                types = dict(zip(unique_names(reader.schema.names), reader.schema.types, strict=True))
                stored_types[file.name] = dict.fromkeys(whole.partition_keys, pa.string()) | types
        firsts = accumulate(lengths, initial=0)
        groups += [
            Group(file, kind, at, first, n) for at, (n, first) in enumerate(zip(lengths, firsts, strict=False)) if n
        ]
    if not groups:
        raise BadInput(f"{name_of(files)} has no rows of data.")

    sample = _sample(name_of(files), groups)
    schema, layout = assign_roles(sample, options, like)
    for name, types in stored_types.items():
        layout.check_columns(list(types), name)
    if like is None and any(
        types[name] == pa.float64() for types in stored_types.values() for name in layout.names(False)
    ):
        schema, layout = replace(schema, dtype="float64"), replace(layout, dtype="float64")

    longest = max(group.n_rows for group in groups)
    decoding_bytes = min(longest * layout.row_bytes, 3 * 2**20 * min(len(layout.features), _COLUMNS_AT_ONCE))
    if kind == "parquet" and longest * layout.row_bytes > GIANT_GROUP_BYTES:
        parts = [part for group in groups for part in _parts(group, layout)]
        stripe_bytes = _STRIPE_BYTES if len(layout.features) > _COLUMNS_AT_ONCE else 5 * BATCH_BYTES
        return Source(sample.name, schema, parts=parts, reading_bytes=decoding_bytes + stripe_bytes)
    starts = list(accumulate((group.n_rows for group in groups), initial=0))

    def window(start: int, stop: int) -> GroupWindow:
        return GroupWindow([(groups[at], first, last) for at, first, last in overlaps(starts, start, stop)], layout)

    return Source(sample.name, schema, False, starts[-1], window, reading_bytes=decoding_bytes + BATCH_BYTES)


def _sample(name: str, groups: Sequence[Group]) -> Sample:
    with groups[0].open() as reader:
        stored = reader.schema
    names = list(dict.fromkeys([*unique_names(stored.names), *groups[0].partition_keys]))
    wanted = min(SAMPLE_ROWS, max(100, _SAMPLE_CELLS // len(names)), sum(group.n_rows for group in groups))
    pieces: list[pa.Table] = []
    for group in groups:
        if (count := min(group.n_rows, wanted - sum(map(len, pieces)))) == 0:
            break
        columns: dict[str, Any] = {}
        with group.open() as reader:
            for first in range(0, len(names), _COLUMNS_AT_ONCE):
                # Lists can be long, and a few of them show their length.
                step = count if not any(map(pa.types.is_nested, stored.types)) else min(count, 1000)
                _, table = next(group.tables(reader, names[first : first + _COLUMNS_AT_ONCE], 0, step, step))
                columns |= dict(zip(table.column_names, table.columns, strict=True))
        piece = pa.table({name: columns[name] for name in names if name in columns})
        try:
            pieces = [pa.concat_tables([*pieces, piece], promote_options="permissive")]
        except pa.ArrowException:  # The files disagree on a type. Each is converted by itself when it is read.
            break
        if len(piece) < count:
            break
    pa.default_memory_pool().release_unused()  # The pages of a wide file are large.
    return Sample.of_arrow(name, pieces[0], stored, "first")


@dataclass(frozen=True, eq=False, repr=False)
class GroupWindow:
    spans: Sequence[tuple[Group, int, int]]
    layout: Layout

    def __call__(self, extra: bool) -> Rows:
        layout = self.layout
        values = np.empty((sum(stop - start for _, start, stop in self.spans), layout.width), layout.dtype)
        extras = [layout.extra.empty_table()] if extra and layout.extra.names else []
        done = 0
        for _, in_file in groupby(self.spans, lambda span: span[0].file):
            spans = list(in_file)
            with spans[0][0].open() as reader:
                for group, start, stop in spans:
                    self._fill(values[done : done + stop - start], reader, group, start, stop)
                    if extras:
                        tables = group.tables(reader, layout.extra.names, start, stop, 2**16)
                        extras += [layout.extras(table) for _, table in tables]
                    done += stop - start
        return Rows(values, pa.concat_tables(extras) if extras else None)

    def _fill(self, out: np.ndarray, reader: Any, group: Group, start: int, stop: int) -> None:
        left = 0
        for first in range(0, len(self.layout.features), _COLUMNS_AT_ONCE):
            some = replace(self.layout, features=self.layout.features[first : first + _COLUMNS_AT_ONCE])
            step = max(1, _DECODED_BYTES // some.row_bytes)
            for row, table in group.tables(reader, some.names(extra=False), start, stop, step):
                target = out[row - start : row - start + len(table), left : left + some.width]
                some.matrix(some.numbers(table, group.place(row)), target)
            left += some.width


def _parts(group: Group, layout: Layout) -> list[Part]:
    if len(layout.features) <= _COLUMNS_AT_ONCE:
        return [Part(partial(_streamed_batches, group, layout))]
    # Too many columns to hold open at once: stripes of rows are each put together from a few columns at a time.
    step = max(1, _STRIPE_BYTES // layout.row_bytes)
    spans = [(group, start, min(start + step, group.n_rows)) for start in range(0, group.n_rows, step)]
    return [Part(partial(_stripe_batches, GroupWindow([span], layout))) for span in spans]


def _streamed_batches(group: Group, layout: Layout) -> Iterator[Rows]:
    with group.open() as reader:
        for row, table in group.tables(reader, layout.names(), 0, group.n_rows, rows_per_batch(2 * layout.row_bytes)):
            yield from layout.batches(table, group.place(row))


def _stripe_batches(window: GroupWindow) -> Iterator[Rows]:
    rows, step = window(extra=True), rows_per_batch(window.layout.row_bytes)
    return (rows.slice(start, start + step) for start in range(0, len(rows), step))
