"""A map of the rows in two dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...result import Result
from .. import verdict
from ..palette import STYLES, colour, ink, marker
from ..projection import plane
from ..sample import thinned
from .canvas import CHARACTER, GREY, LINE, finish, inscribe, legend, panels, room

MOST_POINTS = 4000
MOST_IN_LEGEND = 12
MOST_TAGS = 100
_MARKER_SCALES = {"^": 1.25, "v": 1.25, "s": 0.9, "D": 0.9}  # So that all markers cover about the same area.
# Where a tag may go if its own place is taken, in tag sizes, nearest first.
_SHIFTS = sorted(((x, y) for x in range(-3, 4) for y in range(-4, 5)), key=lambda shift: np.hypot(*shift))


def plot_clusters(
    result: Result,
    algorithm: str | None = None,
    k: int | None = None,
    *,
    columns: Sequence[Any] | None = None,
    ax: Any = None,
) -> Axes:
    """The kept rows on their two principal axes, or on two `columns` in the data's own units."""
    at = result.position(algorithm, k)
    candidate, view, (positions, weights) = (
        result.candidates[at],
        plane(result, columns),
        thinned(result, at, MOST_POINTS),
    )
    placed = np.isfinite(view.places[positions]).all(axis=1)
    positions, weights = positions[placed], weights[placed]
    labels, (places, pinned) = result.kept.labels[at][positions], _zoomed(view.places[positions], weights)
    names, few = [*verdict.cluster_names(result, at, 16), "noise"], len(candidate.sizes) <= MOST_IN_LEGEND
    [ax] = panels(ax, 1, *((5.8, 4.2) if few else (7.5, 6.5)))

    clusters = np.unique(labels)  # Noise first, and the smallest clusters last, on top.
    size = float(np.clip(70 / np.sqrt(len(labels) + 1), 2.2, 5))
    style = {"linestyle": "", "alpha": 0.85, "rasterized": len(labels) > 500}
    looks = np.where(labels < 0, -1, labels.astype(np.int64) % STYLES)
    lines = [
        ax.plot(
            *places[looks == c].T,
            color=colour(c),
            marker=marker(c),
            ms=size * _MARKER_SCALES.get(marker(c), 1),
            mew=0.8 * (c < 0),
            **style,
        )[0]
        for c in np.unique(looks)
    ]
    if few and lines:
        legend(ax, lines, [names[c] for c in clusters])
        for handle in ax.get_legend().legend_handles:
            handle.set(markersize=6, alpha=1)
    else:
        _tag(ax, {c: np.median(places[labels == c], axis=0) for c in clusters[clusters >= 0][:MOST_TAGS]}, names)
    remarks = [f"a sample of {len(labels):,} rows"] * (len(labels) < result.n_rows)
    remarks += [f"{pinned:,} far out, drawn at the edge"] * bool(pinned)
    title = verdict.title(result, (candidate.algorithm, candidate.k), 30)
    finish(ax, title, "\n".join(filter(None, [view.titles[0], "; ".join(remarks).capitalize()])), view.titles[1])
    if not view.titles[1]:
        ax.set_yticks([])
    ax.locator_params(axis="x", nbins=5)
    return ax


def _zoomed(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Where a few rows would squeeze the rest into a corner, they are moved in. Also returns how many were."""
    if not len(places):
        return places, 0
    low, high = np.quantile(places, [0.01, 0.99], axis=0, weights=weights, method="inverted_cdf")
    span = high - low
    margin = np.where((np.ptp(places, axis=0) > 5 * span) & (span > 0), 0.4 * span, np.inf)
    inside = np.clip(places, low - margin, high + margin)
    return inside, int((inside != places).any(axis=1).sum())


def _tag(ax: Axes, centres: dict[int, np.ndarray], names: Sequence[str]) -> None:
    """Name each cluster in place, as colours alone cannot tell so many apart."""
    if not centres:
        return
    ax.margins(0.08)
    limits, extent = np.array([ax.get_xlim(), ax.get_ylim()]), np.array(room(ax))
    per_point, taken = np.ptp(limits, axis=1) / extent, np.empty((0, 4))
    for cluster, centre in centres.items():
        size = np.array([CHARACTER * len(names[cluster]) + 4, LINE + 2])
        for shift in _SHIFTS:
            spot = (centre - limits[:, 0]) / per_point + size * shift
            clear = (np.abs(taken[:, :2] - spot) >= (taken[:, 2:] + size) / 2 - 1e-6).any(axis=1).all()
            if clear and (size / 2 <= spot).all() and (spot <= extent - size / 2).all():
                taken = np.vstack([taken, [*spot, *size]])
                x, y = limits[:, 0] + spot * per_point
                if any(shift):
                    ax.plot([centre[0], x], [centre[1], y], color=GREY, linewidth=0.6, scalex=False, scaley=False)
                box = {"facecolor": colour(cluster), "edgecolor": "white", "linewidth": 0.6, "pad": 1.2}
                inscribe(ax, x, y, names[cluster], ink(cluster), bbox=box)
                break
