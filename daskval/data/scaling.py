"""Where each column is centred, and what it is divided by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .surveying import Moments
from .wording import listed

GOWER_FALSE = -(2.0**60)
_MOSTLY = 0.95
_FENCE_SPANS = 2.0  # About ten standard deviations from the mean, for a normal column.
_EXTREME_DEPARTURE = 50.0
_TOLERATED_INFLATION = 1.25
_DOMINANT_SHARE = 0.9


@dataclass(frozen=True)
class Scaling:
    phrase: str
    center: np.ndarray
    scale: np.ndarray
    notes: tuple[str, ...] = ()


def unscaled(width: int) -> Scaling:
    return Scaling("unscaled", np.zeros(width), np.ones(width))


def z_scores(moments: Moments) -> Scaling:
    varies = moments.high > moments.low
    deviation = np.sqrt(np.where(varies, moments.squares / np.maximum(moments.count, 1), 1.0))
    return Scaling("z-scores", np.where(varies, moments.mean, moments.low), deviation)


def table_scaling(moments: Moments, sample: np.ndarray, names: Sequence[str]) -> Scaling:
    """Z-scores, except where a few rows would set a column's scale."""
    plain = z_scores(moments)
    center, scale = plain.center, plain.scale
    flags, sparse, guarded = [], [], []
    for at in np.flatnonzero(moments.high > moments.low).tolist():
        low, high = moments.low[at], moments.high[at]
        if not moments.between[at]:
            center[at], scale[at] = low, high - low
            flags.append(names[at])
            continue
        values = np.sort(sample[:, at])
        if len(values) < 10:
            continue
        few = max(len(values) // 50, min(5, len(values) // 10))
        bottom, usual, top = values[[few, len(values) // 2, -1 - few]]
        others = values[values != usual] - usual
        if bottom == top or len(others) <= (1 - _MOSTLY) * len(values):
            # As for a flag, a typical departure from the usual value counts 1, however rare it is.
            center[at] = usual
            if len(others):
                others = others[np.abs(others) <= _EXTREME_DEPARTURE * np.median(np.abs(others))]
            scale[at] = np.sqrt(np.mean(others**2)) if len(others) else max(high - usual, usual - low)
            sparse.append(names[at])
            continue
        margin = _FENCE_SPANS * (top - bottom)
        if low < bottom - margin or high > top + margin:
            inside = values[(values >= bottom - margin) & (values <= top + margin)]
            if scale[at] > _TOLERATED_INFLATION * inside.std():
                center[at], scale[at] = inside.mean(), inside.std()
                guarded.append(names[at])
    remarks = {
        "Columns with two values became 0 and 1": flags,
        "Columns that nearly always hold one value were scaled by the size of their other values": sparse,
        "A few extreme rows were kept, but did not count towards the scale of": guarded,
    }
    notes = [f"{remark}: {listed(columns)}." for remark, columns in remarks.items() if columns]
    return Scaling("z-scores", center, scale, tuple(notes))


def gower_scaling(moments: Moments, kinds: Sequence[str]) -> Scaling:
    """Numbers span 0 to 1, categories stay as they are, True is 0 and False is GOWER_FALSE."""
    is_number, is_flag = np.array(kinds) == "number", np.array(kinds) == "boolean"
    center = np.where(is_number & (moments.count > 0), moments.low, np.where(is_flag, 1.0, 0.0))
    span = np.where(is_number & (moments.high > moments.low), moments.high - moments.low, 1.0)
    return Scaling("Gower ranges", center, np.where(is_flag, -1 / GOWER_FALSE, span))


def whitening(covariance: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The matrix that gives scaled rows unit covariance, leaving out directions in which they do not vary."""
    variances, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
    real = variances > 1e-12 * len(scale) * variances[-1]
    if not real.any():
        return np.zeros((len(scale), 1))
    return np.ascontiguousarray((directions[:, real] / np.sqrt(variances[real]))[:, ::-1])


def dominance_notes(moments: Moments, scaling: Scaling, names: Sequence[str]) -> list[str]:
    spread = moments.squares / scaling.scale**2
    if len(names) < 2 or not spread.max() > _DOMINANT_SHARE * spread.sum() > 0:
        return []
    remedy = "standardize=True (--standardize) gives the columns equal weight"
    share = spread.max() / spread.sum()
    return [f"Column {names[spread.argmax()]!r} makes up {share:.0%} of the squared distance between rows; {remedy}."]
