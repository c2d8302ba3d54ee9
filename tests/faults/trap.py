"""A Dask preload that causes one fault, as the cluster's Nth task of some name starts. So no test depends on timing.

TRAP is "folder:name:N:action". The folder counts the tasks, and `sprung` appears in it when the fault has happened.
"""

import os
import signal
import subprocess
import time
from pathlib import Path

from distributed import WorkerPlugin


class Trap(WorkerPlugin):
    def __init__(self, folder, stage, at, action):
        self.folder, self.stage, self.at, self.action = Path(folder), stage, int(at), action

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **details):
        if finish != "executing" or not key.startswith(self.stage):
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
        if self.action == "hold":
            self.worker.executor.submit(self.hold)  # Its only thread, so the task waits but the worker still answers.

    def hold(self):
        while not (self.folder / "released").exists():
            time.sleep(0.02)


async def dask_setup(worker):
    await worker.plugin_add(Trap(*os.environ["TRAP"].rsplit(":", 3)), name="trap")
