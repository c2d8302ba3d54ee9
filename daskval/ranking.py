"""The ranking: each candidate's status, its row, and the order of the rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .algorithms import ALGORITHMS
from .candidates import Candidate

STATUSES = ("ok", "degenerate", "failed")
RARE_GROUP_ROWS = 20
RARE_GROUP_SILHOUETTE = 0.7


def only_peels(sizes: np.ndarray, silhouettes: np.ndarray, n_rows: int) -> bool:
    """Whether all clusters but the largest are mere outliers."""
    others = np.arange(len(sizes)) != sizes.argmax()
    sizeable = sizes >= max(2, min(0.05, 0.5 / max(int(np.count_nonzero(sizes)), 1)) * n_rows - 1e-9)
    rare_group = (sizes >= RARE_GROUP_ROWS) & (silhouettes >= RARE_GROUP_SILHOUETTE)
    return not (others & (sizeable | rare_group)).any()


def _row(candidate: Candidate, n_rows: int, allow_degenerate: bool) -> dict[str, object]:
    row = {"algorithm": candidate.algorithm, "k": candidate.k, "n_clusters": 0}
    row |= dict.fromkeys(["silhouette", "silhouette_low", "silhouette_high"], np.nan)
    row |= {"exact": False, "tied_with_best": False, "rows_fitted": candidate.rows_fitted}
    row |= {"smallest_cluster": 0, "largest_cluster": 0, "status": "failed", "note": candidate.failure}
    if candidate.failure:
        return row
    sizes, score, flaw = candidate.sizes, candidate.measured.score, candidate.fitted.flaw
    noise = 1 - sizes.sum() / n_rows
    if not flaw and only_peels(sizes, score.clusters, n_rows):
        others = int(sizes[1:].sum())
        flaw = f"It only splits {others:,} row{'s' * (others != 1)} off a cluster of {sizes[0]:,}."
        flaw = flaw if others < sizes[0] else "All clusters but the largest are too small to count."
    return row | {
        "n_clusters": len(sizes),
        "silhouette": score.overall,
        "silhouette_low": max(score.overall - score.margin, -1),
        "silhouette_high": min(score.overall + score.margin, 1),
        "exact": score.exact,
        "smallest_cluster": sizes[-1],
        "largest_cluster": sizes[0],
        "status": "degenerate" if flaw and not allow_degenerate else "ok",
        "note": f"{flaw} {f'{noise:.1%} of the rows are noise.' if noise else ''}".strip(),
        "noise_share": noise,
    }


def tabulate(candidates: Sequence[Candidate], n_rows: int, allow_degenerate: bool) -> pd.DataFrame:
    """A row per candidate, in their order."""
    table = pd.DataFrame([_row(candidate, n_rows, allow_degenerate) for candidate in candidates])
    return table if "noise_share" not in table or table["noise_share"].any() else table.drop(columns="noise_share")


def best_first(table: pd.DataFrame, merits: np.ndarray) -> np.ndarray:
    """Positions by status, then merit. Merits that differ only by rounding go by smaller k, then by algorithm."""
    merits = np.nan_to_num(merits, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    descending = np.argsort(-merits, kind="stable")
    steps = ~np.isclose(merits[descending][1:], merits[descending][:-1], rtol=1e-12, atol=1e-13)
    level = np.empty(len(table), int)
    level[descending] = np.cumsum([0, *steps])
    names = list(dict.fromkeys([*ALGORITHMS, *table["algorithm"]]))
    by_algorithm, by_status = (
        [names.index(name) for name in table["algorithm"]],
        list(map(STATUSES.index, table["status"])),
    )
    return np.lexsort(np.array([by_algorithm, table["k"], level, by_status]))


def ranked(table: pd.DataFrame, candidates: Sequence[Candidate], merits: np.ndarray, precision: float) -> pd.DataFrame:
    """The rows in order, with `tied_with_best` set. The table's index gives each row's place in `candidates`."""
    table = table.iloc[best_first(table, merits)].copy()
    scores = [candidates[at].measured.score for at in table.index[table["status"] == "ok"]]
    tied = [abs(score.overall - scores[0].overall) <= precision or score.may_equal(scores[0]) for score in scores]
    table["tied_with_best"] = tied + [False] * (len(table) - len(tied))
    return table.reset_index(drop=True)
