"""Delimited text, JSON Lines and workbooks: parsed at once when small, and in parts on the workers when large."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import pyarrow as pa

from .blocks import blocks, last_row_end, row_boundary
from .delimited import Delimited, sniff
from .footers import without_sums
from .json_lines import JsonLines
from .layout import Layout, Place
from .locations import Location, name_of
from .roles import SAMPLE_ROWS, Sample, assign_roles
from .source import Part, ReadOptions, Rows, Schema, Source
from .tables import parsed_files_source
from .wording import BadInput, option
from .workbooks import sheet_as_text

SMALL_BYTES = 16 * 2**20
PART_BYTES = 48 * 2**20
_HEAD_BYTES = 2**18
# A table has too few words to tell one legacy code page from another, so only the commonest is a candidate.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_READING_BYTES = 96 * 2**20


@dataclass(frozen=True)
class TextFile:
    location: Location
    encoding: str
    format: Delimited | JsonLines
    data_start: int  # In the bytes that `open` gives.

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.location.open() as stream:
            yield _narrowed(stream, self.encoding)

    def parse(self, block: bytes, place: Place, layout: Layout | None = None) -> pa.Table:
        if not block.isascii():
            block = _decoded(block, _block_encoding(self.encoding), place.name).encode()
        return self.format.parse(block, place, layout)

    def tables(self, start: int, stop: int | None, layout: Layout | None) -> Iterator[tuple[pa.Table, Place]]:
        """The rows between the row boundaries at two offsets. None is the end of the file."""
        field_starts = self.format.field_starts
        with self.open() as stream:
            if start:
                start = row_boundary(stream, max(start, self.data_start), self.data_start, field_starts)
            first = max(start, self.data_start)
            end = None if stop is None else row_boundary(stream, max(stop, first), self.data_start, field_starts)
            if start or stop:
                stream.seek(first)
            else:
                stream.read(first)
            done = 0
            for block, is_last in blocks(stream, None if end is None else max(0, end - first), field_starts):
                place = Place(self.location.name, partial(self._count_rows, start, done))
                if is_last and stop is None:
                    block, _ = self.format.without_footer(block)
                table = self.parse(block, place, layout)
                done += len(table)
                yield table, place

    def _count_rows(self, offset: int, further: int) -> int:
        return further + (sum(len(table) for table, _ in self.tables(0, offset, None)) if offset else 0)


def text_source(files: Sequence[Location], kind: str, options: ReadOptions, like: Schema | None) -> Source:
    name = name_of(files)
    if kind == "workbook":
        sheets = [sheet_as_text(file, options.sheet) for file in files]
        contents, notes = [text for text, _ in sheets], sheets[0][1]
        options = replace(options, sep=",", encoding="utf-8")
    else:
        contents, notes = _contents_if_small(files), []
    if not contents:
        return _large_source(name, files, kind, options, like)

    texts, tables = [], []
    for file, content in zip(files, contents, strict=True):
        with file.guarded():
            text, body = _inspect(file, content, True, kind, options)
            body, footer_notes = text.format.without_footer(body)
            table = text.parse(body, Place(file.name))
        table, sum_notes = (table, []) if kind == "jsonl" else without_sums(table)
        tables.append((file.name, table))
        texts.append(text)
        notes += footer_notes + sum_notes
    sample = _sample(name, texts[0], [table for _, table in tables], "all", notes)
    return parsed_files_source(sample, [named for named in tables if len(named[1])], options, like)


def _contents_if_small(files: Sequence[Location]) -> list[bytes]:
    if sum(file.size for file in files) > SMALL_BYTES:
        return []
    contents, room = [], SMALL_BYTES
    for file in files:
        with file.open() as stream:
            contents.append(stream.read(room + 1))
        room -= len(contents[-1])
        if room < 0:
            return []
    return contents


def _large_source(name: str, files: Sequence[Location], kind: str, options: ReadOptions, like: Schema | None) -> Source:
    texts = []
    tables: list[pa.Table] = []
    for file in files:
        wants_rows = sum(map(len, tables)) < SAMPLE_ROWS and sum(table.nbytes for table in tables) < SMALL_BYTES // 4
        size = max(_HEAD_BYTES, SMALL_BYTES // 4 if wants_rows else 0)
        with file.open() as stream:
            head = stream.read(size)
            text, body = _inspect(file, head, len(head) < size, kind, options)
            if wants_rows or isinstance(text.format, JsonLines):
                body = text.format.without_footer(body)[0] if len(head) < size else body
                table = text.parse(body, Place(file.name))
                tables += [table] * wants_rows
                if isinstance(text.format, JsonLines):
                    text = replace(text, format=JsonLines(table.column_names))
        texts.append(text)
    schema, layout = assign_roles(_sample(name, texts[0], tables, "first", []), options, like)
    parts = []
    for text in texts:
        file = text.location
        layout.check_columns(text.format.names, file.name)
        count = 1 if file.compression or _is_wide(text.encoding) else max(1, -(-file.size // PART_BYTES))
        offsets = [file.size * index // count for index in range(count)]
        parts += [
            Part(partial(_batches, text, layout, *span)) for span in zip(offsets, [*offsets[1:], None], strict=True)
        ]
    return Source(name, schema, parts=parts, reading_bytes=_READING_BYTES)


def _batches(text: TextFile, layout: Layout, start: int, stop: int | None) -> Iterator[Rows]:
    with text.location.guarded():
        for table, place in text.tables(start, stop, layout):
            yield from layout.batches(table, place)


def _sample(name: str, first: TextFile, tables: Sequence[pa.Table], extent: str, notes: Sequence[str]) -> Sample:
    tables = [table for table in tables if len(table)]
    if not tables:
        raise BadInput(f"{name} has no rows of data.")
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:  # JSON files disagree on a type. Each is converted by itself.
        table, extent = tables[0], "first"
    if extent != "all":
        table = table.select(tables[0].column_names)
    if not _is_wide(first.encoding) and first.encoding != "utf-8":
        notes = [*notes, f"Read as {first.encoding} text; {option('encoding')} overrides that."]
    if isinstance(first.format, JsonLines):
        return Sample(name, table, extent, notes=notes)
    heading = first.format.heading
    return Sample(
        name,
        table,
        extent,
        from_text=True,
        has_names=heading.has_names,
        decimal_comma_is_usual=first.format.sep == ";",
        notes=[*heading.notes, *dict.fromkeys(notes)],
    )


def _inspect(file: Location, head: bytes, is_whole: bool, kind: str, options: ReadOptions) -> tuple[TextFile, bytes]:
    """How a file is written, and the whole rows of data within its first bytes."""
    if not head.strip():
        raise BadInput(f"{file.name} is empty.")
    encoding = _encoding(head, file.name, options.encoding)
    if _is_wide(encoding):
        head = codecs.getincrementaldecoder(encoding)().decode(head, is_whole).encode()
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    format_: Delimited | JsonLines = JsonLines()
    if kind != "jsonl":
        lines = head[start:]
        if len(lines) > _HEAD_BYTES or not is_whole:
            enough = (
                lines[:_HEAD_BYTES] if lines.count(b"\n", 0, _HEAD_BYTES) > 20 + (options.skip_rows or 0) else lines
            )
            lines = enough if is_whole and enough is lines else enough[: last_row_end(enough, None)]
        text = _decoded(lines, _block_encoding(encoding), file.name)
        format_, before_data = sniff(text, file.name, options)
        start += len(text[:before_data].encode(_block_encoding(encoding)))
    body = head[start:]
    if not is_whole:
        body = body[: last_row_end(body, format_.field_starts)]
    return TextFile(file, encoding, format_, start), body


def _encoding(head: bytes, name: str, given: str | None) -> str:
    if given is None and head.isascii() and b"\0" not in head[:4]:
        return "utf-8"
    if given is None:
        import chardet

        given = chardet.detect(head, max_bytes=len(head), include_encodings=_ENCODINGS)["encoding"]
        if given is None:
            raise BadInput(
                f"{name} is neither text nor a format that daskval reads. If it is text, set {option('encoding')}."
            )
    try:
        encoding = codecs.lookup(given).name
    except LookupError:
        raise BadInput(f"{option('encoding')} is {given!r}, which is not known. Try 'utf-8' or 'cp1252'.") from None
    return "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding


def _is_wide(encoding: str) -> bool:
    """Whether line breaks and quotes cannot be found as single bytes."""
    return encoding.startswith(("utf-16", "utf-32"))


def _block_encoding(encoding: str) -> str:
    return "utf-8" if _is_wide(encoding) else encoding


def _narrowed(stream: IO[bytes], encoding: str) -> Any:
    return codecs.EncodedFile(stream, "utf-8", encoding) if _is_wide(encoding) else stream


def _decoded(data: bytes, encoding: str, name: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise BadInput(
            f"{name} is not {encoding} text near {data[max(0, error.start - 20) : error.end + 10]!r}. "
            f"Name its encoding with {option('encoding')}, such as 'cp1252' for a file from Windows."
        ) from None
