"""The user's columns over the kept rows, as quantities or categories, and how they differ between clusters."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data import cells
from ..result import Result
from .text import number, percent, printable

_YEAR = 366 * 86400
LEAST_EFFECT = 0.5  # Standard deviations between a cluster and the other rows.
LEAST_SHARE_GAP = 0.2
LEAST_Z = 3.0  # So that chance in a small cluster is not read as a trait.
LEAST_CATEGORY_ROWS = 3  # Rarer values, such as people's names, describe no group.


@dataclass(frozen=True)
class Trait:
    strength: float  # In standard deviations.
    text: str


@dataclass(frozen=True)
class Quantities:
    """Columns that have a mean."""

    names: list[str]
    means: np.ndarray  # (clusters, columns)
    elsewhere: np.ndarray  # The means of the other clusters together.
    effects: np.ndarray  # The differences, in standard deviations of the column.
    dates: frozenset[str] = frozenset()
    levels: dict[str, list[str]] = field(default_factory=dict)

    def value(self, column: int, mean: float) -> Any:
        """A mean as the user would write it: a number, a date or an ordered category."""
        name = self.names[column]
        if name in self.dates:
            # Durations and times of day are read as seconds too, but stay near 0, which as a date is 1970.
            kind = pd.Timestamp if (np.abs(self.means[:, column]) > _YEAR).any() else pd.Timedelta
            return pd.NaT if np.isnan(mean) else kind(round(mean), unit="s")
        return self.levels[name][round(mean)] if name in self.levels and not np.isnan(mean) else mean

    def shown(self, column: int, mean: float) -> str:
        value = self.value(column, mean)
        return number(mean) if isinstance(value, float) or np.isnan(mean) else printable(value, 24)

    def traits(self, cluster: int, most: int) -> list[Trait]:
        effects, traits = self.effects[cluster], []
        for column in np.argsort(-np.abs(effects), kind="stable")[:most]:
            if abs(effects[column]) >= LEAST_EFFECT:
                ways = ("early", "late") if self.names[column] in self.dates else ("low", "high")
                mine, others = (self.shown(column, means[cluster, column]) for means in (self.means, self.elsewhere))
                text = f"{printable(self.names[column], 40)} {ways[int(effects[column] > 0)]} ({mine} vs {others})"
                traits.append(Trait(abs(effects[column]), text))
        return traits


def column_title(result: Result, name: str) -> str:
    return name if result.schema.is_table else f"column {name}"


def quantities(result: Result, at: int) -> Quantities:
    kept, schema, candidate = result.kept, result.schema, result.candidates[at]
    positions, sizes = np.array(result.preparation.columns), candidate.sizes
    chosen = [c for c in range(candidate.measured.means.shape[1]) if schema.kinds[positions[c]] != "category"]
    names = [column_title(result, schema.features[positions[c]]) for c in chosen]
    values, means = kept.raw[:, positions[chosen]].astype(np.float64), candidate.measured.means[:, chosen]
    carried_dates = [name for name in schema.carried if _is_date(result, name)]
    for name in carried_dates:
        seconds = cells.to_seconds(kept.extra[name]).to_numpy(zero_copy_only=False)[:, None]
        own = [_mean(seconds, kept.weights * (kept.labels[at] == c)) for c in range(len(sizes))]
        values, means = np.hstack([values, seconds]), np.hstack([means, own])
    deviations = np.sqrt(_mean((values - _mean(values, kept.weights)) ** 2, kept.weights))
    known = sizes[:, None] * ~np.isnan(means)
    sums = known * np.nan_to_num(means)
    with np.errstate(invalid="ignore", divide="ignore"):
        elsewhere = (sums.sum(axis=0) - sums) / (known.sum(axis=0) - known)
        varies = deviations > 1e-12 * np.abs(np.nan_to_num(means)).max(axis=0)
        effects = np.nan_to_num(np.where(varies, (means - elsewhere) / deviations, 0), posinf=0, neginf=0)
    levels = {name: rest for name, *rest in schema.levels}
    return Quantities(
        names + carried_dates, means, elsewhere, effects, frozenset([*schema.dates, *carried_dates]), levels
    )


def _is_date(result: Result, name: str) -> bool:
    """Of a column that is carried along but not clustered."""
    if result.kept.extra is None or name in result.schema.features:
        return False
    column = result.kept.extra[name]
    if cells.content_of(column) != "date" or pa.types.is_interval(column.type) or pa.types.is_duration(column.type):
        return False
    try:
        cells.to_seconds(column)
    except cells.StrayCell:
        return False
    return True


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each column, over the rows that have a value."""
    present = weights @ ~np.isnan(values)
    return weights @ np.nan_to_num(values) / np.where(present > 0, present, np.nan)


@dataclass(frozen=True)
class Category:
    name: str
    is_feature: bool
    commonest: list[Any]  # Per cluster.
    traits: list[Trait | None]  # Per cluster, the value that is most over-represented, if any is.


def categories(result: Result, at: int) -> list[Category]:
    kept, schema, found = result.kept, result.schema, []
    extra = set(() if kept.extra is None else kept.extra.column_names)
    features = {schema.features[c]: c for c in result.preparation.columns if schema.kinds[c] == "category"}
    others: list[str] = [name for name in (*schema.carried, result.settings.get("truth", "")) if name in extra]
    others = [name for name in others if not pa.types.is_temporal(kept.extra[name].type)]
    for name in dict.fromkeys([*features, *(name for name in others if not _is_date(result, name))]):
        if name in extra:
            codes, values = pd.factorize(cells.as_text(kept.extra[name]).to_pandas())
        else:  # Only hashes are known, so a value is named by a row that has it.
            codes = pd.factorize(kept.raw[:, features[name]])[0]
            values = [f"as in row {kept.rows[first]}" for first in np.unique(codes, return_index=True)[1]]
            values = values[int((codes < 0).any()) :]
        found.append(Category(name, name in features, *_compared(result, at, name, codes, list(values))))
    return found


def _compared(
    result: Result, at: int, name: str, codes: np.ndarray, values: list[Any]
) -> tuple[list[Any], list[Trait | None]]:
    labels, weights = result.kept.labels[at], result.kept.weights * (codes >= 0)
    codes, commonest, traits = np.maximum(codes, 0), list[Any](), list[Trait | None]()
    overall = np.bincount(codes, weights, len(values))
    for cluster in range(len(result.candidates[at].sizes)):
        members = np.flatnonzero((labels == cluster) & (weights > 0))
        mine = np.bincount(codes[members], weights[members], len(overall))
        commonest.append(values[mine.argmax()] if len(members) else None)
        traits.append(None)
        if len(members) < LEAST_CATEGORY_ROWS or (rest := overall.sum() - mine.sum()) < 0.5:
            continue
        shares, others = mine / mine.sum(), np.maximum(overall - mine, 0) / rest
        gaps = np.where(np.bincount(codes[members], minlength=len(overall)) >= LEAST_CATEGORY_ROWS, shares - others, 0)
        best = gaps.argmax()
        usual = overall[best] / overall.sum()
        deviation = np.sqrt(usual * (1 - usual))
        effective_rows = mine.sum() ** 2 / (weights[members] ** 2).sum()
        if gaps[best] >= LEAST_SHARE_GAP and gaps[best] * np.sqrt(effective_rows) >= LEAST_Z * deviation:
            text = f"{printable(name, 40)} = {printable(values[best], 40)}"
            text += f" ({percent(shares[best])} vs {percent(others[best])})"
            traits[-1] = Trait(gaps[best] / deviation, text)
    return commonest, traits
