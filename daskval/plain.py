"""Objects as one .npz file of JSON and arrays. Reading one runs no code: only registered dataclasses are built."""

import dataclasses
import datetime
import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import IO, Any, TypeVar
from uuid import UUID

import numpy as np
import pandas as pd

T = TypeVar("T", bound=type)
_CLASSES: dict[str, type] = {}
# Values that users' labels can be. By tag: the type, how it becomes simpler values, and how it comes back.
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "complex": (complex, str, complex),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "decimal": (Decimal, str, Decimal),
    "duration": (pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
    "frozenset": (frozenset, list, frozenset),
    "interval": (pd.Interval, lambda each: [each.left, each.right, each.closed], lambda ends: pd.Interval(*ends)),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "tuple": (tuple, list, tuple),
    "uuid": (UUID, str, UUID),
}
_TAGS = {kind: tag for tag, (kind, _, _) in _SCALARS.items()}


def storable(cls: T) -> T:
    """Let a dataclass be stored under its name. Its name and fields are then part of the saved format."""
    _CLASSES[cls.__name__] = cls
    return cls


def _encoded(value: Any) -> tuple[Any, dict[str, list[np.ndarray]]]:
    """JSON values, and by type the arrays that they refer to: a zip entry for each would be slow."""
    pools: dict[str, list[np.ndarray]] = {}
    seen: dict[int, int] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.generic):
            item = item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if isinstance(item, list):
            return [encode(member) for member in item]
        if tag := "tuple" if isinstance(item, tuple) else _TAGS.get(type(item)):
            return {tag: encode(_SCALARS[tag][1](item))}
        if isinstance(item, dict):
            return {"dict": [[encode(key), encode(member)] for key, member in item.items()]}
        if id(item) in seen:
            return {"same": seen[id(item)]}
        number = seen[id(item)] = len(seen)
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            pool = item.dtype.str.lstrip("<|")
            pools.setdefault(pool, []).append(item)
            return {"id": number, "array": pool, "shape": item.shape}
        if not dataclasses.is_dataclass(item) or _CLASSES.get(type(item).__name__) is not type(item):
            raise TypeError(f"A {type(item).__name__} cannot be stored without pickle.")
        fields = {field.name: encode(getattr(item, field.name)) for field in dataclasses.fields(item) if field.init}
        return {"id": number, "class": type(item).__name__, "fields": fields}

    return encode(value), pools


def can_store(value: Any) -> bool:
    try:
        _encoded(value)
    except TypeError:
        return False
    return True


def write(value: Any, file: IO[bytes]) -> None:
    """Raises TypeError for anything but JSON values, common scalars, tuples, arrays and storable dataclasses."""
    tree, pools = _encoded(value)
    joined: dict[str, Any] = {name: np.concatenate(pool, axis=None) for name, pool in pools.items()}
    np.savez(file, json=np.frombuffer(json.dumps(tree).encode(), np.uint8), **joined)


def read(file: IO[bytes]) -> Any:
    with np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    used = dict.fromkeys(arrays, 0)
    seen: dict[int, Any] = {}

    def decode(item: Any) -> Any:
        if isinstance(item, list):
            return [decode(member) for member in item]
        if not isinstance(item, dict):
            return item
        if "dict" in item:
            return dict(decode(item["dict"]))
        if "same" in item:
            return seen[item["same"]]
        if "array" in item:
            name, start = item["array"], used[item["array"]]
            used[name] += math.prod(item["shape"])
            seen[item["id"]] = arrays[name][start : used[name]].reshape(item["shape"])
        elif "class" in item:
            fields = {name: decode(value) for name, value in item["fields"].items()}
            seen[item["id"]] = _CLASSES[item["class"]](**fields)
        else:
            [(tag, simpler)] = item.items()
            return _SCALARS[tag][2](decode(simpler))
        return seen[item["id"]]

    return decode(json.loads(arrays["json"].tobytes()))
