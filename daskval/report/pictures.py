"""The report's plots, as SVG images. Inside an <img> nothing can run, and the browser's fonts cover any script."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..result import Result
from . import plots, verdict
from .plots import criteria, dendrogram, splits

_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "daskval", "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"]}


@dataclass(frozen=True)
class Picture:
    caption: str
    source: str
    width: int  # In CSS pixels.
    height: int


def _picture(caption: str, plot: Callable[..., Any], *arguments: Any) -> Picture:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure(dpi=72), io.BytesIO()
        FigureCanvasSVG(figure)
        plot(*arguments, ax=figure)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)  # With one, savefig would draw everything twice.
        figure.savefig(svg, format="svg", dpi=144, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    width, height = (round(inches * 96) for inches in figure.get_size_inches())
    return Picture(caption, f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}", width, height)


def of_candidate(result: Result, key: verdict.Key) -> list[Picture]:
    pictures = [
        _picture(
            "Near 1, a row is well inside its cluster; below 0, it is nearer another.",
            plots.plot_silhouette,
            result,
            *key,
        ),
        _picture(
            "A flat view: clusters that overlap here may be apart in other directions.",
            plots.plot_clusters,
            result,
            *key,
        ),
    ]
    if dendrogram.has_tree(result.candidate(*key)):
        pictures.append(_picture("Long branches lead to well-separated groups.", plots.plot_dendrogram, result, *key))
    return pictures


def of_sweep(result: Result) -> list[Picture]:
    pictures = [_picture("Every candidate at a glance.", plots.plot_ranking, result)]
    if len(verdict.scored(result)) < 2:
        return pictures
    pictures.append(_picture("A clear peak suggests the number of clusters.", plots.plot_scores, result))
    if len(splits.levels(result, None)) > 1:
        caption = "Ribbons follow the rows. Thin slices, or rows reshuffled, mean that a further cluster adds little."
        caption = "Ribbons follow the rows." if result.settings["labels"] else caption
        pictures.append(_picture(caption, plots.plot_splits, result))
    if criteria.available(result) and verdict.scored(result)["k"].nunique() > 2:
        pictures.append(_picture("Other ways to choose k.", plots.plot_criteria, result))
    return pictures
