"""Whether the parts of a loaded result fit together. The kernels check no bounds, so this comes first."""

from __future__ import annotations

import numpy as np

from ..algorithms.gmm import Mixture
from ..candidates import Candidate
from ..models import Nearest
from ..result import Result

_RANKING_COLUMNS = {"algorithm", "k", "n_clusters", "silhouette", "exact", "tied_with_best", "status", "note"}


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"the {part} do not fit the rest")


def _within(indices: np.ndarray, low: int, high: int) -> bool:
    return indices.dtype.kind in "iu" and bool(((low <= indices) & (indices < high)).all())


def check_sound(result: Result) -> None:
    preparation, kept, candidates = result.preparation, result.kept, result.candidates
    width = len(preparation.columns)
    _require(_within(np.array(preparation.columns), 0, len(result.schema.features)), "columns")
    _require(preparation.dtype in ("float32", "float64") and len(preparation.features) == width, "columns")
    _require(preparation.fill.shape == preparation.center.shape == preparation.scale.shape == (width,), "scales")
    for mean, matrix in preparation.projections:
        _require(mean.shape == (width,) and matrix.ndim == 2 and len(matrix) == width, "projections")
        width = matrix.shape[1]

    ranking = result.ranking
    _require(_RANKING_COLUMNS.issubset(ranking.columns), "ranking's columns")
    listed = sorted(zip(ranking["algorithm"], ranking["k"], strict=True))
    _require(listed == sorted((each.algorithm, each.k) for each in candidates), "candidates")
    _require({"labels", "criterion", "precision"} <= result.settings.keys(), "settings")
    if all(each.failure for each in candidates):
        return

    n_kept, n_input = len(kept.rows), preparation.n_rows + preparation.n_dropped
    embedded = result.metric.embed(np.zeros((0, width))).shape[1]
    _require(kept.values.shape == (n_kept, embedded) and kept.values.dtype.kind == "f", "kept rows")
    _require(kept.raw.shape == (n_kept, len(result.schema.features)) and kept.weights.shape == (n_kept,), "kept rows")
    _require(_within(kept.rows, 0, n_input) and (kept.extra is None or len(kept.extra) == n_kept), "kept rows")
    _require(result.metric.name != "precomputed" or embedded == n_input, "distances")
    _require(kept.labels.shape == (len(candidates), n_kept), "labels")
    _require(result.all_labels is None or result.all_labels.shape == (len(candidates), n_input), "labels")
    for at, candidate in enumerate(candidates):
        if not candidate.failure:
            _check_candidate(result, candidate, at)


def _check_candidate(result: Result, candidate: Candidate, at: int) -> None:
    model, n_clusters, embedded = candidate.fitted, len(candidate.sizes), result.kept.values.shape[1]
    labellings = [model.table, result.kept.labels[at], *([] if result.all_labels is None else [result.all_labels[at]])]
    _require(all(_within(labels, -1, n_clusters) and labels.ndim == 1 for labels in labellings), "labels")
    _require(candidate.names is None or len(candidate.names) == n_clusters, "cluster names")
    _require(candidate.measured.score.clusters.shape == candidate.sizes.shape == (n_clusters,), "silhouettes")
    if isinstance(model.router, Nearest):
        refs, by_number = model.router.refs, result.metric.name == "precomputed"
        _require(refs.shape == (len(model.table), 1 if by_number else embedded) and len(refs), "anchors")
        _require(not by_number or _within(refs.astype(np.int64), 0, embedded), "anchors")
    elif isinstance(model.router, Mixture):
        mixture, cells = model.router, len(model.table)
        shapes = mixture.shares.shape, mixture.means.shape, mixture.whiteners.shape
        _require(shapes == ((cells,), (cells, embedded), (cells, embedded, embedded)), "mixture's components")
