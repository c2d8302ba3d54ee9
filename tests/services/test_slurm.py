import os
import signal
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest
from faults.harness import (
    COMMAND,
    KEYWORDS,
    SWEEP,
    Trap,
    finish,
    ranking_of,
    records,
    run,
    started,
    wait_until,
)

import daskval

pytestmark = pytest.mark.services
SCRIPT = Path(__file__).parents[2] / "deploy" / "slurm" / "compare.sbatch"
ON_SLURM = [*SWEEP, "--cluster", "slurm", "--json"]
NEVER_STARTS = {"DASK_JOBQUEUE__SLURM__QUEUE": "closed"}


@pytest.fixture(scope="module")
def local(csv_folder):
    return daskval.compare(csv_folder, **KEYWORDS)


def slurm_says(env, *command):
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True).stdout.split()


def live_jobs(env):
    return slurm_says(env, "squeue", "-h", "--states=PENDING,RUNNING,STOPPED,SUSPENDED", "-o", "%i")


def test_the_batch_script_gives_the_local_ranking_and_labels(slurm, csv_folder, local, tmp_path):
    env = slurm | {"DASK_CONFIG": str(SCRIPT.with_name("jobqueue.yaml"))}
    submit = ["sbatch", "--wait", SCRIPT, csv_folder, *SWEEP, "--workers", "2", "--out", "results"]
    with started(submit, env, cwd=tmp_path) as process:
        done = finish(process)
    [log] = tmp_path.glob("daskval-*.log")
    assert done.returncode == 0, log.read_text()
    assert records(daskval.load(tmp_path / "results").ranking) == records(local.ranking)
    assert (pd.read_parquet(tmp_path / "results" / "labels.parquet")["cluster"] == local.labels().compute()).all()
    assert not live_jobs(slurm)
    assert {path.name for path in tmp_path.iterdir()} == {log.name, "results"}


def test_a_job_that_is_cancelled_midway_is_replaced(slurm, csv_folder, local, tmp_path):
    trap = Trap(tmp_path / "trap", "tally", 3, "scancel")  # It is the only worker, and holds all of the parsed text.
    done = run("compare", csv_folder, *ON_SLURM, "--workers", "1", env=slurm | trap.env, cwd=tmp_path)
    assert ranking_of(done) == records(local.ranking)
    assert trap.sprung()
    assert not live_jobs(slurm)


def test_workers_use_tls_and_sigterm_leaves_no_job(slurm, csv_folder, tmp_path):
    from distributed import Client

    trap = Trap(tmp_path / "trap", "stage", 1, "hold")
    with started([*COMMAND, "compare", csv_folder, *ON_SLURM], slurm | trap.env, cwd=tmp_path) as process:
        wait_until(trap.sprung, process)
        [job] = live_jobs(slurm)
        script = slurm_says(slurm, "scontrol", "write", "batch_script", job, "-")
        [address] = [word for word in script if word.startswith("tls://127")]
        assert script[script.index("--dashboard-address") + 1] == "127.0.0.1:0"
        assert Path(script[script.index("--tls-key") + 1]).stat().st_mode & 0o077 == 0
        ports = [each.laddr.port for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
        assert int(address.rpartition(":")[2]) in ports
        with pytest.raises(OSError):
            Client(address.replace("tls:", "tcp:"), timeout=2)
        process.terminate()
        assert finish(process).returncode == 143
    assert not live_jobs(slurm)
    assert not list(tmp_path.glob(".daskval*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_queued_jobs_do_not_outlive_the_command(slurm, csv_folder, tmp_path, number):
    command = [*COMMAND, "compare", csv_folder, *ON_SLURM, "--workers", "3"]
    with started(command, slurm | NEVER_STARTS, cwd=tmp_path) as process:
        if number == signal.SIGKILL:
            assert "PartitionDown" in process.stderr.readline()  # Which also shows that a long wait is explained.
        wait_until(lambda: len(live_jobs(slurm)) == 3, process)
        os.killpg(process.pid, number)
        finish(process)
    wait_until(lambda: not live_jobs(slurm) and not list(tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("settings", "flags", "status", "reason"),
    [
        ({"DASK_JOBQUEUE__SLURM__QUEUE": "nowhere"}, [], 2, "invalid partition specified: nowhere"),
        ({}, ["--memory-limit", "1TB"], 2, "Memory specification can not be satisfied"),
        (NEVER_STARTS, ["--worker-timeout", "2s"], 1, "PENDING ("),
        ({"DASK_JOBQUEUE__SLURM__PYTHON": "/no/python"}, [], 1, "/no/python: No such file"),
    ],
)
def test_the_reason_for_having_no_workers_is_reported(slurm, csv_folder, tmp_path, settings, flags, status, reason):
    done = run("compare", csv_folder, *ON_SLURM, *flags, env=slurm | settings, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert reason in done.stderr, done.stderr
    assert "Traceback" not in done.stderr
    assert not live_jobs(slurm)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("system", ["pbs", "lsf", "sge", "htcondor"])
def test_other_batch_systems_get_as_far_as_their_submit_command(example_data, tmp_path, system):
    env = {f"DASK_JOBQUEUE__{system.upper()}__INTERFACE": "lo", "PATH": str(tmp_path)}
    done = run("compare", example_data / "iris.csv", "--cluster", system, env=env, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert f"{system} refused a job" in done.stderr
    assert "is not on the PATH" in done.stderr
    assert not list(tmp_path.iterdir())
