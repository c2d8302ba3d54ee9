"""Paths, globs, folders and URLs as files that any worker can open, with credentials kept out of sight."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from glob import has_magic
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from .wording import BadInput

_USERINFO = re.compile(r"(?<=://)(?:[^\s/@:]*:(?!\d+/)\S*|[^\s/]*)@")
_QUERY = re.compile(r"(https?://[^\s?]*|://[^\s?]*(?=\?[^\s=]*=))\?[^\s'\"]*")  # Elsewhere a bare ? is a glob.
_ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")
_SIDE_FILES = (".md", ".crc", ".yaml", ".yml", ".log")


def redact(text: object) -> str:
    """`text` without the user names, passwords and query strings of its URLs."""
    return _QUERY.sub(r"\1", _USERINFO.sub("", str(text)))


@dataclass(frozen=True)
class Location:
    """One file, or one Zarr folder."""

    name: str
    filesystem: Any = field(repr=False)
    path: str = field(repr=False)
    size: int = 0
    folders: tuple[str, ...] = ()  # Between the folder that the user named and the file.
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def compression(self) -> str | None:
        return infer_compression(self.name.lower())

    @property
    def suffix(self) -> str:
        path = PurePosixPath(self.name.lower())
        return (path.with_suffix("") if self.compression else path).suffix

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn whatever a library raises while reading into a short error that names the file."""
        try:
            yield
        except (BadInput, MemoryError):
            raise
        except FileNotFoundError:
            raise BadInput(
                f"{self.name} cannot be seen from the process that has to read it. Every worker needs the data "
                "at the same path: put it on a shared filesystem or in object storage."
            ) from None
        except Exception as error:
            raise _unreadable(self.name, error, self.secrets) from None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with self.guarded(), self.filesystem.open(self.path, "rb") as file:
            if self.compression is None:
                yield file
            else:
                with fsspec.compression.compr[self.compression](file, mode="rb") as decompressed:
                    yield decompressed


def locate(paths: Sequence[Any], storage_options: Mapping[str, Any] | None = None) -> list[Location]:
    """The files that `paths` stand for: in the order given, and in natural order within a glob or folder."""
    found = []
    for url in map(os.fsdecode, paths):
        secrets = _secrets(url, storage_options or {})
        try:
            found += _expand(url, storage_options or {}, secrets)
        except BadInput:
            raise
        except Exception as error:
            raise _unreadable(redact(url), error, secrets) from None
    return found


def name_of(files: Sequence[Location]) -> str:
    return files[0].name + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")


def _expand(url: str, storage_options: Mapping[str, Any], secrets: tuple[str, ...]) -> list[Location]:
    filesystem, path = fsspec.core.url_to_fs(url, **storage_options)
    local = isinstance(filesystem, LocalFileSystem)

    def location(file: str, size: int | None, root: str) -> Location:
        name = file if local else redact(url if file == path else filesystem.unstrip_protocol(file))
        return Location(name, filesystem, file, size or 0, PurePosixPath(file[len(root) :]).parent.parts, secrets)

    def files_at(entry: str, details: Mapping[str, Any], root: str) -> list[Location]:
        if details["type"] != "directory":
            # A link reports its own size, not its target's.
            return [location(entry, filesystem.size(entry) if details.get("islink") else details["size"], root)]
        if any(filesystem.exists(f"{entry}/{marker}") for marker in _ZARR_MARKERS):
            return [location(entry, 0, root)]
        inside = filesystem.find(entry, detail=True)
        return [
            file
            for name in sorted(inside, key=_natural)
            if _is_data(name[len(entry) :]) and inside[name]["type"] != "directory"
            for file in files_at(name, inside[name], root)
        ]

    # A name such as "data [1].csv" is taken literally if it exists.
    if has_magic(redact(url)) and not filesystem.exists(path):
        matches = filesystem.glob(path, detail=True)
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        names = [name for name in sorted(matches, key=_natural) if _is_data(name[len(root) :])]
        if "**" in path:  # It matches the folders and, again, the files in them.
            names = [name for name in names if matches[name]["type"] != "directory"]
        files = [file for name in names for file in files_at(name, matches[name], root)]
    else:
        try:
            files = files_at(path, filesystem.info(path), path)
        except FileNotFoundError:
            raise BadInput(f"{redact(url)} does not exist or cannot be reached. Check the path.") from None
    if not files:
        raise BadInput(f"There are no data files at {redact(url)}. Check the path.")
    return files


def _is_data(relative_path: str) -> bool:
    parts = PurePosixPath(relative_path.lower()).parts
    hidden = any(part.startswith((".", "_", "~$", "readme")) and "=" not in part for part in parts)
    return not hidden and not relative_path.lower().endswith(_SIDE_FILES)


def _natural(name: str) -> list[Any]:
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]+)", name))]


def _secrets(url: str, storage_options: Mapping[str, Any]) -> tuple[str, ...]:
    """Strings that a library might quote in an error outside any URL."""

    def strings(value: Any) -> list[str]:
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, list | tuple):
            return [string for item in value for string in strings(item)]
        return [value] if isinstance(value, str) else []

    found = strings(storage_options)
    for userinfo in _USERINFO.findall(url):
        found += userinfo[:-1].split(":", 1)
    if _QUERY.search(url):
        found += re.findall(r"=([^&]+)", url.partition("?")[2])
    return tuple(sorted({form for text in found for form in (text, unquote(text)) if len(form) > 3}, key=len))[::-1]


def _unreadable(name: str, error: Exception, secrets: Sequence[str]) -> BadInput:
    reason = redact(error)
    for secret in secrets:
        reason = reason.replace(secret, "***")
    reason = reason.strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
    remedy = "Install that package" if isinstance(error, ImportError) else "Check that it is readable and complete"
    return BadInput(f"Cannot read {name}: {reason}. {remedy}.")
