"""A table's rows as clean blocks, and the first pass that decides how to clean them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask.delayed import Delayed

from ..data import Preparation, Rows, Settings, Survey, SurveyPlan, Window, first_plan, merge_surveys, prepare, survey
from ..metrics import Metric
from ..models import Block
from .given import GivenLabels
from .runner import task
from .table import Table, ranges

TRUTH = "\0truth"  # Among the given labels; no labelling of the user's has this name.
IN_PLACE_BYTES = 2**29  # Working copies up to this size stay in memory, if the data is there too.
STRIPE_ROWS = 2**15
STRIPE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Chunk:
    """Consecutive input rows, as read and as cleaned."""

    raw: Rows
    start: int
    kept: np.ndarray | None  # The positions that were not dropped, unless that is all of them.
    block: Block
    preparation: Preparation

    @staticmethod
    def of(
        raw: Rows, start: int | None, preparation: Preparation, metric: Metric, given: Mapping[str, np.ndarray]
    ) -> Chunk:
        """`start` is None for new data."""
        values, kept = preparation.apply(raw.values)
        rows = None if start is None else start + (np.arange(len(raw)) if kept is None else kept)
        given = {name: codes if kept is None else codes[kept] for name, codes in given.items()}
        return Chunk(raw, start or 0, kept, Block(metric.embed(values), rows, given), preparation)

    def stripes(self) -> Iterator[Block]:
        """The block in pieces whose distances to many centres take little memory; at least one."""
        block = self.block
        step = min(STRIPE_ROWS, max(STRIPE_BYTES // (block.values.shape[1] * block.values.itemsize), 256))
        for start, stop in ranges(len(block.values), step) or [(0, 0)]:
            rows = None if block.rows is None else block.rows[start:stop]
            yield Block(
                block.values[start:stop], rows, {name: codes[start:stop] for name, codes in block.given.items()}
            )

    @property
    def features(self) -> np.ndarray:
        """The block's rows in the user's units."""
        values = self.raw.values if self.kept is None else self.raw.values[self.kept]
        if len(self.preparation.columns) < values.shape[1]:
            values = values[:, list(self.preparation.columns)]
        if self.preparation.on_gaps == "impute":
            values = np.where(np.isnan(values), self.preparation.fill, values)
        return values

    def in_input_order(self, values: np.ndarray, dropped: Any) -> np.ndarray:
        """Spread the last axis of `values` from the block's rows over all of the chunk's."""
        if self.kept is None:
            return values
        spread = np.full((*values.shape[:-1], len(self.raw)), dropped, values.dtype)
        spread[..., self.kept] = values
        return spread


def _survey_block(window: Window, start: int, plan: SurveyPlan) -> Survey:
    return survey(window(False).values, start, plan)


def first_pass(table: Table, settings: Settings, seed: int) -> tuple[Preparation, Survey]:
    if not table.n_rows:
        raise ValueError(f"There are no rows in {table.source.name}.")
    schema = table.source.schema
    outcome: Preparation | SurveyPlan = first_plan(schema, table.n_rows, settings, seed)
    while isinstance(outcome, SurveyPlan):
        total = table.runner.reduce(merge_surveys, table.map(_survey_block, outcome), "Checking")
        outcome = prepare(total, outcome, schema, settings)
    return outcome, total


def _on_chunk(
    function: Callable[..., Any], window: Window, start: int, extra: bool, recipe: Any, names: list[str], *rest: Any
) -> Any:
    preparation, metric = recipe
    given = dict(zip(names, rest, strict=False))
    return function(Chunk.of(window(extra), start, preparation, metric, given), *rest[len(names) :])


def _values(chunk: Chunk) -> np.ndarray:
    return chunk.block.values


def _rows(chunk: Chunk) -> np.ndarray | None:
    return chunk.block.rows


def _count(chunk: Chunk) -> int:
    return len(chunk.block.values)


class Dataset:
    def __init__(
        self, table: Table, preparation: Preparation, metric: Metric, given: Mapping[str, GivenLabels] | None = None
    ) -> None:
        self.table, self.runner, self.preparation, self.given = table, table.runner, preparation, dict(given or {})
        self.metric = replace(metric, n_features=preparation.width)
        embedded = self.metric.embed(np.empty((0, preparation.width), preparation.dtype))
        self.n_rows, self.width, self.dtype = preparation.n_rows, embedded.shape[1], embedded.dtype
        self.row_bytes = self.width * self.dtype.itemsize
        self.in_place = self.runner.client is None and table.source.in_memory
        self._recipe = self.runner.constant((preparation, self.metric))

    def map(
        self, function: Callable[..., Any], *args: Any, extra: bool = False, step: int | None = None
    ) -> list[Delayed]:
        """A task `function(chunk, *args)` for each block, or for each `step` rows. `extra` reads ids and text too."""
        tasks = []
        for start, stop in self.table.blocks if step is None else ranges(self.table.n_rows, step):
            window, owner = self.table.window(start, stop)
            codes = [labels.codes(start, stop) for labels in self.given.values()]
            inputs = function, window, start, extra, self._recipe, list(self.given), *codes, *args
            tasks.append(task(_on_chunk, *inputs, near=owner, turn=start, name=function.__name__))
        return tasks

    def kept_rows(self) -> np.ndarray:
        """The row numbers that were not dropped."""
        return (
            np.concatenate(self.runner.compute(self.map(_rows)))
            if self.preparation.n_dropped
            else np.arange(self.n_rows)
        )

    @contextmanager
    def as_dask_array(self) -> Iterator[Any]:
        """The clean rows, for dask-ml. Inside the block, Dask computes on this run's cluster."""
        import dask
        import dask.array as da

        lengths = [stop - start for start, stop in self.table.blocks]
        if self.preparation.n_dropped:
            lengths = self.runner.compute(self.map(_count))
        blocks = zip(self.map(_values), lengths, strict=True)
        with dask.config.set({} if self.runner.client is None else {"scheduler": self.runner.client}):
            yield da.concatenate([da.from_delayed(block, (n, self.width), self.dtype) for block, n in blocks if n])
