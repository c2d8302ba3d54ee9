"""Every candidate's per-cluster sums, from which a cheap criterion follows without a pass.

A candidate's noise is one more cluster here. So calling rows noise gains nothing over giving them a label.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.moments import Moments
from ..metrics import Metric
from .base import Evidence


def has_coordinates(metric: Metric) -> bool:
    return metric.has_coordinates


@dataclass(frozen=True)
class Sums:
    each: list[Moments]  # Per candidate.
    total: Moments  # All rows as one cluster.

    @staticmethod
    def of(evidence: Evidence) -> Sums:
        if "sums" not in evidence.memo:
            total = _total(evidence)
            each = [_with_noise(candidate.measured.moments, total) for candidate in evidence.candidates]
            evidence.memo["sums"] = Sums(each, total)
        return evidence.memo["sums"]

    def per_candidate(self, measure: Callable[[Moments], Any]) -> np.ndarray:
        return np.array([measure(moments) for moments in self.each])

    @cached_property
    def k(self) -> np.ndarray:
        return self.per_candidate(lambda moments: len(moments.counts))

    @cached_property
    def distortion(self) -> np.ndarray:
        return self.per_candidate(lambda moments: moments.scatter.sum())

    @property
    def varying(self) -> np.ndarray:
        """Which columns are not constant."""
        return self.total.scatter[0] > 0


def _as_one(moments: Moments) -> Moments:
    return moments.pooled(np.zeros(len(moments.counts)), 1)


def _about(values: np.ndarray, labels: np.ndarray, origin: np.ndarray) -> np.ndarray:
    gaps = values - origin
    return np.array([gaps.sum(axis=0), (gaps**2).sum(axis=0)])


def _total(evidence: Evidence) -> Moments:
    """It takes a pass only if every candidate has noise."""
    n = evidence.n_rows
    fullest = _as_one(max(evidence.candidates, key=lambda each: each.sizes.sum()).measured.moments)
    if fullest.counts[0] == n:
        return fullest
    sums, squares = evidence.scan(_about, fullest.means, "Measuring the noise")
    return Moments(np.array([n]), fullest.means + sums / n, np.maximum(squares - sums**2 / n, 0)[None])


def _with_noise(moments: Moments, total: Moments) -> Moments:
    if not (count := total.counts[0] - moments.counts.sum()):
        return moments
    rest = _as_one(moments)
    gap = (total.means - rest.means) * total.counts[0] / count  # From the clustered rows' mean to the noise's.
    scatter = total.scatter - rest.scatter - gap**2 * (count / total.counts[0] * rest.counts[0])
    return Moments(
        np.append(moments.counts, count),
        np.vstack([moments.means, rest.means + gap]),
        np.vstack([moments.scatter, np.maximum(scatter, 0)]),
    )
