"""AIC and BIC of the partition, as a mixture of Gaussians with a variance per cluster and column."""

import numpy as np

from ..kernels.moments import Moments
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
    sums, n = Sums.of(evidence), evidence.n_rows
    varying = sums.varying
    least = np.maximum(_rounding_variance(evidence.kept.values), 1e-18 * sums.total.scatter[0] / n)[varying]

    def of(moments: Moments) -> float:
        scatter, counts = moments.scatter[:, varying], moments.counts[:, None]
        floor = np.maximum(scatter.sum(axis=0) / n * DOUBT_ROWS / (counts + DOUBT_ROWS), least)
        per_row = (np.log(2 * np.pi * np.maximum(scatter / counts, floor)) + 1).sum(axis=1)
        return moments.counts @ (per_row - 2 * np.log(moments.counts / n))

    return sums.per_candidate(of), sums.k * (2 * varying.sum() + 1) - 1


def _twostep_deviance(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """SPSS TwoStep's, on standardised columns. It has no mixing weights, so overlapping clusters get split."""
    sums = Sums.of(evidence)
    varying = sums.varying
    overall = sums.total.scatter[0, varying] / evidence.n_rows

    def of(moments: Moments) -> float:
        return moments.counts @ np.log1p(moments.scatter[:, varying] / moments.counts[:, None] / overall).sum(axis=1)

    return sums.per_candidate(of), 2 * varying.sum() * sums.k


def _penalised(name: str) -> Criterion:
    fit = _twostep_deviance if name.startswith("twostep") else _deviance

    def measure(evidence: Evidence) -> dict[str, np.ndarray]:
        if fit.__name__ not in evidence.memo:
            evidence.memo[fit.__name__] = fit(evidence)
        deviance, parameters = evidence.memo[fit.__name__]
        return {name: deviance + parameters * (2 if name.endswith("aic") else np.log(evidence.n_rows))}

    return Criterion(name, measure, smaller(name), cheap=True, honours=has_coordinates)


aic, bic, twostep_aic, twostep_bic = map(_penalised, ("aic", "bic", "twostep_aic", "twostep_bic"))
