"""Rousseeuw's silhouette plot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ...result import Result
from .. import verdict
from ..palette import colour
from ..sample import weighted_widths
from .canvas import LINE, finish, label_ticks, one_or_all, panels, room

MOST_STEPS = 1000  # Over the whole height.


def plot_silhouette(
    result: Result, algorithm: str | None = None, k: int | Iterable[int] | None = None, *, ax: Any = None
) -> Any:
    """The sorted widths of each cluster's rows, with its size and mean. Several `k` are drawn side by side."""
    ks: list[int | None] = list(k) if isinstance(k, Iterable) else [k]
    if not ks:
        raise ValueError("k is empty. Give a number of clusters, or several.")
    if len(ks) > 1 and algorithm is None and not result.settings["labels"]:
        algorithm = result.best["algorithm"]
    places = [result.position(algorithm, each) for each in ks]
    most = max(len(result.candidates[at].sizes) for at in places)
    axes = panels(ax, len(places), 5.4 if len(places) == 1 else 4.6, float(np.clip(1.2 + 0.22 * most, 4.2, 14)), 3)
    for each, at in zip(axes, places, strict=True):
        _draw(each, result, at)
    for each in axes:
        each.set_xlim(min(other.get_xlim()[0] for other in axes), 1)
    return one_or_all(axes)


def _slots(shares: np.ndarray, least: float) -> np.ndarray:
    """Heights in proportion to `shares`, but none below `least`, that add up to 1."""
    least, unit = min(least, 1 / len(shares)), 1.0
    for _ in range(30):
        unit /= np.maximum(shares * unit, least).sum()
    return np.maximum(shares * unit, least)


def _outline(widths: np.ndarray, weights: np.ndarray, top: float, height: float) -> np.ndarray:
    order = np.argsort(-widths)
    widths, ends = widths[order], np.cumsum(weights[order]) / weights.sum()
    chosen = np.unique(np.linspace(0, len(ends) - 1, 2 + int(MOST_STEPS * height)).round().astype(int))
    x, y = np.repeat([0, *widths[chosen], 0], 2)[1:-1], np.repeat([0, *ends[chosen]], 2)
    return np.column_stack([x, top + y * height])


def _draw(ax: Axes, result: Result, at: int) -> None:
    candidate, (labels, widths, weights) = result.candidates[at], weighted_widths(result, at)
    sizes, score, line = candidate.sizes, candidate.measured.score, LINE / room(ax)[1]
    slots = _slots(sizes / sizes.sum(), line * 1.01)
    middles, gap = np.cumsum(slots) - slots / 2, min(0.015, slots.min() / 5)
    heights = np.maximum(sizes * ((slots - gap) / sizes).min(), np.minimum(0.006, slots / 2))
    shown = np.unique(labels[labels >= 0])
    shown = shown[:: len(shown) // MOST_STEPS + 1]  # More would be thinner than a pixel.
    outlines = [
        _outline(widths[labels == c], weights[labels == c], middles[c] - heights[c] / 2, heights[c]) for c in shown
    ]
    ax.add_collection(
        PolyCollection(outlines, facecolors=[colour(c) for c in shown], linewidths=0, rasterized=len(shown) > 200)
    )
    ax.axvline(0, color="black", linewidth=0.6)
    ax.axvline(score.overall, color="black", linestyle="--", gapcolor="white", linewidth=1)
    ax.set(xlim=(max(min(widths.min(initial=0), score.overall) - 0.05, -1), 1), ylim=(1.01, -0.01))
    facts = zip(verdict.cluster_names(result, at, 14), sizes, score.clusters, strict=True)
    label_ticks(ax.yaxis, middles, [f"{name}: n={size:,}, {mean:.2f}" for name, size, mean in facts], line)
    ax.tick_params(axis="y", length=0)
    noise = result.n_rows - sizes.sum()
    about = f"Silhouette width (dashed: mean, {score.overall:.3f})"
    about += f"\n{noise:,} rows of noise count as 0" if noise else ""
    about += f"\nShapes from a sample of {len(labels):,} rows" if len(labels) < result.n_rows else ""
    finish(ax, verdict.title(result, (candidate.algorithm, candidate.k), 20), about, "Cluster: size, mean", ["bottom"])
