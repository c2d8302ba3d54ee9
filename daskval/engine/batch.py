"""Workers as batch jobs. dask-jobqueue writes and submits them; this keeps them coming, and leaves none behind."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from distributed import Security

LOOPBACK = "127.0.0.1:0"
DEFAULT_MEMORY = "2GiB"
FALSE_STARTS = 3
GONE_SECONDS = 120  # A running job whose worker has been away this long is replaced.


@dataclass(frozen=True)
class _System:
    cluster_class: str
    status: str  # A command, to which the job's id is added.
    ended: str  # Patterns for its output.
    reason: str = r"(?s).+"


_SYSTEMS = {
    "slurm": _System("SLURMCluster", "squeue -h -o '%T (%r)' -j", r"\A\Z|Invalid job id|^(COMPLET|CANCEL|FAIL|TIME)"),
    "pbs": _System("PBSCluster", "qstat -f", r"Unknown Job|has finished|job_state = [CEF]", r"(comment|job_state) =.*"),
    "lsf": _System("LSFCluster", "bjobs -noheader -o 'stat pend_reason'", r"^(DONE|EXIT)|not found"),
    "sge": _System("SGECluster", "qstat -j", r"do not exist", r"(error reason|scheduling info).*"),
    "htcondor": _System("HTCondorCluster", "condor_q -af:l JobStatus HoldReason -nobatch", r"\A\Z|JobStatus = [34]"),
}


@dataclass
class _Job:
    name: str
    id: str
    cancel: list[str]
    since: float  # When it was submitted, or its worker last seen.
    asked: float = 0  # When the batch system was last asked about it.
    connected: bool = False
    state: str = ""


class Jobs:
    """dask-jobqueue's own scaling only logs a refused submission, and does not replace a job that has ended."""

    def __init__(self, system: str, cluster: Any, count: int, logs: Path, reaper: subprocess.Popen[str]) -> None:
        self.system, self.cluster, self.count, self.logs, self.reaper = system, cluster, count, logs, reaper
        self._jobs: list[_Job] = []
        self._submitted = self._false_starts = 0
        self._refusal, self._next_try = "", 0.0
        self._turn = threading.Lock()

    def start(self) -> None:
        self._fill()
        if not self._jobs:
            raise ValueError(f"{self._refusal} Check jobqueue.{self.system} in Dask's configuration.")
        if self._refusal:
            print(f"{self._refusal} Going on with {len(self._jobs)} of {self.count} jobs.", file=sys.stderr)

    def stop(self) -> None:
        with self._turn:  # A submission that is under way gets to register its job.
            self.count = 0
            self.reaper.communicate()

    def tend(self, workers: set[str]) -> str:
        """Replace the jobs that have ended. Returns why workers are missing."""
        now = time.monotonic()
        for job in list(self._jobs):
            if any(name == job.name or name.startswith(f"{job.name}-") for name in workers):
                job.connected, job.since, job.state, self._false_starts = True, now, "", 0
            elif now - job.asked > min((now - job.since) / 4, 60):  # Ever more rarely, to spare the controller.
                job.asked = now
                if self._has_ended(job) or (job.connected and now - job.since > GONE_SECONDS):
                    self._drop(job, fatal=not workers)
        self._fill()
        states = [f"{self.system} says of job {job.id}: {job.state}." for job in self._jobs if job.state]
        return " ".join([*states[:1], self._refusal]).strip()

    def _has_ended(self, job: _Job) -> bool:
        system = _SYSTEMS[self.system]
        if (output := _output([*shlex.split(system.status), job.id])) is None:
            return False
        job.state = " ".join(" ".join(found[0] for found in re.finditer(system.reason, output)).split())[:300]
        return bool(re.search(system.ended, output))

    def _drop(self, job: _Job, fatal: bool) -> None:
        _output(job.cancel)
        self._jobs.remove(job)
        self._false_starts += not job.connected
        if self._false_starts >= FALSE_STARTS:
            self._next_try = time.monotonic() + 60
            if fatal and not any(each.state.startswith("RUN") for each in self._jobs):
                raise RuntimeError(f"{self._false_starts} jobs ended before their worker connected. {self._log(job)}")

    def _log(self, job: _Job) -> str:
        files = [path for path in self.logs.iterdir() if re.search(rf"\D{re.escape(job.id)}\b", path.name)]
        lines = [line for path in sorted(files) for line in path.read_text(errors="replace").splitlines()]
        if not lines:
            return f"Job {job.id} left no log: it was cancelled, or the nodes cannot see {self.logs}."
        return "\n  ".join([f"The log of job {job.id} ends:", *lines[-5:]])

    def _fill(self) -> None:
        while len(self._jobs) < self.count and time.monotonic() >= self._next_try:
            self._submitted += 1
            spec, name = self.cluster.new_spec, f"daskval-{self._submitted}"
            job = spec["cls"](self.cluster.scheduler_address, name=name, **spec["options"])
            try:
                self.cluster.sync(self._submit, job)
                self._refusal = ""
            except (RuntimeError, ValueError, OSError) as error:
                said = " ".join(str(error).rpartition("stderr:")[2].split()).rstrip(".") or "no reason given"
                if not shutil.which(program := shlex.split(job.submit_command)[0]):
                    said = f"{program} is not on the PATH"
                self._refusal, self._next_try = f"{self.system} refused a job: {said}.", time.monotonic() + 30

    async def _submit(self, job: Any) -> None:
        """On the cluster's loop, where no signal can come between a submission and its record."""
        with self._turn:
            if self.count:
                await job.start()
                cancel = [*shlex.split(job.cancel_command), job.job_id]
                self._jobs.append(_Job(job.name, job.job_id, cancel, time.monotonic()))
                print(json.dumps([each.cancel for each in self._jobs]), file=self.reaper.stdin, flush=True)


