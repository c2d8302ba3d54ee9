"""Where a table begins among a file's first rows: title rows, the header, and a row of units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pyarrow as pa

from . import cells
from .names import unique_names
from .separators import usual_width
from .source import ReadOptions
from .wording import option

_PLACEHOLDER = re.compile(
    r"[-\u2013\u2014*?.]*|unknown|missing|pending|none|nil|tb[acd]|n\.? ?[ad]\.?|not \w+|no data", re.IGNORECASE
)


@dataclass(frozen=True)
class Heading:
    names: tuple[str, ...]
    has_names: bool
    first_data_row: int
    has_text: bool
    notes: tuple[str, ...]


class _Grid:
    """The first rows, cut or padded to the table's width, with each cell classed as a number, a word or neither."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.width = width = usual_width(rows)
        self.cells = [self._fitted([cell.strip() for cell in row]) for row in rows]
        text = cells.as_text(pa.array([cell for row in self.cells for cell in row], pa.string()), cells.MISSING_NUMBER)
        self.filled: np.ndarray = np.array([[bool(cell) for cell in row] for row in self.cells])
        self.numbers = cells.looks_numeric(text).reshape(-1, width)
        self.words = np.asarray(text.is_valid()).reshape(-1, width) & ~self.numbers
        self.whole = np.array([len(row) == width for row in rows])
        regular = np.flatnonzero(self.whole & self.filled.any(axis=1))
        self.body = body = regular[len(regular) // 2 :]
        self.numeric = self.numbers[body].sum(axis=0) > self.words[body].sum(axis=0)
        self.used = np.asarray(self.filled[body].any(axis=0))
        if not self.used[-1]:
            return
        for at, row in enumerate(rows):  # R leaves the column of row names out of the header.
            if len(row) == width - 1 and width > 2 and self.words[at, :-1].all() and at < body[0]:
                self.cells[at] = ["", *self.cells[at][:-1]]
                for flags in (self.filled, self.numbers, self.words):
                    flags[at] = np.roll(flags[at], 1)

    def _fitted(self, row: list[str]) -> list[str]:
        if row and row[0].startswith("#") and (len(row) > self.width or row[0].startswith("# ")):
            row = row[1:] if row[0] == "#" else [row[0].lstrip("# "), *row[1:]]  # NumPy writes its header as a comment.
        return (row + [""] * self.width)[: self.width]


def find_heading(rows: Sequence[Sequence[str]], options: ReadOptions) -> Heading:
    """`rows` begin after any that the user asked to skip, and at least one has content."""
    grid = _Grid(rows)
    top, has_names = _top_row(grid)
    if options.skip_rows is not None:
        top = int(grid.filled.any(axis=1).argmax())
        has_names = _names_columns(grid, top)
    if options.header is not None:
        has_names = options.header
    start, notes = top + has_names, []
    if skipped := int(grid.filled[:top].any(axis=1).sum()):
        notes.append(f"Skipped {skipped} line(s) above the table; {option('skip_rows')} overrides that.")
    if has_names and start < len(rows) - 1 and _is_units(grid, start):
        notes.append(f"Skipped the row below the header, which holds units or names: {', '.join(rows[start])[:60]!r}.")
        start += 1
    if options.header is None and not has_names:
        notes.append(
            f"The first row looks like data, so columns are numbered from 0; {option('header')} overrides that."
        )
    elif options.header is None and grid.numbers[top].any():
        notes.append(
            f"The first row is taken as the header although it holds numbers; {option('header')} overrides that."
        )
    names = unique_names(grid.cells[top] if has_names else range(grid.width))
    return Heading(tuple(names), has_names, start, bool(grid.words[start:].any()), tuple(notes))


def _top_row(grid: _Grid) -> tuple[int, bool]:
    """The header, or else the first row of data, and which of the two it is."""
    numbers, words = grid.numbers[:, grid.numeric].sum(axis=1), grid.words[:, grid.numeric].sum(axis=1)
    filled = grid.filled.sum(axis=1)
    if not grid.numeric.any():
        return int(np.argmax(filled >= min(filled.max(), grid.used.sum()))), True
    first_full = int(np.argmax(grid.whole & (2 * numbers > grid.numeric.sum())))
    headers = [at for at in range(first_full) if words[at] > numbers[at] and 2 * filled[at] > grid.used.sum() - 1]
    headers = [at for at in headers if grid.whole[at] or filled[at] >= max(2, grid.used.sum() - 1)]
    if headers:
        # Among equals, the first of the last unbroken run: titles stand apart, and units follow the names.
        distinct = {at: len(set(grid.cells[at]) - {""}) for at in headers}
        best = [at for at in headers if distinct[at] == max(distinct.values())]
        return max(at for at in best if at - 1 not in best), True
    top = int(np.argmax(grid.whole & ((numbers > 0) | (filled == grid.width))))
    return top, _names_columns(grid, top)


def _names_columns(grid: _Grid, at: int) -> bool:
    words = grid.words[at] & grid.numeric
    if not grid.numeric.any() or words[0] or words.sum() >= max(1, grid.numbers[at].sum()):
        return True
    others = [row for row in grid.body if row != at]
    return _is_series(grid, at) and not any(_is_series(grid, row) for row in others[:20])


def _is_series(grid: _Grid, at: int) -> bool:
    """Names can be numbers: positions, years or wavelengths. They rise in a way that data seldom does."""
    labels = list(compress(grid.cells[at], grid.numbers[at]))
    if not labels or not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", label) for label in labels):
        return False
    steps = set(np.diff([float(label) for label in labels]))
    if len(labels) >= 12 and min(steps) > 0:
        return True
    if not all(map(str.isdigit, labels)):
        return False
    counts = steps <= {1} and (labels[0] == "0" or (len(labels) > 1 and 1800 < int(labels[0]) < 2200))
    if all(cell.isdigit() for row in grid.body for cell in compress(grid.cells[row], grid.numbers[row])):
        return counts and len(labels) >= 3  # Among whole numbers it takes more to stand out.
    return counts or (len(labels) >= 3 and len(steps) == 1 and min(steps) > 0)


def _is_units(grid: _Grid, at: int) -> bool:
    """A row of words only. A single word beside ordinary text is a stray one in the first row of data."""
    words = grid.words[at, grid.numeric].sum()
    if grid.numbers[at].any() or not words:
        return False
    text = grid.used & ~grid.numeric
    if grid.filled[at, text].any() and all(map(_PLACEHOLDER.fullmatch, compress(grid.cells[at], grid.numeric))):
        return False
    return bool(words >= 2 or (text.any() and not grid.filled[at, text].any()))
