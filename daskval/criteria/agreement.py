"""Agreement with known groups, from each candidate's contingency table. Noise is one more cluster."""

from collections.abc import Callable
from math import comb

import numpy as np

from ..kernels.indices import information_by_chance
from .base import Criterion, Evidence


def _pairs(counts: np.ndarray) -> int:
    """In Python's integers: products of pair counts overflow 64 bits from about 80,000 rows."""
    return sum(comb(count, 2) for count in counts[counts > 1].tolist())


def adjusted_rand_index(table: np.ndarray) -> float:
    both, rows, columns = _pairs(table), _pairs(table.sum(axis=1)), _pairs(table.sum(axis=0))
    pairs = comb(int(table.sum()), 2)
    most = (rows + columns) * pairs - 2 * rows * columns
    return 2 * (both * pairs - rows * columns) / most if most else 1.0


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _mean_entropy(table: np.ndarray) -> float:
    return (_entropy(table.sum(axis=1)) + _entropy(table.sum(axis=0))) / 2


def _information(table: np.ndarray) -> float:
    return max(2 * _mean_entropy(table) - _entropy(table), 0.0)


def _beyond(table: np.ndarray, by_chance: float = 0.0) -> float:
    most = _mean_entropy(table) - by_chance
    return (_information(table) - by_chance) / most if most > 1e-14 else 1.0


def _adjusted_information(table: np.ndarray) -> float:
    sizes = (table.sum(axis=axis, dtype=np.float64) for axis in (1, 0))
    return _beyond(table, information_by_chance(*(each[each > 0] for each in sizes)))


def _against_truth(name: str, index: Callable[[np.ndarray], float], cheap: bool = True) -> Criterion:
    def measure(evidence: Evidence) -> dict[str, list[float]]:
        tables = (candidate.measured.contingency for candidate in evidence.candidates)
        return {name: [np.nan if table is None or not table.any() else index(table) for table in tables]}

    return Criterion(name, measure, cheap=cheap, needs_truth=True)


adjusted_rand = _against_truth("adjusted_rand", adjusted_rand_index)
mutual_information = _against_truth("mutual_information", _information)
normalized_mutual_information = _against_truth("normalized_mutual_information", _beyond)
adjusted_mutual_information = _against_truth("adjusted_mutual_information", _adjusted_information, cheap=False)
