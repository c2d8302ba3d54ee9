"""The partition that a person would draw: a weighted sum of a few measures, each a column of the ranking."""

from typing import Any

import numpy as np
import pandas as pd

from ..ranking import best_first
from .agreement import adjusted_rand_index
from .base import Criterion, Evidence
from .density import Graph, as_lengths, labelled_graph
from .path_silhouette import quick_path_silhouettes
from .same_partition import first_finders
from .stability import cross_table

WEIGHTS = {"path_silhouette": 1.0, "leakage": -3.5, "misfit": -0.3, "evenness": 2.0, "diversity": 0.7}
SAME_ENOUGH = 0.9  # The adjusted Rand index from which two partitions tell one story.
_PRAISE = {
    "path_silhouette": "follows the dense regions more closely",
    "leakage": "separates fewer close neighbours",
    "misfit": "describes the rows better",
    "evenness": "has clusters of more even size",
    "diversity": "tells more groups apart",
}


def cut_shares(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """The share of neighbour links that each labelling cuts. Long links, as between outliers, hardly count."""
    lengths = as_lengths(graph.points, graph.distances)
    reach = np.median(lengths[:, -1]) or lengths[:, -1].mean() or 1
    strength = np.exp(-(np.minimum(lengths / reach, 6) ** 2)) * graph.points.weights[:, None]
    own, cut = np.ascontiguousarray(labels.T), np.zeros(len(labels))
    for link in range(lengths.shape[1]):
        cut += strength[:, link] @ ((own[graph.neighbours[:, link]] != own) | (own < 0))
    return cut / strength.sum()


def _misfit(evidence: Evidence) -> np.ndarray:
    table = evidence.table
    rivals = table["status"].to_numpy() == "ok"
    if "bic" in table:
        loss = table["bic"].to_numpy() / (2 * evidence.n_rows)
    else:
        loss = -table["silhouette"].to_numpy()
    return np.sqrt(np.maximum(loss - loss[rivals if rivals.any() else ...].min(), 0))


def _measures(evidence: Evidence) -> dict[str, np.ndarray]:
    graph, labels = labelled_graph(evidence)
    distinct, of_candidate = np.unique(first_finders(evidence), return_inverse=True)
    counts = np.array([len(each.sizes) for each in evidence.candidates])
    starts, shares = np.cumsum(counts) - counts, np.concatenate([each.sizes for each in evidence.candidates]) * 1.0
    shares /= np.repeat(np.add.reduceat(shares, starts), counts)
    diversity = 1 - np.add.reduceat(shares**2, starts)
    return {
        "path_silhouette": quick_path_silhouettes(evidence),
        "leakage": np.sqrt(
            np.minimum(cut_shares(graph, labels[distinct])[of_candidate] / np.maximum(diversity, 1e-12), 1)
        ),
        "misfit": _misfit(evidence),
        "evenness": -np.add.reduceat(shares * np.log(shares), starts) / np.log(np.maximum(counts, 2)),
        "diversity": diversity,
    }


def _differ(evidence: Evidence, one: int, other: int) -> bool:
    kept, k = evidence.kept, len(evidence.candidates[one].sizes)
    table = cross_table(kept.labels[one], kept.labels[other], kept.weights, k)
    return adjusted_rand_index(table.round().astype(np.int64)) < SAME_ENOUGH


def _why(measures: dict[str, np.ndarray], winner: int, rival: int, title: str) -> str:
    leads = {name: WEIGHTS[name] * (values[winner] - values[rival]) for name, values in measures.items()}
    first, second = sorted(leads, key=leads.__getitem__, reverse=True)[:2]
    if leads[first] <= 0:
        return f"It ties with {title} on every measure."
    reasons = (
        f"{_PRAISE[name]} ({name} {measures[name][winner]:.2f} against {measures[name][rival]:.2f})"
        for name in [first, second][: 1 + (leads[second] > leads[first] / 4)]
    )
    return f"Compared with {title}, it {' and '.join(reasons)}."


def _finding(evidence: Evidence, measures: dict[str, np.ndarray], scores: np.ndarray) -> dict[str, Any]:
    """The winner is explained against the silhouette's if they differ, and else against the next that does."""
    table: pd.DataFrame = evidence.table
    winner, *others = best_first(table, scores).tolist()
    by_silhouette = int(best_first(table, table["silhouette"].to_numpy())[0])
    differs, status = _differ(evidence, winner, by_silhouette), table["status"].to_numpy()
    rivals = (at for at in others if status[at] == status[winner] and _differ(evidence, winner, at))
    if (rival := by_silhouette if differs else next(rivals, None)) is None:
        why = "No other candidate in the running found a materially different partition."
    else:
        each = evidence.candidates[rival]
        why = _why(measures, winner, rival, f"{each.algorithm} at k={each.k}")
    best, rows = evidence.candidates[winner], len(labelled_graph(evidence)[0].points)
    return {"algorithm": best.algorithm, "k": best.k, "why": why, "differs": differs, "rows": rows}


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    measures = _measures(evidence)
    scores = np.sum([WEIGHTS[name] * values for name, values in measures.items()], axis=0)
    evidence.findings["consensus"] = _finding(evidence, measures, scores)
    return {"consensus": scores} | {name: values for name, values in measures.items() if name not in evidence.table}


consensus = Criterion("consensus", _measure, cheap=True, needs=("path_silhouette", "bic"))
