"""Start or join the cluster that a command runs on."""

from __future__ import annotations

import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_bytes, parse_timedelta
from distributed import Client, LocalCluster, Nanny, Worker
from distributed.comm import inproc

from ..data import redact
from .batch import LOOPBACK, batch_jobs
from .workers import check_versions, watching

START_ATTEMPTS = 3
_LOCAL_SETTINGS = {
    "distributed.worker.memory.pause": False,  # The plan has checked the memory, and a paused worker may never go on.
    "distributed.admin.tick.interval": "1s",  # Fifty ticks a second in each process take from the workers' cores.
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": [],
    "distributed.scheduler.http.routes": [],
}


@dataclass(frozen=True)
class ClusterChoice:
    """The flags that say where to run."""

    cluster: str | None = None
    scheduler: str | None = None
    scheduler_file: str | None = None
    workers: int | None = None
    threads: int | None = None
    memory_limit: str | None = None
    worker_timeout: str | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if (self.scheduler or self.scheduler_file) and self._sized:
            raise ValueError(
                "--workers, --threads and --memory-limit size a cluster that daskval starts. "
                "Leave them out when you name a running scheduler."
            )
        _ = self.memory_bytes, self.timeout_seconds

    @property
    def _sized(self) -> bool:
        return bool(self.workers or self.threads or self.memory_limit)

    @property
    def memory_bytes(self) -> int | None:
        return _amount(self.memory_limit, parse_bytes, 2**20, "--memory-limit must be a size such as 2GB")

    @property
    def timeout_seconds(self) -> float | None:
        return _amount(self.worker_timeout, parse_timedelta, 0, "--worker-timeout must be a time such as 90s or 2h")

    @property
    def address(self) -> str | None:
        """Flags count for more than DASK_SCHEDULER_ADDRESS, which Dask reads into its configuration."""
        if self.cluster or self.scheduler_file or self._sized:
            return None
        return self.scheduler or dask.config.get("scheduler-address", None)

    @property
    def is_batch(self) -> bool:
        return self.cluster not in (None, "local")

    @property
    def is_local(self) -> bool:
        return not (self.is_batch or self.address or self.scheduler_file)


def _amount(text: str | None, parse: Callable[[str], Any], least: float, demand: str) -> Any:
    if text is None:
        return None
    with suppress(ValueError, KeyError, IndexError):
        if parse(text) >= least:
            return parse(text)
    raise ValueError(f"{demand}, but it is {text!r}.")


@contextmanager
def open_client(choice: ClusterChoice) -> Iterator[Client]:
    """A client with at least one worker. Whatever is started here is stopped on the way out."""
    with ExitStack() as stack:
        tending: dict[str, Any] = {}
        if choice.is_batch:
            jobs = stack.enter_context(
                batch_jobs(str(choice.cluster), choice.workers or 1, choice.threads, choice.memory_bytes)
            )
            client, tending = Client(jobs.cluster), {"tend": jobs.tend}
        elif choice.is_local:
            cluster = stack.enter_context(_local_cluster(choice))
            client, tending = Client(cluster), {"tend": partial(_restore_size, cluster)}
        else:
            client = _join(choice.address, choice.scheduler_file)
        stack.enter_context(client)
        stack.enter_context(watching(client, choice.timeout_seconds, **tending))
        check_versions(client)
        yield client


def _join(address: str | None, scheduler_file: str | None) -> Client:
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    deadline = time.monotonic() + patience
    while scheduler_file and not os.path.exists(scheduler_file):  # Dask would wait for it for ever.
        if time.monotonic() > deadline:
            raise ValueError(f"No scheduler wrote {scheduler_file} within {patience:g} s. Check the path.")
        time.sleep(0.1)
    try:
        with dask.config.set({"scheduler-address": None}):
            return Client(address, scheduler_file=scheduler_file)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ValueError(
            f"Cannot connect to the scheduler at {redact(address or scheduler_file)}: {str(error).rstrip('.')}. "
            "Check the address, and that the scheduler is running."
        ) from None


class _WithoutDashboard:
    """LocalCluster starts Bokeh on a worker whose HTTP address is given, and may use all interfaces if it is not."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"dashboard": False, "dashboard_address": LOOPBACK})


class _Threads(_WithoutDashboard, Worker):
    async def close(self, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        options["executor_wait"] = False  # A kernel cannot be interrupted.
        return await super().close(*args, **options)


class _Process(_WithoutDashboard, Nanny):
    async def close(self, timeout: float = 1, reason: str = "nanny-close") -> Any:  # type: ignore[override]
        return await super().close(timeout, reason)


@contextmanager
def _local_cluster(choice: ClusterChoice) -> Iterator[LocalCluster]:
    """Threads in this process, since kernels release the GIL. Processes only if their number or size is given."""
    cores = dask.config.get("num_workers", None) or CPU_COUNT
    if choice.workers or choice.memory_limit:
        count = choice.workers or max(cores // (choice.threads or 1), 1)
        shape = {"processes": True, "worker_class": _Process, "n_workers": count, "host": "127.0.0.1"}
        shape |= {"threads_per_worker": choice.threads or 1, "memory_limit": choice.memory_bytes or "auto"}
    else:
        inproc.global_manager._ip = "127.0.0.1"  # It only names the worker. Dask would look up a route to the internet.
        shape = {"processes": False, "worker_class": _Threads, "n_workers": 1}
        shape |= {"threads_per_worker": choice.threads or cores}
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        with _children_ignore_ctrl_c(bool(shape["processes"])):
            cluster = stack.enter_context(_start(logging.INFO if choice.verbose else logging.CRITICAL, shape))
        yield cluster


def _start(log_level: int, shape: dict[str, Any]) -> LocalCluster:
    """Dask restarts a worker that dies, except while it is starting."""
    for _ in range(START_ATTEMPTS):
        with suppress(RuntimeError):
            options = {"dashboard_address": LOOPBACK, "scheduler_kwargs": {"dashboard": False}}
            return LocalCluster(silence_logs=log_level, **options, **shape)
    raise RuntimeError("The local workers keep dying as they start. Check --memory-limit; --verbose shows their logs.")


def _restore_size(cluster: LocalCluster, workers: set[str]) -> str:
    """Replace a worker that died again while it was being restarted."""
    if len(workers) < len(cluster.worker_spec):
        cluster.scale(len(cluster.worker_spec))
    return ""


@contextmanager
def _children_ignore_ctrl_c(has_children: bool) -> Iterator[None]:
    """A terminal signals the whole group. Threads started here, and their processes, inherit the blocked signal."""
    if not has_children or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
