"""Phrases that the input layer's notes and errors share."""

from collections.abc import Iterable


class BadInput(ValueError):
    """An error already worded for the user, which passes unchanged through the guards around libraries."""


def listed(names: Iterable[object], most: int = 8) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def option(keyword: str) -> str:
    return f"{keyword}= (--{keyword.replace('_', '-')})"


def row_number(position: int) -> str:
    return f"row {position + 1} (counting data rows from 1)"
