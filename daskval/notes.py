"""What the user should know about how a sweep was carried out."""

from __future__ import annotations

from collections.abc import Sequence

from .candidates import Candidate
from .engine.plan import Plan


def method_notes(plan: Plan, candidates: Sequence[Candidate]) -> list[str]:
    live = [each for each in candidates if not each.failure]
    anchored = {each.algorithm: each.rows_fitted for each in live if each.rows_fitted < plan.n_rows}
    notes = [
        f"{', '.join(name for name in anchored if anchored[name] == count)}: fitted on {count:,} anchors, rows that "
        f"stand for those nearest to them. All {plan.n_rows:,} rows were then labelled and counted. "
        "fit_rows sets the number of anchors."
        for count in sorted(set(anchored.values()))
    ]
    remarks = {each.algorithm: each.fitted.details["note"] for each in live if "note" in each.fitted.details}
    notes += [f"{name}: {remark}" for name, remark in remarks.items()]
    if plan.scoring == "sampled":
        notes.append(
            "Silhouettes are estimated from samples; silhouette_low and silhouette_high give each 95% interval. "
            "exact=True computes them in full."
        )
    return notes
