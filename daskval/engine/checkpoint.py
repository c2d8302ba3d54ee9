"""Finished work, kept in memory and, if the user asks, in a folder from which a later run resumes."""

from __future__ import annotations

import hashlib
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .. import plain
from ..version import __version__
from .dataset import Dataset

Key = tuple[Any, ...]


class Checkpoint:
    """Keys are made of content and settings. One that holds None could not be fingerprinted, and stays in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.context: Key = (None,)  # What every key depends on: the data, its preparation, the metric, the seed.
        self._memory: dict[Key, Any] = {}

    def identify(self, data: Dataset, digest: int, seed: int) -> None:
        """`digest` is a hash of the rows as they were read."""
        recipe = {name: value for name, value in data.preparation.to_dict().items() if name != "notes"}
        cleaning = [value.tobytes() if isinstance(value, np.ndarray) else value for value in recipe.values()]
        metric = None if callable(data.metric.function) else (data.metric.name, data.metric.p)
        self.context = digest, data.table.n_rows, hashlib.sha256(repr(cleaning).encode()).hexdigest(), metric, seed

    def get(self, key: Key) -> Any:
        if key not in self._memory and (path := self._path(key)) is not None and path.exists():
            try:
                with path.open("rb") as file:
                    self._memory[key] = plain.read(file)
            except (zipfile.BadZipFile, ValueError, KeyError, EOFError, TypeError):
                return None  # Damaged, so it is computed and written again.
        return self._memory.get(key)

    def put(self, key: Key, value: Any, durable: bool = True) -> None:
        self._memory[key] = value
        if not durable or (path := self._path(key)) is None:
            return
        unfinished = path.with_suffix(".part")
        try:
            with unfinished.open("wb") as file:
                plain.write(value, file)
            os.replace(unfinished, path)
        except TypeError:
            pass  # It would need pickle, so the next run computes it again.
        except OSError as error:
            raise _unwritable(path.parent, error) from error
        finally:
            unfinished.unlink(missing_ok=True)

    def _path(self, key: Key) -> Path | None:
        if self.folder is None or None in key or None in self.context:
            return None
        return self.folder / f"{hashlib.sha256(repr((__version__, self.context, key)).encode()).hexdigest()[:40]}.npz"


def _unwritable(folder: Path, error: OSError) -> ValueError:
    return ValueError(
        f"Cannot write the checkpoint in {folder}: {error.strerror}. Free some space or choose another folder; "
        "what is already there is intact."
    )


@contextmanager
def open_checkpoint(folder: str | os.PathLike[str] | None) -> Iterator[Checkpoint]:
    if folder is None:
        yield Checkpoint()
        return
    from filelock import FileLock, Timeout

    path = Path(folder).expanduser()
    lock = FileLock(path / "daskval.lock")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another daskval run is using {path}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        yield Checkpoint(path)
    finally:
        lock.release()
