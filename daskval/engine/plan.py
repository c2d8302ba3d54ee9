"""What a run will do, and the memory it needs. What is exact or sampled follows from shape and settings alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import psutil
from dask.utils import format_bytes

from ..algorithms.base import MATRIX_ROWS, Algorithm
from ..criteria.base import EXACT_ROWS
from ..kernels import tiles
from ..metrics import Metric
from ..points import SHARED_MATRIX_ROWS
from .runner import Runner
from .table import block_ranges, block_rows

SORTED_ROWS = 5_000_000
SORTED_VALUES = 100_000_000
SORTED_CLUSTERS = 200
SAMPLED_CLUSTERS = 10_000
SAMPLE_ROWS = 50_000
SAMPLE_BYTES = 32 * 2**20
ANCHORS = 2048
POOL_BYTES = 64 * 2**20
IDLE_BYTES = 230 * 2**20  # A worker with its libraries loaded.
USABLE_SHARE = 0.95  # Dask restarts a worker beyond this share of its limit.


@dataclass(frozen=True)
class Plan:
    n_rows: int
    width: int
    itemsize: int
    metric: Metric
    algorithms: Mapping[str, Algorithm]
    n_candidates: int
    largest_k: int
    fit_rows: int | None = None
    exact: bool | None = None
    staged: bool = False
    reading_bytes: int = 0

    def __post_init__(self) -> None:
        if self.largest_k > SAMPLED_CLUSTERS and self.scoring == "sampled":
            raise ValueError(
                f"A silhouette of {self.largest_k:,} clusters cannot be estimated: the limit is {SAMPLED_CLUSTERS:,}, "
                "as the sample holds rows of each. Pass exact=True (--exact)."
            )

    @property
    def row_bytes(self) -> int:
        return self.width * self.itemsize

    def _most_rows(self, algorithm: Algorithm) -> int:
        assert algorithm.max_rows is not None
        return self.fit_rows or min(algorithm.max_rows, MATRIX_ROWS if self.metric.form == tiles.GIVEN else 2**62)

    def on_anchors(self, algorithm: Algorithm) -> bool:
        return algorithm.max_rows is not None and self.n_rows > self._most_rows(algorithm)

    @property
    def n_anchors(self) -> int:
        return self.fit_rows or max(ANCHORS, 4 * self.largest_k if self.algorithms else 0)

    @property
    def sample_rows(self) -> int:
        """All rows if they are few, else a weighted sample of about this many."""
        if self.n_rows <= max(SAMPLE_ROWS, 2 * self.n_anchors) or self.metric.name == "precomputed":
            return self.n_rows
        return max(min(SAMPLE_ROWS, SAMPLE_BYTES // self.row_bytes), 4 * ANCHORS, 2 * self.n_anchors)

    @property
    def scoring(self) -> str:
        """ "pairs", "means" and "sorted" are exact; "sampled" is not."""
        if self.exact is False and self.metric.name != "precomputed":
            return "sampled"
        if self.metric.form == tiles.SQUARED:
            return "means"
        one_column = self.width == 1 and self.metric.form in (tiles.EUCLIDEAN, tiles.CHEBYSHEV, tiles.MINKOWSKI)
        if one_column or self.metric.form == tiles.MANHATTAN:
            # Nanoseconds per row, as measured.
            cheaper = self.width * (60 + (8 + self.largest_k / 2) * self.n_candidates) < self.n_rows * (
                0.1 + 0.03 * self.width
            )
            if (
                cheaper
                and self.largest_k <= SORTED_CLUSTERS
                and self.n_rows <= SORTED_ROWS
                and self.n_rows * self.width <= SORTED_VALUES
            ):
                return "sorted"
        return "pairs" if self.exact or self.n_rows <= EXACT_ROWS or self.metric.name == "precomputed" else "sampled"

    def points_for(self, algorithm: Algorithm) -> int:
        return self.n_anchors if self.on_anchors(algorithm) else self.sample_rows

    def fit_key(self, name: str, k: int) -> tuple[object, ...]:
        """What a fit depends on besides the data, for checkpoints. The user's labels have no fingerprint."""
        if (algorithm := self.algorithms.get(name)) is None:
            return name, None
        return name, algorithm.name, algorithm.fingerprint, k, self.points_for(algorithm), self.sample_rows

    def fit_bytes(self, algorithm: Algorithm) -> int:
        n = self.points_for(algorithm)
        return algorithm.memory(n, self.width) + (8 * n * n if n <= SHARED_MATRIX_ROWS else 0)

    def kept_matrix_bytes(self) -> int:
        """What it takes to keep the distances between fits, where they are many and costly."""
        rows = [self.points_for(each) for each in self.algorithms.values() if each.max_rows is not None]
        most = max(rows, default=0) if len(rows) > 1 and self.metric.is_costly(self.width) else 0
        return 8 * most**2 if most > SHARED_MATRIX_ROWS else 0

    @property
    def pass_bytes(self) -> int:
        """What one task holds while it reads, cleans and labels a block."""
        block = block_rows(self.n_rows, self.row_bytes) * self.row_bytes
        return self.reading_bytes + 3 * block + min(self.n_rows * (self.row_bytes + 100), POOL_BYTES)

    def peak_bytes(self, threads: int = 1) -> tuple[int, str]:
        """The memory that a worker needs, and the algorithm that needs it, if one does. Fits take turns if need be."""
        needs = {name: self.fit_bytes(each) for name, each in self.algorithms.items() if each.honours(self.metric)}
        held = self.sample_rows * self.row_bytes if needs else 0
        needs[""] = self.pass_bytes * min(threads, -(-self.n_rows // block_rows(self.n_rows, self.row_bytes)))
        largest = max(needs, key=needs.__getitem__)
        return IDLE_BYTES + held + needs[largest], largest

    def check_memory(self, runner: Runner) -> int:
        """Refuse a run that cannot fit. Returns the bytes that the fits on one worker may hold at once."""
        limit, threads = _tightest_worker(runner, self.peak_bytes()[0])
        needed, culprit = self.peak_bytes(threads)
        if needed > limit * USABLE_SHARE:
            more = "raise the workers' memory limit (--memory-limit)" if runner.workers else "use a larger machine"
            if culprit:
                points = self.points_for(self.algorithms[culprit])
                cause, remedy = f"Fitting {culprit} on {points:,} rows", f"Lower fit_rows (--fit-rows), or {more}"
            else:
                cause = f"Reading blocks on {threads} thread{'s' * (threads > 1)}"
                remedy = f"Use fewer threads per worker, or {more}" if threads > 1 else more.capitalize()
            raise ValueError(
                f"{cause} needs {format_bytes(int(needed / USABLE_SHARE))} of memory, "
                f"but a worker has {format_bytes(limit)}. {remedy}."
            )
        return int(limit * 0.75) - IDLE_BYTES - self.sample_rows * self.row_bytes

    @property
    def passes(self) -> tuple[int, int]:
        """The fewest and the most passes at the default precision. Exact pairwise scoring counts as two.

        Up to EXACT_ROWS, the Davies-Bouldin index may take one.
        """
        refining = self.sample_rows < self.n_rows and any(each.max_rows is None for each in self.algorithms.values())
        fewest = self.staged + 3 + refining + {"sampled": 0, "pairs": 2}.get(self.scoring, 1)
        return fewest, fewest + refining + 2 * (self.scoring == "sampled") + (self.n_rows <= EXACT_ROWS)

    def __str__(self) -> str:
        fitted: dict[str, list[str]] = {}
        for name, algorithm in self.algorithms.items():
            if self.on_anchors(algorithm):
                how = f"{self.n_anchors:,} weighted anchors"
            else:
                how = (
                    "all rows"
                    if self.sample_rows == self.n_rows
                    else f"a sample of {self.sample_rows:,}, then all rows"
                )
            fitted.setdefault(how, []).append(name)
        scoring = {
            "pairs": "exact, from every pair of rows",
            "means": "exact, from cluster means",
            "sorted": "exact, from sorted columns",
            "sampled": "estimated from samples, with 95% intervals",
        }
        blocks, (fewest, most) = block_ranges(self.n_rows, self.row_bytes), self.passes
        lines = [
            ("Rows", f"{self.n_rows:,} x {self.width}, in {len(blocks):,} blocks of up to {blocks[0][1]:,}"),
            ("Candidates", f"{self.n_candidates}"),
            *(("Fitted on", f"{how}: {', '.join(names)}") for how, names in fitted.items()),
            ("Silhouettes", scoring[self.scoring]),
            ("Passes", f"{fewest}" if fewest == most else f"{fewest} to {most}"),
            ("Peak memory", f"{format_bytes(self.peak_bytes()[0])} per single-thread worker"),
        ]
        return "\n".join(f"{title:<13}{text}" for title, text in lines)


def _tightest_worker(runner: Runner, needed: int) -> tuple[int, int]:
    """Its memory and its threads."""
    limited = [(worker["memory_limit"], worker["nthreads"]) for worker in runner.workers if worker["memory_limit"]]
    if limited:
        return min(limited)
    if needed < 2**29:
        return psutil.virtual_memory().total, 1
    from distributed.system import MEMORY_LIMIT  # Knows a container's limit too, but is slow to import.

    return MEMORY_LIMIT, 1
