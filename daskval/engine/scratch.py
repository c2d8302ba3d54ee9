"""Values that wait on a worker's disk. Their handles are tiny, so Dask never loads, spills or copies them."""

from __future__ import annotations

import asyncio
import os
import pickle
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask

_PREFIX = "daskval-scratch-"


class ScratchLost(Exception):
    """The worker that held a value is gone. Whatever made the value has to run again."""


@dataclass(frozen=True)
class InMemory:
    items: list[Any]
    owner = None

    def __getitem__(self, position: int) -> Any:
        return self.items[position]


@dataclass(frozen=True)
class OnDisk:
    path: str
    bounds: tuple[int, ...]
    owner: str | None  # The worker's address.

    def __getitem__(self, position: int) -> Any:
        start, stop = self.bounds[position : position + 2]
        try:
            content = _read(self.path, start, stop) if os.path.exists(self.path) else self._from_owner(start, stop)
        except (OSError, TimeoutError) as error:
            raise ScratchLost(self.path) from error
        return pickle.loads(content)

    def _from_owner(self, start: int, stop: int) -> Any:
        worker = this_worker()
        if worker is None or self.owner is None:
            raise FileNotFoundError(self.path)
        from distributed.utils import sync

        async def fetch() -> Any:
            request = asyncio.ensure_future(worker.rpc(self.owner).daskval_read(name=self.path, start=start, stop=stop))
            try:
                # Dask would keep calling an owner that is gone, and wait for ever on one that froze.
                while not (await asyncio.wait([request], timeout=0.5))[0]:
                    if not await worker.scheduler.ncores(workers=[self.owner]):
                        return None
                return request.result()
            finally:
                request.cancel()

        content = sync(worker.loop, fetch)
        if content is None:
            raise FileNotFoundError(self.path)
        return content


Kept = InMemory | OnDisk


@dataclass(frozen=True)
class Scratch:
    """One run's folder on each worker."""

    name: str

    @staticmethod
    def new() -> Scratch:
        return Scratch(_PREFIX + uuid.uuid4().hex)

    def keep(self, items: Iterable[Any], on_disk: bool = True) -> Kept:
        if not on_disk:
            return InMemory(list(items))
        worker, path, bounds = this_worker(), self._folder() / uuid.uuid4().hex, [0]
        if worker is not None:
            worker.handlers.setdefault("daskval_read", _serve)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with path.open("wb") as file:
                for item in items:
                    pickle.dump(item, file, protocol=5)
                    bounds.append(file.tell())
        except OSError as error:
            if error.errno not in (28, 122) and error.filename not in (str(path), str(path.parent)):
                raise  # From reading the items, not from writing them.
            raise ValueError(
                f"Cannot write scratch files in {path.parent.parent}: {error.strerror}. "
                "Free some space there, or set DASK_TEMPORARY_DIRECTORY to a folder with room for the parsed data."
            ) from error
        return OnDisk(str(path), tuple(bounds), None if worker is None else worker.address)

    def remove(self, dask_worker: Any = None) -> None:
        shutil.rmtree(self._folder(dask_worker), ignore_errors=True)

    def _folder(self, worker: Any = None) -> Path:
        if (worker := worker or this_worker()) is not None:
            return Path(worker.local_directory, self.name)
        return Path(dask.config.get("temporary-directory", None) or tempfile.gettempdir(), self.name)


def this_worker() -> Any:
    try:
        return sys.modules["distributed"].get_worker() if "distributed" in sys.modules else None
    except ValueError:
        return None


def _read(path: str, start: int, stop: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _serve(name: str, start: int, stop: int) -> bytes | None:
    """Answer a worker on another machine, from scratch folders only."""
    with suppress(OSError):
        if Path(name).parent.name.startswith(_PREFIX):
            return _read(name, start, stop)
    return None
