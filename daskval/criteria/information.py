"""AIC and BIC of the partition, as a mixture of Gaussians with a variance per cluster and column."""

import numpy as np

from .base import Criterion, Evidence, smaller
from .sums import Sums, has_coordinates

DOUBT_ROWS = 4  # A cluster of this many rows is credited with no less than half of the pooled variance.


def _rounding_variance(values: np.ndarray) -> np.ndarray:
    """Per column, step² / 12 for the smallest step between its values: what rounding to that step hides."""
    steps = np.diff(np.sort(values.T, axis=1), axis=1).astype(np.float64)
    smallest = steps.min(axis=1, where=steps > 0, initial=np.inf)
    return np.where(np.isfinite(smallest), smallest**2 / 12, 0)


def _deviance(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """-2 log-likelihood, and the number of parameters."""
    if "deviance" not in evidence.memo:
        sums, n = Sums.of(evidence), evidence.n_rows
        varying, counts = sums.varying, sums.counts[:, None]
        least = np.maximum(_rounding_variance(evidence.kept.values), 1e-18 * sums.total.scatter[0] / n)
        per_row = -2 * np.log(sums.counts / n)
        for columns in sums.varying_columns():
            scatter = sums.scatter[:, columns]
            pooled = np.repeat(sums.per_candidate(scatter) / n, sums.k, axis=0)
            floor = np.maximum(pooled * DOUBT_ROWS / (counts + DOUBT_ROWS), least[columns])
            per_row += (np.log(2 * np.pi * np.maximum(scatter / counts, floor)) + 1).sum(axis=1)
        evidence.memo["deviance"] = sums.per_candidate(sums.counts * per_row), sums.k * (2 * varying.sum() + 1) - 1
    return evidence.memo["deviance"]


def _twostep_deviance(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """SPSS TwoStep's, on standardised columns. It has no mixing weights, so overlapping clusters get split."""
    sums = Sums.of(evidence)
    per_row = np.zeros(len(sums.counts))
    for columns in sums.varying_columns():
        overall = sums.total.scatter[0, columns] / evidence.n_rows
        per_row += np.log1p(sums.scatter[:, columns] / sums.counts[:, None] / overall).sum(axis=1)
    return sums.per_candidate(sums.counts * per_row), 2 * sums.varying.sum() * sums.k


def _penalised(name: str) -> Criterion:
    def measure(evidence: Evidence) -> dict[str, np.ndarray]:
        deviance, parameters = (_twostep_deviance if name.startswith("twostep") else _deviance)(evidence)
        return {name: deviance + parameters * (2 if name.endswith("aic") else np.log(evidence.n_rows))}

    return Criterion(name, measure, smaller(name), cheap=True, honours=has_coordinates)


aic, bic, twostep_aic, twostep_bic = map(_penalised, ("aic", "bic", "twostep_aic", "twostep_bic"))
