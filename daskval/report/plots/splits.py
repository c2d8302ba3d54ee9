"""How clusters divide as k grows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.path import Path

from ...result import Result
from .. import verdict
from ..palette import colour, ink
from ..text import printable
from .canvas import CHARACTER, LINE, finish, inscribe, label_ticks, panels, room

MOST_LEVELS = 10
MOST_RIBBONS = 300  # Between two levels; the thinnest are left out.
_BAR = 0.17  # Half the width of a level.
_GAPS = 0.12  # The share of the height that separates clusters.
_RIBBON = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]


@dataclass(frozen=True)
class _Level:
    """One candidate as a stack of bars. Noise is the last cluster."""

    labels: np.ndarray
    tops: np.ndarray
    heights: np.ndarray


def levels(result: Result, algorithm: str | None, k: Iterable[int] | None = None) -> list[int]:
    """The positions of the candidates to draw, by rising k: of many, those around the best."""
    if k is not None:
        return [result.position(algorithm or _default(result), each) for each in sorted(set(k))]
    best, algorithm = result.position(algorithm), algorithm or _default(result)
    places = [
        at for at, each in enumerate(result.candidates) if algorithm in (None, each.algorithm) and not each.failure
    ]
    places.sort(key=lambda at: result.candidates[at].k)
    first = max(min(places.index(best) - MOST_LEVELS // 2, len(places) - MOST_LEVELS), 0)
    return places[first : first + MOST_LEVELS]


def _default(result: Result) -> str | None:
    return None if result.settings["labels"] else result.best["algorithm"]


def plot_splits(
    result: Result, algorithm: str | None = None, k: Iterable[int] | None = None, *, ax: Any = None
) -> Axes:
    """A bar per cluster at each k, and ribbons for the rows that they share. After `evaluate`, one per labelling."""
    if not (places := levels(result, algorithm, k)):
        raise ValueError("k is empty. Give several numbers of clusters, such as range(2, 8).")
    candidates, given = [result.candidates[at] for at in places], bool(result.settings["labels"])
    most = max(len(each.sizes) for each in candidates)
    width = float(np.clip(1 + (1.3 if given else 0.68) * len(places), 4.5, 11))
    [ax] = panels(ax, 1, width, float(np.clip(0.2 * most, 4, 10)))
    per_level, height, before = room(ax)[0] / len(places), room(ax)[1], None
    for x, at in enumerate(places):
        level = _stacked(result, at, before)
        if before is not None:
            _ribbons(ax, x, before, level, result.kept.weights)
        _bars(ax, x, level, [*verdict.cluster_names(result, at), "noise"], 2 * _BAR * per_level, height)
        before = level
    ax.set(xlim=(-0.4, len(places) - 0.6), ylim=(1.01, -0.01), yticks=[])
    letters = max(int(per_level / CHARACTER), 6)
    heads = [printable(each.algorithm, letters) if given else f"k={each.k}" for each in candidates]
    texts = [f"{head}\n{each.measured.score.overall:.3f}" for head, each in zip(heads, candidates, strict=True)]
    label_ticks(ax.xaxis, range(len(places)), texts, min(6 * CHARACTER / per_level, len(places)))
    ax.tick_params(length=0)
    title = (
        "How the labellings share rows" if given else f"How clusters divide: {printable(candidates[0].algorithm, 24)}"
    )
    finish(ax, title, f"{'Labelling' if given else 'k'} and silhouette", "Share of the rows", [])
    return ax


def _stacked(result: Result, at: int, before: _Level | None) -> _Level:
    """Each cluster goes as near as it can to where its rows were."""
    sizes, weights = result.candidates[at].sizes, result.kept.weights
    sizes = np.append(sizes, result.n_rows - sizes.sum())
    labels, order = result.kept.labels[at].astype(np.int64) % len(sizes), np.arange(len(sizes))
    if before is not None:
        came_from = (before.tops + before.heights / 2)[before.labels]
        mass = np.bincount(labels, weights, len(sizes))
        order = np.argsort(
            (np.bincount(labels, weights * came_from, len(sizes)) / np.maximum(mass, 1)).round(9), kind="stable"
        )
    heights, tops = (1 - _GAPS) * sizes / sizes.sum(), np.empty(len(sizes))
    steps = (heights + (sizes > 0) * _GAPS / max(int(np.count_nonzero(sizes)) - 1, 1))[order]
    tops[order] = np.cumsum(steps) - steps
    return _Level(labels, tops, heights)


def _number(cluster: int, level: _Level) -> int:
    return -1 if cluster == len(level.tops) - 1 else cluster


def _bars(ax: Axes, x: int, level: _Level, names: list[str], width: float, height: float) -> None:
    clusters = np.flatnonzero(level.heights).tolist()
    ends = zip(level.tops[clusters], (level.tops + level.heights)[clusters], strict=True)
    boxes = [[(x - _BAR, top), (x + _BAR, top), (x + _BAR, end), (x - _BAR, end)] for top, end in ends]
    colours = [colour(_number(cluster, level)) for cluster in clusters]
    ax.add_collection(
        PolyCollection(boxes, color=colours, linewidths=0.6, zorder=2, rasterized=len(boxes) > 100)
    )  # The edge shows tiny ones.
    for cluster in clusters:
        name, tall = names[cluster], level.heights[cluster] * height
        upright = CHARACTER * len(name) <= width + 3
        if tall >= (0.7 * LINE if upright else 5 * CHARACTER):
            name = name if upright else printable(name, int(tall / CHARACTER))
            y = level.tops[cluster] + level.heights[cluster] / 2
            inscribe(ax, x, y, name, ink(_number(cluster, level)), rotation=0 if upright else 90)


def _ribbons(ax: Axes, x: int, left: _Level, right: _Level, weights: np.ndarray) -> None:
    pairs, pair_of = np.unique(left.labels * len(right.tops) + right.labels, return_inverse=True)
    flows, (sources, targets) = np.bincount(pair_of, weights), np.divmod(pairs, len(right.tops))
    leaving, arriving = (
        _ends(flows, left, sources, right.tops[targets]),
        _ends(flows, right, targets, left.tops[sources]),
    )
    across = np.array([x - 1 + _BAR, x - 0.5, x - 0.5, x - _BAR])
    thickest, paths = np.argsort(-flows, kind="stable")[:MOST_RIBBONS], []
    for flow in thickest:
        upper, lower = (np.column_stack([across, y]) for y in np.repeat([leaving[flow], arriving[flow]], 2, axis=0).T)
        paths.append(Path(np.vstack([upper, lower[::-1], upper[:1]]), _RIBBON))
    colours = [colour(_number(cluster, left)) for cluster in sources[thickest].tolist()]
    ribbons = PathCollection(paths, facecolors=colours, linewidths=0, alpha=0.35, rasterized=len(paths) > 100)
    ax.add_collection(ribbons, autolim=False)


def _ends(flows: np.ndarray, level: _Level, clusters: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
    """The top and bottom (flows, 2) of each flow on its cluster's bar, stacked in the order of their other ends."""
    order, totals = np.lexsort((other_ends, clusters)), np.bincount(clusters, flows)
    through = np.empty(len(flows))
    through[order] = np.cumsum(flows[order]) - (np.cumsum(totals) - totals)[clusters[order]]
    shares = np.column_stack([through - flows, through]) / totals[clusters, None]
    return level.tops[clusters, None] + shares * level.heights[clusters, None]
