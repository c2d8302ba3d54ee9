"""Arrays on disk (.npy, memory maps, Zarr, HDF5), which each task opens for itself."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .arrays import Selection, array_source, select
from .locations import Location, locate, name_of
from .source import ReadOptions, Rows, Schema, Source
from .spans import overlaps
from .wording import BadInput, listed, option

Opener = Callable[[], AbstractContextManager[Any]]


def array_files_source(files: Sequence[Location], kind: str, options: ReadOptions, like: Schema | None) -> Source:
    opener = {"npy": _open_npy, "zarr": _open_zarr, "hdf5": _open_hdf5}[kind]
    return _source(name_of(files), [partial(opener, file, options.sheet) for file in files], options, like)


def memmap_source(array: np.memmap, options: ReadOptions, like: Schema | None) -> Source:
    whole = array
    while isinstance(whole.base, np.memmap):
        whole = whole.base
    if array.filename is None or array.mode == "c" or not os.path.exists(array.filename):
        return array_source(array, options, like)  # The file does not hold what the array shows.
    [file] = locate([array.filename])
    offset = whole.offset + array.ctypes.data - whole.ctypes.data  # A slice keeps its parent's `offset`.
    return _source(
        file.name, [partial(_open_memmap, file, array.shape, array.dtype, offset, array.strides)], options, like
    )


def hdf5_object_source(node: Any, options: ReadOptions, like: Schema | None) -> Source:
    dataset = _only_array(node, options.sheet, "the HDF5 group")
    if dataset.file.mode != "r" or dataset.file.driver not in ("sec2", "windows"):
        return array_source(dataset, options, like)  # No other process can open it.
    return array_files_source(locate([dataset.file.filename]), "hdf5", replace(options, sheet=dataset.name), like)


def zarr_object_source(node: Any, options: ReadOptions, like: Schema | None) -> Source:
    from zarr.storage import LocalStore, MemoryStore

    array = _only_array(node, options.sheet, "the Zarr group")
    if isinstance(array.store, MemoryStore):
        return array_source(array, options, like)
    if isinstance(array.store, LocalStore):  # By path, as Zarr reads chunks that a worker cannot see as zeros.
        return array_files_source(locate([array.store.root / array.path]), "zarr", replace(options, sheet=None), like)
    return _source("the Zarr array", [partial(nullcontext, array)], options, like)


def _source(name: str, openers: Sequence[Opener], options: ReadOptions, like: Schema | None) -> Source:
    shapes, dtypes, chunk_bytes = [], [], 0
    for opener in openers:
        with opener() as array:
            shapes.append(array.shape)
            dtypes.append(array.dtype)
            chunk_bytes = max(chunk_bytes, int(np.prod(getattr(array, "chunks", None) or 0)) * array.dtype.itemsize)
    if len({shape[1:] for shape in shapes}) > 1:
        raise BadInput(f"The arrays in {name} differ in their columns: their shapes are {listed(shapes)}.")
    starts = np.cumsum([0, *(shape[0] if shape else 0 for shape in shapes)]).tolist()
    shape = (starts[-1], *shapes[0][1:]) if shapes[0] else ()
    schema, selection = select(name, shape, np.result_type(*dtypes), options, like)

    def window(start: int, stop: int) -> StoredWindow:
        return StoredWindow([(openers[at], *span) for at, *span in overlaps(starts, start, stop)], selection)

    return Source(name, schema, False, starts[-1], window, reading_bytes=2 * chunk_bytes)


@dataclass(frozen=True, eq=False, repr=False)
class StoredWindow:
    spans: Sequence[tuple[Any, ...]]
    selection: Selection

    def __call__(self, extra: bool) -> Rows:
        pieces = []
        for opener, start, stop in self.spans:
            with opener() as array:
                pieces.append(self.selection.rows(array[start:stop], extra, start))
        return Rows.join(pieces)


@contextmanager
def _open_memmap(file: Location, shape: Any, dtype: np.dtype, offset: int, strides: Any) -> Iterator[np.ndarray]:
    with file.guarded():
        yield np.ndarray(shape, dtype, np.memmap(file.path, mode="r"), offset, strides)


@contextmanager
def _open_npy(file: Location, _member: str | None) -> Iterator[Any]:
    if file.is_local and not file.compression:
        with file.guarded():
            yield np.lib.format.open_memmap(file.path, mode="r")
    else:
        with file.open() as stream:
            yield _StreamedNpy(stream)


class _StreamedNpy:
    """Row ranges of a .npy file that cannot be mapped."""

    def __init__(self, stream: Any) -> None:
        npy = np.lib.format
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        self.shape, self.by_column, self.dtype = read_header(stream)
        self.stream, self.offset = stream, stream.tell()

    def __getitem__(self, rows: slice) -> np.ndarray:
        count, width = rows.stop - rows.start, int(np.prod(self.shape[1:]))
        if self.by_column:
            return np.column_stack([self._read(at * self.shape[0] + rows.start, count) for at in range(width)])
        return self._read(rows.start * width, count * width).reshape(count, width)

    def _read(self, first: int, count: int) -> np.ndarray:
        self.stream.seek(self.offset + first * self.dtype.itemsize)
        return np.frombuffer(self.stream.read(count * self.dtype.itemsize), self.dtype, count)


@contextmanager
def _open_zarr(file: Location, member: str | None) -> Iterator[Any]:
    with file.guarded():
        import zarr

        store = file.path if file.is_local else file.filesystem.get_mapper(file.path)
        yield _only_array(zarr.open(store, mode="r"), member, file.name)


@contextmanager
def _open_hdf5(file: Location, member: str | None) -> Iterator[Any]:
    with file.open() as stream:
        import h5py

        with h5py.File(file.path if file.is_local and not file.compression else stream, "r") as root:
            yield _only_array(root, member, file.name)


def _only_array(node: Any, member: str | None, name: str) -> Any:
    """The array that `member` names, or else a group's only array, or its only matrix."""
    if hasattr(node, "shape"):
        return node
    if member is not None and member in node and hasattr(node[member], "shape"):
        return node[member]
    arrays = _arrays_in(node)
    candidates = [array for array in arrays.values() if len(array.shape) == 2] or list(arrays.values())
    if member is None and len(candidates) == 1:
        return candidates[0]
    problem = f"has no array {member!r}" if member is not None else f"holds {len(arrays)} arrays"
    raise BadInput(f"{name} {problem}. Choose one with {option('sheet')}: {listed(arrays, 20)}.")


def _arrays_in(group: Any, prefix: str = "") -> Mapping[str, Any]:
    found: dict[str, Any] = {}
    for key in sorted(group.keys()):
        child = group[key]
        found |= {prefix + key: child} if hasattr(child, "shape") else _arrays_in(child, f"{prefix}{key}/")
    return found
