"""Objects as one .npz file of JSON and arrays. Reading one runs no code: only registered dataclasses are built."""

import dataclasses
import json
from typing import IO, Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)
_CLASSES: dict[str, type] = {}


def storable(cls: T) -> T:
    """Let a dataclass be stored under its name. Its name and fields are then part of the saved format."""
    _CLASSES[cls.__name__] = cls
    return cls


def write(value: Any, file: IO[bytes], compress: bool = False) -> None:
    """Raises TypeError for anything but JSON values, tuples, arrays and storable dataclasses."""
    arrays: dict[str, Any] = {}
    seen: dict[int, int] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.generic):
            item = item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if isinstance(item, list):
            return [encode(member) for member in item]
        if isinstance(item, tuple):
            return {"tuple": encode(list(item))}
        if isinstance(item, dict):
            return {"dict": [[encode(key), encode(member)] for key, member in item.items()]}
        if id(item) in seen:
            return {"same": seen[id(item)]}
        number = seen[id(item)] = len(seen)
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            # A zip entry per array would be slow, so the arrays of one type are joined.
            pool = arrays.setdefault(item.dtype.str.replace("<", "").replace("|", ""), [])
            pool.append(item.reshape(-1))
            return {"id": number, "array": item.dtype.str.replace("<", "").replace("|", ""), "shape": item.shape}
        if not dataclasses.is_dataclass(item) or _CLASSES.get(type(item).__name__) is not type(item):
            raise TypeError(f"A {type(item).__name__} cannot be stored without pickle.")
        fields = {field.name: encode(getattr(item, field.name)) for field in dataclasses.fields(item) if field.init}
        return {"id": number, "class": type(item).__name__, "fields": fields}

    text = json.dumps(encode(value)).encode()
    joined: dict[str, Any] = {name: np.concatenate(pool) for name, pool in arrays.items()}
    (np.savez_compressed if compress else np.savez)(file, json=np.frombuffer(text, np.uint8), **joined)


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
        if "tuple" in item:
            return tuple(decode(item["tuple"]))
        if "dict" in item:
            return dict(decode(item["dict"]))
        if "same" in item:
            return seen[item["same"]]
        if "array" in item:
            name, start = item["array"], used[item["array"]]
            used[name] += int(np.prod(item["shape"]))
            seen[item["id"]] = arrays[name][start : used[name]].reshape(item["shape"])
        else:
            seen[item["id"]] = _CLASSES[item["class"]](
                **{name: decode(value) for name, value in item["fields"].items()}
            )
        return seen[item["id"]]

    return decode(json.loads(arrays["json"].tobytes()))
