"""The ranking as a heat map."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from ...result import Result
from ..text import capitalized, number, printable
from .canvas import CHARACTER, FONT, LINE, finish, inscribe, label_ticks, legend, panels, room

_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_MARKS: dict[str, dict[str, Any]] = {
    "degenerate": {"facecolor": "#f4f4f4", "edgecolor": "#c4c4c4", "hatch": "////", "linewidth": 0},
    "failed": {"facecolor": "white", "edgecolor": "#cc6677", "hatch": "xxxx", "linewidth": 0},
    "best": {"facecolor": "none", "edgecolor": "#cc3311", "linewidth": 2},
}


def plot_ranking(result: Result, column: str = "silhouette", *, ax: Any = None) -> Axes:
    """Algorithms down and k across, coloured by a column of the ranking. Only candidates that are ok get a colour."""
    table = result.ranking
    if column not in (numeric := table.select_dtypes("number").columns):
        raise ValueError(f"The ranking has no numeric column {column!r}. Use one of {', '.join(numeric)}.")
    names, ks = list(dict.fromkeys(each.algorithm for each in result.candidates)), np.unique(table["k"])
    x, y = np.searchsorted(ks, table["k"]), np.array([names.index(name) for name in table["algorithm"]])
    values, status = table[column].to_numpy(np.float64, na_value=np.nan), table["status"].to_numpy()
    texts = [f"{value:.2f}" if "silhouette" in column else number(value, 3) for value in values]
    shown, cell = [printable(name, 18) for name in names], CHARACTER * max(map(len, texts)) + 2
    margins = 95 + CHARACTER * max(map(len, shown))  # The labels and the colour bar, in points.
    width = np.clip((margins + (cell + 6) * len(ks)) / 72, 5.6, 11)
    [ax] = panels(ax, 1, width, float(np.clip(1.6 + 0.24 * len(names), 2.8, 14)))
    per_k, per_name = (room(ax)[0] / 0.775 - margins) / len(ks), room(ax)[1] / len(names)

    grid, ok = np.full((len(names), len(ks)), np.nan), (status == "ok") & np.isfinite(values)
    grid[y[ok], x[ok]] = values[ok]
    mesh = ax.pcolormesh(np.arange(len(ks) + 1) - 0.5, np.arange(len(names) + 1) - 0.5, grid, cmap="viridis")
    mesh.set_rasterized(grid.size > 300)
    if ok.any():
        ax.figure.colorbar(mesh, ax=ax, pad=0.02).ax.tick_params(labelsize=FONT)
    marked = {mark: status == mark for mark in _MARKS} | {"best": (np.arange(len(table)) == 0) & ok}
    marked = {mark: cells for mark, cells in marked.items() if cells.any()}
    for mark, cells in marked.items():
        boxes = np.column_stack([x[cells], y[cells]])[:, None] + _CORNERS
        ax.add_collection(
            PolyCollection(list(boxes), clip_on=False, in_layout=False, rasterized=len(boxes) > 300, **_MARKS[mark])
        )
    if per_k >= cell and per_name >= LINE:
        for at in np.flatnonzero(np.isfinite(values)):
            ink = "white" if ok[at] and mesh.norm(values[at]) < 0.55 else "black"
            inscribe(ax, x[at], y[at], texts[at], ink)

    ax.set(xlim=(-0.5, len(ks) - 0.5), ylim=(len(names) - 0.5, -0.5))
    label_ticks(
        ax.xaxis, range(len(ks)), [str(k or "none") for k in ks], CHARACTER * (len(str(ks[-1])) + 1) / max(per_k, 0.1)
    )
    label_ticks(ax.yaxis, range(len(names)), shown, LINE / per_name)
    ax.tick_params(length=0)
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -30 / room(ax)[1]), "ncols": 3, "borderaxespad": 0}
    if marked:
        legend(ax, [Patch(**_MARKS[mark]) for mark in marked], list(marked), **below)
    finish(ax, f"{capitalized(column)} by algorithm and k", "k", frame=[])
    return ax
