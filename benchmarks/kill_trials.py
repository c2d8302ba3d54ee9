"""SIGKILL a worker, or the client and then run again, at seeded moments. Each trial must end as if undisturbed.

python benchmarks/kill_trials.py [--trials 30] [--rows 120000]
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil


def write_data(folder: Path, n_rows: int) -> None:
    random = np.random.default_rng(0)
    values = 8 * np.eye(6)[random.integers(4, size=n_rows)] + random.normal(size=(n_rows, 6))
    table = pd.DataFrame(values.round(4), columns=list("abcdef")).rename_axis("id").reset_index()
    table.to_parquet(folder / "data.parquet", row_group_size=n_rows // 8)
    (folder / "csv").mkdir()
    table["remark"] = "x" * (20_000_000 // n_rows)  # So large that the workers parse it, and can lose what they parsed.
    for at, rows in enumerate(np.array_split(np.arange(n_rows), 4)):
        table.iloc[rows].to_csv(folder / "csv" / f"{at}.csv", index=False)


def start(data: Path, out: Path) -> subprocess.Popen:
    sweep = ["-k", "3-5", "-a", "kmeans,ward,pam,clara", "--workers", "2", "--out", out, "--json"]
    command = [sys.executable, "-m", "daskval", "compare", data, *sweep]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def outcome(process: subprocess.Popen, out: Path) -> tuple[str, pd.DataFrame]:
    ranking, errors = process.communicate(timeout=600)
    if process.returncode:
        raise RuntimeError(f"exit {process.returncode}: {errors.strip()}")
    parts = out / "labels.parquet"
    return ranking, pd.read_parquet(parts) if parts.exists() else pd.read_csv(out / "labels.csv")


def workers_of(process: subprocess.Popen) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [each for each in psutil.Process(process.pid).children() if "--multiprocessing-fork" in each.cmdline()]
    return []


def cpu_seconds(process: subprocess.Popen) -> float:
    """The trials' clock: unlike the wall's, it does not depend on what else the machine is doing."""
    with suppress(psutil.Error):
        return sum(sum(each.cpu_times()[:2]) for each in [psutil.Process(process.pid), *workers_of(process)])
    return 0


def undisturbed(data: Path, out: Path) -> tuple[tuple[str, pd.DataFrame], float]:
    process, spent = start(data, out), 0.0
    while process.poll() is None:
        spent = max(spent, cpu_seconds(process))
        time.sleep(0.02)
    return outcome(process, out), spent


def kill(process: subprocess.Popen, victim: str, moment: float, random: np.random.Generator) -> bool:
    """False if the run ended first."""
    while process.poll() is None:
        targets = [process.pid] if victim == "client" else [each.pid for each in workers_of(process)]
        if targets and cpu_seconds(process) >= moment:
            with suppress(ProcessLookupError):
                os.kill(int(random.choice(targets)), signal.SIGKILL)
                return True
        time.sleep(0.01)
    return False


def trial(folder: Path, data: Path, victim: str, moment: float, seed: int) -> tuple[tuple[str, pd.DataFrame], str]:
    while True:
        out = Path(tempfile.mkdtemp(dir=folder))
        process = start(data, out)
        if kill(process, victim, moment, np.random.default_rng(seed)):
            break
        process.communicate()
        moment *= 0.9
    when = f"at {moment:4.1f} CPU s, with {len(list(out.glob('checkpoint/*.npz'))):2} entries in the checkpoint"
    if victim == "client":
        process.communicate()
        process = start(data, out)
    return outcome(process, out), when


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--rows", type=int, default=120_000)
    arguments, passed = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder, arguments.rows)
        inputs = [folder / "csv", folder / "data.parquet"]
        undisturbed(inputs[0], folder / "warm")
        expected = [undisturbed(data, folder / f"{data.name}.out") for data in inputs]
        for seed in range(arguments.trials):
            victim, kind = ("worker", "worker", "client")[seed % 3], seed % 2
            (ranking, labels), seconds = expected[kind]
            moment = seconds * (0.15 + 0.85 * (seed + np.random.default_rng(seed).random()) / arguments.trials)
            try:
                found, when = trial(folder, inputs[kind], victim, moment, seed)
                verdict = "same" if found[0] == ranking and found[1].equals(labels) else "DIFFERENT"
            except (RuntimeError, subprocess.TimeoutExpired) as error:
                when, verdict = f"at {moment:4.1f} CPU s", f"FAILED, {error}"
            passed += verdict == "same"
            print(f"{seed:2} {inputs[kind].name:12} {victim} killed {when}: {verdict}", flush=True)
    print(f"{passed} of {arguments.trials} trials ended with the undisturbed ranking and labels.")
    return passed != arguments.trials


if __name__ == "__main__":
    sys.exit(main())
