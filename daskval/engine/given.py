"""Labels that the user supplies, in memory, in a column or as a Dask collection, as integer codes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import dask
import numpy as np
import pandas as pd

from ..data.source import Window
from .runner import task
from .table import Table, overlaps

MOST_CLUSTERS = 100_000
_REMEDY = "Pass several labellings as {'a': labels_a, 'b': labels_b}, and an estimator's as its fit_predict(X)."
_Coded = tuple[np.ndarray, list[Any]]  # Codes, -1 where missing, and the label of each code.


def _encode(labels: Any) -> _Coded:
    if hasattr(labels, "to_pandas"):
        labels = labels.to_pandas()
    if isinstance(labels, pd.DataFrame):
        labels = labels.iloc[:, 0] if labels.shape[1] == 1 else labels.to_numpy()
    if not hasattr(labels, "shape"):
        if not isinstance(labels, Iterable):
            raise ValueError(f"Labels must be one value per row, not {type(labels).__name__}. {_REMEDY}")
        labels = pd.Series(list(labels), dtype=object)  # NumPy would turn 1 and "1" into one label.
    if len(labels.shape) == 2 and labels.shape[1] == 1:
        labels = np.asarray(labels)[:, 0]
    if len(labels.shape) != 1:
        raise ValueError(f"Labels must be one value per row, but their shape is {labels.shape}.")
    try:
        codes, names = pd.factorize(
            labels if isinstance(labels, pd.Series | pd.Index | pd.Categorical) else np.asarray(labels)
        )
    except TypeError as error:
        raise ValueError(f"Labels must be one hashable value per row ({error}). {_REMEDY}") from None
    return codes.astype(np.min_scalar_type(-len(names) - 1)), names.tolist()


def _encode_column(window: Window, start: int, column: str) -> _Coded:
    return _encode(window(True).extra[column].to_pandas(integer_object_nulls=True))  # type: ignore[index]


def _describe(coded: _Coded, most: int) -> tuple[int, list[Any], bool]:
    return len(coded[0]), coded[1][: most + 3], bool((coded[0] < 0).any())


def _recode(cuts: list[tuple[int, int, np.ndarray]], *parts: _Coded) -> np.ndarray:
    return np.concatenate([codes[part[0][start:stop]] for (start, stop, codes), part in zip(cuts, parts, strict=True)])


def _is_noise(name: Any) -> bool:
    return isinstance(name, int | float | str | np.number) and name in (-1, "-1", "-1.0")


class GivenLabels:
    """One labelling. Code c stands for names[c], and -1 for noise."""

    def __init__(self, title: str, labels: Any, table: Table, noise: bool = True, most: int = MOST_CLUSTERS) -> None:
        """`labels` is a column's name or the labels. With `noise`, -1 is noise, as a missing label is."""
        runner = table.runner
        self._on_workers = isinstance(labels, str) or dask.is_dask_collection(labels)
        self._parts: Any
        if isinstance(labels, str):
            self._parts = runner.persist(table.map(_encode_column, labels))
        elif self._on_workers:
            if len(getattr(labels, "numblocks", ())) > 1:
                labels = labels.rechunk({1: -1})
            self._parts = runner.persist([task(_encode, part) for part in np.ravel(_delayed_parts(labels))])
        else:
            self._parts = [_encode(labels)]
        if self._on_workers:
            described = runner.compute([task(_describe, part, most) for part in self._parts])
        else:
            described = [_describe(self._parts[0], most)]
        self._bounds = np.cumsum([0, *(length for length, _, _ in described)])
        if self._bounds[-1] != table.n_rows:
            raise ValueError(
                f"{title} has {self._bounds[-1]:,} labels, but the data has {table.n_rows:,} rows. "
                "Give one label per row."
            )
        self.names = list(
            {name: None for _, names, _ in described for name in names if not (noise and _is_noise(name))}
        )
        if len(self.names) > most:
            raise ValueError(
                f"{title} has more than {most:,} distinct labels, which is the limit. "
                "If it holds ids or measurements, pass the groups instead."
            )
        self.has_gaps = any(gaps for _, _, gaps in described)
        code_of = {name: code for code, name in enumerate(self.names)}
        self._codes = [
            np.array([*(code_of.get(name, -1) for name in names), -1], np.int32) for _, names, _ in described
        ]

    def codes(self, start: int, stop: int) -> Any:
        """The codes of these rows, or a task that gives them."""
        if not self._on_workers:
            return self._codes[0].take(self._parts[0][0][start:stop])
        pieces = list(overlaps(self._bounds, start, stop))
        cuts = [(first, last, self._codes[at]) for at, first, last in pieces]
        return task(_recode, cuts, *(self._parts[at] for at, _, _ in pieces))


def _delayed_parts(collection: Any) -> np.ndarray:
    with dask.config.set({"optimization.tune.active": False}):  # Fused partitions break to_delayed.
        parts = collection.to_delayed()
    if isinstance(parts, np.ndarray):
        return parts
    held = np.empty(len(parts), object)
    for at, part in enumerate(parts):
        held[at] = part
    return held
