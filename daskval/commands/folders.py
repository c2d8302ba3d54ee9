"""The folder of a command's results, on a disk or at a URL. Only what daskval wrote there is ever replaced."""

from __future__ import annotations

import json
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import outputs, storage
from ..engine.places import UNFINISHED, Place
from ..result import Result

_REMOTE_LEDGER = ".daskval-objects.json"


def results_folder(where: str | Place, storage_options: Mapping[str, Any] | None) -> LocalFolder | RemoteFolder:
    place = Place.of(where, storage_options)
    return LocalFolder(place) if place.is_local else RemoteFolder(place)


@dataclass(frozen=True)
class LocalFolder:
    place: Place

    def check(self, names: Sequence[str]) -> None:
        storage.check_writable(self.place.path, names)

    def save(self, result: Result) -> None:
        result.save(self.place.path)

    def load(self) -> Result:
        return storage.load(self.place.path)

    @contextmanager
    def publishing(self, name: str) -> Iterator[Place]:
        """Where to make the file or folder that becomes `name` if the block ends well."""
        with outputs.owned_output(self.place.path, name) as path:
            yield Place((self.place / name).name, self.place.filesystem, str(path))

    def discard(self, name: str) -> None:
        outputs.check_owned(Path(self.place.path), name)
        (self.place / name).remove()


@dataclass(frozen=True)
class RemoteFolder:
    """Reading objects back to recognise them would be slow, so a ledger lists their names."""

    place: Place

    def _ledger(self) -> list[str]:
        try:
            return list(json.loads((self.place / _REMOTE_LEDGER).read() or "[]"))
        except (json.JSONDecodeError, TypeError):
            raise outputs.not_ours((self.place / _REMOTE_LEDGER).name) from None  # type: ignore[arg-type]

    def _claim(self, names: Sequence[str], record: bool = True) -> None:
        ours, present = self._ledger(), self.place.children()
        for name in names:
            if name in present and name not in ours:
                raise outputs.not_ours((self.place / name).name)  # type: ignore[arg-type]
        self.place.make_folder()
        claimed = {*ours} & {*present} | {*names} if record else ours
        (self.place / _REMOTE_LEDGER).write(json.dumps(sorted(claimed)).encode())

    def check(self, names: Sequence[str]) -> None:
        self._claim([*names, storage.MANIFEST], record=False)

    def _data_files(self) -> list[str]:
        """Those that the manifest names. If it is damaged, loading it says so."""
        with suppress(json.JSONDecodeError, KeyError, TypeError, AttributeError):
            files = json.loads((self.place / storage.MANIFEST).read() or "")["files"]
            return [name for name in self.place.children() if name in [each["name"] for each in files.values()]]
        return []

    def save(self, result: Result) -> None:
        self._claim([storage.MANIFEST])
        superseded = self._data_files()
        with tempfile.TemporaryDirectory() as copy:
            result.save(copy)
            for path in sorted(Path(copy).iterdir(), key=lambda path: path.name == storage.MANIFEST):
                (self.place / path.name).write(path.read_bytes())
        for name in superseded:
            (self.place / name).remove()

    def load(self) -> Result:
        with tempfile.TemporaryDirectory() as copy:
            for name in [storage.MANIFEST, *self._data_files()]:
                if (content := (self.place / name).read()) is not None:
                    Path(copy, name).write_bytes(content)
            try:
                return storage.load(copy)
            except ValueError as error:
                raise ValueError(str(error).replace(copy, self.place.name)) from None

    @contextmanager
    def publishing(self, name: str) -> Iterator[Place]:
        self._claim([name], record=False)
        target, unfinished = self.place / name, self.place / (UNFINISHED + uuid.uuid4().hex)
        try:
            yield Place(target.name, target.filesystem, unfinished.path, target.secrets)
            self._claim([name])
            sources, targets = [unfinished.path], [target.path]
            if unfinished.is_folder():  # Part by part: fsspec's recursive move fails on S3.
                parts = unfinished.children()
                sources, targets = ([(each / part).path for part in parts] for each in (unfinished, target))
                target.remove()
                target.make_folder()
            with target.guarded():
                target.filesystem.copy(sources, targets)
        finally:
            unfinished.remove()

    def discard(self, name: str) -> None:
        if name in self._ledger():
            (self.place / name).remove()
