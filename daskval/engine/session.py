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
from .workers import check_versions, watching

T = TypeVar("T")
ATTEMPTS = 8
CLEAN_UP_SECONDS = 10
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
            if runner.client is not None:
                stack.enter_context(watching(runner.client))
                check_versions(runner.client)
            stack.callback(_clean_up, runner, scratch)
            tables[id(source)] = _retrying(lambda: Table(source, runner, scratch), runner)
        yield tables[id(source)]


def _clean_up(runner: Runner, scratch: Scratch) -> None:
    async def remove() -> None:
        await runner.client.run(Scratch.remove, scratch, on_error="ignore")

    if runner.client is None:
        scratch.remove()
    elif runner.client.status == "running":
        with suppress(OSError):  # A worker that cannot be reached removes its whole folder when it closes.
            runner.client.sync(remove, callback_timeout=CLEAN_UP_SECONDS)


def surviving_losses(work: Callable[[], T], table: Table) -> T:
    """Dask recomputes lost results, but not scratch files, and it gives up on a task whose workers keep dying."""
    return _retrying(work, table.runner, table.recover)


def _retrying(work: Callable[[], T], runner: Runner, recover: Callable[[], None] = lambda: None) -> T:
    attempt = 0
    while True:
        try:
            if attempt:
                recover()
            return work()
        except ValueError:
            raise
        except Exception as error:
            if runner.client is not None and runner.client.status == "running":
                check_versions(runner.client, wait=False)  # A worker that joined since can fail in any way.
            if not _is_loss(error):
                raise
            attempt += 1
            if attempt >= ATTEMPTS + len(runner.workers):  # Larger clusters lose more.
                raise RuntimeError(
                    f"Workers were lost {attempt} times over. Their logs say why; if they ran out of memory, "
                    "raise their limit."
                ) from error


def _is_loss(error: BaseException) -> bool:
    """Whether a lost worker caused it, so that the same work can succeed next time."""
    return isinstance(error, (ScratchLost, getattr(sys.modules.get("distributed"), "KilledWorker", ScratchLost)))
