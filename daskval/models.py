"""What a fit leaves behind: a model that can label any block of rows, or a step that wants one more pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .kernels.cells import cell_keys
from .metrics import Metric
from .plain import storable


@dataclass(frozen=True)
class Block:
    """Rows that are ready for the metric."""

    values: np.ndarray
    rows: np.ndarray | None  # Their row numbers in the input; None for new data.
    given: dict[str, np.ndarray] = field(default_factory=dict)  # The user's labels, as codes.
    _layouts: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def nearest(self, metric: Metric, sets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """`Metric.nearest`, with the rows laid out once for all the steps that scan them."""
        return metric.nearest(self.values, sets, self._layouts)


class Router(Protocol):
    """Sends each row to a cell. Models that share a router share that work."""

    def route(self, block: Block, metric: Metric) -> np.ndarray: ...


@storable
@dataclass(frozen=True, eq=False)
class Nearest:
    """The cell is the nearest of some centres, medoids or anchors."""

    refs: np.ndarray
    rows: np.ndarray | None = None  # Set if the references are all the rows: each is then its own cell.

    def searches(self, block: Block) -> bool:
        return self.rows is None or block.rows is None

    def route(self, block: Block, metric: Metric) -> np.ndarray:
        if self.rows is None or block.rows is None:
            return metric.nearest(block.values, [self.refs])[0][0]
        return np.searchsorted(self.rows, block.rows)


@storable
@dataclass(frozen=True, eq=False)
class Given:
    """The cell is a label that the user supplied."""

    name: str

    def route(self, block: Block, metric: Metric) -> np.ndarray:
        return block.given[self.name]


@storable
@dataclass(frozen=True, eq=False)
class Model:
    table: np.ndarray  # The cluster of each cell; -1 is noise.
    router: Router | None = None  # None: the cells are the fitted points, and other rows go to the nearest.
    details: dict[str, Any] = field(default_factory=dict)  # JSON values and arrays, for `result.details`.
    flaw: str = ""  # Why the fit is degenerate, if it is.
    all_rows: bool = False  # The fit went on from its sample to every row.

    @staticmethod
    def nearest(centres: np.ndarray, all_rows: bool = False, **details: Any) -> Model:
        return Model(np.arange(len(centres)), Nearest(centres), details, all_rows=all_rows)

    @property
    def n_clusters(self) -> int:
        return int(self.table.max()) + 1

    def renumbered(self, numbers: np.ndarray, order: np.ndarray) -> Model:
        """Cluster c becomes numbers[c]; `order` lists the old numbers in their new order."""
        details = dict(self.details)
        if "medoids" in details:
            details["medoids"] = details["medoids"][order]
        if "memberships" in details:
            unused = np.setdiff1d(np.arange(details["memberships"].shape[1]), order)
            details["memberships"] = details["memberships"][:, np.append(order, unused)]
        if "tree" in details:
            details["tree"] = details["tree"] | {"clusters": numbers[details["tree"]["clusters"]]}
        return replace(self, table=numbers[self.table], details=details)


@runtime_checkable
class Step(Protocol):
    """One more pass. The engine adds up `scan` over all rows, for all live steps in one read."""

    def scan(self, block: Block) -> np.ndarray: ...

    def advance(self, total: np.ndarray) -> Model | Step: ...


class Labeller:
    """Labels a block under many models, with one search for them all.

    Each router's cells are merged as far as its models allow, so that sums per cell stay small.
    """

    def __init__(self, models: Sequence[Model], metric: Metric) -> None:
        self.metric = metric
        self.routers: list[Any] = list({id(model.router): model.router for model in models}.values())
        position = {id(router): at for at, router in enumerate(self.routers)}
        self.router_of = [position[id(model.router)] for model in models]
        self.offsets = np.cumsum([0, *(max(model.n_clusters, 1) for model in models)])
        self.dtype = np.min_scalar_type(-int(np.diff(self.offsets).max()) - 1)
        self.merged: list[np.ndarray] = []
        self.tables: list[np.ndarray] = [model.table for model in models]
        for at in range(len(self.routers)):
            mine = [m for m, router in enumerate(self.router_of) if router == at]
            keys = cell_keys([self.tables[m] for m in mine])
            _, examples, merged = np.unique(keys, return_index=True, return_inverse=True)
            self.merged.append(merged.astype(np.int32))
            for m in mine:
                self.tables[m] = self.tables[m][examples].astype(self.dtype)
        self.n_cells = [int(merged.max()) + 1 for merged in self.merged]

    def cells(self, block: Block) -> np.ndarray:
        """(routers, rows)"""
        cells = np.empty((len(self.routers), len(block.values)), np.int32)
        searched = {
            at: router.refs
            for at, router in enumerate(self.routers)
            if isinstance(router, Nearest) and router.searches(block)
        }
        found = (
            dict(zip(searched, self.metric.nearest(block.values, [*searched.values()])[0], strict=True))
            if searched
            else {}
        )
        for at, router in enumerate(self.routers):
            self.merged[at].take(
                found[at] if at in found else router.route(block, self.metric), out=cells[at], mode="wrap"
            )
        return cells

    def labels_of(self, cells: np.ndarray) -> np.ndarray:
        """(models, rows)"""
        labels = np.empty((len(self.tables), cells.shape[1]), self.dtype)
        for m, table in enumerate(self.tables):
            table.take(cells[self.router_of[m]], out=labels[m], mode="wrap")
        return labels

    def labels(self, block: Block) -> np.ndarray:
        return self.labels_of(self.cells(block))
