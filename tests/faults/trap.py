"""A Dask preload that causes one fault, as the cluster's Nth task starts. So no test depends on timing.

TRAP is "folder:N:action". The folder counts the tasks, and `sprung` appears in it when the fault has happened.
"""

import os
import signal
import subprocess
import time
from pathlib import Path

from distributed import WorkerPlugin


class Trap(WorkerPlugin):
    def __init__(self, folder, at, action):
        self.folder, self.at, self.action = Path(folder), int(at), action

    def transition(self, key, start, finish, **details):
        if finish != "executing":
            return
        with open(self.folder / "tasks", "ab", buffering=0) as counter:
            counter.write(b".")
            if counter.tell() != self.at:
                return
        (self.folder / "sprung").write_text(str(key))
        if self.action == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.action == "scancel":
            subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]], check=True)
            os.kill(os.getpid(), signal.SIGSTOP)  # Slurm wakes it in order to end it.
        while self.action == "hold" and not (self.folder / "released").exists():
            time.sleep(0.02)


async def dask_setup(worker):
    await worker.plugin_add(Trap(*os.environ["TRAP"].rsplit(":", 2)), name="trap")