def _output(command: list[str]) -> str | None:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30)
        return (done.stdout + done.stderr).strip()
    return None


@contextmanager
def batch_jobs(system: str, workers: int, threads: int | None, memory: int | None) -> Iterator[Jobs]:
    """A scheduler here, and jobs that reach it over TLS. Whatever is not given comes from Dask's configuration."""
    try:
        import cryptography  # noqa: F401
        import dask_jobqueue
    except ImportError:
        raise ValueError(
            f"--cluster {system} needs dask-jobqueue and cryptography. Install daskval's hpc extra."
        ) from None

    def site(key: str) -> Any:
        return dask.config.get(f"jobqueue.{system}.{key}", None)

    with ExitStack() as stack:
        folder = _private_folder(site("shared-temp-directory"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)  # dask-jobqueue makes it again while it closes.
        reaper = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("reaper.py"), folder],
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        stack.enter_context(reaper)
        processes, logs = site("processes") or 1, site("log-directory") or folder
        options = {
            "processes": processes,
            "cores": threads * processes if threads else site("cores") or processes,
            "memory": f"{memory * processes}B" if memory else site("memory") or DEFAULT_MEMORY,
            "security": _one_time_keys(folder),
            "log_directory": logs,
            "scheduler_options": (site("scheduler-options") or {}) | {"dashboard_address": LOOPBACK},
            "worker_extra_args": [*(site("worker-extra-args") or []), "--dashboard-address", LOOPBACK],
            **({"disk": site("disk") or "10GB"} if system == "htcondor" else {}),
        }
        cluster = getattr(dask_jobqueue, _SYSTEMS[system].cluster_class)(**options)
        jobs = Jobs(system, cluster, -(-workers // processes), Path(logs), reaper)
        stack.enter_context(cluster)
        stack.callback(jobs.stop)
        jobs.start()
        yield jobs


def _one_time_keys(folder: str) -> Security:
    """As files, since those that dask-jobqueue would write complain if the reaper removes them first."""
    made, files = Security.temporary(), {}
    for kind in ("cert", "key"):
        files[kind] = os.path.join(folder, f"tls.{kind}")
        Path(files[kind]).touch(0o600)
        Path(files[kind]).write_text(getattr(made, f"tls_worker_{kind}"))
    roles = {f"tls_{role}_{kind}": path for role in ("client", "scheduler", "worker") for kind, path in files.items()}
    return Security(require_encryption=True, tls_ca_file=files["cert"], **roles)


def _private_folder(shared: str | None) -> str:
    """For the TLS keys and the jobs' logs, where the nodes can see it."""
    parents = [os.path.expanduser(os.path.expandvars(shared))] if shared else [os.getcwd(), os.path.expanduser("~")]
    for parent in parents:
        with suppress(OSError):
            return tempfile.mkdtemp(prefix=".daskval-jobs-", dir=os.path.abspath(parent))
    raise ValueError(
        f"Cannot write the workers' TLS keys in {' or '.join(parents)}. Set shared-temp-directory in "
        "Dask's jobqueue configuration to a writable folder that the nodes share."
    )
