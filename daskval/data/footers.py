"""What spreadsheets and reports put below a table: empty rows, totals and notes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from . import cells
from .blocks import open_quote

MOST_LINES = 40
LEAST_SUMMED_ROWS = 5
_SUMMARY = re.compile(
    rb"((grand )?totals?|sum|all|mean|average|gesamt(ergebnis)?|summe|totale|totaal)( \(.*\))?:?", re.IGNORECASE
)
_EVIDENT_NOTE = re.compile(rb"(sources?|notes?|quelle) ?:|\(\d+ rows?\b", re.IGNORECASE)
_SENTENCE = re.compile(rb"[A-Za-z]{2}.*[ :]")


def _lines_upwards(block: bytes) -> Iterator[tuple[int, bytes]]:
    """Each line with where it starts."""
    stop = len(block)
    while stop > 0:
        start = block.rfind(b"\n", 0, stop) + 1
        start = max(start, block.rfind(b"\r", start, stop) + 1)
        yield start, block[start:stop]
        stop = start - 1 - block.endswith(b"\r\n", 0, start)


def _without_empty_end(block: bytes, sep: bytes) -> bytes:
    end = len(block.rstrip(b" \t\r\n" + sep))
    return block[: end + len(re.split(rb"[\r\n]", block[end:], maxsplit=1)[0])] if end else b""


def without_footer(block: bytes, sep: bytes, width: int, field_starts: bytes) -> tuple[bytes, list[str]]:
    """A file's last block up to its last row of data. A note must be evident, or follow a blank line or a total."""
    block = _without_empty_end(block, sep)
    end, skipped, doubtful = len(block), list[bytes](), list[bytes]()
    for start, line in islice(_lines_upwards(block), MOST_LINES):
        fields = line.split(sep)
        first, *others = [text for field in fields if (text := field.strip(b' \t"'))] or [b""]
        is_summary = others and _SUMMARY.fullmatch(first) and not _is_a_category(first, block[:start], sep)
        stands_alone = width > 1 and (not others or len(fields) < width)
        if first and not is_summary and not (stands_alone and _EVIDENT_NOTE.match(first)):
            if others or width == 1 or not _SENTENCE.search(first):
                break
            doubtful.append(first)
        elif open_quote(block, start, field_starts) is not None:
            break
        else:
            end, skipped, doubtful = start, [*skipped, *doubtful, *filter(None, [first])], []
    shown = ", ".join(repr(text[:40].decode(errors="replace")) for text in reversed(skipped))
    return _without_empty_end(block[:end], sep), [f"Skipped below the table: {shown}."] * bool(skipped)


def _is_a_category(label: bytes, rows_above: bytes, sep: bytes) -> bool:
    return label + sep in rows_above or label + b'"' in rows_above


def without_sums(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """A whole table of text, less a last row of totals that has no label that says so."""
    if len(table) <= LEAST_SUMMED_ROWS:
        return table, []
    last = pa.concat_arrays([column[-1:].combine_chunks() for column in table.columns])
    filled = np.flatnonzero(cells.looks_numeric(cells.as_text(last, cells.MISSING_NUMBER)))
    if len(filled) and all(_ends_in_its_sum(table.column(int(at))) for at in filled):
        return table[:-1], ["Skipped the last row, whose numbers are the totals of their columns."]
    return table, []


def _ends_in_its_sum(column: pa.ChunkedArray) -> bool:
    for decimal in ".,":
        try:
            values = cells.to_numbers(column, decimal).to_numpy().astype(np.float64)
        except cells.StrayCell:
            continue
        above, total = values[:-1][np.isfinite(values[:-1])], values[-1]
        # A total that could as well be one of the values proves nothing.
        if len(above) and not above.min() <= total <= above.max() and abs(total - above.sum()) <= 1e-4 * abs(total):
            return True
    return False
