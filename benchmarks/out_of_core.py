"""Data larger than memory, on two single-thread workers of 1 GB each.

python benchmarks/out_of_core.py [--folder DIR] [CASE...]
"""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

CASES = {  # Rows, columns, planted clusters, and the largest k.
    "10M": (10_000_000, 16, 6, 10),
    "100M": (100_000_000, 16, 6, 10),
    "wide": (500_000, 768, 40, 50),
    "csv": (None, None, 5, 10),
}


def write_parquet(folder, n, d, centres):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, step = np.random.default_rng(0), min(2**24 // d, 10**6)
    means = rng.uniform(-10, 10, (d, centres)).astype(np.float32)
    for part, start in enumerate(range(0, n, step)):
        rows = min(step, n - start)
        columns = rng.standard_normal((d, rows), np.float32) + means[:, rng.integers(centres, size=rows)]
        pq.write_table(pa.table(list(columns), [f"x{at}" for at in range(d)]), folder / f"{part}.parquet")


def sweep(path, largest_k):
    """In a process of its own, so that the peak memory is the client's alone."""
    from distributed import Client

    import daskval

    with Client(n_workers=2, threads_per_worker=1, memory_limit="1GB", dashboard_address="127.0.0.1:0") as client:
        daskval.compare(np.random.default_rng(0).random((120_000, 3), np.float32))  # Loads the kernels.
        before, done = client.run(os.getpid), threading.Event()
        processes = [psutil.Process(), *map(psutil.Process, before.values())]
        peaks = np.zeros(len(processes))

        def watch():
            while not done.wait(0.05):
                np.maximum(peaks, [each.memory_info().rss / 1e6 for each in processes], out=peaks)

        threading.Thread(target=watch, daemon=True).start()
        began = time.perf_counter()
        result = daskval.compare(path, range(2, largest_k + 1))
        seconds = time.perf_counter() - began
        done.set()
        restarted = len(before.keys() - client.nthreads().keys())
    return (
        f"{result.n_rows:,} rows, {len(result.ranking)} candidates, {seconds:.1f} s, k={result.best.k}, "
        f"client {peaks[0]:.0f} MB, workers {peaks[1:].max():.0f} MB, {restarted} restarted"
    )


def main():
    from reading import write_export

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--folder", help="where to write the data, up to 7 GB")
    arguments = parser.parse_args()
    for case in arguments.cases or CASES:
        n, d, centres, largest_k = CASES[case]
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            if case == "csv":
                write_export(Path(folder, "export.csv"), 2)
            else:
                write_parquet(Path(folder), n, d, centres)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(f"{case} (planted k={centres}): {pool.submit(sweep, folder, largest_k).result()}", flush=True)


if __name__ == "__main__":
    main()
