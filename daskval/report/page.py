"""A result as one HTML file that works offline."""

from __future__ import annotations

import html

from ..result import Result


def page(result: Result) -> str:
    return f'<!doctype html><meta charset="utf-8"><title>daskval</title><pre>{html.escape(result.summary())}</pre>'
