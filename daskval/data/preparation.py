"""The fixed recipe that turns rows as read into rows as clustered, for the fitted data and for new data alike."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from . import loops
from .source import Schema
from .wording import BadInput


@dataclass(frozen=True, eq=False)
class Preparation:
    features: tuple[str, ...]
    columns: tuple[int, ...]  # Where the features stand in `Rows.values`.
    n_rows: int
    n_dropped: int
    dtype: str
    notes: tuple[str, ...]
    scaling: str
    id_position: int | None
    on_gaps: str  # drop, impute, error or keep
    fill: np.ndarray  # NaN unless gaps are imputed.
    center: np.ndarray
    scale: np.ndarray
    projections: tuple[tuple[np.ndarray, np.ndarray], ...] = ()  # Each maps x to (x - mean) @ matrix.

    @property
    def width(self) -> int:
        return self.projections[-1][1].shape[1] if self.projections else len(self.columns)

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The clean rows, and their positions in `values` unless they are all of them."""
        clean, kept = values, None
        if not (self._changes_nothing(values) and np.isfinite(values).all()):
            drop = self.on_gaps == "drop"
            columns = np.array(self.columns)
            clean, finite = loops.rescale(values, columns, self.fill, self.center, self.scale, drop, self.dtype)
            if not finite.all():
                self._check(values[~finite][:, columns])
                kept = np.flatnonzero(finite) if drop else None
        for mean, matrix in self.projections:
            clean = loops.project(clean, mean, matrix)
        return clean, kept

    def _changes_nothing(self, values: np.ndarray) -> bool:
        fits = values.dtype == self.dtype and values.flags.c_contiguous and values.shape[1] == len(self.columns)
        return fits and not self.center.any() and bool((self.scale == 1).all())

    def _check(self, suspects: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            infinite = np.isinf(((suspects - self.center) / self.scale).astype(self.dtype)).any(axis=0)
        if infinite.any():
            name = self.features[infinite.argmax()]
            raise BadInput(f"Column {name!r} holds an infinite or far too large value. Correct it, or make it NaN.")
        if self.on_gaps == "error":
            name = self.features[np.isnan(suspects).any(axis=0).argmax()]
            raise BadInput(f"Column {name!r} has a missing value, and missing='error'. Fill it in, or remove the row.")

    def with_projection(self, mean: np.ndarray, components: np.ndarray) -> Preparation:
        """Also project the clean rows on `components`, of shape (components, width) as in scikit-learn's PCA."""
        step = np.array(mean, np.float64), np.array(np.transpose(components), np.float64, order="C")
        return replace(self, projections=(*self.projections, step))

    def needs(self, schema: Schema) -> Schema:
        """The fitted data's schema as `open_source(like=...)` should get it: unused columns may be absent."""
        used = set(self.features)
        key = schema.id_column if self.id_position is None else schema.features[self.id_position]
        return replace(schema, id_column=key, optional=tuple(name for name in schema.features if name not in used))

    def to_dict(self) -> dict[str, Any]:
        """A flat mapping to JSON values and NumPy arrays."""
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        for index, (mean, matrix) in enumerate(self.projections):
            saved |= {f"mean_{index}": mean, f"matrix_{index}": matrix}
        saved["projections"] = len(self.projections)
        return {key: list(value) if isinstance(value, tuple) else value for key, value in saved.items()}

    @staticmethod
    def from_dict(saved: Mapping[str, Any]) -> Preparation:
        def floats(key: str) -> np.ndarray:
            return np.array(saved[key], np.float64, order="C")

        values = {field.name: saved[field.name] for field in fields(Preparation)}
        values |= {key: tuple(saved[key]) for key in ("features", "columns", "notes")}
        values |= {key: floats(key) for key in ("fill", "center", "scale")}
        values["projections"] = tuple((floats(f"mean_{i}"), floats(f"matrix_{i}")) for i in range(saved["projections"]))
        return Preparation(**values)
