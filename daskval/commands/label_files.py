"""Labels as one file, in the format that its name asks for."""

from __future__ import annotations

import csv
import io
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from fsspec.compression import compr
from fsspec.utils import infer_compression

from ..engine.places import Place
from ..engine.writing import LABEL_COLUMN, RowLabels, parquet_options
from ..report import spreadsheet_safe

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".parq", ".pq")


def _as_text(labels: pa.Table, first: bool, separator: str) -> bytes:
    frame, text = spreadsheet_safe(labels.to_pandas(types_mapper=pd.ArrowDtype)), io.BytesIO()
    if first:
        frame[:0].to_csv(text, sep=separator, index=False, lineterminator="\n")
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    # In one piece: for an empty first chunk, pyarrow's writer puts out uninitialised memory.
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).combine_chunks(), text, options)
    return text.getvalue()


def _as_table(labels: pa.Table, first: bool) -> pa.Table:
    return labels


@dataclass(frozen=True)
class LabelFile:
    place: Place
    separator: str | None  # None for Parquet.
    compression: str | None

    @staticmethod
    def at(place: Place) -> LabelFile:
        name = PurePosixPath(place.path.lower())
        compression = infer_compression(name.name) if name.suffix != ".zip" else None
        suffix = (name.with_suffix("") if compression else name).suffix
        if suffix not in _SEPARATORS and (compression or suffix not in _PARQUET):
            raise ValueError(
                f"Cannot tell a format from the name {place.name}. End it in .csv, .csv.gz, .tsv or .parquet, "
                "or in / for a folder of Parquet parts."
            )
        return LabelFile(place, _SEPARATORS.get(suffix), compression)

    def write(self, labels: RowLabels) -> None:
        with ExitStack() as stack:
            file = self._through_codec(stack, stack.enter_context(self.place.writing()), "wb")
            if self.separator:
                labels.stream(partial(_as_text, separator=self.separator), file.write)
                return
            writers: list[pq.ParquetWriter] = []

            def append(table: pa.Table) -> None:
                if not writers:
                    options = parquet_options(table.schema)
                    writers.append(stack.enter_context(pq.ParquetWriter(file, table.schema, **options)))
                writers[0].write_table(table)

            labels.stream(_as_table, append)

    def holds_something_else(self) -> bool:
        """Whether replacing it would lose anything but labels."""
        if not self.place.exists():
            return False
        with suppress(OSError, ValueError, EOFError, csv.Error), ExitStack() as stack:
            if not self.place.filesystem.size(self.place.path):
                return False
            file = self._through_codec(stack, stack.enter_context(self.place.filesystem.open(self.place.path)), "rb")
            if self.separator:
                names = next(csv.reader([file.readline(2**16).decode()], delimiter=self.separator))
            else:
                names = pq.read_schema(file).names
            return not (len(names) == 2 and names[1].startswith(LABEL_COLUMN))
        return True

    def _through_codec(self, stack: ExitStack, file: IO[bytes], mode: str) -> IO[bytes]:
        return stack.enter_context(compr[self.compression](file, mode=mode)) if self.compression else file
