"""The partition that a person would draw: a weighted sum of a few measures, each a column of the ranking."""

from typing import Any

import numpy as np

from ..ranking import best_first
from .agreement import adjusted_rand_index
from .base import Criterion, Evidence
from .density import Graph, as_lengths, labelled_graph
from .path_silhouette import quick_path_silhouettes
from .same_partition import first_finders
from .stability import cross_table
from .sums import Sums

# benchmarks/choice.py fits such weights, and measures how they carry over to other data.
WEIGHTS = {
    "path_silhouette": 1.0,
    "cut_share": -0.7,
    "diversity": 2.0,
    "evenness": 0.7,
    "misfit": -0.8,
    "explained_variance": -0.8,  # Any cut earns some, so it takes back what mere slicing gains on the others.
}
WEIGHTS_WITHOUT_COORDINATES = {"path_silhouette": 1.0, "cut_share": -0.3, "diversity": 1.0, "evenness": 0.6}
CUT_FLOOR = 0.01  # Far below this share, a cut is as good as clean.
SAME_ENOUGH = 0.9  # The adjusted Rand index from which two partitions tell one story.
_Columns = dict[str, np.ndarray]
_PRAISE = {
    "path_silhouette": "follows the dense regions more closely (path silhouette {:.2f} against {:.2f})",
    "cut_share": "cuts fewer links between close neighbours ({:.1%} against {:.1%})",
    "diversity": "tells more of the rows apart (diversity {:.2f} against {:.2f})",
    "evenness": "has clusters of more even size (evenness {:.2f} against {:.2f})",
    "misfit": "fits better as a mixture of Gaussians (misfit {:.2f} against {:.2f})",
    "explained_variance": "does nearly as well with less slicing (explained variance {:.0%} against {:.0%})",
}


def term(name: str, values: np.ndarray, cut_floor: float = CUT_FLOOR) -> np.ndarray:
    """What the weight of a measure multiplies."""
    return np.log1p(values / cut_floor) if name == "cut_share" else values


def cut_shares(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """The share of neighbour links that each labelling cuts. Long links, as between outliers, hardly count."""
    lengths = as_lengths(graph.points, graph.distances)
    reach = np.median(lengths[:, -1]) or lengths[:, -1].mean() or 1
    strength = np.exp(-(np.minimum(lengths / reach, 6) ** 2)) * graph.points.weights[:, None]
    own, cut = np.ascontiguousarray(labels.T), np.zeros(len(labels))
    for link in range(lengths.shape[1]):
        cut += strength[:, link] @ ((own[graph.neighbours[:, link]] != own) | (own < 0))
    return cut / strength.sum()


def _gaussian_measures(evidence: Evidence) -> _Columns:
    """Misfit is the loss of BIC per row against the best candidate, squeezed into 0 to 1 for any number of columns."""
    bic, ok = evidence.table["bic"].to_numpy(), evidence.table["status"].to_numpy() == "ok"
    loss = np.maximum(bic - bic[ok if ok.any() else ...].min(), 0) / (2 * evidence.n_rows)
    sums = Sums.of(evidence)
    explained = 1 - sums.distortion / (sums.total.scatter.sum() or 1)
    return {"misfit": np.sqrt(loss / (1 + loss)), "explained_variance": explained}


def _measures(evidence: Evidence) -> _Columns:
    graph, labels = labelled_graph(evidence)
    distinct, of_candidate = np.unique(first_finders(evidence), return_inverse=True)
    counts = np.array([len(each.sizes) for each in evidence.candidates])
    starts, sizes = np.cumsum(counts) - counts, np.concatenate([each.sizes for each in evidence.candidates])
    shares = sizes / np.repeat(np.add.reduceat(sizes, starts), counts)
    return {
        "path_silhouette": quick_path_silhouettes(evidence),
        "cut_share": cut_shares(graph, labels[distinct])[of_candidate],
        "diversity": 1 - np.add.reduceat(shares**2, starts),
        "evenness": -np.add.reduceat(shares * np.log(shares), starts) / np.log(np.maximum(counts, 2)),
    } | (_gaussian_measures(evidence) if evidence.metric.has_coordinates else {})


def _differ(evidence: Evidence, one: int, other: int) -> bool:
    kept, k = evidence.kept, len(evidence.candidates[one].sizes)
    table = cross_table(kept.labels[one], kept.labels[other], kept.weights, k)
    return adjusted_rand_index(table.round().astype(np.int64)) < SAME_ENOUGH


def _why(measures: _Columns, parts: _Columns, winner: int, rival: int) -> str:
    """The one or two measures that gave the winner most of its lead."""
    leads = {name: part[winner] - part[rival] for name, part in parts.items() if part[winner] > part[rival] + 1e-9}
    if len(leads) > 1:
        leads.pop("explained_variance", None)  # A counterweight, and the hardest to picture.
    names = [name for name in sorted(leads, key=lambda name: -leads[name]) if leads[name] > max(leads.values()) / 4]
    reasons = (_PRAISE[name].format(*measures[name][[winner, rival]]) for name in names[:2])
    return " and ".join(reasons) or "scores the same, and comes first in the order that breaks ties"


def _finding(evidence: Evidence, measures: _Columns, parts: _Columns, scores: np.ndarray) -> dict[str, Any]:
    """The winner is explained against the silhouette's if they differ, and else against the next that does."""
    table = evidence.table
    winner, *others = best_first(table, scores).tolist()
    by_silhouette = int(best_first(table, table["silhouette"].to_numpy())[0])
    differs, status = _differ(evidence, winner, by_silhouette), table["status"].to_numpy()
    rivals = (at for at in others if status[at] == status[winner] and _differ(evidence, winner, at))
    if (rival := by_silhouette if differs else next(rivals, None)) is None:
        why = "No other candidate in the running found a materially different partition."
    else:
        each = evidence.candidates[rival]
        title = f"{each.algorithm} at k={each.k}" if evidence.algorithms else each.algorithm
        why = f"Compared with {title}, it {_why(measures, parts, winner, rival)}."
    best, rows = evidence.candidates[winner], len(labelled_graph(evidence)[0].points)
    return {"algorithm": best.algorithm, "k": best.k, "why": why, "differs": differs, "rows": rows}


def _measure(evidence: Evidence) -> _Columns:
    # One partition gets one score, whatever its finders' sums rounded to.
    measures = {name: values[first_finders(evidence)] for name, values in _measures(evidence).items()}
    weights = WEIGHTS if evidence.metric.has_coordinates else WEIGHTS_WITHOUT_COORDINATES
    parts = {name: weights[name] * term(name, values) for name, values in measures.items()}
    scores = np.sum([*parts.values()], axis=0)
    evidence.findings["consensus"] = finding = _finding(evidence, measures, parts, scores)
    if finding["rows"] < evidence.n_rows:
        evidence.notes.append(f"The consensus measured path silhouettes and cut shares on {finding['rows']:,} rows.")
    return {"consensus": scores} | {name: values for name, values in measures.items() if name not in evidence.table}


consensus = Criterion("consensus", _measure, cheap=True, needs=("path_silhouette", "bic"))
