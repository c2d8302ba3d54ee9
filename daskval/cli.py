"""The `daskval` command's arguments. Nothing heavy is imported until they have been read."""

from __future__ import annotations

import argparse
import csv
import json
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from .version import __version__

BATCH_SYSTEMS = ("slurm", "pbs", "lsf", "sge", "htcondor")
_EITHER = argparse.BooleanOptionalAction


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A flag that is not given is not passed on, so the defaults are written once, in the library.
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        if "://" in message:
            from .data import redact

            message = redact(message)
        self.exit(2, f"daskval: error: {message}. See '{self.prog} --help'.\n")


def _cluster_counts(text: str) -> list[int]:
    counts: list[int] = []
    for piece in text.split(","):
        if match := re.fullmatch(r"\s*(\d{1,6})(?:(?:-|\.\.)(\d{1,6})(?::([1-9]\d*))?)?\s*", piece):
            span = range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if not match or not span:
            raise argparse.ArgumentTypeError(f"{text!r} is not like 5, 2-10, 3,5,8 or 10-50:5")
        counts += span
    return counts


def _names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _separator(text: str) -> str:
    return "\t" if text in ("\\t", "tab") else text


def _json_object(text: str) -> dict[str, Any]:
    try:
        if isinstance(options := json.loads(text), dict):
            return options
    except ValueError:
        pass
    raise argparse.ArgumentTypeError('it must be a JSON object, such as {"anon": true}')  # The text may be secret.


def _add_list(group: Any, *flags: str, metavar: str = "COL", **options: Any) -> None:
    group.add_argument(*flags, type=_names, action="extend", metavar=f"{metavar}[,{metavar}...]", **options)


def _add_files(parser: Any) -> None:
    parser.add_argument("data", nargs="+", metavar="FILE", help="files, folders, globs or URLs of one data set")


def _add_storage_options(group: Any) -> None:
    group.add_argument("--storage-options", type=_json_object, metavar="JSON", help="fsspec's options for URLs")


def _add_reading(parser: Any) -> None:
    group = parser.add_argument_group("reading files (detected unless given)")
    group.add_argument("--id-column", metavar="COL", help="the column that keys the labels")
    group.add_argument("--no-id-column", dest="id_column", action="store_false", help="take no column as an id")
    group.add_argument("--sep", type=_separator, help="the field separator, such as ';' or tab")
    group.add_argument("--decimal", metavar="MARK", help="'.' or ','")
    group.add_argument("--encoding", help="such as utf-8 or cp1252")
    group.add_argument("--header", action=_EITHER, help="whether the first row holds names")
    group.add_argument("--skip-rows", type=int, metavar="N", help="lines to pass over at the top")
    group.add_argument("--sheet", help="a workbook's sheet, or an array's name in HDF5 or Zarr")
    _add_storage_options(group)


def _add_ranking(parser: Any, scaled: str) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar="DIR", help="write the result, ranking, labels, report and checkpoint here")
    group.add_argument("--json", action="store_true", help="print the ranking as a JSON list, and nothing else")
    group.add_argument("--checkpoint", metavar="DIR", help="keep finished work here and resume from it")

    group = parser.add_argument_group("features and distance")
    _add_list(group, "--columns", help="cluster these columns only")
    _add_list(group, "--exclude", help="leave these columns out")
    group.add_argument("--missing", choices=("drop", "impute", "error"), help="rows with gaps (default: drop)")
    group.add_argument("--standardize", action=_EITHER, help=f"z-score the columns (default: {scaled})")
    group.add_argument("--pca", type=int, metavar="N", help="reduce to N components first")
    group.add_argument("--metric", help="euclidean (default), manhattan, cosine, gower, precomputed and others")
    group.add_argument("--p", type=float, help="Minkowski's exponent")

    group = parser.add_argument_group("scoring")
    group.add_argument("--criterion", metavar="NAME", help="what orders the ranking (default: silhouette)")
    _add_list(group, "--extra-criteria", metavar="NAME", help="costly criteria to add as columns")
    group.add_argument("--truth", metavar="COL", help="known groups to compare each candidate with")
    group.add_argument("--allow-degenerate", action="store_true", help="let a split that only peels off outliers win")
    group.add_argument("--exact", action=_EITHER, help="exact silhouettes (default: to 100,000 rows, or if cheap)")
    group.add_argument("--precision", type=float, metavar="WIDTH", help="half-width of an estimate (default: 0.002)")
    group.add_argument("--random-state", "--seed", type=int, metavar="N", help="(default: 0)")


