"""Where a table begins among a file's first rows: title rows, the header, and a row of units."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from . import cells
from .names import unique_names
from .source import ReadOptions
from .wording import option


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
        lengths = Counter(len(row) for row in rows if any(map(str.strip, row)))
        self.width = width = max(lengths, key=lambda length: (lengths[length] * min(length, 2), length))
        self.cells = [self._fitted([cell.strip() for cell in row]) for row in rows]
        text = cells.as_text(pa.array([cell for row in self.cells for cell in row], pa.string()), cells.MISSING_NUMBER)
        self.filled = np.array([[bool(cell) for cell in row] for row in self.cells])
        self.numbers = cells.looks_numeric(text).reshape(-1, width)
        self.words = np.asarray(text.is_valid()).reshape(-1, width) & ~self.numbers
        self.whole = np.array([len(row) == width for row in rows])
        self.body = body = np.flatnonzero(self.whole & self.filled.any(axis=1))[lengths[width] // 2 :]
        self.numeric = self.numbers[body].sum(axis=0) > self.words[body].sum(axis=0)
        self.used = self.filled[body].any(axis=0)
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
    if options.skip_rows is not None and (top := int(grid.filled.any(axis=1).argmax())) >= 0:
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
        return max(at for at in best if at - 1 not in best or grid.width == 1), True
    top = int(np.argmax(grid.whole & ((numbers > 0) | (filled == grid.width))))
    return top, _names_columns(grid, top)


def _names_columns(grid: _Grid, at: int) -> bool:
    if not grid.numeric.any() or grid.words[at, grid.numeric].any():
        return True
    # Names can be numbers: positions, years or wavelengths. They rise in even steps, which data seldom does.
    others = [row for row in grid.body if row != at]
    return _rises_evenly(grid, at) and not any(_rises_evenly(grid, row) for row in others[:20])


def _rises_evenly(grid: _Grid, at: int) -> bool:
    labels = [cell for cell, is_number in zip(grid.cells[at], grid.numbers[at], strict=True) if is_number]
    if not labels or not all(label.isascii() and label.isdigit() for label in labels):
        return False
    steps = set(np.diff([float(label) for label in labels]))
    if all(
        cell.isdigit() or not numeric
        for row in grid.body
        for cell, numeric in zip(grid.cells[row], grid.numeric, strict=True)
    ):
        # Among whole numbers it takes more to stand out.
        return len(labels) >= 3 and steps == {1} and (labels[0] == "0" or 1800 < int(labels[0]) < 2200)
    if len(labels) < 3:
        return steps <= {1} and (labels[0] == "0" or (len(labels) == 2 and 1800 < int(labels[0]) < 2200))
    return len(steps) == 1 and steps.pop() > 0


def _is_units(grid: _Grid, at: int) -> bool:
    """A row of words only. A single word beside ordinary text is a stray one in the first row of data."""
    words = grid.words[at, grid.numeric].sum()
    if grid.numbers[at].any() or not words:
        return False
    text = grid.used & ~grid.numeric
    return bool(words >= 2 or (text.any() and not grid.filled[at, text].any()))
