"""Cutting text into blocks of whole rows, also where quoted fields hold line breaks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

import numpy as np

BLOCK_BYTES = 4 * 2**20
LOOK_BACK_BYTES = 2**20
_QUOTE = ord('"')


def open_quote(data: bytes, stop: int, field_starts: bytes | None) -> int | None:
    """Where the quoted field begins that is still open at `stop`, if any. `data` begins outside quotes.

    Only odd runs of quotes matter. One that follows a byte of `field_starts` opens a field or closes the open one.
    Any other closes a field or is a literal inch mark, so no field is open after it, whatever came before.
    """
    if field_starts is None or (last := data.rfind(b'"', 0, stop)) < 0:
        return None
    if last > 0 and data[last - 1] not in field_starts + b'"':
        return None
    codes = np.frombuffer(data, np.uint8, last + 1)
    quotes = np.flatnonzero(codes == _QUOTE)
    firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    runs = quotes[firsts[np.diff(firsts, append=len(quotes)) % 2 == 1]]
    toggles = np.isin(codes[runs - 1], list(field_starts)) | (runs == 0)
    since_closed = len(runs) - 1 - np.flatnonzero(~toggles).max(initial=-1)
    return int(runs[-1]) if since_closed % 2 else None


def last_row_end(data: bytes, field_starts: bytes | None) -> int:
    """The length of the whole rows at the start of `data`."""
    stop = len(data)
    while True:
        newline = data.rfind(b"\n", 0, stop)
        end = max(newline, data.rfind(b"\r", newline + 1, stop)) + 1
        if (opened := open_quote(data, end, field_starts)) is None:
            return end
        stop = opened


def row_boundary(stream: IO[bytes], offset: int, floor: int, field_starts: bytes | None) -> int:
    """The start of the row that holds `offset`. The parts on either side of an offset both work it out."""
    reach = LOOK_BACK_BYTES
    while True:
        start = max(floor, offset - reach)
        stream.seek(start)
        data = stream.read(offset - start)
        # Begin at a line, so as not to split a run of quotes.
        skipped = 0 if start == floor else (data.find(b"\n") + 1 or data.find(b"\r") + 1)
        end = last_row_end(data[skipped:], field_starts)
        if end or start == floor:
            return start + skipped + end
        reach *= 4


def blocks(stream: IO[bytes], length: int | None, field_starts: bytes | None) -> Iterator[tuple[bytes, bool]]:
    """The next `length` bytes, or all the rest, as blocks of whole rows, each with whether it is the last."""

    def read() -> bytes:
        nonlocal length
        data = stream.read(BLOCK_BYTES if length is None else min(BLOCK_BYTES, length))
        length = None if length is None else length - len(data)
        return data

    pending, following = read(), read()
    while following:
        if end := last_row_end(pending, field_starts):
            yield pending[:end], False
        pending, following = pending[end:] + following, read()
        if len(pending) > 16 * BLOCK_BYTES:
            raise ValueError("a row goes on for many megabytes, so a quote is probably never closed")
    yield pending, True
