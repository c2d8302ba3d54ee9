"""How an Arrow table becomes Rows, once the roles of its columns are known."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells
from .source import BATCH_BYTES, Rows
from .wording import BadInput, listed, option, row_number

_TILE_ROWS, _TILE_COLUMNS = 4096, 16  # A tile of the output stays in cache while its columns are written.


@dataclass(frozen=True)
class Feature:
    """An input column that is clustered."""

    name: str
    reading: str  # number, boolean, category, ordered, date, list, absent, or blank (no value seen yet).
    width: int = 1
    decimal: str = "."
    levels: tuple[str, ...] = ()

    def convert(self, column: Any) -> Any:
        match self.reading:
            case "boolean":
                return cells.to_flags(column)
            case "category":
                return cells.to_hashes(column)
            case "ordered":
                return cells.to_codes(column, self.levels)
            case "date":
                return cells.to_seconds(column)
            case "list":
                return cells.to_vectors(column, self.width)
            case "blank" if cells.content_of(column) not in ("number", "empty"):
                return pa.nulls(len(column), pa.float64())  # A remark that few rows have is not a stray word.
        return cells.to_numbers(column, self.decimal)


@dataclass(frozen=True)
class Place:
    """Where a table's rows come from. They are counted only if an error has to name one."""

    name: str
    rows_before: int | Callable[[], int] = 0

    def row(self, position: int) -> str:
        return row_number(position + (self.rows_before() if callable(self.rows_before) else self.rows_before))


@dataclass(frozen=True)
class Layout:
    features: tuple[Feature, ...]
    extra: pa.Schema  # The id, carried and label columns, with the types that they have in every part.
    dtype: str
    tidied: tuple[str, ...] = ()  # Extra columns of a text file in which "NA" and the like mean null.

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def row_bytes(self) -> int:
        return self.width * np.dtype(self.dtype).itemsize

    def names(self, extra: bool = True) -> list[str]:
        """The input columns that have to be read."""
        features = [feature.name for feature in self.features if feature.reading != "absent"]
        return list(dict.fromkeys(features + (self.extra.names if extra else [])))

    def check_columns(self, present: Sequence[str], file_name: str) -> None:
        if absent := sorted(set(self.names()) - set(present)):
            raise BadInput(
                f"{file_name} has no column {listed(absent)}, which the first file has. "
                f"Leave out that file, or the column with {option('exclude')}."
            )

    def numbers(self, table: pa.Table, place: Place) -> list[Any]:
        """One numeric or list column per feature."""
        converted = []
        for feature in self.features:
            try:
                absent = feature.reading == "absent"
                converted.append(pa.nulls(len(table), pa.float64()) if absent else feature.convert(table[feature.name]))
            except cells.StrayCell as stray:
                raise BadInput(
                    f"{place.name}: column {feature.name!r}, {place.row(stray.position)} holds "
                    f"{str(stray.value)[:60]!r}, which is not {stray.expected}. "
                    f"Correct or empty that cell, or fit without the column, through {option('exclude')}."
                ) from None
        return converted

    def extras(self, table: pa.Table) -> pa.Table | None:
        if not self.extra.names:
            return None
        columns = [cells.as_text(table[name]) if name in self.tidied else table[name] for name in self.extra.names]
        typed = [cells.nan_as_null(column).cast(type_) for column, type_ in zip(columns, self.extra.types, strict=True)]
        return pa.Table.from_arrays(typed, schema=self.extra)

    def matrix(self, numbers: Sequence[Any], out: np.ndarray | None = None) -> np.ndarray:
        """The result of `numbers` in row order."""
        n_rows = len(numbers[0])
        out = np.empty((n_rows, self.width), self.dtype) if out is None else out
        singles, position = [], 0
        for feature, column in zip(self.features, numbers, strict=True):
            if feature.reading == "list":
                _copy_vectors(column, out[:, position : position + feature.width])
            else:
                singles.append((position, column))
            position += feature.width
        for first in range(0, len(singles), _TILE_COLUMNS):
            group = [
                (at, column.to_numpy(zero_copy_only=False)) for at, column in singles[first : first + _TILE_COLUMNS]
            ]
            for start in range(0, n_rows, _TILE_ROWS):
                tile = out[start : start + _TILE_ROWS]
                for at, values in group:
                    tile[:, at] = values[start : start + _TILE_ROWS]
        return out

    def batches(self, table: pa.Table, place: Place) -> Iterator[Rows]:
        numbers, extra = self.numbers(table, place), self.extras(table)
        step = rows_per_batch(self.row_bytes + (extra.nbytes // max(1, len(table)) if extra else 0))
        for start in range(0, len(table), step):
            values = self.matrix([column.slice(start, step) for column in numbers])
            yield Rows(values, None if extra is None else extra.slice(start, step))


def rows_per_batch(row_bytes: int) -> int:
    return max(1, BATCH_BYTES // max(1, row_bytes))


def _copy_vectors(column: Any, out: np.ndarray) -> None:
    flat = cells.to_numbers(pc.list_flatten(column)).to_numpy(zero_copy_only=False).reshape(-1, out.shape[1])
    if column.null_count:
        out[:] = np.nan
        out[np.asarray(column.is_valid())] = flat
    else:
        out[:] = flat
