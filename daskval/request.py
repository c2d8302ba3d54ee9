"""The user's arguments, checked before any data is read."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .algorithms import ALGORITHMS, ALL, DEFAULT, Algorithm
from .algorithms.estimators import as_algorithm
from .data import ReadOptions, Settings
from .metrics import Metric

MOST_K = 1000


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of {least} or more, but it is {value!r}.")
    return int(value)


def cluster_counts(k: Any) -> list[int]:
    values = k if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    counts = set()
    for value in values:
        counts.add(whole_number("k", value, 2))
        if value > MOST_K:
            raise ValueError(f"k={value} is above the limit of {MOST_K}. Lower k.")
    if not counts:
        raise ValueError("k is empty. Give a number of clusters, or several, such as range(2, 11).")
    return sorted(counts)


def choose_algorithms(algorithms: Any, metric: Metric) -> dict[str, Algorithm]:
    """By label. Groups of names hold only those that can honour the metric."""
    if algorithms is None or isinstance(algorithms, str | Algorithm) or hasattr(algorithms, "fit"):
        algorithms = [algorithms]
    labelled = algorithms.items() if isinstance(algorithms, Mapping) else [(None, each) for each in algorithms]
    chosen: dict[str, Algorithm] = {}
    for label, each in labelled:
        if each is None or (isinstance(each, str) and each.lower() in ("all", "default")):
            group = ALL if str(each).lower() == "all" else DEFAULT
            chosen |= {name: ALGORITHMS[name] for name in group if ALGORITHMS[name].honours(metric)}
            continue
        algorithm = _algorithm(each)
        name = base = algorithm.name if label is None else str(label)
        for number in range(2, len(chosen) + 3):
            if chosen.get(name, algorithm) is algorithm:
                break
            name = f"{base}_{number}"
        chosen[name] = algorithm
    if not chosen:
        raise ValueError(f"No algorithm was given. Leave `algorithms` out, or choose from {', '.join(ALGORITHMS)}.")
    return chosen


def _algorithm(given: Any) -> Algorithm:
    if isinstance(given, Algorithm):
        return given
    if isinstance(given, str) and given.lower() in ALGORITHMS:
        return ALGORITHMS[given.lower()]
    if hasattr(given, "fit"):
        return as_algorithm(given)
    raise ValueError(
        f"Unknown algorithm {given!r}. Use a scikit-learn-style estimator, 'all', or one of {', '.join(ALGORITHMS)}."
    )


def seed_from(random_state: Any) -> int:
    """None and generators give a fresh seed, which the result records."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return whole_number("random_state", random_state, 0)


def names(given: Any) -> tuple[str, ...]:
    return () if given is None else (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class Request:
    """The settings that `compare` and `evaluate` share; docs/api.md describes each."""

    metric: Any = "euclidean"
    p: float | None = None
    standardize: bool | None = None
    columns: Any = None
    exclude: Any = None
    id_column: Any = None
    missing: str = "drop"
    pca: int | None = None
    criterion: str = "silhouette"
    extra_criteria: tuple[str, ...] = ()
    allow_degenerate: bool = False
    fit_rows: int | None = None
    exact: bool | None = None
    precision: float = 0.002
    random_state: int = 0
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None

    @staticmethod
    def of(arguments: Mapping[str, Any]) -> Request:
        """From the arguments of a call; those that are not settings are passed over."""
        given = {field.name: arguments[field.name] for field in fields(Request) if field.name in arguments}
        given["random_state"] = seed_from(given.get("random_state", 0))
        given["extra_criteria"] = names(given.get("extra_criteria"))
        for name, least in (("fit_rows", 2), ("pca", 1)):
            given[name] = None if given.get(name) is None else whole_number(name, given[name], least)
        for name in ("standardize", "exact"):
            if given.get(name) not in (None, True, False):
                raise ValueError(f"{name} must be True, False or None, but it is {given[name]!r}.")
            given[name] = None if given.get(name) is None else bool(given[name])
        request = Request(**given)
        if not (isinstance(request.precision, numbers.Real) and 0 < float(request.precision) < 1):
            raise ValueError(f"precision must be between 0 and 1, such as 0.002, but it is {request.precision!r}.")
        request.cleaning(metric := request.distance)
        if request.pca and not (
            metric.scales_tables or metric.spherical or metric.name == "mahalanobis" or metric.function
        ):
            raise ValueError(f"pca mixes the columns, which the {metric.name} metric needs as they are. Leave pca out.")
        if request.standardize and metric.name in ("precomputed", "haversine", "jaccard"):
            raise ValueError(f"Scaling would change what {metric.name} distances mean. Leave standardize out.")
        return request

    @property
    def distance(self) -> Metric:
        return self.metric if isinstance(self.metric, Metric) else Metric.named(self.metric, self.p)

    def reading(self, label_columns: Iterable[str], storage_options: Any) -> ReadOptions:
        shared = {field.name: getattr(self, field.name) for field in fields(ReadOptions) if hasattr(self, field.name)}
        mixed = self.distance.name == "gower"
        return ReadOptions(**shared, label_columns=tuple(label_columns), mixed=mixed, storage_options=storage_options)

    def cleaning(self, metric: Metric, raw: bool = False) -> Settings:
        """`raw` takes every column as it is, as scikit-learn does."""
        whiten, gower = metric.name == "mahalanobis", metric.name == "gower"
        return Settings(
            standardize=self.standardize,
            scale_by_default=metric.scales_tables,
            missing="error" if raw and not gower else self.missing,
            keep_constant=not (metric.scales_tables or whiten),
            whiten=whiten,
            gower=gower,
            raw=(raw and not (whiten or gower)) or metric.name == "precomputed",
            chosen=raw or self.columns is not None,
        )

    def recorded(self) -> dict[str, Any]:
        """As JSON values."""
        recorded = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in ("columns", "exclude"):
            if recorded[name] is not None:
                listed = [recorded[name]] if np.isscalar(recorded[name]) else recorded[name]
                recorded[name] = [int(each) if isinstance(each, numbers.Integral) else str(each) for each in listed]
        return recorded | {
            "metric": self.distance.name,
            "p": self.distance.p,
            "extra_criteria": list(self.extra_criteria),
        }
