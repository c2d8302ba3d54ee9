"""A range of rows as ranges within consecutive pieces."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence


def overlaps(starts: Sequence[int], start: int, stop: int) -> list[tuple[int, int, int]]:
    """(piece, start, stop) for each piece that the range touches. `starts` ends with the total.

    An empty range gives one empty span, so that there is always something to read the types from.
    """
    stop = min(stop, starts[-1])
    spans = [
        (piece, max(start, starts[piece]) - starts[piece], min(stop, starts[piece + 1]) - starts[piece])
        for piece in range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
    ]
    return [span for span in spans if span[1] < span[2]] or [(0, 0, 0)]
