"""Time daskval's readers beside pyarrow alone, on the same threads.

python benchmarks/reading.py [--gigabytes 2] [--threads 2] [--folder DIR]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from daskval.data import Settings, first_plan, merge_surveys, open_source, prepare, survey

N_BLOBS, N_FEATURES = 5, 12
WINDOW_BYTES = 32 * 2**20
REMARKS = ["", "called back", "moved, address unknown", 'asked for "express"', "two lines\nof notes"]


def write_export(path: str | Path, gigabytes: float, seed: int = 0) -> int:
    """Write a customer export around 5 planted blobs, and return its number of rows.

    `customer_id` has leading zeros, `segment` names the planted blob, `remark` has quoted separators and line
    breaks, and about 1% of the rows have a gap.
    """
    rng = np.random.default_rng(seed)
    centers = 8 * np.linalg.qr(rng.normal(size=(N_FEATURES, N_BLOBS)))[0].T
    units = 10.0 ** (np.arange(N_FEATURES) % 4)
    step, n_rows = int(np.clip(gigabytes * 1e9 / 2000, 100, 100_000)), 0
    with open(path, "wb") as file:
        while file.tell() < gigabytes * 1e9:
            blob = rng.integers(N_BLOBS, size=step)
            values = ((centers[blob] + rng.normal(size=(step, N_FEATURES))) * units).round(4)
            gaps = rng.random(values.shape) < 0.01 / N_FEATURES
            columns = {
                "customer_id": pc.utf8_lpad(pa.array(7 * np.arange(n_rows, n_rows + step)).cast(pa.string()), 10, "0"),
                "segment": pa.array([f"segment {letter}" for letter in "ABCDE"]).take(blob),
                **{f"x{at}": pa.array(values[:, at], mask=gaps[:, at]) for at in range(N_FEATURES)},
                "remark": pa.array(REMARKS).take(rng.integers(len(REMARKS), size=step)),
            }
            pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=not n_rows))
            n_rows += step
    return n_rows


def best_time(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def report(name: str, ours: Callable[[], int], theirs: Callable[[], int]) -> None:
    if ours() != theirs():
        raise SystemExit(f"{name}: the readers disagree on the number of rows.")
    a, b = best_time(ours), best_time(theirs)
    print(f"{name:8} daskval {a:6.2f} s   pyarrow {b:6.2f} s   ratio {a / b:.2f}")


def time_csv(path: Path, pool: ThreadPoolExecutor) -> None:
    def ours() -> int:
        source = open_source(path)
        return source.n_rows or sum(pool.map(lambda part: sum(map(len, part.read())), source.parts))

    def theirs() -> int:
        return len(pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True)))

    report("CSV", ours, theirs)


def time_parquet(path: Path, gigabytes: float, pool: ThreadPoolExecutor) -> None:
    rng, names = np.random.default_rng(0), [f"x{at}" for at in range(16)]
    with pq.ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float32()))) as writer:
        for _ in range(max(1, round(gigabytes * 1e9 / 64e6))):
            writer.write_table(pa.table(list(rng.standard_normal((16, 1_000_000), np.float32)), names))
    source, step = open_source(path), WINDOW_BYTES // 64
    windows = [source.window(start, start + step) for start in range(0, source.n_rows, step)]

    def group_rows(group: int) -> int:
        return len(pq.ParquetFile(path).read_row_group(group, use_threads=False))

    report(
        "Parquet",
        lambda: sum(pool.map(lambda window: len(window(False)), windows)),
        lambda: sum(pool.map(group_rows, range(pq.ParquetFile(path).num_row_groups))),
    )

    values, settings = windows[0](False).values, Settings()
    plan = first_plan(source.schema, source.n_rows, settings, seed=0)
    preparation = prepare(merge_surveys([survey(values, 0, plan)]), plan, source.schema, settings)
    steps = {"copy": values.copy, "survey": lambda: survey(values, 0, plan), "apply": lambda: preparation.apply(values)}
    for name, work in steps.items():
        print(f"{name:8} {values.nbytes / best_time(work) / 1e9:.1f} GB/s on one thread")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--folder", help="where to write the temporary files")
    arguments = parser.parse_args()
    pa.set_cpu_count(arguments.threads)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder, ThreadPoolExecutor(arguments.threads) as pool:
        write_export(Path(folder, "export.csv"), arguments.gigabytes)
        time_csv(Path(folder, "export.csv"), pool)
        time_parquet(Path(folder, "blobs.parquet"), arguments.gigabytes, pool)


if __name__ == "__main__":
    main()
