"""A result as HTML: one file that works offline, or a few lines for a notebook."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..algorithms import ALGORITHMS
from ..request import Request
from ..result import Result
from ..version import __version__
from . import verdict
from .palette import colour
from .profile import describe
from .text import number, percent, printable

LEADERS = 5
MOST_RANKING_ROWS = 2000
MOST_PROFILE_ROWS = 200
MOST_MEANS = 10
NOTEBOOK_ROWS = 10
_NOTEBOOK_COLUMNS = ["algorithm", "k", "silhouette", "tied_with_best", "smallest_cluster", "largest_cluster", "status"]


@dataclass(frozen=True)
class Table:
    heads: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def _render(template: str, result: Result, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    notes = [verdict.data_sentence(result), *map(printable, result.notes), *verdict.failures(result)]
    sentences = verdict.verdict(result)
    sentences += [verdict.sizes_sentence(result, result.position())] if len(verdict.scored(result)) else []
    return environment.get_template(template).render(
        sentences=sentences, notes=notes, total=len(result.ranking), **values
    )


def notebook(result: Result) -> str:
    extra = [name for name in (result.settings["criterion"], "noise_share") if name in result.ranking]
    columns = list(dict.fromkeys([*_NOTEBOOK_COLUMNS[:3], *extra, *_NOTEBOOK_COLUMNS[3:]]))
    return _render("notebook.html", result, ranking=_table(result.ranking[columns].head(NOTEBOOK_ROWS)))


def page(result: Result) -> str:
    from . import pictures

    leaders = _leaders(result)
    panel_of = {key: at for at, leader in enumerate(leaders) for key in verdict.same_partition(result, leader)}
    ranking = result.ranking.head(MOST_RANKING_ROWS)
    data = str(result.settings.get("data", "the data"))
    script = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    return _render(
        "report.html",
        result,
        name=printable(re.sub(r"^.*[/\\](?=.)", "", data), 80),
        data=printable(data),
        version=__version__,
        ranking=_table(_telling_columns(ranking)),
        panels=[panel_of.get(key) for key in verdict.keys(ranking)],
        statuses=ranking["status"].tolist(),
        leaders=[_leader(result, key) | {"pictures": pictures.of_candidate(result, key)} for key in leaders],
        pictures=pictures.of_sweep(result),
        votes=verdict.votes(result),
        call=_call(result),
        settings={printable(name): printable(value) for name, value in result.settings.items()},
        n_kept=len(result.kept.rows),
        n_rows=result.n_rows,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _leaders(result: Result) -> list[verdict.Key]:
    """The best partitions, and the winner by consensus. Many clusters or columns take longer, so they get fewer."""
    bulk = max(result.ranking["n_clusters"].head(20).max() / 20, result.kept.raw.size / 2e6)
    leaders = verdict.leaders(result, LEADERS if bulk <= 1 else 3 if bulk <= 8 else 1)
    dissenter = verdict.dissenter(result)
    if dissenter and not set(verdict.same_partition(result, dissenter)) & set(leaders):
        leaders[max(len(leaders) - 1, 1) :] = [dissenter]
    return leaders


def _telling_columns(ranking: pd.DataFrame) -> pd.DataFrame:
    """Without intervals that have no width, and with the long notes last."""
    scored = ranking[ranking["status"] != "failed"]
    idle = ["silhouette_low", "silhouette_high"] * bool(scored["exact"].all())
    idle += ["n_clusters"] * bool((scored["n_clusters"] == scored["k"]).all())
    first = ["algorithm", "k", "silhouette", "status"]
    return ranking[[*first, *(name for name in ranking if name not in (*first, *idle, "note")), "note"]]


def _texts(column: pd.Series) -> list[str]:
    if column.dtype.kind == "b":
        return ["yes" if value else "no" for value in column]
    if column.dtype.kind in "iu":
        return ["" if pd.isna(value) else f"{value:,}" for value in column]
    if column.dtype.kind != "f":
        return ["" if value is None else printable(value, 300) for value in column]
    name = str(column.name)
    shown = percent if name.endswith("share") else "{:.3f}".format if "silhouette" in name else number
    return ["" if pd.isna(value) else shown(value) for value in column]


def _table(frame: pd.DataFrame) -> Table:
    heads = [printable(name).replace("_", " ") for name in frame.columns]
    cells = zip(*(_texts(column) for _, column in frame.items()), strict=True)
    return Table(heads, [dtype.kind in "iuf" for dtype in frame.dtypes], list(map(list, cells)))


def _leader(result: Result, key: verdict.Key) -> dict[str, Any]:
    at = result.position(*key)
    found, names = describe(result, at), verdict.cluster_names(result, at, 40)[:MOST_PROFILE_ROWS]
    numeric, row = found.quantities, result.ranking.iloc[verdict.keys(result.ranking).index(key)]
    telling = np.sort(np.argsort(-(numeric.effects**2).sum(axis=0), kind="stable")[:MOST_MEANS])
    others = verdict.same_partition(result, key)[1:]
    return {
        "title": verdict.title(result, key),
        "silhouette": verdict.silhouette_of(row),
        "remark": printable(row["note"]),
        "same": verdict.titles(result, others) if others else "",
        "clusters": [(name, colour(cluster)) for cluster, name in enumerate(names)],
        "n_clusters": len(found.facts),
        "facts": _table(found.facts.head(MOST_PROFILE_ROWS)),
        "traits": found.traits,
        "columns": [printable(numeric.names[column], 40) for column in telling],
        "n_columns": len(numeric.names),
        "means": [
            [(numeric.shown(c, numeric.means[cluster, c]), _shade(numeric.effects[cluster, c])) for c in telling]
            for cluster in range(len(names))
        ],
    }


def _shade(effect: float) -> str:
    return "" if abs(effect) < 0.5 else f"{'high' if effect > 0 else 'low'}{1 + (abs(effect) >= 1.25)}"


def _call(result: Result) -> str:
    """Python that repeats the run. What was an object, and cannot be written down, is named as a variable."""
    settings, defaults = result.settings, Request().recorded()
    given = {name: repr(settings[name]) for name, value in defaults.items() if settings.get(name, value) != value}
    given |= {"random_state": repr(settings.get("random_state"))}
    if settings.get("truth"):
        given["truth"] = repr(settings["truth"])
    elif any(each.measurement and each.measurement.contingency is not None for each in result.candidates):
        given["truth"] = "truth"
    if result.metric.name.startswith("callable "):
        given["metric"] = "metric"
    if settings["labels"]:
        from_columns = set(settings["labels"]) <= set(result.schema.label_columns)
        function, first = "evaluate", {"labels": repr(settings["labels"]) if from_columns else "labels"}
        given["standardize"] = repr(settings.get("standardize"))
    else:
        ks, names = settings["k"], settings["algorithms"]
        k = f"range({ks[0]}, {ks[-1] + 1})" if ks[-1] - ks[0] == len(ks) - 1 > 1 else repr(ks)
        function, first = (
            "compare",
            {"k": k, "algorithms": repr(names) if set(names) <= set(ALGORITHMS) else "algorithms"},
        )
    arguments = "".join(f"    {name}={printable(value)},\n" for name, value in (first | given).items())
    return f"daskval.{function}(\n    data,\n{arguments})"
