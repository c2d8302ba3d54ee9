"""What the plots share: making axes, and placing text that stays text and does not overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

FONT = 9
CHARACTER = 0.66 * FONT  # The width of a digit, in points, and a little more.
LINE = 1.25 * FONT
GREY = "#666666"
# For anything that may hold a user's text, so that $x$ is not typeset.
_VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
TEXT: dict[str, Any] = _VERBATIM | {"fontsize": FONT}


def panels(ax: Any, count: int, width: float, height: float, across: int = 4) -> list[Axes]:
    """The caller's axes, or new ones of this size in inches, in the caller's empty figure or a new one."""
    if ax is not None and not isinstance(ax, Figure):
        axes = list(np.ravel(ax))
        if len(axes) < count:
            raise ValueError(f"This plot has {count} panels, but ax holds {len(axes)}. Pass {count}, or leave ax out.")
        return axes[:count]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    down = -(-count // across)
    across = -(-count // down)
    ax.set_size_inches(width * across, height * down)
    ax.set_layout_engine("constrained")
    return [ax.add_subplot(down, across, at + 1) for at in range(count)]


def one_or_all(axes: Sequence[Axes]) -> Any:
    return axes[0] if len(axes) == 1 else np.array(axes)


def room(ax: Axes) -> tuple[float, float]:
    """The width and height in points, before any layout that is yet to come."""
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def finish(ax: Axes, title: str, x: str = "", y: str = "", frame: Sequence[str] = ("left", "bottom")) -> None:
    ax.set_title(title, loc="left", fontsize=FONT + 1, **_VERBATIM)
    ax.set_xlabel(x, **TEXT)
    ax.set_ylabel(y, **TEXT)
    ax.tick_params(labelsize=FONT)
    for side, spine in ax.spines.items():
        spine.set_visible(side in frame)


def spaced(positions: Any, extent: Any) -> list[int]:
    """Which labels to draw so that none overlap. Earlier ones go first; `extent` is in the units of `positions`."""
    positions, chosen = np.asarray(positions, float), list[int]()
    extent = np.broadcast_to(extent, positions.shape)
    for at in range(len(positions)):
        if (np.abs(positions[chosen] - positions[at]) >= (extent[chosen] + extent[at]) / 2).all():
            chosen.append(at)
    return chosen


def label_ticks(axis: Any, positions: Any, labels: Sequence[str], extent: Any, **style: Any) -> None:
    chosen = spaced(positions, extent)
    axis.set_ticks([positions[at] for at in chosen], [labels[at] for at in chosen], **TEXT | style)


def inscribe(ax: Axes, x: float, y: float, text: str, ink: str, **style: Any) -> None:
    """Small text, centred on a shape."""
    ax.text(x, y, text, color=ink, fontsize=FONT - 1, ha="center", va="center", in_layout=False, **_VERBATIM, **style)


def whole_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **style: Any) -> None:
    """Beside the axes, unless `style` places it."""
    placed = style or {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-len(labels) // 20)}
    drawn = ax.legend(handles, ["."] * len(labels), frameon=False, fontsize=FONT, **placed)
    for text, label in zip(drawn.get_texts(), labels, strict=True):  # Passed above, "_a" would be left out.
        text.set(text=label, **TEXT)
