"""Checks on a cluster's workers, and a watch that speaks up when there are none."""

from __future__ import annotations

import asyncio
import sys
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from dask.utils import format_time

from ..data.locations import Location
from ..version import __version__
from .calls import other_version
from .places import UNFINISHED, Place
from .runner import workers_of

POLL_SECONDS = 1.0
PATIENCE_SECONDS = 15.0
_watched: weakref.WeakSet[Any] = weakref.WeakSet()


def check_versions(client: Any, wait: bool = True) -> None:
    """With `wait`, there is a worker afterwards. The scheduler is checked too, as it unpacks the graphs."""

    def version() -> str | None:  # Nested, so that it is sent as code and runs where daskval is missing.
        try:
            return __import__("daskval").__version__
        except (ImportError, AttributeError):
            return None

    found = {"The scheduler": client.run_on_scheduler(version)}
    if found["The scheduler"] == __version__:
        if wait and not client.nthreads():
            client.submit(int, pure=False).result()  # A task, since an adaptive cluster grows only when it has one.
        found |= {f"The worker {address}": each for address, each in client.run(version, on_error="ignore").items()}
    for who, theirs in found.items():
        if theirs != __version__:
            raise other_version(who, theirs)


def _problem(inputs: Sequence[Location], marker: Place | None) -> str:
    for file in inputs:
        try:
            size = file.filesystem.size(file.path)
        except Exception:
            return f"cannot see {file.name}"
        if file.size and size != file.size:
            return f"sees another file at {file.name}"
    try:
        if marker is not None:
            if not marker.exists():
                return f"cannot see {marker.parent.name}"
            marker.write(b"")
    except ValueError:
        return f"cannot write in {marker and marker.parent.name}"
    return ""


async def _find_problem(inputs: Sequence[Location], marker: Place | None) -> str:
    return await asyncio.to_thread(_problem, inputs, marker)  # Slow storage must not stall the worker's heartbeat.


def check_paths(client: Any, inputs: Sequence[Location], output: Place | None) -> None:
    """That every worker reads the same input, and writes to the same folder, as this process."""
    marker = None if output is None else output / (UNFINISHED + uuid.uuid4().hex)
    if marker is not None:
        marker.write(b"")
    try:
        problems = client.run(_find_problem, [inputs[0], inputs[-1]], marker, on_error="ignore")
    finally:
        if marker is not None:
            marker.remove()
    for address, problem in problems.items():
        if problem:
            raise ValueError(
                f"The worker {address} {problem}. Every worker needs the data and the output at the same paths: "
                "put them on a shared filesystem or in object storage."
            )


@contextmanager
def watching(
    client: Any, timeout: float | None = None, tend: Callable[[set[str]], str] = lambda names: ""
) -> Iterator[None]:
    """Dask waits for workers in silence and for ever. This says so on stderr, and gives up after `timeout` seconds.

    `tend(names of the workers)` is called all along. It says why workers are missing, or raises to end the run.
    """
    if client is None or client in _watched:
        yield
        return
    over, failures = threading.Event(), []

    def watch() -> None:
        last_seen, patience = time.monotonic(), PATIENCE_SECONDS
        while not over.wait(POLL_SECONDS) and client.status != "closed":
            if (workers := _workers(client)) is None:
                continue
            reason, waited = tend({str(worker["name"]) for worker in workers}), time.monotonic() - last_seen
            if workers:
                reason = "All are paused, as their memory is nearly full. Raise their limit."
            if workers and not any(map(_is_busy, workers)):
                with suppress(Exception):
                    client.run_on_scheduler(_free_stranded_tasks)
            if any(worker["status"] != "paused" or _is_busy(worker) for worker in workers):
                last_seen, patience = time.monotonic(), PATIENCE_SECONDS
            elif timeout is not None and waited > timeout:
                raise RuntimeError(f"There was no worker for {format_time(waited)}. {reason}".strip())
            elif waited > patience:
                print(f"Waiting for workers, {format_time(waited)} so far. {reason}".strip(), file=sys.stderr)
                patience = min(4 * patience, patience + 900)

    def watch_or_close() -> None:
        try:
            watch()
        except Exception as error:
            failures.append(error)
            client.close()  # Ends whatever wait the main thread is in.

    _watched.add(client)
    watcher = threading.Thread(target=watch_or_close, daemon=True, name="daskval-watch")
    watcher.start()
    try:
        yield
    except (Exception, asyncio.CancelledError):
        if failures:
            watcher.join()
            raise failures[0] from None
        if client.status != "running":
            raise RuntimeError("The connection to the scheduler was lost. Its log says why.") from None
        raise
    finally:
        over.set()
        _watched.discard(client)


def _is_busy(worker: dict[str, Any]) -> bool:
    return bool(worker["metrics"].get("task_counts", {}).get("executing"))


def _free_stranded_tasks(dask_scheduler: Any) -> None:
    """Dask never offers a new worker the tasks that preferred a lost one, if there was a time with no worker."""
    stranded = [task.key for task in dask_scheduler.unrunnable if task.loose_restrictions]
    dask_scheduler.transitions(dict.fromkeys(stranded, "processing"), "daskval-stranded")


def _workers(client: Any) -> list[dict[str, Any]] | None:
    if client.status == "running":
        with suppress(Exception):  # If the scheduler is gone, the main thread finds out.
            return list(workers_of(client).values())
    return None
