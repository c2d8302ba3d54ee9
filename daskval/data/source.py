"""What every input becomes: a schema, and recipes that read its rows wherever they run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class ReadOptions:
    """The user's say in how an input is read. None leaves the choice to daskval."""

    columns: Sequence[Any] | None = None
    exclude: Sequence[Any] | None = None
    id_column: Any = None  # False: there is none.
    label_columns: Sequence[Any] = ()  # Read into `Rows.extra`, never features.
    mixed: bool = False  # Gower: text, categories and dates are features too.
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None  # A workbook's sheet, or the array's name in an HDF5 or Zarr group.
    storage_options: Mapping[str, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Schema:
    """The roles of an input's columns. JSON values and tuples only, so that it can be saved."""

    is_table: bool
    features: tuple[str, ...]  # An array's columns are named "0", "1", ...
    kinds: tuple[str, ...]  # Per feature: "number", "boolean" or, when mixed, "category".
    dtype: str  # "float32" or "float64"
    id_column: str | None = None
    carried: tuple[str, ...] = ()  # Text, categories and dates that the report describes.
    label_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # What `open_source(like=...)` needs in order to read new data in the same way.
    origins: tuple[str, ...] = ()  # Per feature, its column in the input. A list column gives several features.
    positions: tuple[int, ...] = ()  # Per feature, where that column stands.
    n_columns: int = 0
    has_names: bool = False
    dates: tuple[str, ...] = ()  # Features that are seconds since 1970.
    levels: tuple[tuple[str, ...], ...] = ()  # Per ordered category: the column's name, then its levels.
    optional: tuple[str, ...] = ()  # Features that went unused, so new data need not have them.
    # Set if only the data can tell whether the first feature counts the rows: the dtype of the others.
    dtype_without_counter: str | None = None


@dataclass(frozen=True)
class Rows:
    """Some rows of the input."""

    values: np.ndarray  # (rows, features), C order, the schema's dtype; NaN is missing.
    extra: pa.Table | None = None  # The id, carried and label columns.

    def __len__(self) -> int:
        return len(self.values)

    def slice(self, start: int, stop: int) -> Rows:
        return Rows(self.values[start:stop], None if self.extra is None else self.extra.slice(start, stop - start))

    def take(self, positions: np.ndarray) -> Rows:
        return Rows(self.values[positions], None if self.extra is None else self.extra.take(positions))

    @staticmethod
    def join(pieces: Sequence[Rows]) -> Rows:
        if len(pieces) == 1:
            return pieces[0]
        extras = [piece.extra for piece in pieces if piece.extra is not None]
        extra = pa.concat_tables(extras, promote_options="permissive") if extras else None
        return Rows(np.concatenate([piece.values for piece in pieces]), extra)


class Window(Protocol):
    """Reads one range of rows. It pickles to a few bytes, or to just those rows if the input is in memory."""

    def __call__(self, extra: bool) -> Rows: ...


@dataclass(frozen=True)
class Part:
    """A stretch of an input that has to be parsed or computed. Its length is known only afterwards."""

    read: Callable[..., Iterator[Rows]]  # Yields batches of about BATCH_BYTES at most, with their `extra`.
    inputs: tuple[Any, ...] = ()  # Dask `Delayed` values, computed and passed to `read`.


@dataclass(frozen=True)
class Source:
    """An input. It has `window` and `n_rows` if any range is cheap to read again, and `parts` otherwise."""

    name: str  # For people, so without credentials.
    schema: Schema
    in_memory: bool = False
    n_rows: int | None = None
    window: Callable[[int, int], Window] | None = None
    parts: Sequence[Part] = ()
    reading_bytes: int = 0  # What one reading task holds besides its rows: a row group, a chunk, a sheet.
