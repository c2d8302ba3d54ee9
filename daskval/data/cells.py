"""What the cells of one Arrow column hold, and their value as numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "Null", "NaN", "nan", "NAN", "?", "\\N")
MISSING_NUMBER = (*MISSING, "None", "none", ".")  # Among words, these could be real values.

_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$"
_GROUPING = {".": r"[,' \x{2019}]", ",": r"[.' \x{2019}]"}
_RESPELLINGS = (
    (r"\x{2212}", "-"),
    (r" *[$€£¥%] *", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.+)-$", r"-\1"),
)


class StrayCell(Exception):
    """A cell that does not fit its column. Whoever knows the file and the column words the error."""

    def __init__(self, position: int, value: object, expected: str) -> None:
        super().__init__(position, value, expected)
        self.position, self.value, self.expected = position, value, expected


def is_text(type_: pa.DataType) -> bool:
    return pa.types.is_string(type_) or pa.types.is_large_string(type_) or pa.types.is_string_view(type_)


def is_list(type_: pa.DataType) -> bool:
    return pa.types.is_list(type_) or pa.types.is_large_list(type_) or pa.types.is_fixed_size_list(type_)


def is_number(type_: pa.DataType) -> bool:
    return pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_decimal(type_)


def from_objects(values: Any) -> Any:
    """Python objects or a pandas column as Arrow. Values of mixed types become text."""
    try:
        column = pa.array(values, from_pandas=True)
        return column.storage if isinstance(column, pa.ExtensionArray) and is_list(column.storage.type) else column
    except (pa.ArrowException, OverflowError, TypeError):
        absent = pd.isna(pd.Series(values, dtype=object))
        return pa.array([None if gap else str(value) for value, gap in zip(values, absent, strict=True)], pa.string())


def nan_as_null(column: Any) -> Any:
    return pc.if_else(pc.is_nan(column), None, column) if pa.types.is_floating(column.type) else column


def as_text(column: Any, missing: Sequence[str] = MISSING) -> Any:
    """Trimmed strings, with null for every spelling of a missing value."""
    text = pc.utf8_trim_whitespace(nan_as_null(column).cast(pa.string()))
    return pc.if_else(pc.is_in(text, pa.array(missing)), None, text)


def content_of(column: Any) -> str:
    """One of number, boolean, date, text, code (digits with leading zeros), list, empty and other."""
    type_ = column.type
    if is_text(type_):
        return _content_of_text(as_text(column, MISSING_NUMBER).drop_null())
    if is_number(type_):
        return "number"
    if pa.types.is_boolean(type_):
        return "boolean"
    if pa.types.is_temporal(type_):
        return "date"
    if pa.types.is_dictionary(type_):
        return "text"
    if is_list(type_) and is_number(type_.value_type):
        return "list"
    return "empty" if pa.types.is_null(type_) else "other"


def _content_of_text(text: Any) -> str:
    if not len(text):
        return "empty"
    if pc.any(pc.match_substring_regex(text, r"^0\d+$")).as_py() and pc.all(pc.utf8_is_digit(text)).as_py():
        return "code"
    if _plain_numbers(text) is not None:
        return "number"
    if _nearly_all(text, pc.is_in(pc.utf8_lower(text), pa.array(["true", "false"]))):
        return "boolean"
    if pc.all(pc.match_substring_regex(text, _ISO_DATE)).as_py():
        return "date"
    return "number" if _nearly_all(text, pa.array(looks_numeric(text))) else "text"


def _nearly_all(text: Any, fits: Any) -> bool:
    """Whether the misfits are strays: few, or a word or two that stand in for a measurement."""
    good, bad = text.filter(fits), text.filter(pc.invert(fits))
    if len(good) <= len(bad):
        return False
    return len(bad) <= max(1, len(text) // 10) or (len(bad.unique()) <= 2 and len(good.unique()) >= 10)


def _plain_numbers(text: Any) -> Any:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _respelled(text: Any) -> Any:
    """Numbers as people type them, respelled: full-width digits, currencies, percentages and negatives."""
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _RESPELLINGS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _fits(tidy: Any, decimal: str) -> Any:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_GROUPING[decimal]}\d{{3}})+|[1-9]\d?({_GROUPING[decimal]}\d\d)+,\d{{3}})"
    number = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"
    return pc.match_substring_regex(tidy, rf"(?i)^[+-]?({number}|inf|infinity)$")


def looks_numeric(text: Any) -> np.ndarray:
    """Per cell, whether it is a number under either decimal mark."""
    tidy = _respelled(text)
    return np.asarray(pc.or_(_fits(tidy, "."), _fits(tidy, ",")).fill_null(False))


def decimal_evidence(column: Any) -> tuple[str | None, str | None]:
    """The decimal mark that a column of text proves, or else a value that could be read either way."""
    text = as_text(column, MISSING_NUMBER).drop_null()
    marked = text.filter(pc.match_substring_regex(text, "[.,]"))[:1000]
    if not len(marked):
        return None, None
    is_plain = _plain_numbers(marked) is not None
    if is_plain and pc.any(pc.match_substring_regex(marked, r"^-?0\.|\.\d{4}|\.\d?\d?$")).as_py():
        return ".", None
    tidy = _respelled(marked)
    point, comma = _fits(tidy, "."), _fits(tidy, ",")
    lead = pc.sum(point).as_py() - pc.sum(comma).as_py()
    if lead:
        return "." if lead > 0 else ",", None
    either = marked.filter(pc.and_(point, comma))
    return None, either[0].as_py() if len(either) else None


def to_numbers(column: Any, decimal: str = ".") -> Any:
    """A column of an Arrow type that NumPy can take as numbers."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_boolean(column.type):
        return column.cast(pa.uint8())
    text = as_text(column, MISSING_NUMBER)  # Decimals too: by way of text they round as in a file.
    if decimal == "." and (numbers := _plain_numbers(text)) is not None:
        return numbers
    tidy = _respelled(text)
    _require(_fits(tidy, decimal), column, "a number")
    return pc.replace_substring(pc.replace_substring_regex(tidy, _GROUPING[decimal], ""), ",", ".").cast(pa.float64())


