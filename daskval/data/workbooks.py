"""A workbook's sheet as comma-separated text, so that it is judged exactly as a text file is."""

from __future__ import annotations

import csv
import io
from typing import Any

from .locations import Location
from .wording import BadInput, listed, option


def sheet_as_text(file: Location, sheet: str | None) -> tuple[bytes, list[str]]:
    """The named sheet, or else the first with a few rows of numbers, or else the longest; and a note on that choice."""
    from python_calamine import CalamineWorkbook

    with file.open() as stream:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        names = workbook.sheet_names
        if sheet is not None and sheet not in names:
            raise BadInput(f"{file.name} has no sheet {sheet!r}. It has: {listed(names, 20)}.")
        name, rows = "", list[Any]()
        for candidate in names if sheet is None else [sheet]:
            found = workbook.get_sheet_by_name(candidate, load_merged_cells=False).to_python(skip_empty_area=False)
            has_numbers = sum(any(isinstance(cell, int | float) for cell in row) for row in found[:100]) >= 3
            if has_numbers or len(found) > len(rows):
                name, rows = candidate, found
            if has_numbers:
                break
    first = min((at for row in rows[:100] for at, cell in enumerate(row) if cell != ""), default=0)
    text = io.StringIO()
    csv.writer(text).writerows([_spelled(cell) for cell in row[first:]] for row in rows)
    chose = sheet is None and len(names) > 1
    return text.getvalue().encode(), [
        f"Read sheet {name!r} of {listed(names)}; {option('sheet')} picks another."
    ] * chose


def _spelled(cell: object) -> object:
    """Workbooks store whole numbers, ids among them, as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
