"""Writing into a folder that the user shares with us: atomically, and only ever over what daskval wrote."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Folder = str | os.PathLike[str]
LEDGER = ".daskval-outputs.json"


def local(path: Folder) -> Path:
    if re.match(r"\w{2,}://", os.fspath(path)):
        raise ValueError("That is a URL, but results and reports need a local path. Copy them to or from there.")
    return Path(path).expanduser()


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def not_ours(path: Path) -> ValueError:
    return ValueError(
        f"{path} was not written by daskval, or has been changed since, so it is not replaced. "
        "Move it away, or choose another folder."
    )


def own_json(path: Path, kind: str) -> dict[str, Any]:
    """What daskval wrote to this file: nothing if it is absent, and an error if it is someone else's."""
    if not os.path.lexists(path):
        return {}
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, OSError):
        raise not_ours(path) from None
    if not isinstance(content, dict) or content.get("format") != kind:
        raise not_ours(path)
    return content


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder inside `folder`, from which a rename is atomic."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".daskval-unfinished-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise ValueError(
            f"Cannot write in {folder}: {error.strerror or error}. Choose a folder that you can write to, with space "
            "left; what is already there is intact."
        ) from error


def publish(finished: Path, target: Path) -> None:
    """Rename a file once its bytes are on disk, so that a power cut cannot leave it empty."""
    with finished.open("rb+") as file:
        os.fsync(file.fileno())
    os.replace(finished, target)


def write_text(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file. Give a file's name, such as report.html.")
    with staging(path.parent) as scratch:
        (scratch / "text").write_text(text, encoding="utf-8")
        publish(scratch / "text", path)


def check_page_target(name: str, has_content: bool) -> None:
    if has_content and not name.lower().endswith((".html", ".htm")):
        raise ValueError(f"{name} exists and is not a web page, so it is not replaced. Use a name such as report.html.")


def _written(folder: Path) -> dict[str, list[str]]:
    """For each output's name, the stamps of the files that daskval put there."""
    return own_json(folder / LEDGER, "daskval-outputs").get("written", {})


def _record(folder: Path, name: str, stamps: list[str]) -> None:
    write_text(folder / LEDGER, json.dumps({"format": "daskval-outputs", "written": _written(folder) | {name: stamps}}))


def _files(path: Path) -> list[Path]:
    inside = [path, *path.rglob("*")] if path.is_dir() else [path]
    return [each for each in inside if each.is_symlink() or (each.exists() and not each.is_dir())]


def _stamp(file: Path, folder: Path) -> str:
    return f"{digest(file)} {file.relative_to(folder).as_posix()}"


def check_owned(folder: Path, name: str) -> list[str]:
    """Raises unless every file at `name` is as daskval wrote it. Returns their stamps."""
    known = _written(folder).get(name, [])
    for file in _files(folder / name):
        if file.is_symlink() or not (known and file.is_file()) or _stamp(file, folder) not in known:
            raise not_ours(file)
    return known


@contextmanager
def owned_output(folder: Folder, name: str) -> Iterator[Path]:
    """A path at which to make a file or a folder. It becomes `folder/name` if the block ends without an error."""
    folder = local(folder)
    target = folder / name
    with staging(folder) as scratch:
        check_owned(folder, name)
        yield (finished := scratch / name)
        old, new = check_owned(folder, name), [_stamp(file, scratch) for file in _files(finished)]
        _record(folder, name, old + new)  # Whichever a crash leaves there is known to be ours.
        if finished.is_dir() or target.is_dir():
            if target.exists():
                shutil.move(target, scratch / f"{name}.old")  # No rename replaces a folder that has files.
            os.replace(finished, target)
        else:
            publish(finished, target)
        _record(folder, name, new)
