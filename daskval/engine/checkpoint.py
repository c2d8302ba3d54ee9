"""Finished work, kept in memory and, if the user asks, in a folder from which a later run resumes."""

from __future__ import annotations

import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from .. import plain
from ..version import __version__
from .dataset import Dataset
from .places import Place, locked

Key = tuple[Any, ...]


class Checkpoint:
    """Keys are made of content and settings. One that holds None could not be fingerprinted, and stays in memory."""

    def __init__(self, folder: Place | None = None) -> None:
        self.folder = folder
        self.context: Key = (None,)  # What every key depends on: the data, its preparation, the metric, the seed.
        self._memory: dict[Key, Any] = {}
        self._stored = set() if folder is None else set(folder.children())

    def identify(self, data: Dataset, digest: int, seed: int) -> None:
        """`digest` is a hash of the rows as they were read."""
        recipe = {name: value for name, value in data.preparation.to_dict().items() if name != "notes"}
        cleaning = [value.tobytes() if isinstance(value, np.ndarray) else value for value in recipe.values()]
        metric = None if callable(data.metric.function) else (data.metric.name, data.metric.p)
        self.context = digest, data.table.n_rows, hashlib.sha256(repr(cleaning).encode()).hexdigest(), metric, seed

    def get(self, key: Key) -> Any:
        if key not in self._memory and self.folder and (name := self._name(key)) and name in self._stored:
            content = (self.folder / name).read() or b""
            try:
                self._memory[key] = plain.read(io.BytesIO(content))
            except (zipfile.BadZipFile, ValueError, KeyError, EOFError, TypeError, OSError, RuntimeError):
                self._stored.remove(name)  # Damaged, so it is computed and written again.
        return self._memory.get(key)

    def put(self, key: Key, value: Any, durable: bool = True) -> None:
        self._memory[key] = value
        if durable and self.folder and (name := self._name(key)):
            # What would need pickle is computed again by the next run.
            with suppress(TypeError), (self.folder / name).writing() as file:
                plain.write(value, file)

    def _name(self, key: Key) -> str | None:
        if None in key or None in self.context:
            return None
        return f"{hashlib.sha256(repr((__version__, self.context, key)).encode()).hexdigest()[:40]}.npz"


@contextmanager
def open_checkpoint(
    where: str | os.PathLike[str] | Place | Checkpoint | None, storage_options: Mapping[str, Any] | None = None
) -> Iterator[Checkpoint]:
    """`where` is a folder, a URL, or a checkpoint that is open already."""
    if where is None or isinstance(where, Checkpoint):
        yield where or Checkpoint()
        return
    folder = Place.of(where, storage_options)
    with locked(folder):
        folder.remove_unfinished()
        yield Checkpoint(folder)
