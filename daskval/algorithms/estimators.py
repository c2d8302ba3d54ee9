"""Any scikit-learn-style estimator as an algorithm: cloned for each k, with only its labels taken from it."""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..metrics import Metric
from ..models import Model, Nearest
from ..points import Points
from .base import MATRIX_FREE_ROWS, MATRIX_ROWS, Algorithm, matrix_bytes, no_matrix

# scikit-learn's classes that build no n x n array. Any other may, so it gets no more rows than PAM does.
_SCALABLE = ("KMeans", "MiniBatchKMeans", "BisectingKMeans", "GaussianMixture", "BayesianGaussianMixture")
_SCALABLE_WITHOUT_K = ("DBSCAN", "HDBSCAN")
PROBE_ROWS = 10_000  # The rows whose labels are taken from a dask-ml estimator that was fitted on more.


def _package(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _settings(estimator: Any) -> dict[str, Any]:
    return estimator.get_params(deep=False) if hasattr(estimator, "get_params") else vars(estimator)


def _layers(estimator: Any) -> list[Any]:
    """The estimator, then what it wraps, down to the one that clusters: a pipeline's last step, say."""
    settings = _settings(estimator)
    inner = settings["steps"][-1][1] if settings.get("steps") else settings.get("estimator")
    return [estimator, *(_layers(inner) if hasattr(inner, "fit") else [])]


def _k_setting(clusterer: Any) -> str | None:
    settings = _settings(clusterer)
    if settings.get("distance_threshold") is not None:
        return None
    return next((name for name in ("n_clusters", "n_components") if name in settings), None)


def _change(estimator: Any, settings: dict[str, Any]) -> None:
    if hasattr(estimator, "set_params"):
        estimator.set_params(**settings)
    else:
        vars(estimator).update(settings)


def _takes_weights(estimator: Any) -> bool:
    return "sample_weight" in inspect.signature(estimator.fit).parameters


def _as_codes(labels: Any, count: int) -> np.ndarray:
    """Clusters from 0, and -1 for noise. HDBSCAN has several negative labels."""
    labels = np.asarray(labels)
    if labels.shape != (count,):
        raise ValueError(f"The estimator must give one label for each of {count:,} rows, but gave {labels.shape}.")
    clustered = labels >= 0 if labels.dtype.kind in "if" else np.ones(count, bool)
    codes = np.full(count, -1, np.int32)
    codes[clustered] = np.unique(labels[clustered], return_inverse=True)[1]
    return codes


def _by_centres(fitted: Any, values: np.ndarray, labels: np.ndarray, metric: Metric) -> np.ndarray | None:
    """The estimator's centres, if the nearest of them gives every row the label that it has."""
    centres = np.asarray(getattr(fitted, "cluster_centers_", ()))
    if centres.shape[1:] != values.shape[1:] or not metric.has_coordinates:
        return None
    centres = centres.astype(values.dtype)
    return centres if np.array_equal(_as_codes(metric.nearest(values, [centres])[0][0], len(values)), labels) else None


@dataclass(frozen=True)
class Estimator:
    template: Any

    def configured(self, k: int, seed: int) -> Any:
        from sklearn.base import clone

        estimator = clone(self.template, safe=False)
        clusterer = _layers(estimator)[-1]
        if (name := _k_setting(clusterer)) is not None:
            _change(clusterer, {name: k})
        settings = estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator)
        unset = [name for name, value in settings.items() if name.split("__")[-1] == "random_state" and value is None]
        _change(estimator, dict.fromkeys(unset, seed % 2**31))
        return estimator

    def fit(self, points: Points, k: int, seed: int) -> Model:
        estimator = self.configured(k, seed)
        # A copy, since other fits share the points and an estimator may write to its input.
        values = points.values[:, points.rows] if points.metric.name == "precomputed" else points.values.copy()
        options = {} if points.complete else self._weights(estimator, points.weights / points.weights.mean())
        if hasattr(estimator, "fit_predict"):
            labels = estimator.fit_predict(values, **options)
        else:
            estimator.fit(values, **options)
            labels = _fitted_labels(estimator, values)
        labels = _as_codes(labels, len(points))
        details: dict[str, Any] = {}
        if not (k or points.complete):
            details["note"] = (
                f"It was fitted on {len(points):,} rows, which are less dense than the data, so settings such as eps "
                "and min_samples mean something else. Raise fit_rows to fit every row."
            )
        centres = _by_centres(estimator, points.values, labels, points.metric)
        return Model(labels, details=details) if centres is None else Model.nearest(centres, **details)

    @staticmethod
    def _weights(estimator: Any, weights: np.ndarray) -> dict[str, np.ndarray]:
        from sklearn import get_config

        if _takes_weights(estimator):
            return {"sample_weight": weights}
        steps = getattr(estimator, "steps", ())
        if not steps or not _takes_weights(steps[-1][1]) or get_config()["enable_metadata_routing"]:
            return {}
        return {
            f"{name}__sample_weight": weights for name, step in steps if hasattr(step, "fit") and _takes_weights(step)
        }

    def fit_all_rows(self, data: tuple[Any, Points], k: int, seed: int) -> Model:
        """For dask-ml, whose scores cannot be trusted; its labels can."""
        (array, points), estimator = data, self.configured(k, seed)
        estimator.fit(array)
        labels = _fitted_labels(estimator, array)
        # Sorted, seeded positions: evenly spaced ones could keep step with an order in the data.
        drawn = np.sort(np.random.default_rng(seed).choice(len(array), min(PROBE_ROWS, len(array)), replace=False))
        values, labels = (points.values, labels) if points.complete else (np.asarray(array[drawn]), labels[drawn])
        labels = _as_codes(labels, len(values))
        if (centres := _by_centres(estimator, values, labels, points.metric)) is not None:
            return Model.nearest(centres, all_rows=True)
        return Model(labels, None if points.complete else Nearest(values), all_rows=True)


