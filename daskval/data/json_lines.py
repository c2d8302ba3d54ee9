"""The parsing of a block of JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from . import cells
from .layout import Layout, Place
from .wording import BadInput


@dataclass(frozen=True)
class JsonLines:
    names: Sequence[str] = ()  # The keys in the first rows.
    field_starts = None  # A line break is never part of a value.

    def without_footer(self, block: bytes) -> tuple[bytes, list[str]]:
        return block, []

    def parse(self, block: bytes, place: Place, layout: Layout | None = None) -> pa.Table:
        if layout is None:
            return _parse_any(block, place, None)
        import pyarrow.json

        readings = {
            "number": pa.float64(),
            "blank": pa.float64(),
            "boolean": pa.bool_(),
            "list": pa.list_(pa.float64()),
        }
        types = {feature.name: readings.get(feature.reading, pa.string()) for feature in layout.features}
        types |= dict(zip(layout.extra.names, layout.extra.types, strict=True))
        try:
            return pyarrow.json.read_json(
                pa.BufferReader(block),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"),
            )
        except pa.ArrowInvalid:
            return _parse_any(block, place, layout.names())


def _parse_any(block: bytes, place: Place, names: Sequence[str] | None) -> pa.Table:
    """Slower than Arrow, but it takes keys whose type varies, and keeps long integers and dates as written."""
    records: list[dict[str, object]] = []
    for line in filter(bytes.strip, block.splitlines()):
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            shown = line[:60].decode(errors="replace")
            remedy = "Check whether the file was cut short"
            if line.lstrip().startswith(b"["):
                remedy = "Convert an array with pandas.read_json(...).to_json(..., orient='records', lines=True)"
            raise BadInput(
                f"{place.name}: {place.row(len(records))} is not a JSON object: {shown!r}. "
                f"JSON Lines has one whole object on each line. {remedy}."
            )
        records.append(record)
    keys = names or dict.fromkeys(key for record in records for key in record)
    return pa.table({key: cells.from_objects([record.get(key) for record in records]) for key in keys})
