"""What the user should know about how a sweep was carried out."""

from __future__ import annotations

from collections.abc import Sequence

from .candidates import Candidate
from .engine.plan import Plan


def method_notes(plan: Plan, candidates: Sequence[Candidate]) -> list[str]:
    notes = []
    anchored = {
        each.algorithm: each.rows_fitted for each in candidates if not each.failure and each.rows_fitted < plan.n_rows
    }
    if anchored:
        notes.append(
            f"{', '.join(anchored)}: fitted on {max(anchored.values()):,} anchors, rows that stand for those nearest "
            f"to them. All {plan.n_rows:,} rows were then labelled and counted. fit_rows sets the number of anchors."
        )
    if plan.scoring == "sampled":
        notes.append(
            "Silhouettes are estimated from samples; silhouette_low and silhouette_high give each 95% interval. "
            "exact=True computes them in full."
        )
    return notes
