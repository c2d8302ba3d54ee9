"""Silhouette against k, for every algorithm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...result import Result
from .. import verdict
from ..palette import colour, marker
from ..text import printable
from .canvas import GREY, finish, legend, panels, whole_ticks


def plot_scores(result: Result, algorithms: str | Iterable[str] | None = None, *, ax: Any = None) -> Axes:
    """A line per algorithm. Estimates have 95% intervals, degenerate candidates are hollow, and the best is ringed."""
    every = list(dict.fromkeys(each.algorithm for each in result.candidates))
    chosen = every if algorithms is None else [algorithms] if isinstance(algorithms, str) else list(algorithms)
    if unknown := [name for name in chosen if name not in every]:
        raise ValueError(f"The result has no algorithm {unknown[0]!r}. It has {printable(', '.join(every))}.")
    table = result.ranking[result.ranking["algorithm"].isin(set(chosen) & set(verdict.scored(result)["algorithm"]))]
    [ax] = panels(ax, 1, (4.4 if table["k"].nunique() <= 20 else 9.4) + 1.6 * -(-(len(chosen) + 2) // 20), 4.2)
    size, lines = 5 if table["k"].nunique() <= 20 else 2.5, dict[int, Line2D]()
    for name, rows in table.sort_values("k").groupby("algorithm", sort=False):
        number = every.index(name)
        style: dict[str, Any] = {"color": colour(number), "marker": marker(number), "markersize": size}
        style["rasterized"] = len(table) > 1000
        [lines[number]] = ax.plot(rows["k"], rows["silhouette"], linewidth=1.2, **style)
        if len(flawed := rows[rows["status"] == "degenerate"]):
            ax.plot(flawed["k"], flawed["silhouette"], linestyle="", markerfacecolor="white", **style)
        if len(rough := rows[~rows["exact"] & rows["silhouette"].notna()]):
            ax.vlines(
                rough["k"],
                rough["silhouette_low"],
                rough["silhouette_high"],
                color=colour(number),
                rasterized=style["rasterized"],
            )
    handles, labels = (
        [lines[number] for number in sorted(lines)],
        [printable(every[number], 18) for number in sorted(lines)],
    )
    ring: dict[str, Any] = {"linestyle": "", "marker": "o", "markerfacecolor": "none"}
    if (table["status"] == "degenerate").any():
        handles, labels = [*handles, Line2D([], [], color=GREY, **ring)], [*labels, "degenerate"]
    if result.best["status"] == "ok" and result.best["algorithm"] in chosen:
        handles += ax.plot(result.best["k"], result.best["silhouette"], color="black", markersize=12, **ring)
        labels.append("best")
    if len(verdict.scored(result)):
        legend(ax, handles, labels)
    whole_ticks(ax)
    ax.grid(axis="y", color="#eeeeee")
    estimated = not verdict.scored(result)["exact"].all()
    finish(ax, "Silhouette against k", "k", "Silhouette" + ", with 95% intervals" * estimated)
    return ax
