"""Which candidates found the same partition. Other criteria use it to measure each partition once."""

from typing import Any

import numpy as np

from .base import Criterion, Evidence


def _same_groups(one: np.ndarray, other: np.ndarray) -> bool:
    """Clusters of equal size may be numbered in either order."""
    if np.array_equal(one, other):
        return True
    renamed = np.full(int(one.max()) + 2, -1)
    renamed[one] = other
    distinct = renamed[renamed >= 0]
    return renamed[-1] == -1 and np.array_equal(renamed[one], other) and len(set(distinct.tolist())) == len(distinct)


def first_finders(evidence: Evidence) -> np.ndarray:
    """For each candidate, the first one with the same cluster sizes and the same groups of kept rows."""
    if "first finders" not in evidence.memo:
        labels, by_sizes, firsts = evidence.kept.labels, dict[bytes, list[int]](), []
        for at, candidate in enumerate(evidence.candidates):
            alike = by_sizes.setdefault(candidate.sizes.tobytes(), [])
            firsts.append(next((other for other in alike if _same_groups(labels[other], labels[at])), at))
            if firsts[-1] == at:
                alike.append(at)
        evidence.memo["first finders"] = np.array(firsts)
    return evidence.memo["first finders"]


def _measure(evidence: Evidence) -> dict[str, Any]:
    groups: dict[int, list[tuple[str, int]]] = {}
    for first, candidate in zip(first_finders(evidence).tolist(), evidence.candidates, strict=True):
        groups.setdefault(first, []).append((candidate.algorithm, candidate.k))
    evidence.findings["same_partition"] = [group for group in groups.values() if len(group) > 1]
    return {}


same_partition = Criterion("same_partition", _measure, cheap=True, ranks=False)
