"""Timing, peak memory and data for the benchmarks."""

import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

CORES = len(os.sched_getaffinity(0))
KS = range(2, 11)


@dataclass
class Timed:
    seconds: float
    value: object = None
    megabytes: float = float("nan")  # The peak of resident memory, above that at the start.


def timed(work, repeats=3, warm=False):
    """The fastest of some runs. `warm` adds an untimed one first."""
    process, done = psutil.Process(), threading.Event()
    if warm:
        work()
    start = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        since = time.perf_counter()
        while not done.wait(min(0.01 + (time.perf_counter() - since) / 50, 0.1)):  # Watching takes CPU time too.
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    seconds = []
    try:
        for _ in range(repeats):
            began = time.perf_counter()
            value = work()
            seconds.append(time.perf_counter() - began)
    finally:
        done.set()
        watcher.join()
    return Timed(min(seconds), value, (peak - start) / 1e6)


def fastest(peers, repeats=2):
    """The name and timing of the fastest of several ways."""
    return min(((name, timed(work, repeats)) for name, work in peers.items()), key=lambda each: each[1].seconds)


def comparison(work, peer, ours, theirs, target, agreement, agrees):
    if not agrees:
        raise SystemExit(f"{work}: daskval and {peer} disagree: {agreement}")
    times = {"ours_seconds": ours.seconds, "peer_seconds": theirs.seconds}
    memory = {"ours_mb": ours.megabytes, "peer_mb": theirs.megabytes}
    return {"work": work, "peer": peer, "target": target, "agreement": agreement} | times | memory


def blobs(n, d, centres=6, seed=0, dtype=np.float64, box=10.0):
    """Unit Gaussians about centres that are uniform in a box, as scikit-learn's make_blobs draws them."""
    rng = np.random.default_rng(seed)
    means, labels = rng.uniform(-box, box, (centres, d)).astype(dtype), rng.integers(centres, size=n)
    values = rng.standard_normal((n, d), dtype)
    for start in range(0, n, 2**20):
        values[start : start + 2**20] += means[labels[start : start + 2**20]]
    return values, labels


def in_r(job, values, limit=None):
    """Run a job of cluster.R on all cores. Its value is a list of lines, or None if it was stopped at the limit."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "values.bin")
        values.astype(np.float64).tofile(path)
        command = ["Rscript", Path(__file__).with_name("cluster.R"), job, path, *map(str, (values.shape[1], CORES))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            try:
                seconds, *lines = run.communicate(timeout=limit)[0].splitlines()
            except subprocess.TimeoutExpired:
                for process in (*psutil.Process(run.pid).children(recursive=True), run):
                    process.kill()
                return Timed(limit - 2)  # Less what R needs to start and read.
    return Timed(float(seconds), [line.split() for line in lines])
