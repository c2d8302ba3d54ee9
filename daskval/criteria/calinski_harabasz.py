"""The variance between clusters over the variance within them."""

import numpy as np

from .base import Criterion, Evidence, ratio
from .sums import Sums, has_coordinates


def _measure(evidence: Evidence) -> dict[str, np.ndarray]:
    sums = Sums.of(evidence)
    between = sums.per_candidate(lambda each: each.counts @ ((each.means - sums.total.means) ** 2).sum(axis=1))
    return {"calinski_harabasz": ratio(between * (evidence.n_rows - sums.k), sums.distortion * (sums.k - 1))}


calinski_harabasz = Criterion("calinski_harabasz", _measure, cheap=True, honours=has_coordinates)
