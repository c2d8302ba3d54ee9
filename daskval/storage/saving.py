"""A result as a folder of JSON, array and Parquet files. docs/results.md describes the format.

The data files of each save have new names, and the manifest that names them is switched last, in one rename.
"""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .. import plain
from ..candidates import Candidate, KeptRows
from ..data import Preparation, Schema
from ..metrics import Metric
from ..models import Model, Nearest
from ..outputs import Folder, check_owned, digest, local, own_json, publish, staging, write_text
from ..result import Result
from ..version import __version__
from .soundness import check_sound

MANIFEST = "daskval.json"
FORMAT = "daskval-result"
VERSION = 1
_DATA_FILE = re.compile(r"daskval-(arrays|ranking|rows)-[0-9a-f]{12}\.(npz|parquet)")
_KEPT_ARRAYS = ("rows", "weights", "raw", "values", "labels")
_PROBED_ROWS = 4


def check_writable(folder: Folder, names: Iterable[str] = ()) -> None:
    """Raise now what `save`, or `owned_output` with one of these names, would raise after the long work."""
    folder = local(folder)
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    with staging(nearest):
        own_json(folder / MANIFEST, FORMAT)
        for name in names:
            check_owned(folder, name)


def save(result: Result, folder: Folder) -> None:
    folder, tag = local(folder), secrets.token_hex(6)
    tables = {"ranking": pa.Table.from_pandas(result.ranking, preserve_index=False), "rows": result.kept.extra}
    with staging(folder) as scratch:
        own_json(folder / MANIFEST, FORMAT)
        paths = {"arrays": scratch / f"daskval-arrays-{tag}.npz"}
        with paths["arrays"].open("wb") as file:
            plain.write(_arrays(result), file)
        for role, table in tables.items():
            if table is not None:
                paths[role] = scratch / f"daskval-{role}-{tag}.parquet"
                pq.write_table(table, paths[role])
        files = {role: {"name": path.name, "sha256": digest(path)} for role, path in paths.items()}
        manifest = json.dumps(_manifest(result) | {"files": files}, indent=1, default=_json_value)
        superseded = _DATA_FILE.finditer(json.dumps(own_json(folder / MANIFEST, FORMAT).get("files")))
        try:
            for path in paths.values():
                publish(path, folder / path.name)
            write_text(folder / MANIFEST, manifest)
        except (OSError, ValueError):
            for path in paths.values():
                (folder / path.name).unlink(missing_ok=True)
            raise
        for name in superseded:
            (folder / name[0]).unlink(missing_ok=True)


def _json_value(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)


def _manifest(result: Result) -> dict[str, Any]:
    metric = result.metric
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "settings": result.settings,
        "notes": result.notes,
        "schema": asdict(result.schema),
        "metric": {"name": metric.name, "p": metric.p, "n_features": metric.n_features},
    }


def _arrays(result: Result) -> dict[str, Any]:
    kept, metric = result.kept, result.metric
    anchors = Nearest(metric.reference(kept.values, kept.rows))
    return {
        "candidates": [_portable(*each, anchors) for each in zip(result.candidates, kept.labels, strict=True)],
        "preparation": result.preparation.to_dict(),
        "kept": {name: getattr(kept, name) for name in _KEPT_ARRAYS},
        "all_labels": result.all_labels,
        "findings": _storable_part(result.findings),
        "probe": _probe(metric, kept) if callable(metric.function) else None,
    }


def _storable_part(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if plain.can_store(value)}


def _portable(candidate: Candidate, kept_labels: np.ndarray, anchors: Nearest) -> Candidate:
    """Without anything that only the user's code could bring back."""
    if (model := candidate.model) is None:
        return candidate
    if not (type(model.router).__module__.startswith("daskval.") and plain.can_store(model.router)):
        model = Model(kept_labels.astype(np.int32), anchors, model.details, model.flaw)
    names = candidate.names and tuple(name if plain.can_store(name) else str(name) for name in candidate.names)
    return replace(candidate, model=replace(model, details=_storable_part(model.details)), names=names)


