"""The criteria for choosing among candidates, one to a file. They see arrays only: no Dask, and no files."""

from collections.abc import Sequence

from ..discovery import defined_in
from ..metrics import Metric
from .base import Criterion, Evidence

__all__ = ["CRITERIA", "Criterion", "Evidence", "choose_criteria", "register_criterion"]

_BUILT_IN = defined_in(__name__, Criterion)
CRITERIA: dict[str, Criterion] = {"silhouette": _BUILT_IN["silhouette"], **_BUILT_IN}


def register_criterion(criterion: Criterion) -> Criterion:
    """Make a criterion available by its name."""
    if criterion.name in _BUILT_IN:
        raise ValueError(f"There is a built-in criterion named {criterion.name!r}. Choose another name.")
    CRITERIA[criterion.name] = criterion
    return criterion


def choose_criteria(named: Sequence[str], metric: Metric, has_truth: bool) -> list[Criterion]:
    """The cheap criteria and the named ones, each after those that it needs. The first named orders the ranking."""
    chosen: dict[str, Criterion] = {}

    def add(criterion: Criterion) -> None:
        if criterion.name not in chosen and criterion.honours(metric) and (has_truth or not criterion.needs_truth):
            for name in criterion.needs:
                add(CRITERIA[name])
            chosen[criterion.name] = criterion

    for name in named:
        if name not in CRITERIA:
            raise ValueError(f"Unknown criterion {name!r}. Use one of {', '.join(CRITERIA)}.")
        if not CRITERIA[name].honours(metric):
            raise ValueError(f"The {name} criterion is not defined under the {metric.name} metric. Use silhouette.")
        if CRITERIA[name].needs_truth and not has_truth:
            raise ValueError(f"The {name} criterion compares with known groups. Pass them as truth (--truth).")
    if not CRITERIA[named[0]].ranks:
        raise ValueError(f"{named[0]} is a finding, and cannot order the ranking. Name it in extra_criteria instead.")
    for criterion in CRITERIA.values():
        if criterion.cheap or criterion.name in named:
            add(criterion)
    return list(chosen.values())