def to_flags(column: Any) -> Any:
    if pa.types.is_boolean(column.type):
        return to_numbers(column)
    found = pc.utf8_lower(as_text(column, MISSING_NUMBER))
    return pc.bit_wise_and(_codes(found, ["false", "true", "0", "1"], column, "true or false"), 1)


def to_codes(column: Any, levels: Sequence[str]) -> Any:
    return _codes(as_text(column, [mark for mark in MISSING if mark not in levels]), levels, column, "a known level")


def _codes(text: Any, levels: Sequence[str], column: Any, expected: str) -> Any:
    codes = pc.index_in(text, pa.array(levels, pa.string()))
    _require(pc.or_(codes.is_valid(), text.is_null()), column, expected)
    return codes


def to_hashes(column: Any) -> Any:
    """Each category as a whole number below 2**52 that depends on its text alone."""
    text = as_text(column)
    distinct = text.unique().drop_null()
    composed = pc.utf8_normalize(distinct, "NFKC").to_numpy(zero_copy_only=False)
    hashes = (pd.util.hash_array(composed, categorize=False) >> np.uint64(12)).astype(np.float64)
    return pa.array(hashes).take(pc.index_in(text, distinct))


def to_seconds(column: Any) -> Any:
    """Dates as seconds since 1970, times as seconds since midnight, and durations as seconds."""
    if pa.types.is_time(column.type):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    elif pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    elif not pa.types.is_temporal(column.type):
        text = as_text(column)
        dates = pa.array(pd.to_datetime(text.to_pandas(), format="ISO8601", utc=True, errors="coerce"))
        _require(pc.or_(dates.is_valid(), text.is_null()), column, "a date such as 2024-01-31")
        column = dates
    ticks_per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), ticks_per_second)


def to_vectors(column: Any, width: int) -> Any:
    """A list column whose lists all have `width` numbers."""
    if pa.types.is_null(column.type):
        return column.cast(pa.list_(pa.float64(), width))
    expected = f"a list of {width} numbers"
    if not is_list(column.type):
        raise StrayCell(0, column[0].as_py(), expected)
    _require(pc.equal(pc.list_value_length(column), width), column, expected)
    return column


def _require(fits: Any, column: Any, expected: str) -> None:
    position = pc.index(fits, False).as_py()
    if position >= 0:
        raise StrayCell(position, column[position].as_py(), expected)


def whole_numbers_if_exact(text: Any) -> Any:
    """Text as int64 if that loses nothing, not even a leading zero."""
    try:
        numbers = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text
    return numbers if numbers.cast(text.type).equals(text) else text
