"""A result as text."""

from ..result import Result


def summary(result: Result) -> str:
    return "\n".join([result.ranking.head(10).to_string(), *result.notes])
