"""Choose the reader for an input."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrays import array_source, dask_array_source
from .columnar import columnar_source
from .frames import dask_frame_source, pandas_source
from .locations import Location, locate
from .roles import Sample
from .source import ReadOptions, Schema, Source
from .stored_arrays import array_files_source, hdf5_object_source, memmap_source, zarr_object_source
from .tables import table_source
from .text_files import text_source
from .wording import BadInput, option

_SUFFIXES = {
    "parquet": (".parquet", ".parq", ".pq"),
    "feather": (".feather", ".arrow", ".ipc"),
    "npy": (".npy",),
    "hdf5": (".h5", ".hdf5", ".hdf", ".h5ad"),
    "zarr": (".zarr",),
    "workbook": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "delimited": (".csv", ".tsv", ".tab"),
}
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "feather", b"\x93NUMPY": "npy", b"\x89HDF": "hdf5", b'{"': "jsonl"}


def open_source(data: Any, options: ReadOptions = ReadOptions(), like: Schema | None = None) -> Source:  # noqa: B008
    """Look at `data` just enough to know its columns, and return recipes that read its rows.

    With `like`, no column decisions are made: that schema's features are looked up in `data`.
    """
    _check(options)
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and data and all(isinstance(item, str | os.PathLike) for item in data):
        return _open_files(locate(data, options.storage_options), options, like)

    # Telling objects by their package spares importing every library that might have made one.
    packages = {cls.__module__.partition(".")[0] for cls in type(data).__mro__}
    if "dask" in packages and hasattr(data, "chunks"):
        return dask_array_source(data, options, like)
    if "dask" in packages and hasattr(data, "divisions"):
        return dask_frame_source(data.to_frame() if data.ndim == 1 else data, options, like)
    if "h5py" in packages:
        return hdf5_object_source(data, options, like)
    if "zarr" in packages:
        return zarr_object_source(data, options, like)
    if "polars" in packages:
        data = data.collect() if hasattr(data, "collect") else data
        data = (data.to_frame() if hasattr(data, "to_frame") else data).to_arrow()
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _open_arrow(pa.table(data), options, like)
    if isinstance(data, pd.Series | pd.DataFrame):
        return pandas_source(pd.DataFrame(data), options, like)
    if isinstance(data, np.memmap):
        return memmap_source(data, options, like)
    if hasattr(data, "tocsr"):
        return array_source(data.reshape((-1, 1)).tocsr() if data.ndim == 1 else data.tocsr(), options, like)
    return _open_plain(data, options, like)


def _check(options: ReadOptions) -> None:
    if options.decimal not in (None, ".", ","):
        raise BadInput(f"{option('decimal')} must be '.' or ',', not {options.decimal!r}.")
    if options.skip_rows is not None and not (isinstance(options.skip_rows, int) and options.skip_rows >= 0):
        raise BadInput(f"{option('skip_rows')} must be a whole number from 0 up, not {options.skip_rows!r}.")
    if options.header is not None and not isinstance(options.header, bool):
        raise BadInput(f"{option('header')} must be True or False, not {options.header!r}.")


def _open_arrow(table: pa.Table, options: ReadOptions, like: Schema | None) -> Source:
    if not table.num_columns:
        raise BadInput("There are no columns in the table.")
    return table_source(Sample.of_arrow("the table", table, table.schema, "all"), options, like)


def _open_plain(data: Any, options: ReadOptions, like: Schema | None) -> Source:
    if isinstance(data, dict) and data and all(value is None or np.isscalar(value) for value in data.values()):
        data = [data]
    is_records = isinstance(data, list | tuple) and data and isinstance(data[0], dict)
    try:
        array = pd.DataFrame(data) if isinstance(data, dict) or is_records else np.asanyarray(data)
    except ValueError:
        raise BadInput("The rows or columns of the data differ in length. Mark the gaps with NaN.") from None
    if isinstance(array, pd.DataFrame) or array.dtype.names:
        return pandas_source(pd.DataFrame(array), options, like)
    if array.ndim == 0:
        raise BadInput(f"Cannot cluster an object of type {type(data).__name__}. Pass an array, a table or a path.")
    return array_source(array, options, like)


def _open_files(files: Sequence[Location], options: ReadOptions, like: Schema | None) -> Source:
    by_suffix = {file.suffix: file for file in reversed(files)}
    kinds = {_kind(file): file for file in by_suffix.values()}
    if len(kinds) > 1:
        first, second, *_ = (file.name for file in kinds.values())
        raise BadInput(f"{first} and {second} are in different formats. Choose one with a glob such as '*.csv'.")
    [kind] = kinds
    if kind in ("parquet", "feather"):
        return columnar_source(files, kind, options, like)
    if kind in ("npy", "zarr", "hdf5"):
        return array_files_source(files, kind, options, like)
    return text_source(files, kind, options, like)


def _kind(file: Location) -> str:
    for kind, suffixes in _SUFFIXES.items():
        if file.suffix in suffixes:
            return kind
    with file.guarded():
        if file.filesystem.isdir(file.path):
            return "zarr"
    with file.open() as stream:
        start = stream.read(8)
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "delimited")
