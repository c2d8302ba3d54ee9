"""The top of a hierarchical algorithm's tree."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ...algorithms.hierarchy import Hierarchy
from ...candidates import Candidate
from ...result import Result
from .. import verdict
from ..palette import colour, ink
from .canvas import CHARACTER, GREY, LINE, finish, inscribe, label_ticks, panels, room


def has_tree(candidate: Candidate) -> bool:
    return candidate.model is not None and "tree" in candidate.model.details


def plot_dendrogram(result: Result, algorithm: str | None = None, k: int | None = None, *, ax: Any = None) -> Axes:
    """The last merges, coloured by cluster. By default, of the best candidate that has a tree."""
    trees = {(each.algorithm, each.k) for each in result.candidates if has_tree(each)}
    wanted = [key for key in verdict.keys(result.ranking) if algorithm in (None, key[0]) and k in (None, key[1])]
    candidate = result.candidate(*next((key for key in wanted if key in trees), (algorithm, k)))
    if not has_tree(candidate):
        raise ValueError(f"{candidate.algorithm!r} builds no tree. Use a linkage, such as ward, or diana.")
    merges, heights, leaf_sizes, clusters = _top(candidate.fitted.details["tree"], len(candidate.sizes))
    n_leaves, order = len(clusters), _leaf_order(merges, len(clusters))
    [ax] = panels(ax, 1, float(np.clip(0.8 + 0.205 * n_leaves, 5, 11.5)), 4)

    x, y, owner = np.argsort(order).astype(float), np.zeros(n_leaves), clusters.tolist()
    joins, colours, within = [], [], np.zeros(len(merges), bool)
    for step, ((left, right), height) in enumerate(zip(merges, heights, strict=True)):
        for side in (left, right):
            joins.append([(x[side], y[side]), (x[side], height), ((x[left] + x[right]) / 2, height)])
            colours.append(GREY if owner[side] is None else colour(owner[side]))
        within[step] = owner[left] is not None and owner[left] == owner[right]
        x[left], y[left], owner[left] = (x[left] + x[right]) / 2, height, owner[left] if within[step] else None
    ax.add_collection(LineCollection(joins, colors=colours, linewidths=1.5, rasterized=n_leaves > 200))
    top = heights.max(initial=0) or 1
    if within.any() and not within.all() and heights[within].max() < heights[~within].min():
        ax.axhline((heights[within].max() + heights[~within].min()) / 2, color="black", linestyle="--", linewidth=0.8)

    per_leaf, band = room(ax)[0] / n_leaves, 0.08 * top
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-2))
    counts, owners = np.diff(starts, append=n_leaves), clusters[order][starts]
    ax.broken_barh(
        list(zip(starts - 0.45, counts - 0.1, strict=True)), (-band, band), color=list(map(colour, owners)), lw=0
    )
    for start, count, cluster in zip(starts, counts, owners, strict=True):
        if count * per_leaf >= 0.9 * CHARACTER * len(str(cluster)) and cluster >= 0:
            inscribe(ax, start + count / 2 - 0.5, -band / 2, str(cluster), ink(cluster))
    ax.set(xlim=(-0.6, n_leaves - 0.4), ylim=(-band, 1.04 * top))
    largest = np.argsort(-leaf_sizes[order], kind="stable")  # They are labelled first, if room is short.
    label_ticks(
        ax.xaxis, largest, [f"{size:,.0f}" for size in leaf_sizes[order][largest]], LINE / per_leaf, rotation=90
    )
    ax.tick_params(axis="x", length=0)
    about = "Rows in each branch" + " (estimated)" * (candidate.rows_fitted < result.n_rows)
    finish(
        ax,
        f"Top of the tree: {verdict.title(result, (candidate.algorithm, candidate.k), 24)}",
        about,
        "Height",
        ["left"],
    )
    return ax


def _top(tree: dict[str, np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The merges, heights, leaf sizes and leaf clusters of a tree that was grown for a larger k than is shown."""
    top = Hierarchy.top(tree["merges"], tree["heights"], tree["sizes"], [count])
    return top.merges, top.heights, top.sizes, tree["clusters"][np.unique(top.leaf, return_index=True)[1]]


def _leaf_order(merges: np.ndarray, n_leaves: int) -> np.ndarray:
    """Left to right, so that no branches cross."""
    members = {leaf: [leaf] for leaf in range(n_leaves)}
    for left, right in merges:
        members[left] += members.pop(right)
    return np.concatenate(list(members.values()))
