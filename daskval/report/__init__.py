"""The summary, plots and HTML report. They read a Result and nothing else."""

from .text import printable, spreadsheet_safe

__all__ = ["printable", "spreadsheet_safe"]