def _probe(metric: Metric, kept: KeptRows) -> np.ndarray:
    """A few distances, by which `load` knows the function again."""
    rows = kept.values[:: max(len(kept.values) // _PROBED_ROWS, 1)]
    return metric.between(rows, rows)


def load(folder: Folder, metric: Callable[..., float] | None = None) -> Result:
    """A result that `save` wrote. No code in the folder runs. If its metric was a function, pass that again."""
    folder = local(folder)
    manifest = _read_manifest(folder)
    try:
        result, probe = _assemble(folder, manifest)
        check_sound(result)
    except Exception as error:  # Whatever a parser makes of bad bytes, the remedy is the same.
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise _damaged(folder, cause) from error
    if probe is None:
        if metric is not None:
            raise ValueError(f"{folder} holds its own metric, {result.metric.name}. Leave metric out.")
        return result
    name = result.metric.name.removeprefix("callable ").rpartition(".")[2]
    if not callable(metric):
        raise ValueError(
            f"The metric of {folder} was the function {name}, and code is never saved. "
            f"Pass it again, in Python: daskval.load(folder, metric={name})."
        )
    result.metric = replace(result.metric, function=metric)
    if not np.allclose(_probe(result.metric, result.kept), probe, rtol=1e-5, atol=1e-9 * probe.max(initial=0)):
        raise ValueError(f"That metric gives other distances than {name} did for {folder}. Pass the same function.")
    return result


def _damaged(folder: Path, cause: str) -> ValueError:
    return ValueError(f"The saved result in {folder} is damaged ({cause.rstrip('.')}). Copy or save it again.")


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        kind, version = manifest["format"], manifest["version"]
    except (FileNotFoundError, NotADirectoryError):
        raise ValueError(
            f"There is no saved result in {folder}: it has no {MANIFEST}. Give the folder that save or --out wrote."
        ) from None
    except OSError as error:
        raise ValueError(f"Cannot read {folder / MANIFEST}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, RecursionError):
        kind = version = None
    if kind != FORMAT or type(version) is not int or version < 1:
        raise _damaged(folder, f"{MANIFEST} is not a daskval manifest")
    if version > VERSION:
        raise ValueError(
            f"{folder} was saved by a newer daskval, in format version {version}; this one ({__version__}) reads "
            f"up to version {VERSION}. Upgrade daskval."
        )
    return manifest


def _verified(folder: Path, entry: dict[str, str]) -> Path:
    if not _DATA_FILE.fullmatch(name := entry["name"]):
        raise ValueError(f"{name!r} is not the name of a data file")
    if not (folder / name).is_file():
        raise ValueError(f"{name} is missing")
    if digest(folder / name) != entry["sha256"]:
        raise ValueError(f"{name} does not match its checksum")
    return folder / name


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _assemble(folder: Path, manifest: dict[str, Any]) -> tuple[Result, np.ndarray | None]:
    paths = {role: _verified(folder, entry) for role, entry in manifest["files"].items()}
    with paths.pop("arrays").open("rb") as file:
        arrays = plain.read(file)
    tables = {role: pq.ParquetFile(pa.BufferReader(path.read_bytes())).read() for role, path in paths.items()}
    saved, probe = manifest["metric"], arrays["probe"]
    metric = Metric.named(saved["name"], saved["p"]) if probe is None else Metric(str(saved["name"]))
    known = {field.name for field in fields(Schema)}
    result = Result(
        ranking=tables["ranking"].to_pandas(),
        notes=[str(note) for note in manifest["notes"]],
        settings=dict(manifest["settings"]),
        findings=dict(arrays["findings"]),
        candidates=list(arrays["candidates"]),
        schema=Schema(**{name: _tuples(value) for name, value in manifest["schema"].items() if name in known}),
        preparation=Preparation.from_dict(arrays["preparation"]),
        metric=replace(metric, n_features=int(saved["n_features"])),
        kept=KeptRows(**{name: arrays["kept"][name] for name in _KEPT_ARRAYS}, extra=tables.get("rows")),
        all_labels=arrays["all_labels"],
    )
    return result, probe