def _add_running(parser: Any) -> None:
    group = parser.add_argument_group("where to run (default: DASK_SCHEDULER_ADDRESS, else this machine's threads)")
    place = group.add_mutually_exclusive_group()
    place.add_argument("--cluster", choices=("local", *BATCH_SYSTEMS), help="start workers here or as batch jobs")
    place.add_argument("--scheduler", metavar="ADDRESS", help="use a running Dask scheduler")
    place.add_argument("--scheduler-file", metavar="PATH", help="use the scheduler that wrote this file")
    group.add_argument("--workers", type=_positive, metavar="N", help="worker processes to start")
    group.add_argument("--threads", type=_positive, metavar="N", help="threads per worker")
    group.add_argument("--memory-limit", metavar="SIZE", help="memory per worker, such as 2GB")
    group.add_argument("--worker-timeout", metavar="TIME", help="give up after this long with no worker, such as 30m")
    group.add_argument("--progress", action=_EITHER, help="show progress bars (default: on a terminal)")
    group.add_argument("--verbose", action="store_true", help="show Dask's logs and full tracebacks")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="daskval", description="Which clustering algorithm, and how many clusters?")
    parser.add_argument("--version", action="version", version=f"daskval {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, usage: str, purpose: str) -> argparse.ArgumentParser:
        usage, description = f"daskval {name} {usage} [options]", f"{purpose.capitalize()}."
        return commands.add_parser(name, usage=usage, help=purpose, description=description)

    compare = command("compare", "FILE...", "fit each algorithm at each k, and rank the results")
    _add_files(compare)
    compare.add_argument("-k", "--k", type=_cluster_counts, action="extend", help="5, 2-10 (default), 3,5 or 10-50:5")
    _add_list(compare, "-a", "--algorithms", metavar="NAME", help="such as ward,pam or all (default: the eleven)")
    compare.add_argument("--fit-rows", type=int, metavar="N", help="most rows that a quadratic algorithm is fitted on")
    compare.add_argument("--dry-run", action="store_true", help="print the rows, passes, sampling and memory; stop")
    _add_ranking(compare, "tables, not arrays")

    evaluate = command("evaluate", "FILE... --labels COL[,COL...]", "rank labellings that were made elsewhere")
    _add_files(evaluate)
    _add_list(evaluate, "--labels", required=True, help="the columns that hold them")
    _add_ranking(evaluate, "no")

    predict = command("predict", "DIR FILE... --out FILE", "label new rows with a saved result")
    predict.add_argument("saved", metavar="DIR", help="what --out or result.save wrote")
    _add_files(predict)
    predict.add_argument("--out", required=True, metavar="FILE", help=".csv, .tsv, .parquet, or a folder/ for parts")
    predict.add_argument("-a", "--algorithm", metavar="NAME", help="(default: the best)")
    predict.add_argument("-k", "--k", type=int, help="(default: the best)")
    predict.add_argument("--overwrite", action="store_true", help="replace FILE even if it does not hold labels")

    for each in (compare, evaluate, predict):
        _add_reading(each)
        _add_running(each)

    report = command("report", "DIR", "write the report of a saved result")
    report.add_argument("saved", metavar="DIR", help="what --out or result.save wrote")
    report.add_argument("--out", metavar="FILE", help="(default: DIR/report.html)")
    report.add_argument("--verbose", action="store_true", help="show full tracebacks")
    _add_storage_options(report)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, 2 for bad input, or 1 for any other failure."""
    arguments = vars(build_parser().parse_args(argv))
    from .commands.process import run

    return run(arguments.pop("command"), arguments)
