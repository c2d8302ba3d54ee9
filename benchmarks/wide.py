"""daskval alone, over sizes, shapes, metrics and interfaces, to show cliffs. Seconds for the default sweep.

python benchmarks/wide.py [GROUP...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from harness import blobs, timed

import daskval

IRIS = Path(__file__).parent.parent / "examples" / "data" / "iris.csv"


def rows(folder):
    for n in (100, 1000, 10_000, 10_001, 50_000, 50_001, 100_000, 100_001, 1_000_000, 10_000_000):
        yield f"{n:,} x 16", partial(daskval.compare, blobs(n, 16, 5, seed=1, box=4)[0])


def shapes(folder):
    for n, d in ((5000, 1), (5000, 128), (5000, 1536), (1_000_000, 1), (1_000_000, 128), (200_000, 1536)):
        yield f"{n:,} x {d} float32", partial(daskval.compare, blobs(n, d, seed=2, dtype=np.float32)[0])
    for n in (5000, 1_000_000):
        X = blobs(n, 16, 60, seed=3)[0]
        yield f"{n:,} x 16, k = 2..100", partial(daskval.compare, X, range(2, 101))
        yield f"{n:,} x 4, full of ties", partial(daskval.compare, (X[:, :4] / 5).round())


def metrics(folder):
    X = blobs(1_000_000, 16, seed=4, box=4)[0]
    data = {"hamming": X.round(), "jaccard": X > 0, "haversine": np.tanh(X[:, :2] / 5), "gower": pd.DataFrame(X)}
    names = "euclidean sqeuclidean cosine correlation mahalanobis manhattan chebyshev minkowski"
    for metric in (*names.split(), *data):
        for n in (5000, len(X)):
            options = {"metric": metric, "p": 3 if metric == "minkowski" else None}
            yield f"{metric}, {n:,} rows", partial(daskval.compare, data.get(metric, X)[:n], **options)


def command(*arguments, **environment):
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, env=os.environ | environment
    )


def doors(folder):
    X = blobs(1_000_000, 16, seed=5, box=4)[0]
    frame, parquet, csv = pd.DataFrame(X).add_prefix("x"), folder / "x.parquet", folder / "x.csv"
    frame.to_parquet(parquet)
    frame.round(5).to_csv(csv, index=False)
    for name, data in {"NumPy": X, "pandas": frame, "Dask": da.from_array(X), "Parquet": parquet, "CSV": csv}.items():
        yield f"1M x 16 from {name}", partial(daskval.compare, data)
    run = partial(command, "-m", "daskval", "compare", parquet)
    yield "the command", run
    yield "the command, two worker processes", partial(run, "--workers", 2)
    yield "the command, with --out", partial(run, "--out", folder / "out")
    result = daskval.compare(X)
    yield "predict, from anchors", partial(result.predict, X, "ward")
    yield "report", partial(result.report, folder / "report.html")
    yield "save and load", lambda: (result.save(folder / "saved"), daskval.load(folder / "saved"))


def waiting(folder):
    yield "import daskval", partial(command, "-c", "import daskval")
    yield "daskval --help", partial(command, "-m", "daskval", "--help")
    iris = partial(command, "-m", "daskval", "compare", IRIS, NUMBA_CACHE_DIR=str(folder / "kernels"))
    yield "iris, the very first run", iris
    yield "iris, warm", iris


if __name__ == "__main__":
    groups = {group.__name__: group for group in (waiting, rows, shapes, metrics, doors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}; all by default")
    chosen = parser.parse_args().groups or groups
    for dtype in (np.float32, np.float64):  # Loads the kernels.
        for options in ({}, {"exact": False, "fit_rows": 99}, {"metric": "manhattan"}):
            daskval.compare(blobs(60_000 if "exact" in options else 3000, 2, dtype=dtype)[0], 2, **options)
    for group in chosen:
        with tempfile.TemporaryDirectory() as folder:
            for name, work in groups[group](Path(folder)):
                print(f"{name:40} {timed(work, 1).seconds:7.2f} s", flush=True)
