"""Column names: making them unique, finding the ones the user means, and telling an id by its name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from .wording import BadInput, listed

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ID_WORDS = {"id", "uuid", "guid", "uid"}
# Without a word break only a known noun makes an id: "userid", but not "humid" or "lipid".
_NOUNS = (
    "(account|case|cell|client|cust|customer|device|doc|employee|event|item|member|movie|object|order|passenger"
    "|patient|person|product|record|respondent|row|sample|session|store|student|subject|transaction|user)"
)
_JOINED_ID = re.compile(_NOUNS + "id")
_SERIAL = re.compile(rf"({_NOUNS}|invoice|policy|serial|ticket)(no|nr|num|number|key|code)|(tele)?phone(no|number)?")
_DATE_WORDS = {"date", "datum", "datetime", "timestamp", "dob"}
_ROW_NUMBER = re.compile(r"unnamed: 0(\.\d+)?|index|idx|level_0|row|row[ _.]?(names?|number|num|no)")


def unique_names(names: Iterable[Any]) -> list[str]:
    """Trimmed strings. Blank and repeated names are filled in and numbered as pandas does."""
    taken: dict[str, None] = {}
    for position, raw in enumerate(names):
        name = base = str(raw).strip() or f"Unnamed: {position}"
        copies = 0
        while name in taken:
            copies += 1
            name = f"{base}.{copies}"
        taken[name] = None
    return list(taken)


def is_row_number_name(name: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(name.lower()))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [""]


def is_serial_name(name: str) -> bool:
    """Weaker than an id's name: `cell_number` may be a count."""
    return bool(_SERIAL.fullmatch("".join(_words(name))))


def is_date_name(name: str) -> bool:
    words = _words(name)
    return bool({words[0], words[-1]} & _DATE_WORDS) and not {"to", "since", "until", "from"} & set(words)


def is_id_name(name: str) -> bool:
    words = _words(name)
    return bool({words[0], words[-1]} & _ID_WORDS or _JOINED_ID.fullmatch(name.lower()))


def resolve(wanted: Any, names: Sequence[str], keyword: str) -> list[str]:
    """The columns that an option means: one or several names, or positions."""
    if wanted is None:
        return []
    known, found = set(names), []
    for item in [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted:
        if (name := str(item).strip()) in known:
            found.append(name)
        elif isinstance(item, Integral) and not isinstance(item, bool) and -len(names) <= int(item) < len(names):
            found.append(names[int(item)])
        else:
            raise BadInput(f"{keyword} names {name!r}, but there is no such column. There are: {listed(names, 40)}.")
    return list(dict.fromkeys(found))
