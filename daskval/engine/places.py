"""Files that daskval writes, on a disk or at a URL: whole or not at all, and by one run at a time."""

from __future__ import annotations

import glob
import os
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from ..data.locations import _secrets, redact

LEASE_SECONDS = 15.0
UNFINISHED = ".daskval-unfinished-"


@dataclass(frozen=True)
class Place:
    """A file or a folder. It pickles, so that workers can write there."""

    name: str  # For people, so without credentials.
    filesystem: Any = field(repr=False)
    path: str = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @staticmethod
    def of(where: str | os.PathLike[str] | Place, storage_options: Mapping[str, Any] | None = None) -> Place:
        if isinstance(where, Place):
            return where
        url = os.fspath(where)
        if not url:
            raise ValueError("An output path is empty. Name a file or folder.")
        if "://" not in url:
            return Place(url.rstrip("/") or url, LocalFileSystem(), LocalFileSystem._strip_protocol(url))
        options = dict(storage_options or {})
        place = Place(redact(url).rstrip("/"), None, "", _secrets(url, options))
        with place.guarded("reach"):
            filesystem, path = fsspec.core.url_to_fs(url, **options)
        return replace(place, filesystem=filesystem, path=path.rstrip("/"))

    def __truediv__(self, child: str) -> Place:
        return replace(self, name=f"{self.name}/{child}", path=f"{self.path}/{child}")

    @property
    def parent(self) -> Place:
        return replace(self, name=self.name.rpartition("/")[0] or ".", path=self.path.rpartition("/")[0] or "/")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @contextmanager
    def guarded(self, verb: str = "write", errors: type[Exception] = Exception) -> Iterator[None]:
        """Turn what a storage library raises into a short error that names the place."""
        try:
            yield
        except errors as error:
            reason = redact(getattr(error, "strerror", None) or error)
            for secret in self.secrets:
                reason = reason.replace(secret, "***")
            reason = reason.partition("\n")[0][:200].rstrip(".") or type(error).__name__
            if getattr(error, "errno", None) in (28, 122):
                remedy = "Free some space there or choose another place; what was already there is intact"
            else:
                remedy = "Check the path and your access to it, or choose another"
            raise ValueError(f"Cannot {verb} {self.name}: {reason}. {remedy}.") from None

    @property
    def _now(self) -> Any:
        """The filesystem without its cached listings, which miss what other processes wrote."""
        self.filesystem.invalidate_cache()
        return self.filesystem

    def exists(self) -> bool:
        with self.guarded("reach"):
            return self._now.exists(self.path)

    def is_folder(self) -> bool:
        with self.guarded("reach"):
            return self._now.isdir(self.path)

    def children(self) -> list[str]:
        with self.guarded("list"), suppress(FileNotFoundError):
            entries = [entry.rstrip("/") for entry in self._now.ls(self.path, detail=False)]
            return sorted(entry.rpartition("/")[2] for entry in entries if entry != self.path)
        return []

    def read(self) -> bytes | None:
        with self.guarded("read"), suppress(FileNotFoundError):
            return self._now.cat_file(self.path)
        return None

    def make_folder(self) -> None:
        if not hasattr(self.filesystem, "split_path"):  # An object store needs none, and would create a bucket.
            with self.guarded():
                self.filesystem.makedirs(self.path, exist_ok=True)

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """A file that takes this one's place only if the block ends well."""
        folder = self.parent.path if self.is_local else tempfile.gettempdir()
        unfinished = os.path.join(folder, UNFINISHED + uuid.uuid4().hex)
        try:
            with self.guarded(errors=OSError), open(unfinished, "xb") as file:
                yield file
            with self.guarded():
                (os.replace if self.is_local else self.filesystem.put_file)(unfinished, self.path)
        finally:
            with suppress(OSError):
                os.unlink(unfinished)

    def write(self, content: bytes) -> None:
        with self.writing() as file:
            file.write(content)

    def remove(self) -> None:
        with self.guarded("remove"), suppress(FileNotFoundError):
            if not self._now.isdir(self.path):
                self.filesystem.rm_file(self.path)
            else:
                self.filesystem.rm(self.path if self.is_local else glob.escape(self.path), recursive=True)

    def remove_unfinished(self) -> None:
        """What killed runs left in this folder."""
        for name in self.children():
            if name.startswith(UNFINISHED):
                (self / name).remove()


@contextmanager
def locked(folder: Place) -> Iterator[None]:
    """Hold a lock in `folder` that does not outlive this process."""
    busy = ValueError(f"Another daskval run is using {folder.name}. Wait for it, or choose another folder.")
    folder.make_folder()
    if folder.is_local:
        from filelock import FileLock, Timeout

        lock = FileLock((folder / "daskval.lock").path)
        try:
            with folder.guarded(errors=OSError), suppress(Timeout):
                lock.acquire(timeout=0)
        except NotImplementedError:  # Some cluster filesystems are mounted without locks.
            pass
        else:
            if not lock.is_locked:
                raise busy
            try:
                yield
            finally:
                lock.release()
            return
    with _leased(folder / "daskval.lease", busy):
        yield


@contextmanager
def _leased(lease: Place, busy: Exception) -> Iterator[None]:
    """The holder keeps rewriting a file. One that stays the same was left by a killed run; no clocks are compared."""
    found, deadline = lease.read(), time.monotonic() + LEASE_SECONDS
    while found is not None and time.monotonic() < deadline:
        time.sleep(LEASE_SECONDS / 30)
        if (now := lease.read()) not in (found, None):
            raise busy
        found = now
    lease.write(token := uuid.uuid4().bytes)
    time.sleep(LEASE_SECONDS / 30)  # Of two runs that start together, the later writer wins.
    if lease.read() != token:
        raise busy
    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 5):
            with suppress(ValueError):
                lease.write(uuid.uuid4().bytes)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        with suppress(ValueError):
            lease.remove()
