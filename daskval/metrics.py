"""Distances. Most metrics are one kernel form after a change of coordinates, so they share one fast path."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .kernels import tiles
from .kernels.balls import Balls, worth_sorting
from .kernels.nearest import nearest_in_panels
from .kernels.tiles import pack, writable

_FORMS = {
    "euclidean": tiles.EUCLIDEAN,
    "sqeuclidean": tiles.SQUARED,
    "manhattan": tiles.MANHATTAN,
    "chebyshev": tiles.CHEBYSHEV,
    "minkowski": tiles.MINKOWSKI,
    "cosine": tiles.SQUARED,
    "correlation": tiles.SQUARED,
    "mahalanobis": tiles.EUCLIDEAN,
    "hamming": tiles.HAMMING,
    "jaccard": tiles.GOWER,
    "haversine": tiles.HAVERSINE,
    "gower": tiles.GOWER,
    "precomputed": tiles.GIVEN,
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "matching": "hamming"}
_FROM_SCIPY = ("braycurtis", "canberra", "dice", "jensenshannon", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_CHEAP_FORMS = (tiles.EUCLIDEAN, tiles.SQUARED, tiles.MANHATTAN, tiles.CHEBYSHEV, tiles.HAMMING)
_CHUNK_BYTES = 2**19  # Packed rows of this size stay in the second-level cache.


@dataclass(frozen=True)
class Metric:
    """Rows are `embed`ded once. What is kept of the points that others are measured to is their `reference`."""

    name: str
    p: float | None = None
    function: Callable[..., float] | str | None = field(default=None, compare=False)  # Goes through SciPy.
    n_features: int = 1

    @staticmethod
    def named(metric: Any, p: float | None = None, **keywords: Any) -> Metric:
        if callable(metric):
            keywords |= {} if p is None else {"p": p}
            name = getattr(metric, "__qualname__", type(metric).__name__)
            return Metric(f"callable {name}", function=partial(metric, **keywords) if keywords else metric)
        name = _ALIASES.get(str(metric).lower(), str(metric).lower())
        if name not in _FORMS and name not in _FROM_SCIPY:
            raise ValueError(
                f"Unknown metric {metric!r}. Use one of {', '.join([*_FORMS, *_FROM_SCIPY])}, or a function."
            )
        if keywords or (p is not None and name != "minkowski"):
            raise ValueError(
                f"The {name} metric takes no {', '.join(keywords) or 'p'}. Only minkowski has a setting, p."
            )
        if name != "minkowski":
            return Metric(name, function=name if name in _FROM_SCIPY else None)
        if p is not None and not p > 0:
            raise ValueError(f"Minkowski's p must be above 0, but it is {p}.")
        special: dict[float | None, str] = {None: "euclidean", 1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
        return Metric(special[p]) if p in special else Metric(name, p)

    @property
    def form(self) -> int:
        return _FORMS.get(self.name, tiles.GIVEN)

    @property
    def parameter(self) -> float:
        return float(self.p or (0.5 if self.spherical else 1 / self.n_features if self.name == "hamming" else 1))

    @property
    def euclidean(self) -> bool:
        """Whether a mean is the centre of its rows."""
        return self.name in ("euclidean", "sqeuclidean", "mahalanobis")

    @property
    def spherical(self) -> bool:
        return self.name in ("cosine", "correlation")

    @property
    def scales_tables(self) -> bool:
        return self.name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski")

    @property
    def has_coordinates(self) -> bool:
        """Whether means and variances of the embedded rows say anything."""
        return self.name not in ("precomputed", "gower", "jaccard")

    @property
    def keeps_coordinates(self) -> bool:
        """Whether those are still the rows' own."""
        return self.has_coordinates and not self.spherical and self.name != "haversine"

    def is_costly(self, n_features: int) -> bool:
        """Whether copying a distance from a matrix is much faster than working it out again."""
        return self.name != "precomputed" and (n_features > 48 or self.form not in _CHEAP_FORMS)

    def embed(self, values: np.ndarray) -> np.ndarray:
        if self.spherical:
            return _on_unit_sphere(values, centred=self.name == "correlation")
        if self.name == "jaccard":
            return np.where(values != 0, 0, tiles.GOWER_FALSE).astype(values.dtype)
        if self.name == "haversine":
            latitude, longitude = values.astype(np.float64).T
            if len(values) and np.abs(latitude).max() > np.pi / 2 + 1e-6:
                raise ValueError(
                    f"The haversine metric takes latitude, then longitude, in radians, but a latitude is "
                    f"{latitude[np.abs(latitude).argmax()]:g}. Convert degrees with numpy.radians."
                )
            ring = np.cos(latitude)
            return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
        return values

    def check_shape(self, n_rows: int, n_features: int) -> None:
        if self.name == "haversine" and n_features != 2:
            raise ValueError(
                f"The haversine metric takes 2 columns, latitude and longitude, not {n_features}. "
                "Name them in `columns`."
            )
        if self.name == "precomputed" and n_rows != n_features:
            raise ValueError(f"Precomputed distances must be a square matrix, but this one is {n_rows} x {n_features}.")

    def reference(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rows[:, None].astype(values.dtype) if self.name == "precomputed" else values

    def packed(self, values: np.ndarray, refs: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Cache-sized stretches of rows, each with the panels and references that the kernels take."""
        per_row = max(values.shape[1], len(refs) if self.function else 1) * values.itemsize
        step = min(max(_CHUNK_BYTES // per_row // 64, 1) * 64, 4096)
        refs = writable(refs, values.dtype)
        for start in range(0, len(values), step):
            rows = slice(start, min(start + step, len(values)))
            if self.function is None:
                yield rows, pack(values[rows]), refs
            else:
                yield rows, pack(self._called(values[rows], refs)), np.arange(len(refs), dtype=float)[:, None]

    def _called(self, values: np.ndarray, refs: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        distances = cdist(values, refs, self.function)
        if isinstance(self.function, str):
            return np.nan_to_num(distances)  # SciPy gives 0/0 for two rows of zeros.
        if not (np.isfinite(distances) & (distances > -1e-9)).all():
            raise ValueError(f"The metric ({self.name}) must return finite distances of 0 or more.")
        return distances

    def between(self, values: np.ndarray, refs: np.ndarray) -> np.ndarray:
        """Distances (refs, rows)."""
        out = np.empty((len(refs), len(values)), np.float64 if self.function else values.dtype)
        for rows, panels, columns in self.packed(values, refs):
            out[:, rows] = tiles.tile(self.form, self.parameter, panels, columns)[:, : rows.stop - rows.start]
        return out

    def nearest(
        self, values: np.ndarray, sets: Sequence[np.ndarray], layouts: dict[Any, Any] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Within each set of references, each row's nearest one and the distance to it: both (sets, rows).

        `layouts` keeps the packed or sorted rows for the next search of the same values.
        """
        bounds = np.cumsum([0, *map(len, sets)])
        form = tiles.SQUARED if self.form in (tiles.EUCLIDEAN, tiles.HAVERSINE) else self.form
        refs = writable(sets[0] if len(sets) == 1 else np.concatenate(sets), values.dtype)
        if worth_sorting(form, self.parameter, len(values), len(refs)):
            layouts, key = {} if layouts is None else layouts, (form, self.parameter)
            if key not in layouts:
                layouts[key] = Balls.of(*key, values)
            index, distance = layouts[key].nearest(refs, bounds)
        else:
            index = np.empty((len(sets), len(values)), np.int32)
            distance = np.empty(index.shape, np.float64 if self.function else values.dtype)
            stretches: Iterable[tuple[slice, np.ndarray, np.ndarray]] = self.packed(values, refs)
            if layouts is not None and not self.function:
                if "panels" not in layouts:
                    layouts["panels"] = pack(values)
                stretches = [(slice(0, len(values)), layouts["panels"], refs)]
            for rows, panels, columns in stretches:
                found = nearest_in_panels(form, self.parameter, panels, columns, bounds)
                index[:, rows], distance[:, rows] = found[:, :, : rows.stop - rows.start]
        if form != self.form:
            np.sqrt(distance, out=distance)
        return index, 2 * np.arcsin(np.minimum(distance / 2, 1)) if self.form == tiles.HAVERSINE else distance


def _on_unit_sphere(values: np.ndarray, centred: bool) -> np.ndarray:
    """Unit rows, plus a last column that puts rows without a direction at right angles to all others."""
    unit = np.empty((len(values), values.shape[1] + 1), values.dtype)
    step = max(_CHUNK_BYTES // (8 * values.shape[1]), 1)
    for start in range(0, len(values), step):
        rows = values[start : start + step].astype(np.float64)
        if centred:
            rows -= rows[:, :1].copy()  # So that a constant row becomes exactly 0.
            rows -= rows.mean(axis=1, keepdims=True)
        length = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        unit[start : start + step, :-1] = rows / np.where(length > 0, length, 1)[:, None]
        unit[start : start + step, -1] = length == 0
    return unit
