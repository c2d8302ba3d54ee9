"""The first pass: what each range of rows adds to the knowledge that cleaning and scaling need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..kernels import hashing
from . import loops
from .roles import counts_rows
from .source import Schema
from .wording import BadInput, option

PILOT_ROWS = 20_000
PILOT_BYTES = 16 * 2**20
NOWHERE = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Settings:
    standardize: bool | None = None
    scale_by_default: bool = True  # The metric is one that scales tables.
    missing: str = "drop"
    keep_constant: bool = False  # Leaving out a constant column would change a distance.
    whiten: bool = False
    gower: bool = False
    raw: bool = False  # Keep every column, never scale, and refuse gaps.
    chosen: bool = False  # The user named the columns.

    def __post_init__(self) -> None:
        if self.missing not in ("drop", "impute", "error"):
            raise BadInput(f"{option('missing')} must be 'drop', 'impute' or 'error', not {self.missing!r}.")

    @property
    def on_gaps(self) -> str:
        """What happens to a missing value: drop, impute, error or keep."""
        if self.raw or self.missing == "error":
            return "error"
        return "keep" if self.gower else self.missing

    def may_leave_out(self, schema: Schema) -> bool:
        return schema.is_table and not self.chosen and not self.raw


@dataclass(frozen=True, eq=False)
class SurveyPlan:
    pilot_seed: int
    pilot_share: float
    # The columns in which a gap drops the row. None: each range guesses, taking those that are at least half full.
    required: np.ndarray | None
    covariance: bool = False
    fill: np.ndarray | None = None  # What stands in for gaps in the covariance.


@dataclass(frozen=True, eq=False)
class Moments:
    """Per column, over the values that are present."""

    count: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # Sum of squared deviations from the mean.
    between: np.ndarray  # Whether some value is neither the lowest nor the highest.

    @staticmethod
    def of(values: np.ndarray) -> Moments:
        count, low, high, total = loops.ranges(values)
        rough_mean = total / np.maximum(count, 1)
        drift, squares, between = loops.deviations(values, rough_mean, low, high)
        shift = drift / np.maximum(count, 1)
        return Moments(count.astype(np.int64), low, high, rough_mean + shift, squares - shift * drift, between > 0)

    def __add__(self, other: Moments) -> Moments:
        count, low, high = self.count + other.count, np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        share, step = other.count / np.maximum(count, 1), other.mean - self.mean
        ends = np.array([self.low, self.high, other.low, other.high])
        between = self.between | other.between | ((ends > low) & (ends < high)).any(axis=0)
        squares = self.squares + other.squares + step * share * self.count * step
        return Moments(count, low, high, self.mean + step * share, squares, between)


@dataclass(frozen=True, eq=False)
class Survey:
    n_rows: int
    n_kept: int
    digest: int
    every: Moments  # Over all rows.
    kept: Moments  # Over the rows with no gap in a required column.
    first_gap: np.ndarray  # Per column, a row number or NOWHERE.
    first_infinity: np.ndarray
    gaps_dropped: np.ndarray  # Per column, whether a gap in it dropped a row...
    gaps_ignored: np.ndarray  # ...and whether one did not.
    counter: tuple[bool, bool]  # Whether the first column counts the rows from 0, and from 1.
    sample: np.ndarray  # Drawn uniformly from all rows, as they were read.
    products: np.ndarray | None = None  # Sums of products of the kept rows' deviations...
    products_mean: np.ndarray | None = None  # ...from this mean.


def first_plan(schema: Schema, n_rows: int, settings: Settings, seed: int) -> SurveyPlan:
    width = len(schema.features)
    pilot_rows = min(PILOT_ROWS, max(16, PILOT_BYTES // (8 * width)))
    drops = settings.on_gaps == "drop"
    required = None if drops and settings.may_leave_out(schema) else np.full(width, drops)
    return SurveyPlan(hashing.stream(seed, "pilot"), pilot_rows / max(1, n_rows), required, settings.whiten)


@np.errstate(invalid="ignore", over="ignore")  # `prepare` reports infinities and overflow, with their place.
def survey(values: np.ndarray, first_row: int, plan: SurveyPlan) -> Survey:
    n_rows, width = values.shape
    every = kept = Moments.of(values)
    has_gaps = every.count < n_rows
    required = 2 * every.count >= n_rows if plan.required is None else plan.required
    first_gap, first_infinity = np.full((2, width), NOWHERE)
    complete = values
    if has_gaps.any():
        gaps = np.isnan(values)
        first_gap[has_gaps] = first_row + gaps[:, has_gaps].argmax(axis=0)
        if (has_gaps & required).any():
            complete = values[~gaps[:, has_gaps & required].any(axis=1)]
            kept = Moments.of(complete)
    for column in np.flatnonzero((every.low == -np.inf) | (every.high == np.inf)):
        first_infinity[column] = first_row + np.isinf(values[:, column]).argmax()
    drawn = hashing.uniform(plan.pilot_seed, np.arange(first_row, first_row + n_rows)) < plan.pilot_share
    return Survey(
        n_rows,
        len(complete),
        hashing.content_hash(values, first_row),
        every,
        kept,
        first_gap,
        first_infinity,
        has_gaps & required,
        has_gaps & ~required,
        counts_rows(values[:, 0], first_row),
        values[drawn],
        *(_products(complete, plan.fill) if plan.covariance else (None, None)),
    )


def _products(values: np.ndarray, fill: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    deviations = values.astype(np.float64)
    np.copyto(deviations, 0.0 if fill is None else fill, where=np.isnan(deviations))
    origin = deviations[:1].sum(axis=0)
    deviations -= origin
    shift = deviations.sum(axis=0) / max(1, len(values))
    deviations -= shift
    return deviations.T @ deviations, origin + shift


@np.errstate(invalid="ignore", over="ignore")
def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """The survey of consecutive ranges of rows, given in order."""
    return reduce(_merge, surveys)


def _merge(a: Survey, b: Survey) -> Survey:
    products = mean = None
    if a.products is not None and a.products_mean is not None:
        share, step = b.n_kept / max(1, a.n_kept + b.n_kept), b.products_mean - a.products_mean
        products = a.products + b.products + np.outer(step, step) * share * a.n_kept
        mean = a.products_mean + step * share
    return Survey(
        a.n_rows + b.n_rows,
        a.n_kept + b.n_kept,
        (a.digest + b.digest) % 2**64,
        a.every + b.every,
        a.kept + b.kept,
        np.minimum(a.first_gap, b.first_gap),
        np.minimum(a.first_infinity, b.first_infinity),
        a.gaps_dropped | b.gaps_dropped,
        a.gaps_ignored | b.gaps_ignored,
        (a.counter[0] and b.counter[0], a.counter[1] and b.counter[1]),
        np.concatenate([a.sample, b.sample]),
        products,
        mean,
    )
