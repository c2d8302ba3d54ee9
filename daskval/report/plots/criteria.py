"""The classic curves for choosing k: the elbow, AIC and BIC, the gap statistic and the eigenvalues."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...result import Result
from .. import verdict
from ..palette import colour, marker
from ..text import capitalized, printable
from .canvas import GREY, finish, legend, one_or_all, panels, whole_ticks

# By name: the title, how to read it, and the ranking's columns.
_PANELS = {
    "distortion": ("Elbow", "Distortion (look for the bend)", ["distortion"]),
    "bic": ("AIC and BIC", "Lower is better", ["aic", "bic"]),
    "gap": ("Gap statistic", "Gap and its standard error", ["gap"]),
}
_ALIASES = {"elbow": "distortion", "aic": "bic", "eigengap": "eigenvalues"}


def available(result: Result) -> list[str]:
    """The panels that this result has values for."""
    rows = verdict.scored(result)
    names = [name for name in _PANELS if name in rows and rows[name].notna().any()]
    return names + ["eigenvalues"] * ("eigenvalues" in result.findings)


def plot_criteria(
    result: Result, algorithm: str | None = None, criteria: str | Iterable[str] | None = None, *, ax: Any = None
) -> Any:
    """A panel for each of `criteria`: "elbow", "bic", "gap", "eigenvalues" or any column of the ranking.

    By default those four as far as they were computed and `ax` has room, for k-means or else the best algorithm.
    """
    rows = verdict.scored(result)
    if algorithm is not None or (len(rows) and not result.settings["labels"]):
        algorithm = result.candidate(algorithm or _default_algorithm(rows)).algorithm
        rows = rows[rows["algorithm"] == algorithm]
    if criteria is None:
        names = (available(result) or ["silhouette"])[: None if ax is None or isinstance(ax, Figure) else np.size(ax)]
    else:
        asked = [criteria] if isinstance(criteria, str) else criteria
        names = list(dict.fromkeys(_ALIASES.get(each, each) for each in asked))
    known = [*result.ranking.select_dtypes("number").columns, *available(result)]
    if not names or not set(names) <= set(known):
        raise ValueError(
            f"The result has no values for {criteria!r}. Name that criterion in extra_criteria, or use one of "
            f"{', '.join(dict.fromkeys(known))}."
        )
    axes = panels(ax, len(names), 5.5 if len(names) != 3 else 3.7, 3.2, across=2 if len(names) == 4 else 3)
    for each, name in zip(axes, names, strict=True):
        if name == "eigenvalues":
            _eigenvalues(each, np.asarray(result.findings["eigenvalues"]))
        else:
            _curves(each, rows.sort_values("k"), name, algorithm)
        whole_ticks(each)
    return one_or_all(axes)


def _default_algorithm(rows: pd.DataFrame) -> str:
    """These curves were devised for k-means. An algorithm that entered once has none."""
    names = [*rows["algorithm"][rows["algorithm"].duplicated(keep=False)], *rows["algorithm"]]
    return "kmeans" if "kmeans" in names else names[0]


def _curves(ax: Axes, rows: pd.DataFrame, name: str, algorithm: str | None) -> None:
    title, reading, columns = _PANELS.get(name, (capitalized(name), "", [name]))
    columns, lines = [column for column in columns if column in rows], []
    for at, column in enumerate(columns):
        style: dict[str, Any] = {
            "color": colour(at),
            "marker": marker(at),
            "markersize": 4 if len(rows) < 30 else 2,
        }
        lines += ax.plot(rows["k"], rows[column], linestyle=("-", "--")[at] if algorithm else "", **style)
        if f"{column}_se" in rows:
            error = rows[f"{column}_se"]
            ax.vlines(rows["k"], rows[column] - error, rows[column] + error, color=style["color"])
    if len(lines) > 1:
        legend(ax, lines, [column.upper() for column in columns], loc="best")
    finish(ax, f"{title}: {printable(algorithm, 18)}" if algorithm else title, "k", reading)


def _eigenvalues(ax: Axes, values: np.ndarray) -> None:
    ax.plot(np.arange(1, len(values) + 1), values, "o-", color=colour(0), markersize=4 if len(values) < 30 else 2)
    ax.axhline(0, color=GREY, linewidth=0.5)
    finish(ax, "Eigenvalues of the graph Laplacian", "k", "k-th smallest (look for a jump after k)")
