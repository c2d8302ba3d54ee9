"""How a sweep scales out: two single-thread workers against one, and what grows with the blocks.

python benchmarks/scale_out.py [ROWS...]
"""

import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import get_task_stream
from distributed.comm import tcp
from harness import blobs, comparison, timed

import daskval
from daskval.engine.clusters import ClusterChoice, open_client
from daskval.engine.table import block_ranges, block_rows

ROWS, COLUMNS, FILE_ROWS = 10_000_000, 16, 2**19
PROJECTED_ROWS, PROJECTED_WORKERS = 10**9, 100


def write_files(folder, n_rows):
    values = blobs(n_rows, COLUMNS, dtype=np.float32)[0]
    files = [Path(folder, f"{start}.parquet") for start in range(0, n_rows, FILE_ROWS)]
    for at, file in enumerate(files):
        part = values[at * FILE_ROWS : (at + 1) * FILE_ROWS]
        pq.write_table(pa.table({f"x{j}": part[:, j] for j in range(COLUMNS)}), file, use_dictionary=False)
    return files


def n_blocks(n_rows):
    return len(block_ranges(n_rows, 4 * COLUMNS))


def full_blocks(n_rows):
    """The last few are smaller."""
    return n_rows / block_rows(n_rows, 4 * COLUMNS)


@contextmanager
def warm_cluster(workers, files):
    with open_client(ClusterChoice(workers=workers, threads=1, memory_limit="2GB")) as client:
        daskval.compare(files[:2])
        yield client


def comparisons():
    with tempfile.TemporaryDirectory() as folder:
        files, runs = write_files(folder, ROWS), []
        for workers in (2, 1):
            with warm_cluster(workers, files):
                runs.append(timed(lambda: daskval.compare(files).ranking, repeats=2))
    work = f"All 99 candidates, {ROWS // 10**6}M x {COLUMNS} Parquet, two single-thread workers"
    return [comparison(work, "one worker", *runs, 1.8, "identical rankings", runs[0].value.equals(runs[1].value))]


@dataclass
class Load:
    rows: int
    seconds: float
    tasks: int
    task_seconds: Counter  # By the task's name.
    serial_seconds: float  # With no task running, or just one.
    central_seconds: float  # CPU time of the client and the scheduler.
    between_workers: int
    to_the_centre: int  # Bytes that the client and the scheduler received.


def load(client, files):
    received, unpack = 0, tcp.from_frames

    def counting(frames, *args, **options):
        nonlocal received
        received += sum(memoryview(frame).nbytes for frame in frames)
        return unpack(frames, *args, **options)

    def sent():
        return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

    before = sent()
    with get_task_stream() as stream, patch.object(tcp, "from_frames", counting):
        started, cpu = time.perf_counter(), time.process_time()
        rows = daskval.compare(files).n_rows
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    spent, changes = Counter(), []
    for task in stream.data:
        for span in task["startstops"]:
            if span["action"] == "compute":
                spent[task["key"].rpartition("-")[0]] += span["stop"] - span["start"]
                changes += [(span["start"], 1), (span["stop"], -1)]
    moments, steps = np.array(sorted(changes)).T
    parallel = np.diff(moments)[np.cumsum(steps)[:-1] > 1].sum()
    return Load(rows, seconds, len(stream.data), spent, seconds - parallel, cpu, sent() - before, received)


def projection(loads):
    """Lines through the measurements, carried far beyond them."""
    blocks = [full_blocks(each.rows) for each in loads]
    work, central, tasks = (
        np.polyfit(blocks, values, 1)[0]
        for values in zip(
            *((each.task_seconds.total(), each.central_seconds, each.tasks) for each in loads), strict=True
        )
    )
    fixed, total = loads[-1].seconds - blocks[-1] * work / 2, full_blocks(PROJECTED_ROWS)
    seconds = fixed + total * (work / PROJECTED_WORKERS + central)
    return (
        f"Per block: {tasks:.1f} tasks, W = {work:.3f} s on a worker, C = {central:.4f} s in the client and scheduler. "
        f"Fixed: F = {fixed:.1f} s.\nProjection, not a measurement: {PROJECTED_ROWS:,} rows ({total:,.0f} blocks) on "
        f"{PROJECTED_WORKERS} workers take F + blocks * (W / workers + C) = {seconds:.0f} s, if storage keeps up."
    )


def main():
    sizes = sorted(map(int, sys.argv[1:])) or [ROWS // 2, ROWS, 2 * ROWS, 4 * ROWS]
    print("| Rows | Blocks | Tasks | Between workers | To client and scheduler | Their CPU | Serial share | Time |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        files, loads = write_files(folder, sizes[-1]), []
        with warm_cluster(2, files) as client:
            for size in sizes:
                loads.append(each := load(client, files[: -(-size // FILE_ROWS)]))
                print(
                    f"| {each.rows:,} | {n_blocks(each.rows)} | {each.tasks} | {each.between_workers / 1e6:.0f} MB "
                    f"| {each.to_the_centre / 1e6:.0f} MB | {each.central_seconds:.1f} s "
                    f"| {each.serial_seconds / each.seconds:.0%} | {each.seconds:.1f} s |",
                    flush=True,
                )
    print("\nIn tasks:", ", ".join(f"{name} {seconds:.1f} s" for name, seconds in each.task_seconds.most_common(10)))
    if len(loads) > 1:
        print(projection(loads))


if __name__ == "__main__":
    main()