def _fitted_labels(estimator: Any, values: Any) -> Any:
    labels = getattr(_layers(estimator)[-1], "labels_", None)
    if labels is not None and len(labels) == len(values):  # After partial fits it holds only the last batch.
        return labels
    if not hasattr(estimator, "predict"):
        raise ValueError(f"{type(estimator).__name__} gives no labels: it has no fit_predict, labels_ or predict.")
    return estimator.predict(values)


def _described(value: Any) -> str:
    """Text that is equal only for equal code and settings. Raises TypeError where no text could promise that."""
    if value is None or isinstance(value, bool | int | float | str | np.number):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_described, value))}]"
    if isinstance(value, dict):
        return _described(sorted(value.items(), key=lambda item: str(item[0])))
    if hasattr(value, "get_params") and (package := _package(value)) in ("sklearn", "dask_ml"):
        return f"{type(value).__module__}.{type(value).__name__} {sys.modules[package].__version__} " + _described(
            _settings(value)
        )
    raise TypeError


def as_algorithm(estimator: Any) -> Algorithm:
    if isinstance(estimator, type):
        raise ValueError(f"Pass an estimator, not its class: {estimator.__name__}() instead of {estimator.__name__}.")
    layers, wrapped = _layers(estimator), Estimator(estimator)
    name, takes_k = type(layers[-1]).__name__, _k_setting(layers[-1]) is not None
    try:
        fingerprint: str | None = _described(estimator)
    except TypeError:
        fingerprint = None
    shared: dict[str, Any] = {"fingerprint": fingerprint, "takes_k": takes_k, "cost": 3}
    if any(base.__module__.startswith("dask_ml.") for layer in layers for base in type(layer).__mro__):
        return Algorithm(name, wrapped.fit_all_rows, max_rows=None, memory=no_matrix, takes_dask_array=True, **shared)
    if _package(layers[-1]) == "sklearn" and name in _SCALABLE + _SCALABLE_WITHOUT_K:
        # Anchors are spread evenly on purpose, which is the last thing that a density method wants.
        return Algorithm(name, wrapped.fit, max_rows=MATRIX_FREE_ROWS if takes_k else None, memory=no_matrix, **shared)
    return Algorithm(name, wrapped.fit, max_rows=MATRIX_ROWS, memory=matrix_bytes, **shared)
