"""Progress bars, for stages that last, where a person is watching."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar(stage: str, total: int, wanted: bool | None) -> Iterator[Any]:
    """A tqdm bar, or None. `wanted=None` shows it on a terminal or in a notebook, after a second."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not total or not (watched if wanted is None else wanted):
        yield None
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"
    with tqdm(desc=stage, total=total, delay=0 if wanted else 1, leave=False, bar_format=layout) as bar:
        yield bar
