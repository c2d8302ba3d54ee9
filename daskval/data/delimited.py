"""How one delimited text file is written, and the parsing of a block of its rows."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import cells
from .blocks import open_quote
from .footers import without_footer
from .heading import Heading, find_heading
from .layout import Layout, Place
from .separators import HEAD_ROWS, find_separator, first_rows, usual_width
from .source import ReadOptions
from .wording import BadInput, option

_SPELLED_SEPARATORS = {"\\t": "\t", "tab": "\t", "\\s+": " ", "space": " ", "whitespace": " "}
_REMARK = ("#", "```", "\x1a")


@dataclass(frozen=True)
class Delimited:
    sep: str  # A space stands for any run of spaces and tabs.
    padded: bool  # A space may come between a separator and an opening quote.
    heading: Heading

    @property
    def names(self) -> Sequence[str]:
        return self.heading.names

    @property
    def field_starts(self) -> bytes:
        return self.sep.encode() + b"\r\n" + (b" \t" if self.padded or self.sep == " " else b"")

    def without_footer(self, block: bytes) -> tuple[bytes, list[str]]:
        return without_footer(block, self.sep.encode(), len(self.names), self.field_starts)

    def parse(self, block: bytes, place: Place, layout: Layout | None = None) -> pa.Table:
        """UTF-8 rows as text columns, or with `layout`'s features as numbers if they are plainly written."""
        if open_quote(block, len(block), self.field_starts) is not None:
            raise BadInput(f"{place.name} has a quote that is never closed. Check whether the file was cut short.")
        if self.sep == " ":
            block = b"\n".join([b" ".join(line.split()) for line in block.splitlines()])
        elif self.padded:
            block = re.sub(re.escape(self.sep.encode()) + b' +"', self.sep.encode() + b'"', block)
        numbers = [feature for feature in layout.features if feature.reading == "number"] if layout else []
        if numbers:
            decimal = numbers[0].decimal
            try:
                return self._read(block, place, [each.name for each in numbers if each.decimal == decimal], decimal)
            except pa.ArrowInvalid:
                pass  # As text, the cell can be respelled or reported.
        return self._read(block, place, [], ".")

    def _read(self, block: bytes, place: Place, numbers: Sequence[str], decimal: str) -> pa.Table:
        ragged: list[Any] = []
        skipped: list[Any] = []

        def on_ragged(row: Any) -> str:
            is_filler = not row.text.strip(" \t" + self.sep) or row.text.startswith(_REMARK)
            (skipped if is_filler else ragged).append(row)
            return "skip" if is_filler else "error"

        types = dict.fromkeys(self.names, pa.string()) | dict.fromkeys(numbers, pa.float64())
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block or b"\n"),
                pyarrow.csv.ReadOptions(column_names=self.names, use_threads=False, block_size=len(block) + 2),
                pyarrow.csv.ParseOptions(delimiter=self.sep, newlines_in_values=True, invalid_row_handler=on_ragged),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=cells.MISSING_NUMBER, decimal_point=decimal),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row = ragged[0]
            raise BadInput(
                f"{place.name}: {place.row(row.number - 1 - len(skipped))} has {row.actual_columns} fields instead of "
                f"{row.expected_columns}: {row.text[:60]!r}. The file may be cut short, or a separator inside a value "
                f"may lack quotes. Correct or delete that line; if all are split wrongly, set {option('sep')} or "
                f"{option('skip_rows')}."
            ) from None
        # Among numbers only, a row of bare separators may be a record with every value missing.
        return _without_empty_rows(table) if self.heading.has_text else table


def _without_empty_rows(table: pa.Table) -> pa.Table:
    if any(column.null_count == 0 for column in table.columns if not cells.is_text(column.type)):
        return table
    filled = [pc.not_equal(column, "") if cells.is_text(column.type) else column.is_valid() for column in table.columns]
    keep = reduce(pc.or_, filled)
    return table if pc.all(keep).as_py() else table.filter(keep)


def sniff(head: str, name: str, options: ReadOptions) -> tuple[Delimited, int]:
    """How a file is written, judging by its first whole lines, and how many characters come before its data."""
    lines = io.StringIO(head, newline="").readlines()
    skipped = options.skip_rows or 0
    sep = _SPELLED_SEPARATORS.get(options.sep or "", options.sep)
    if lines[skipped:] and (hint := re.fullmatch(r'"?sep=(.)"?[,;\t]*[\r\n]*', lines[skipped])):
        sep, skipped = sep or hint[1], skipped + 1
    remarks = len(list(takewhile(lambda line: line.startswith(("# ", "##", "#\n", "#\r")), lines[skipped:])))
    skipped += max(0, remarks - 1)  # The last one may be the header.
    body = lines[skipped:]
    if not any(line.strip(' \t\r\n,;|"') for line in body[:HEAD_ROWS]):
        raise BadInput(f"{name} has no rows of data.")
    guessed = not sep
    sep = sep or find_separator(body, options.decimal) or "\t"
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise BadInput(f"{option('sep')} must be one character, 'tab' or 'whitespace', not {sep!r}.")
    rows, lines_before = first_rows(body, sep)
    if not usual_width(rows):
        raise BadInput(f"{name} does not begin with rows of a table. Check for a quote that is never closed.")
    heading = find_heading(rows, options)
    if guessed and sep == "," and not heading.has_names and options.decimal is None:
        _refuse_lone_decimal_commas(rows, heading.first_data_row, name)
    padded = sep != " " and bool(re.search(re.escape(sep) + ' +"[^"]', head)) and sep + '"' not in head
    return Delimited(sep, padded, heading), sum(map(len, lines[: skipped + lines_before[heading.first_data_row]]))


def _refuse_lone_decimal_commas(rows: Sequence[Sequence[str]], first_data_row: int, name: str) -> None:
    lines = [",".join(row) for row in rows[first_data_row:] if len(row) > 1]
    has_one_name = first_data_row > 0 and len(rows[first_data_row - 1]) == 1
    if all(re.fullmatch(r"-?\d+,\d+", line) for line in lines) and (
        has_one_name or re.search(r",0\d", " ".join(lines))
    ):
        raise BadInput(
            f"{name}: {lines[0]!r} could be two columns, or one with a decimal comma. "
            f"Set {option('sep')} to ',' for the former, or {option('decimal')} to ',' for the latter."
        )
