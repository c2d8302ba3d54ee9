"""The four commands. Each gets the flags that were given, under the names of the library's keywords."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import api
from ..criteria import choose_criteria
from ..data.locations import Location, locate
from ..engine.checkpoint import open_checkpoint
from ..engine.clusters import ClusterChoice, open_client
from ..engine.places import Place
from ..engine.plan import EXACT_ROWS
from ..engine.session import keeping_scratch, open_table
from ..engine.workers import check_paths
from ..engine.writing import RowLabels
from ..kernels.jit import announcing_compilation
from ..outputs import check_page_target
from ..report import printable, spreadsheet_safe
from ..request import Request, choose_algorithms, cluster_counts
from ..result import Result
from .folders import LocalFolder, RemoteFolder, results_folder
from .label_files import LabelFile

RANKING, REPORT, SMALL_LABELS, LARGE_LABELS = "ranking.csv", "report.html", "labels.csv", "labels.parquet"
Flags = dict[str, Any]


def compare(flags: Flags) -> None:
    choose_algorithms(flags.get("algorithms"), Request.of(flags).distance)  # Before a cluster is waited for.
    cluster_counts(flags.get("k", 2))
    if not flags.pop("dry_run", False):
        _rank(api.compare, flags)
        return
    choice = _cluster_choice(flags)
    if flags.pop("json", False):
        raise ValueError("--dry-run has no ranking for --json to print. Leave one of them out.")
    flags.pop("out", None)
    if choice.is_batch:  # No job is submitted: one local worker of the same size stands in.
        choice = replace(choice, cluster="local", workers=None if choice.memory_limit is None else 1)
    with _cluster(choice, locate(flags["data"], flags.get("storage_options")), None) as client:
        print(api.plan(**flags, client=client))


def evaluate(flags: Flags) -> None:
    _rank(partial(api.evaluate, labels={name: name for name in flags.pop("labels")}), flags)


def predict(flags: Flags) -> None:
    choice, options, out = _cluster_choice(flags), flags.get("storage_options"), flags.pop("out")
    data, progress, overwrite = flags.pop("data"), flags.pop("progress", None), flags.pop("overwrite", False)
    result = results_folder(flags.pop("saved"), options).load()
    candidate = result.candidate(flags.pop("algorithm", None), flags.pop("k", None))
    origin, files, target = result.new_input(data, flags), locate(data, options), Place.of(out, options)
    _refuse_to_mix(data, target, options)
    in_parts = out.endswith("/")
    if in_parts:
        name, parent = target.path.rpartition("/")[2], results_folder(target.parent, options)
        parent.check([name])
    elif LabelFile.at(target).holds_something_else() and not overwrite:
        raise ValueError(f"{target.name} exists and does not hold labels. Choose another name, or add --overwrite.")
    target.parent.make_folder()
    with (
        _cluster(choice, files, target.parent if in_parts else None) as client,
        open_table(origin.source, client, progress) as table,
    ):
        labels = RowLabels(table, origin, candidate)
        if in_parts:
            with parent.publishing(name) as place:
                labels.write_parts(place)
        else:
            LabelFile.at(target).write(labels)
    print(f"Labelled {table.n_rows:,} rows by {printable(candidate.algorithm)} with k={candidate.k}: {target.name}")


def report(flags: Flags) -> None:
    folder = results_folder(flags["saved"], flags.get("storage_options"))
    with announcing_compilation():
        page = _page(folder.load())
    if "out" in flags:
        target = Place.of(flags["out"], flags.get("storage_options"))
        check_page_target(target.name, target.exists())
        target.parent.make_folder()
        target.write(page)
    else:
        target = folder.place / REPORT
        with folder.publishing(REPORT) as place:
            place.write(page)
    print(f"Wrote {target.name}")


def _cluster_choice(flags: Flags) -> ClusterChoice:
    return ClusterChoice(**{each.name: flags.pop(each.name) for each in fields(ClusterChoice) if each.name in flags})


@contextmanager
def _cluster(choice: ClusterChoice, inputs: Sequence[Location], output: Place | None) -> Iterator[Any]:
    with announcing_compilation(), open_client(choice) as client:
        if not choice.is_local:
            check_paths(client, inputs, output)
        yield client


def _refuse_to_mix(data: Sequence[str], output: Place, options: Any) -> None:
    for source in (Place.of(each, options) for each in data):
        if source.is_local == output.is_local and f"{output.path}/".startswith(f"{source.path}/"):
            raise ValueError(f"{output.name} is part of the input {source.name}. Write somewhere else.")


def _rank(sweep: Callable[..., Result], flags: Flags) -> None:
    choice, options, as_json = _cluster_choice(flags), flags.get("storage_options"), flags.pop("json", False)
    request = Request.of(flags)
    choose_criteria([request.criterion, *request.extra_criteria], request.distance, "truth" in flags)
    files = locate(flags["data"], options)
    folder = results_folder(flags.pop("out"), options) if "out" in flags else None
    # A checkpoint's lock also keeps other runs out of the folder around it. The last one is used.
    checkpoints = [folder.place / "checkpoint"] if folder else []
    checkpoints += [Place.of(flags.pop("checkpoint"), options)] if "checkpoint" in flags else []
    with ExitStack() as stack:
        for place in checkpoints:
            _refuse_to_mix(flags["data"], place, options)
        if folder:
            folder.check([RANKING, REPORT, SMALL_LABELS, LARGE_LABELS])
        for place in {place.path: place for place in checkpoints}.values():
            flags["checkpoint"] = stack.enter_context(open_checkpoint(place))
        if folder:
            folder.place.remove_unfinished()
        client = stack.enter_context(_cluster(choice, files, folder.place if folder else None))
        stack.enter_context(keeping_scratch())
        result = sweep(**flags, client=client)
        try:
            written = _write(result, folder) if folder else []
        finally:  # The ranking is worth seeing even if the disk is full.
            print(_json(result.ranking) if as_json else result, flush=True)
    if folder:
        print(f"Wrote {', '.join(written)} and the saved result to {folder.place.name}", file=sys.stderr)
    if result.best.status == "failed":
        raise RuntimeError(f"Every candidate failed. The first reason: {result.best.note}")


def _write(result: Result, folder: LocalFolder | RemoteFolder) -> list[str]:
    """All is made before anything is replaced, so that a failure cannot pair a new result with old labels."""
    with ExitStack() as stack:
        written = []

        def place_for(name: str) -> Place:
            written.append(name)
            return stack.enter_context(folder.publishing(name))

        place_for(RANKING).write(spreadsheet_safe(result.ranking).to_csv(index=False).encode())
        if result.best.status != "failed" and result.origin is not None:
            with open_table(result.origin.source) as table:
                labels = RowLabels(table, result.origin, result.candidate())
                if table.n_rows <= EXACT_ROWS:
                    LabelFile(place_for(SMALL_LABELS), ",", None).write(labels)
                else:
                    labels.write_parts(place_for(LARGE_LABELS))
        place_for(REPORT).write(_page(result))
        folder.save(result)
    for stale in {SMALL_LABELS, LARGE_LABELS} - set(written):
        folder.discard(stale)
    return written


def _page(result: Result) -> bytes:
    return str(result.report()).encode()


def _json(ranking: pd.DataFrame) -> str:
    """Strict JSON, so null stands for NaN and infinity. Numbers keep every digit, unlike in `to_json`."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value

    rows = [{name: plain(value) for name, value in row.items()} for row in ranking.to_dict("records")]
    return "[\n" + ",\n".join(json.dumps(row, allow_nan=False) for row in rows) + "\n]"
