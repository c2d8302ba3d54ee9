"""A result as text, for a terminal."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from ..result import Result
from . import verdict
from .text import capitalized, number, percent, printable

WIDTH = 100
MOST_KS = 12
MOST_FAILURES = 5
_MARKS = {"*": "best", "=": "tied with it", "d": "degenerate"}


def summary(result: Result) -> str:
    sections = [[_wrapped(sentence) for sentence in verdict.verdict(result)]]
    if len(verdict.scored(result)):
        sections[0].append(_wrapped(verdict.sizes_sentence(result, result.position())))
        sections.append(_labellings(result) if result.settings["labels"] else _grid(result))
    if len(result.findings["votes"]) > 1:
        votes = [_wrapped(f"{choice}: {', '.join(names)}", "  ") for choice, names in verdict.votes(result).items()]
        sections.append(["What each criterion would choose", *votes])
    failures = verdict.failures(result)
    if len(failures) > MOST_FAILURES:
        failures[MOST_FAILURES - 1 :] = ["The ranking's note column has the reasons for the other failures."]
    notes = [verdict.data_sentence(result), *map(printable, result.notes), *failures]
    sections.append(["Notes", *(_wrapped(note, "- ") for note in notes)])
    return "\n\n".join("\n".join(lines) for lines in sections)


def _wrapped(text: str, bullet: str = "") -> str:
    indent = "    " if bullet.isspace() else "  "
    return textwrap.fill(
        text, WIDTH, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def _cell(row: Any, column: str, first: bool) -> str:
    if row["status"] == "failed":
        return "failed"
    mark = "d" if row["status"] == "degenerate" else "*" if first else "=" if row["tied_with_best"] else " "
    if mark == "=" and column != "silhouette":
        mark = " "
    return (f"{row[column]:.3f}" if "silhouette" in column else number(row[column])) + mark


def _legend(cells: Sequence[str]) -> list[str]:
    used = {cell[-1] for cell in cells if cell != "failed"}
    return ["   ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used)]


def _grid(result: Result) -> list[str]:
    """Algorithms down and k across. Of many k, those that rank best."""
    ranking, criterion = result.ranking, result.settings["criterion"]
    column = criterion if criterion in ranking else "silhouette"
    rows = ranking[ranking["k"] > 0].to_dict("records")
    cells = {(row["algorithm"], row["k"]): _cell(row, column, at == 0) for at, row in enumerate(rows)}
    names = {each.algorithm: printable(each.algorithm, 24) for each in result.candidates if each.k}
    every_k = list(dict.fromkeys(k for _, k in cells))
    room = (WIDTH - max(map(len, names.values()))) // (max(map(len, cells.values())) + 1)
    ks = sorted(every_k[: min(room, MOST_KS)])
    table = [["", *(f"k={k} " for k in ks)]]
    table += [[shown, *(cells.get((name, k), "") for k in ks)] for name, shown in names.items()]
    heading = f"{capitalized(column)} by algorithm and k"
    if len(ks) < len(every_k):
        heading += f" (the {len(ks)} best of {len(every_k)} values of k; the ranking has all)"
    return [heading, *_aligned(table), *_legend([cell for (_, k), cell in cells.items() if k in ks])]


def _labellings(result: Result) -> list[str]:
    criterion = result.settings["criterion"]
    columns = list(dict.fromkeys([criterion if criterion in result.ranking else "silhouette", "silhouette"]))
    table = [["labelling", " clusters", "  noise", *(f"  {printable(name)} " for name in columns)]]
    for at, row in enumerate(verdict.scored(result).to_dict("records")):
        facts = printable(row["algorithm"], 40), str(row["n_clusters"]), percent(row.get("noise_share", 0))
        table.append([*facts, *(_cell(row, column, at == 0) for column in columns)])
    return [*_aligned(table), *_legend([cell for row in table[1:] for cell in row[3:]])]


def _columns_taken(text: str) -> int:
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _aligned(table: list[list[str]]) -> list[str]:
    """The first column to the left, the others to the right."""
    widths = [max(map(_columns_taken, column)) for column in zip(*table, strict=True)]
    lines = []
    for name, *cells in table:
        rest = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        lines.append(" ".join([name + " " * (widths[0] - _columns_taken(name)), *rest]).rstrip())
    return lines
