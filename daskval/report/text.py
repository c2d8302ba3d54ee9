"""Users' text and numbers, made fit to show. Text stays text wherever it goes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

# Terminal controls, line breaks, overrides of the writing direction, and halves of characters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|[\t\r\n])"
_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def printable(value: object, most: int | None = None) -> str:
    """With control characters spelled out, and the middle left out if it is longer than `most`."""
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))
    if most is None or len(text) <= most:
        return text
    return f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def capitalized(column: str) -> str:
    """A ranking column's name, to begin a title."""
    return column.upper() if column in ("aic", "bic") else printable(column, 30).replace("_", " ").capitalize()


def joined(words: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c"."""
    shown = [*words[: most - 1], f"{len(words) - most + 1:,} more"] if len(words) > most else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def number(value: float, digits: int = 4) -> str:
    """Whole digits are never rounded away, short of a trillion."""
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    """Only none and all are shown as 0% and 100%."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 - 1e-12 else f"{share:.1%}".replace(".0", "")


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """For `to_csv`: text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay."""
    safe = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(at, _defused(frame.iloc[:, at]))
    return safe.set_axis(_defused(frame.columns), axis=1).set_axis(_defused_index(frame.index))


def _defused_index(index: pd.Index) -> pd.Index:
    if index.dtype.kind in "biufcmM" or index.nlevels > 1:
        return index
    return pd.Index(_defused(index), name=_defused([index.name])[0])


def _defused(cells: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pd.Series(cells).reset_index(drop=True)
    text = cells.astype("string[pyarrow]")
    column = pa.array(text)
    risky = pc.and_not(pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER))
    risky = np.asarray(risky.fill_null(False))
    return (cells.astype(object).mask(risky, "'" + text) if risky.any() else cells).array
