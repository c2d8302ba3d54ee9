"""Which character separates a text file's fields."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, islice

import pyarrow as pa

from . import cells

HEAD_ROWS = 100
_HEAD_CELLS = 20_000


def first_rows(lines: Iterable[str], sep: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines before each and after the last."""
    if sep == " ":
        lines = (" ".join(filter(None, line.strip("\r\n").replace("\t", " ").split(" "))) for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows, lines_before = [], [0]
    with suppress(csv.Error):  # A field is longer than this module takes. The rows before it will do.
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            lines_before.append(reader.line_num)
            if len(rows) >= 12 and len(rows) * len(row) > _HEAD_CELLS:
                break
    return rows, lines_before


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    lengths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(lengths, key=lambda length: (lengths[length] * min(length, 2), length), default=0)


@dataclass(frozen=True)
class _Trial:
    """What comes of splitting at one separator."""

    sep: str
    numeric_share: float  # Of the digits, those that end up in a number, in a row of the usual width.
    only_numbers: bool
    splits_first_row: bool


def _try(lines: Sequence[str], sep: str) -> _Trial | None:
    rows = [row for row in first_rows(lines, sep)[0] if any(row)]
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width]
    if width < 2 or 2 * len(regular) < len(rows):
        return None
    judged = rows[-10:]
    fields = [field.strip() for row in judged if len(row) == width for field in row]
    numeric = cells.looks_numeric(pa.array(fields, pa.string()))
    share = _digits(compress(fields, numeric)) / max(1, _digits(field for row in judged for field in row))
    only_numbers = bool(numeric[width * (len(rows) <= 10) :].all())
    return _Trial(sep, share * (len(regular) + 1) / (len(rows) + 1), only_numbers, len(rows[0]) == width)


def _digits(fields: Iterable[str]) -> int:
    return sum(map("".join(fields).count, "0123456789"))


def find_separator(lines: Sequence[str], decimal: str | None) -> str | None:
    """None if there is only one column.

    General sniffers favour whatever gives the most regular fields, and so split at decimal commas or inside lists
    of tags. The candidates are therefore first narrowed to those that leave the most numbers whole.
    """
    head = "".join(lines[:HEAD_ROWS])
    trials = [trial for sep in "\t;|," if sep in head and sep != decimal and (trial := _try(lines, sep))]
    best = max(trials, key=lambda trial: trial.numeric_share, default=None)
    if (" " in head or "\t" in head) and (spaced := _try(lines, " ")):
        # Text is full of spaces, so they need better evidence.
        if best is None:
            return " "
        convincing = spaced.only_numbers or (spaced.splits_first_row and not best.splits_first_row)
        if convincing and spaced.numeric_share > best.numeric_share:
            return " "
    if best is None:
        return None
    tied = [trial.sep for trial in trials if trial.numeric_share == best.numeric_share]
    with suppress(csv.Error):
        return csv.Sniffer().sniff(head[:4096], "".join(tied)).delimiter if len(tied) > 1 else best.sep
    return best.sep
