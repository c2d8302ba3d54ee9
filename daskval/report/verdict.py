"""What a result says, in sentences that the summary and the report share."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..criteria import CRITERIA
from ..result import Result
from .text import counted, joined, percent, printable

Key = tuple[str, int]
_SCALINGS = {
    "unscaled": "not scaled",
    "z-scores": "scaled to z-scores",
    "Gower ranges": "scaled by their ranges",
    "whitened": "whitened",
}


def keys(rows: pd.DataFrame) -> list[Key]:
    return list(zip(rows["algorithm"], rows["k"].tolist(), strict=True))


def scored(result: Result) -> pd.DataFrame:
    """The ranking without the candidates that failed."""
    return result.ranking[result.ranking["status"] != "failed"]


def title(result: Result, key: Key, most: int = 40) -> str:
    name = printable(key[0], most)
    return f"{name} ({counted(key[1], 'cluster')})" if result.settings["labels"] else f"{name} at k={key[1]}"


def titles(result: Result, members: list[Key]) -> str:
    """Several candidates, with a shared k said once."""
    if len({k for _, k in members}) > 1:
        return joined([title(result, key) for key in members], 5)
    names = joined([printable(name, 40) for name, _ in members], 12)
    return names if result.settings["labels"] else f"{names} at k={members[0][1]}"


def same_partition(result: Result, key: Key) -> list[Key]:
    """This candidate, then the others that found its partition."""
    groups = ([tuple(member) for member in group] for group in result.findings.get("same_partition", []))
    group = next((group for group in groups if key in group), [])
    return [key, *(other for other in keys(result.ranking) if other in group and other != key)]


def leaders(result: Result, count: int) -> list[Key]:
    """One candidate for each of the best partitions."""
    chosen: list[Key] = []
    seen: set[Key] = set()
    for key in keys(scored(result)):
        if key not in seen and len(chosen) < count:
            chosen.append(key)
            seen.update(same_partition(result, key))
    return chosen


def dissenter(result: Result) -> Key | None:
    """The winner by consensus, if it is a materially different partition from the best."""
    if not (consensus := result.findings.get("consensus")):
        return None
    key = consensus["algorithm"], consensus["k"]
    differs = consensus["differs"] or result.settings["criterion"] != "silhouette"  # "differs" is from its winner.
    return key if differs and keys(result.ranking)[0] not in same_partition(result, key) else None


def silhouette_of(row: Any) -> str:
    interval = "" if row["exact"] else f" (95% interval {row['silhouette_low']:.3f} to {row['silhouette_high']:.3f})"
    return f"{row['silhouette']:.3f}{interval}"


def cluster_names(result: Result, at: int, most: int = 24) -> list[str]:
    candidate = result.candidates[at]
    return [printable(name, most) for name in candidate.names or range(len(candidate.sizes))]


def verdict(result: Result) -> list[str]:
    """The most important sentence comes first."""
    best, sentences = result.best, []
    if result.has_structure is False:
        sentences.append(f"The data shows no clusters. {result.findings['structure']['why']}")
    if best["status"] == "failed":
        return [printable(each) for each in [*sentences, "No candidate is ok: every one failed."]]
    if best["status"] == "degenerate":
        sentences.append("No candidate is ok: those that could be fitted are all degenerate.")
    sentences += [_winner(result), _ties(result), _passed_over(result), _consensus(result)]
    return [printable(sentence) for sentence in sentences if sentence]


def _winner(result: Result) -> str:
    best, criterion = result.best, result.settings["criterion"]
    first, *others = same_partition(result, (best["algorithm"], int(best["k"])))
    doubtful = result.has_structure is False or best["status"] != "ok"
    opening = ("Highest ranked" if doubtful else "Best") + ("" if criterion == "silhouette" else f" by {criterion}")
    sentence = f"{opening}: {title(result, first)}, with a silhouette of {silhouette_of(best)}."
    if best["n_clusters"] != best["k"]:
        sentence += f" It found {counted(best['n_clusters'], 'cluster')}."
    if others:
        sentence += f" The same partition came from {titles(result, others)}."
    return f"{sentence} {best['note']}".strip()


def _ties(result: Result) -> str:
    ranking, by_silhouette = result.ranking, result.settings["criterion"] == "silhouette"
    same = same_partition(result, keys(ranking)[0])
    rivals = [key for key in keys(ranking[ranking["tied_with_best"]]) if key not in same]
    return f"Too close to call by silhouette: {titles(result, rivals)}." if rivals and by_silhouette else ""


def _passed_over(result: Result) -> str:
    rows, criterion = scored(result), CRITERIA.get(result.settings["criterion"])
    if criterion is None or result.best["status"] != "ok":
        return ""
    merits = np.nan_to_num(criterion.merits(rows.assign(status="ok")), nan=-np.inf)
    row = rows.iloc[int(merits.argmax())]
    if row["status"] != "degenerate":
        return ""
    return (
        f"Set aside as degenerate: {title(result, (row['algorithm'], row['k']))} would have won, with a silhouette "
        f"of {row['silhouette']:.3f}. {row['note']} allow_degenerate=True (--allow-degenerate) lets it."
    )


def _consensus(result: Result) -> str:
    if result.settings["criterion"] == "consensus":
        return result.findings.get("consensus", {}).get("why", "")
    if (key := dissenter(result)) is None or result.has_structure is False:
        return ""
    return f"The criteria together prefer {title(result, key)}. {result.findings['consensus']['why']}"


def data_sentence(result: Result) -> str:
    preparation, metric = result.preparation, result.metric
    rows = counted(result.n_rows, "row")
    if metric.name == "precomputed":
        return f"{rows}, with precomputed distances."
    scaling = _SCALINGS.get(preparation.scaling, preparation.scaling)
    reduced = f", reduced to {counted(preparation.width, 'component')}" if result.settings.get("pca") else ""
    distance = metric.name + (f" (p={metric.p:g})" if metric.p else "")
    columns = counted(len(preparation.features), "column")
    if result.schema.is_table and result.schema.has_names and len(preparation.features) <= 12:
        columns += f" ({', '.join(printable(name, 24) for name in preparation.features)})"
    return printable(f"{rows} x {columns}, {scaling}{reduced}; {distance} distance.")


def sizes_sentence(result: Result, at: int, most: int = 12) -> str:
    candidate = result.candidates[at]
    sizes = [f"{size:,}" for size in candidate.sizes]
    if candidate.names:
        sizes = [f"{name}: {size}" for name, size in zip(cluster_names(result, at), sizes, strict=True)]
    if len(sizes) > most:
        sizes[most - 1 :] = [f"and {len(sizes) - most + 1} more, down to {candidate.sizes[-1]:,}"]
    noise = result.n_rows - candidate.sizes.sum()
    return f"Cluster sizes: {' / '.join(sizes)}" + (
        f"; noise: {noise:,} ({percent(noise / result.n_rows)})." if noise else "."
    )


def votes(result: Result) -> dict[str, list[str]]:
    """The criteria that would choose each partition, by the title of its best candidate."""
    order, voters = keys(result.ranking), dict[str, list[str]]()
    for criterion, key in result.findings["votes"].items():
        spokesman = min(same_partition(result, tuple(key)), key=order.index)
        voters.setdefault(title(result, spokesman), []).append(printable(criterion))
    return dict(sorted(voters.items(), key=lambda item: -len(item[1])))


def failures(result: Result) -> list[str]:
    """A sentence for each reason."""
    failed = result.ranking[result.ranking["status"] == "failed"]
    sentences = []
    for reason, rows in failed.groupby("note", sort=False):
        who = joined([printable(name, 40) for name in rows["algorithm"].unique()], 4)
        where = "" if result.settings["labels"] or not rows["k"].all() else f" at k={_spans(rows['k'])}"
        sentences.append(f"{who}{where} failed: {printable(reason, 400)}")
    return sentences


def _spans(ks: pd.Series) -> str:
    values = np.unique(ks)
    runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
