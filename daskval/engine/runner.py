"""Builds and runs task graphs, the same way on Dask's threads and on a cluster."""

from __future__ import annotations

import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import dask
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT

from .calls import Call
from .progress import progress_bar

FAN_IN = 4


def task(function: Callable[..., Any], *args: Any, near: str | None = None, turn: int = 0, name: str = "") -> Delayed:
    """`function(*args)`, later, preferably on the worker `near`. Arguments that are tasks are computed first.

    A cluster starts the tasks with the lowest `turn` first.
    """
    key = f"{(name or getattr(function, '__name__', 'task')).strip('_')}-{uuid.uuid4().hex}"
    hints: dict[str, Any] = {"workers": [near], "allow_other_workers": True} if near else {}
    hints |= {"priority": -turn} if turn else {}
    with dask.annotate(**hints) if hints else nullcontext():
        call = delayed(Call(key, function, args), name=key, traverse=False)
        return call(*(arg for arg in args if isinstance(arg, Delayed)), dask_key_name=key)


def listed(*items: Any) -> list[Any]:
    return list(items)


def added(parts: Sequence[Any]) -> Any:
    return sum(parts[1:], parts[0])


def _merge(merge: Callable[[list[Any]], Any], *parts: Any) -> Any:
    return merge(list(parts))


def fold(merge: Callable[[list[Any]], Any], parts: Sequence[Delayed], fan_in: int = FAN_IN) -> Delayed:
    """Merge in a fixed tree, so that rounding does not depend on which task ends first."""
    while len(parts) > 1:
        groups = [parts[at : at + fan_in] for at in range(0, len(parts), fan_in)]
        parts = [task(_merge, merge, *group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def same(value: Any) -> Any:
    return value


def active_client() -> Any:
    if "distributed" not in sys.modules:  # Nobody can have made one, and the import is slow.
        return None
    try:
        return sys.modules["distributed"].get_client()
    except ValueError:
        return None


def workers_of(client: Any) -> dict[str, dict[str, Any]]:
    """By address. `scheduler_info` would hide a lost connection behind an old answer."""
    return client.sync(client.scheduler.identity, n_workers=-1)["workers"]


class Runner:
    def __init__(self, client: Any = None, progress: bool | None = False, on_threads: bool = False) -> None:
        self.client: Any = None if on_threads else client or active_client()
        self.progress = progress

    @property
    def workers(self) -> list[dict[str, Any]]:
        """Those that there are now."""
        return [] if self.client is None else list(workers_of(self.client).values())

    @property
    def threads(self) -> int:
        return sum(worker["nthreads"] for worker in self.workers) or dask.config.get("num_workers", None) or CPU_COUNT

    def constant(self, value: Any) -> Any:
        """An argument for many tasks, sent once. Unlike scattered data, it outlives the worker that holds it."""
        return value if self.client is None else self.persist([task(same, value)])[0]

    def persist(self, tasks: Sequence[Delayed], stage: str = "", counted: Sequence[Delayed] = ()) -> list[Delayed]:
        """Compute, and hold the results where they are."""
        if self.client is None:
            return [task(same, value) for value in self.compute(tasks, stage, counted)]
        from distributed import futures_of

        with progress_bar(stage, len(counted), self.progress) as bar:
            with _large_graphs_allowed():
                held = self.client.persist([*tasks, *(counted if bar else ())], optimize_graph=False)
            watched = futures_of(held[len(tasks) :])
            del held[len(tasks) :]
            self._follow(watched, bar)
            return held

    def _follow(self, futures: list[Any], bar: Any) -> None:
        from distributed import as_completed

        watched = as_completed(futures, loop=self.client.loop)
        futures.clear()  # So that each partial result is freed once it is merged.
        try:
            for future in watched:
                if future.status != "finished":
                    future.result()  # Raises, so that a failure does not wait for the rest of the pass.
                bar.update()
        except BaseException:
            self._cancel(list(watched.futures))
            raise

    def _cancel(self, futures: list[Any]) -> None:
        """Dropping them is not enough: a traceback, or Dask's own wait for them, keeps their work alive."""
        if futures and self.client.status == "running":
            with suppress(Exception):
                self.client.cancel(futures)

    def reduce(self, merge: Callable[[list[Any]], Any], parts: Sequence[Delayed], stage: str = "") -> Any:
        return self.compute([fold(merge, parts)], stage, parts)[0]

    def compute(self, tasks: Sequence[Delayed], stage: str = "", counted: Sequence[Delayed] | None = None) -> list[Any]:
        """The values of `tasks`. A bar named `stage` follows them, or the `counted` tasks that they come from."""
        counted = tasks if counted is None else counted
        with progress_bar(stage, len(counted), self.progress if stage else False) as bar:
            if self.client is None:
                keys = {each.key for each in counted}
                return self._on_threads(tasks, lambda key, value: bar and key in keys and bar.update())
            with self._submitted([*tasks, *(counted if bar else ())]) as futures:
                watched = futures[len(tasks) :]
                del futures[len(tasks) :]
                self._follow(watched, bar)
                return self.client.gather(futures)

    def each(self, tasks: Sequence[Delayed], stage: str, done: Callable[[int, Any], None]) -> None:
        """Start the tasks in order, and call `done(position, value)` as each ends.

        The value of a task that keeps killing its worker is the `KilledWorker` error.
        """
        with progress_bar(stage, len(tasks), self.progress) as bar:

            def finished(position: int, value: Any) -> None:
                done(position, value)
                if bar:
                    bar.update()

            if self.client is None:
                # The threaded scheduler has an order of its own, so each task takes the next job when it starts.
                jobs = iter(enumerate(tasks))
                takers = [task(_run_next, jobs) for _ in tasks]
                self._on_threads(takers, lambda key, value: finished(*value))
                return
            from distributed import KilledWorker, as_completed

            priorities = {each.key: -position for position, each in enumerate(tasks)}
            with self._submitted(tasks, priority=lambda key: priorities.get(key, 0)) as futures:
                for future in as_completed(futures, loop=self.client.loop):
                    try:
                        finished(-priorities[future.key], future.result())
                    except KilledWorker as error:
                        finished(-priorities[future.key], error)

    def _on_threads(self, tasks: Sequence[Delayed], after: Callable[[Any, Any], Any]) -> list[Any]:
        from dask.callbacks import Callback

        callbacks = [*Callback.active, (None, None, None, lambda key, value, *_: after(key, value), None)]
        scheduler = (
            "sync" if dask.config.get("scheduler", None) in ("sync", "synchronous", "single-threaded") else "threads"
        )
        return list(dask.compute(*tasks, optimize_graph=False, callbacks=callbacks, scheduler=scheduler))

    @contextmanager
    def _submitted(self, tasks: Sequence[Delayed], **options: Any) -> Iterator[list[Any]]:
        with _large_graphs_allowed():
            futures = self.client.compute(list(tasks), optimize_graph=False, **options)
        try:
            yield futures
        except BaseException:
            self._cancel(futures)
            raise


def _run_next(jobs: Iterator[tuple[int, Delayed]]) -> tuple[int, Any]:
    position, job = next(jobs)
    return position, dask.get(dict(job.dask), job.key, callbacks=[])


@contextmanager
def _large_graphs_allowed() -> Iterator[None]:
    with warnings.catch_warnings():  # Only what the user passed in memory is large, and it has to travel.
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
