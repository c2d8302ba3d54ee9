"""The gap after the k-th eigenvalue of a neighbour graph's normalised Laplacian."""

import numpy as np

from ..algorithms.laplacian import Spectrum
from ..points import Points
from .base import Criterion, Evidence, then_by_silhouette

MOST_POINTS = 5000  # More points only resolve finer detail, and the gaps at small k shrink.


def _eigenvalues(points: Points, job: tuple[int, int]) -> tuple[np.ndarray, int]:
    count, seed = job
    few = points.thinned(MOST_POINTS, seed)
    return Spectrum.of(few, count).eigenvalues, len(few)


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    k = evidence.table["n_clusters"].to_numpy()
    ((eigenvalues, n_points),) = evidence.map(_eigenvalues, evidence.sample, [(k.max() + 1, evidence.seed)], "Eigengap")
    evidence.findings["eigenvalues"] = eigenvalues
    if n_points < evidence.n_rows:
        evidence.notes.append(f"eigengap comes from the neighbour graph of a sample of {n_points:,} rows.")
    # With as many clusters as distinct rows there is no next eigenvalue.
    roots = np.sqrt(np.append(eigenvalues, np.full(k.max() + 1 - len(eigenvalues), np.nan)))
    if roots[-1] == 0:
        evidence.notes.append(f"eigengap cannot choose: the neighbour graph has more than {k.max()} parts. Raise k.")
        roots[:] = np.nan
    # Eigenvalues spread out as they rise, so plain differences would favour the largest k.
    return {"eigengap": (roots[k] - roots[k - 1]) / np.sqrt(k)}


eigengap = Criterion("eigengap", _measure, lambda table: then_by_silhouette(table, table["eigengap"]))
