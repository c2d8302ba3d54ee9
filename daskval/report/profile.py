"""What each cluster is like."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..result import Result
from .columns import Category, Quantities, categories, quantities
from .sample import typical_rows

MOST_COLUMNS = 3
MOST_CATEGORIES = 2


@dataclass(frozen=True)
class Profile:
    facts: pd.DataFrame  # A row per cluster, by number.
    traits: list[list[str]]
    quantities: Quantities
    categories: list[Category]


def describe(result: Result, at: int) -> Profile:
    candidate, typical = result.candidates[at], typical_rows(result, at)
    score, sizes = candidate.measured.score, candidate.sizes
    facts: dict[str, Any] = {"size": sizes, "share": sizes / result.n_rows, "silhouette": score.clusters}
    if not score.exact:
        facts["silhouette_margin"] = score.cluster_margins
    for algorithm, k, stability in result.findings.get("stability", []):
        if (algorithm, k) == (candidate.algorithm, candidate.k):
            facts["stability"] = stability
    facts["typical_row"] = pd.arrays.IntegerArray(result.kept.rows[typical].astype(np.int64), typical < 0)
    if (ids := _ids(result, typical)) is not None:
        facts["typical_id"] = pd.Series(ids, dtype=object).where(typical >= 0, None)

    numeric, grouped, traits = quantities(result, at), categories(result, at), []
    for cluster in range(len(sizes)):
        marked = sorted(filter(None, (each.traits[cluster] for each in grouped)), key=lambda trait: -trait.strength)
        traits.append([trait.text for trait in (*numeric.traits(cluster, MOST_COLUMNS), *marked[:MOST_CATEGORIES])])
    return Profile(pd.DataFrame(facts), traits, numeric, grouped)


def _ids(result: Result, positions: np.ndarray) -> list[Any] | None:
    kept, name, counter = result.kept, result.schema.id_column, result.preparation.id_position
    if counter is not None:
        return kept.raw[positions, counter].astype(np.int64).tolist()
    return None if name is None or kept.extra is None else kept.extra[name].take(np.maximum(positions, 0)).to_pylist()


def profile(result: Result, at: int) -> pd.DataFrame:
    found, candidate = describe(result, at), result.candidates[at]
    columns: dict[str, Any] = {"distinctive": ["; ".join(traits) for traits in found.traits]}
    for column, name in enumerate(found.quantities.names):
        means = [found.quantities.value(column, mean) for mean in found.quantities.means[:, column]]
        columns[f"mean_{name.removeprefix('' if result.schema.is_table else 'column ')}"] = means
    columns |= {f"mode_{each.name}": each.commonest for each in found.categories if each.is_feature}
    table, names = found.facts.join(pd.DataFrame(columns)), list(candidate.names or range(len(found.facts)))
    if noise := result.n_rows - candidate.sizes.sum():
        row = {"size": noise, "share": noise / result.n_rows, "silhouette": 0.0, "distinctive": "noise"}
        table, names = pd.concat([table, pd.DataFrame([row])]), [*names, -1]
    return table.set_axis(pd.Index(names, name="cluster", tupleize_cols=False))
