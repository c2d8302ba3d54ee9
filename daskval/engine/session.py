"""The life of a run's scratch files, and going on after workers are lost."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from ..data import Source
from .runner import Runner
from .scratch import Scratch, ScratchLost
from .table import Table

T = TypeVar("T")
ATTEMPTS = 8
_held: ContextVar[tuple[ExitStack, dict[int, Table]] | None] = ContextVar("held", default=None)


@contextmanager
def keeping_scratch() -> Iterator[None]:
    """Inside this block, an input that was parsed for one call is not parsed again for the next."""
    with ExitStack() as stack:
        stack.callback(_held.reset, _held.set((stack, {})))
        yield


@contextmanager
def open_table(source: Source, client: Any = None, progress: bool | None = False) -> Iterator[Table]:
    with ExitStack() as own:
        stack, tables = _held.get() or (own, {})
        if id(source) not in tables:
            runner, scratch = Runner(client, progress), Scratch.new()
            stack.callback(_clean_up, runner, scratch)
            tables[id(source)] = surviving_losses(lambda: Table(source, runner, scratch))
        yield tables[id(source)]


def _clean_up(runner: Runner, scratch: Scratch) -> None:
    if runner.client is None:
        scratch.remove()
    elif runner.client.status == "running":
        with suppress(OSError):  # A worker that cannot be reached removes its whole folder when it closes.
            runner.client.run(Scratch.remove, scratch, on_error="ignore")


def surviving_losses(work: Callable[[], T], table: Table | None = None) -> T:
    """Dask recomputes lost results, but not scratch files, and it gives up on a task whose workers keep dying."""
    for attempt in range(ATTEMPTS):
        try:
            if attempt and table is not None:
                table.recover()
            return work()
        except (ScratchLost, getattr(sys.modules.get("distributed"), "KilledWorker", ScratchLost)) as error:
            lost = error
    raise RuntimeError(
        f"Workers were lost {ATTEMPTS} times over. Their logs say why; if they ran out of memory, raise their limit."
    ) from lost
