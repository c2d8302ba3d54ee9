"""Any input as blocks of rows, and the first pass that decides how to clean and scale them."""

from .locations import redact
from .opening import open_source
from .preparation import Preparation
from .preparing import prepare
from .source import BATCH_BYTES, Part, ReadOptions, Rows, Schema, Source, Window
from .surveying import Settings, Survey, SurveyPlan, first_plan, merge_surveys, survey

__all__ = [
    "BATCH_BYTES",
    "Part",
    "Preparation",
    "ReadOptions",
    "Rows",
    "Schema",
    "Settings",
    "Source",
    "Survey",
    "SurveyPlan",
    "Window",
    "first_plan",
    "merge_surveys",
    "open_source",
    "prepare",
    "redact",
    "survey",
]
