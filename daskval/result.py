"""What a sweep returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .candidates import Candidate, KeptRows
from .data import Preparation, ReadOptions, Schema, open_source
from .engine.dataset import TRUTH, Dataset
from .engine.labelling import Input
from .engine.per_row import DROPPED, AgainstSample, exact_per_row
from .engine.plan import Plan
from .engine.session import open_table, surviving_losses
from .metrics import Metric
from .models import Labeller
from .ranking import ranked


def _plot(name: str) -> Callable[..., Any]:
    """A plot function as a method that imports Matplotlib only when it is called."""

    def method(self: Result, *arguments: Any, **options: Any) -> Any:
        from .report import plots

        return getattr(plots, name)(self, *arguments, **options)

    method.__name__, method.__doc__ = name, f"See `daskval.{name}`."
    return method


@dataclass(eq=False, repr=False)
class Result:
    """A ranking of candidates. Methods that take `algorithm` and `k` use the best one that matches."""

    ranking: pd.DataFrame  # One row per algorithm and k, best first.
    notes: list[str]  # What was left out, scaled, sampled or set aside, and why.
    settings: dict[str, Any]  # The arguments of the run, as JSON values.
    findings: dict[str, Any]  # What criteria found besides their columns.
    candidates: list[Candidate]
    schema: Schema
    preparation: Preparation
    metric: Metric
    kept: KeptRows  # The rows that plots and profiles draw on.
    all_labels: np.ndarray | None  # (candidates, input rows), up to 100,000 rows
    origin: Input | None = None  # The data; a loaded result has none.

    @property
    def best(self) -> pd.Series:
        return self.ranking.iloc[0]

    @property
    def n_rows(self) -> int:
        """The rows that were clustered and scored."""
        return self.preparation.n_rows

    @property
    def votes(self) -> pd.DataFrame:
        """The algorithm and k that each computed criterion would choose."""
        votes = pd.DataFrame.from_dict(self.findings["votes"], orient="index", columns=["algorithm", "k"])
        return votes.rename_axis("criterion")

    @property
    def structure(self) -> dict[str, Any] | None:
        """The evidence behind `has_structure`; its "why" is a sentence."""
        return self.findings.get("structure")

    @property
    def has_structure(self) -> bool | None:
        """Whether the data shows clusters at all. None if that could not be tested."""
        answer = (self.structure or {}).get("has_structure")
        return None if answer is None else bool(answer)

    def position(self, algorithm: str | None = None, k: int | None = None) -> int:
        """Where a candidate is in `candidates`, `kept.labels` and `all_labels`."""
        rows = zip(self.ranking["algorithm"], self.ranking["k"], strict=True)
        algorithm = None if algorithm is None else str(algorithm)  # `evaluate` takes any keys.
        match = next((row for row in rows if algorithm in (None, row[0]) and k in (None, row[1])), None)
        if match is None:
            raise ValueError(
                f"No candidate has algorithm={algorithm!r} and k={k!r}. The algorithms are "
                f"{', '.join(self.ranking['algorithm'].unique())}, and k is one of {sorted(set(self.ranking['k']))}."
            )
        at = next(at for at, each in enumerate(self.candidates) if (each.algorithm, each.k) == match)
        _ = self.candidates[at].fitted  # Raises the reason, if it failed.
        return at

    def candidate(self, algorithm: str | None = None, k: int | None = None) -> Candidate:
        return self.candidates[self.position(algorithm, k)]

    def labels(self, algorithm: str | None = None, k: int | None = None) -> Any:
        """A label per input row, -1 for none: NumPy for data in memory, else a lazy Dask array.

        Clusters are numbered by falling size. A result of `evaluate` gives the user's own labels.
        """
        at = self.position(algorithm, k)
        if self.all_labels is None:
            labels = self._data("labels").labels(self._labeller(at))
        else:
            labels = self.all_labels[at].astype(np.int32)
            if self.origin is not None and not self.origin.source.in_memory:
                import dask.array as da

                labels = da.from_array(labels)
        return self._named(at, labels)

    def predict(self, new_data: Any, algorithm: str | None = None, k: int | None = None, **reading: Any) -> Any:
        """Labels for new rows, with the same columns, scaling and projection. `reading`: `sep` and the like."""
        return self.new_input(new_data, reading).labels(self._labeller(self.position(algorithm, k)))

    def new_input(self, new_data: Any, reading: Mapping[str, Any]) -> Input:
        if self.settings["labels"]:
            raise ValueError(
                "A result of evaluate cannot predict: its labels were made elsewhere, so it has no rule for new rows."
            )
        options = ReadOptions(mixed=self.metric.name == "gower", **reading)
        return Input(open_source(new_data, options, self.preparation.needs(self.schema)), self.preparation, self.metric)

    def details(self, algorithm: str | None = None, k: int | None = None) -> dict[str, Any]:
        """What the fit recorded: `medoids` as input row numbers, `objective`, `restart_distortions`, and so on."""
        return dict(self.candidate(algorithm, k).fitted.details)

    def memberships(self, algorithm: str = "fanny", k: int | None = None) -> pd.DataFrame:
        """The fuzzy memberships of the fitted rows, by input row number; column c is cluster c."""
        model = self.candidate(algorithm, k).fitted
        if "memberships" not in model.details:
            raise ValueError(f"{algorithm} gives no memberships. Use fanny.")
        return pd.DataFrame(model.details["memberships"], pd.Index(model.details["rows"], name="row"))

    def two_step(self, pilot: str = "kmeans") -> pd.DataFrame:
        """Jun and Lee's procedure: the pilot's best silhouette fixes k, and all algorithms are ranked at that k."""
        places = {(each.algorithm, each.k): at for at, each in enumerate(self.candidates)}
        table = self.ranking.set_axis(
            [places[row] for row in zip(self.ranking["algorithm"], self.ranking["k"], strict=True)]
        )

        def by_silhouette(rows: pd.DataFrame) -> pd.DataFrame:
            return ranked(rows, self.candidates, rows["silhouette"].to_numpy(), self.settings["precision"])

        self.position(pilot)
        return by_silhouette(table[table["k"] == by_silhouette(table[table["algorithm"] == pilot])["k"][0]])

    def widths(self, algorithm: str | None = None, k: int | None = None) -> Any:
        """Each input row's `cluster`, `silhouette` and `neighbour`: pandas for data in memory, else Dask.

        Beyond 100,000 rows they are measured against the kept sample, and `exact` is False.
        """
        at = self.position(algorithm, k)
        if self.all_labels is None:
            origin, job = self._data("widths"), partial(self._against_kept(at).of_chunk, labeller=self._labeller(at))
            return origin.frame(job, partial(_widths_frame, names=self.candidates[at].names, exact=False))
        per_row = np.repeat(DROPPED, self.all_labels.shape[1], axis=1)
        if self.kept.complete:
            per_row[:, self.kept.rows] = self.kept_widths(at)
        else:
            origin = self._data("widths")
            origin.check_unchanged()
            with open_table(origin.source) as table:
                data = Dataset(table, self.preparation, self.metric, origin.given)
                shape = data.n_rows, data.width, data.dtype.itemsize
                method = Plan(*shape, self.metric, {}, 1, len(self.candidates[at].sizes), exact=True).scoring
                measure = partial(exact_per_row, data, method, self._labeller(at), self.candidates[at].measured.moments)
                per_row[:, data.kept_rows()] = np.asarray(surviving_losses(measure, table))
        return _widths_frame(per_row, 0, self.candidates[at].names, exact=True)

    def kept_widths(self, at: int) -> np.ndarray:
        """The label, width and neighbouring cluster (3, kept rows) of the candidate at this `position`."""
        return self._against_kept(at).widths(self.kept.values, self.kept.labels[at])

    def _against_kept(self, at: int) -> AgainstSample:
        return AgainstSample(self.kept.points(self.metric), self.kept.labels[at], self.candidates[at].sizes)

    def _labeller(self, at: int) -> Labeller:
        return Labeller([self.candidates[at].fitted], self.metric)

    def _data(self, wanted: str) -> Input:
        if self.origin is None:
            raise ValueError(
                f"A saved result of {self.n_rows:,} rows does not hold each row's {wanted}. "
                "Pass the data to predict for its labels."
            )
        return replace(self.origin, given={name: each for name, each in self.origin.given.items() if name != TRUTH})

    def _named(self, at: int, labels: Any) -> Any:
        if (names := self.candidates[at].names) is None:
            return labels
        table = _name_table(names)
        return table[labels] if isinstance(labels, np.ndarray) else labels.map_blocks(table.take, dtype=table.dtype)

    def profile(self, algorithm: str | None = None, k: int | None = None) -> pd.DataFrame:
        """A row per cluster: its size, silhouette, a typical row, what sets it apart, and its means as given."""
        from .report.profile import profile

        return profile(self, self.position(algorithm, k))

    plot_silhouette = _plot("plot_silhouette")
    plot_scores = _plot("plot_scores")
    plot_ranking = _plot("plot_ranking")
    plot_criteria = _plot("plot_criteria")
    plot_dendrogram = _plot("plot_dendrogram")
    plot_clusters = _plot("plot_clusters")
    plot_splits = _plot("plot_splits")

    def summary(self) -> str:
        """The verdict, the cluster sizes, the algorithm x k table and the notes, as text."""
        from .report.summary import summary

        return summary(self)

    def report(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write one HTML file that works offline, or without a path return its text."""
        from .outputs import check_page_target, local, write_text
        from .report.page import page

        if path is None:
            return page(self)
        check_page_target(os.fspath(path), local(path).is_file() and local(path).stat().st_size > 0)
        write_text(local(path).resolve(), page(self))
        return None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `daskval.load` reads. An earlier result there is replaced, and other files are left alone."""
        from .storage import save

        save(self, folder)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from .report.page import notebook

        return notebook(self)


def _name_table(names: tuple[Any, ...]) -> np.ndarray:
    """The user's label for each cluster number, and -1 for -1."""
    return pd.Series([*names, -1], dtype=np.int64 if all(type(name) is int for name in names) else object).to_numpy()


def _widths_frame(per_row: np.ndarray, start: int, names: tuple[Any, ...] | None, exact: bool) -> pd.DataFrame:
    cluster, neighbour = (
        per_row[::2].astype(np.int32) if names is None else _name_table(names)[per_row[::2].astype(int)]
    )
    columns = {"cluster": cluster, "silhouette": per_row[1], "neighbour": neighbour, "exact": exact}
    return pd.DataFrame(columns, pd.RangeIndex(start, start + per_row.shape[1]))
