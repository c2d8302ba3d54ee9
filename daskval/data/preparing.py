"""From the survey of all rows to the decisions: which columns and rows are used, and on what scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from . import scaling as scalings
from .preparation import Preparation
from .roles import COUNTER_ROWS, id_note
from .source import Schema
from .surveying import NOWHERE, Moments, Settings, Survey, SurveyPlan
from .wording import BadInput, listed, option, row_number

MOST_DROPPED = 0.2
# Beyond these magnitudes, sums of squares leave the range of the type.
_LIMITS = {"float32": (1e-12, 1e15), "float64": (1e-140, 1e140)}


def prepare(total: Survey, plan: SurveyPlan, schema: Schema, settings: Settings) -> Preparation | SurveyPlan:
    """The recipe for clean rows, or the plan of one more pass if this survey cannot settle it."""
    if total.n_rows == 0:
        raise BadInput("The data has no rows.")
    has_counter = schema.dtype_without_counter is not None and settings.may_leave_out(schema)
    has_counter = has_counter and total.n_rows >= COUNTER_ROWS and any(total.counter)
    used, notes = _choose_columns(total, schema, settings, has_counter)
    columns = np.flatnonzero(used)
    names = [schema.features[at] for at in columns]
    _refuse_bad_values(total, columns, names, settings)

    on_gaps = settings.on_gaps
    if on_gaps == "drop" and (total.gaps_ignored[used].any() or total.gaps_dropped[~used].any()):
        return replace(plan, required=used)
    gaps = total.n_rows - total.every.count[columns]
    moments = Moments(*(getattr(total.kept, field.name)[columns] for field in fields(Moments)))
    sample = total.sample[:, columns].astype(np.float64)
    fill = np.full(len(columns), np.nan)
    if on_gaps == "drop":
        notes += _notes_on_dropped(total, gaps, names)
        sample = sample[~np.isnan(sample).any(axis=1)]
    elif on_gaps == "impute":
        fill = _medians(sample, moments, names)
        if gaps.any():
            if settings.whiten and plan.fill is None:
                everywhere = np.zeros(len(used))
                everywhere[columns] = fill
                return replace(plan, fill=everywhere)
            notes.append(
                f"{gaps.sum():,} missing values were replaced by their column's median: {_blame(gaps, names)}."
            )
            ends = np.where(gaps > 0, fill, moments.low)
            moments += Moments(gaps, ends, ends, fill, np.zeros(len(fill)), np.zeros(len(fill), bool))
            sample = np.where(np.isnan(sample), fill, sample)

    scaling = _choose_scaling(moments, sample, names, [schema.kinds[at] for at in columns], schema, settings)
    notes += scaling.notes
    projections: tuple[tuple[np.ndarray, np.ndarray], ...] = ()
    if total.products is not None:
        covariance = total.products[np.ix_(columns, columns)] / max(1, total.n_kept - 1)
        matrix = scalings.whitening(covariance, scaling.scale)
        projections = ((np.zeros(len(columns)), matrix),)
        if matrix.shape[1] < len(columns):
            notes.append(
                f"The covariance is singular, so Mahalanobis distances use the {matrix.shape[1]} directions "
                f"in which the {len(columns)} columns vary."
            )
    elif not settings.gower and not settings.raw and settings.scale_by_default:
        notes += scalings.dominance_notes(moments, scaling, names)
    dtype = (has_counter and schema.dtype_without_counter) or schema.dtype
    return Preparation(
        features=tuple(names),
        columns=tuple(columns.tolist()),
        n_rows=total.n_kept,
        n_dropped=total.n_rows - total.n_kept,
        dtype="float64" if settings.gower or settings.whiten or not _fits_float32(moments, scaling) else dtype,
        notes=tuple(notes),
        scaling=scaling.phrase,
        id_position=0 if has_counter and schema.id_column is None else None,
        on_gaps=on_gaps,
        fill=fill,
        center=scaling.center,
        scale=scaling.scale,
        projections=projections,
    )


def _choose_columns(
    total: Survey, schema: Schema, settings: Settings, has_counter: bool
) -> tuple[np.ndarray, list[str]]:
    used = np.ones(len(schema.features), bool)
    notes: list[str] = []
    if not settings.may_leave_out(schema):
        return used, notes
    if has_counter:
        used[0] = False
        name = schema.features[0]
        notes.append(id_note(name) if schema.id_column is None else f"Left out as it counts the rows: {name!r}.")
    count = total.every.count
    constant = (total.every.low == total.every.high) & (total.first_infinity == NOWHERE) & (not settings.keep_constant)
    for reason, unfit in (("over half empty", 2 * count < total.n_rows), ("constant", constant)):
        unfit = unfit & used
        if unfit.sum() == used.sum():
            unfit[np.where(used, count, -1).argmax()] = False
        if unfit.any():
            used &= ~unfit
            notes.append(f"Left out as {reason}: {listed(schema.features[at] for at in np.flatnonzero(unfit))}.")
    return used, notes


def _refuse_bad_values(total: Survey, columns: np.ndarray, names: Sequence[str], settings: Settings) -> None:
    def first(rows: np.ndarray) -> str | None:
        at = int(rows[columns].argmin())
        return None if rows[columns[at]] == NOWHERE else f"Column {names[at]!r}, {row_number(rows[columns[at]])}"

    if place := first(total.first_infinity):
        raise BadInput(f"{place} holds an infinite value. Correct it, or mark it as missing.")
    if settings.on_gaps == "error" and (place := first(total.first_gap)):
        remedy = "Fill it in or remove the row" if settings.raw else f"Set {option('missing')} to 'drop' or 'impute'"
        raise BadInput(f"{place} has a missing value (NaN). {remedy}.")
    low, high = total.every.low[columns], total.every.high[columns]
    tiny, huge = _LIMITS["float64"]
    size = np.where(high >= low, np.maximum(-low, high), 0)
    if size.max() > huge:
        raise BadInput(
            f"Column {names[int(size.argmax())]!r} holds values as large as {size.max():.3g}, whose squares overflow. "
            "Rescale it, or mark them as missing if they stand for that."
        )
    vanishing = (high > low) & (size < tiny)
    if vanishing.any() and (not settings.raw or size.max() < tiny):
        name = names[int(vanishing.argmax())]
        raise BadInput(f"Column {name!r} holds values so small that their squares vanish. Rescale it.")


def _blame(gaps: np.ndarray, names: Sequence[str]) -> str:
    worst = [at for at in np.argsort(-gaps, kind="stable").tolist() if gaps[at]]
    shown = ", ".join(f"{names[at]!r} ({gaps[at]:,})" for at in worst[:5])
    return shown + (f" and {len(worst) - 5:,} more" if len(worst) > 5 else "")


def _notes_on_dropped(total: Survey, gaps: np.ndarray, names: Sequence[str]) -> list[str]:
    dropped = total.n_rows - total.n_kept
    count = f"{dropped:,} of {total.n_rows:,} rows"
    if dropped > MOST_DROPPED * total.n_rows:
        raise BadInput(
            f"{count} ({dropped / total.n_rows:.0%}) have a missing value, which is too many to drop. The gaps are in "
            f"{_blame(gaps, names)}. Leave those columns out with {option('exclude')}, fill the gaps with "
            "missing='impute' (--missing impute), or use metric='gower', which allows gaps."
        )
    return [f"Dropped {count} for missing values; their label is -1. Gaps: {_blame(gaps, names)}."] if dropped else []


def _medians(sample: np.ndarray, moments: Moments, names: Sequence[str]) -> np.ndarray:
    if not moments.count.all():
        name = names[int(moments.count.argmin())]
        raise BadInput(f"Column {name!r} has no values to impute from. Leave it out with {option('exclude')}.")
    seen = ~np.isnan(sample).all(axis=0)
    medians = moments.mean.copy()
    if seen.any():
        medians[seen] = np.nanmedian(sample[:, seen], axis=0)
    # A column with two values must not gain a third.
    commoner = np.where(moments.mean - moments.low > moments.high - moments.mean, moments.high, moments.low)
    return np.where(moments.between, medians, commoner)


def _choose_scaling(
    moments: Moments, sample: np.ndarray, names: Sequence[str], kinds: Sequence[str], schema: Schema, settings: Settings
) -> scalings.Scaling:
    if settings.raw:
        return scalings.unscaled(len(names))
    if settings.gower:
        return scalings.gower_scaling(moments, kinds)
    if settings.whiten:
        return replace(scalings.z_scores(moments), phrase="whitened")
    if settings.standardize:
        return scalings.z_scores(moments)
    if settings.standardize is None and settings.scale_by_default and schema.is_table:
        return scalings.table_scaling(moments, sample, names)
    return scalings.unscaled(len(names))


def _fits_float32(moments: Moments, scaling: scalings.Scaling) -> bool:
    ends = (np.array([moments.low, moments.high]) - scaling.center) / scaling.scale
    tiny, huge = _LIMITS["float32"]
    return bool(np.abs(ends).max() < huge and not 0 < (ends[1] - ends[0]).max() < tiny)
