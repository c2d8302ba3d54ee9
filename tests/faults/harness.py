"""Running the command as a user would, and making things go wrong at a chosen task."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from daskval.data.text_files import SMALL_BYTES

COMMAND = [sys.executable, "-m", "daskval"]
SWEEP = ["-k", "3-5", "-a", "kmeans,ward,clara"]
KEYWORDS = {"k": [3, 4, 5], "algorithms": ["kmeans", "ward", "clara"]}
PATIENCE = 240  # Only a hang takes this long, even while kernels compile on a busy machine.


def customers(n_rows, seed=0):
    """Four groups, ids with leading zeros, and a gap in row 5."""
    random = np.random.default_rng(seed)
    values = 8 * np.eye(4)[random.integers(4, size=n_rows)] + random.normal(size=(n_rows, 4))
    table = pd.DataFrame(values.round(4), columns=list("abcd"))
    table.insert(0, "id", [f"{number:07}" for number in random.permutation(n_rows)])
    table.loc[5, "a"] = np.nan
    return table


def write_in_parts(table, folder, count=4):
    """CSV files that are large enough to be parsed on the workers, into their scratch space."""
    folder.mkdir()
    table = table.assign(remark="x" * (SMALL_BYTES // len(table)))
    for at, rows in enumerate(np.array_split(np.arange(len(table)), count)):
        table.iloc[rows].to_csv(folder / f"{at}.csv", index=False)
    return folder


def records(ranking):
    """As --json prints them."""
    finite = ranking.replace([np.inf, -np.inf], np.nan)
    return finite.astype(object).where(finite.notna(), None).to_dict("records")


def wait_until(condition, process=None):
    deadline = time.monotonic() + PATIENCE
    while True:
        ended = process is not None and process.poll() is not None
        if outcome := condition():
            return outcome
        assert not ended, f"It ended first, with {process.returncode}: {process.communicate()}"
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


class Trap:
    """The other end of trap.py."""

    def __init__(self, folder, stage, at, action):
        self.folder = Path(folder)
        self.folder.mkdir()
        preload = json.dumps([str(Path(__file__).with_name("trap.py"))])
        self.env = {"DASK_DISTRIBUTED__WORKER__PRELOAD": preload, "TRAP": f"{folder}:{stage}:{at}:{action}"}

    def sprung(self):
        return (self.folder / "sprung").exists()

    def release(self):
        (self.folder / "released").touch()


@contextmanager
def started(command, env=None, **options):
    """A process in a session of its own, which is ended afterwards with all that it started."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
    command = [str(word) for word in command]
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # As in a background job. The process would inherit that.
        signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(command, env=os.environ | (env or {}), text=True, start_new_session=True, **options) as each:
        try:
            yield each
        finally:
            with suppress(ProcessLookupError):
                os.killpg(each.pid, signal.SIGKILL)


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(*arguments, **options):
    with started([*COMMAND, *arguments], **options) as process:
        return finish(process)


def ranking_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def family(process):
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def listening_hosts(processes):
    return {each.laddr.ip for one in processes for each in one.net_connections() if each.status == "LISTEN"}
