"""The command as a real process, with real signals and real workers."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from faults.harness import (
    COMMAND,
    KEYWORDS,
    SWEEP,
    Trap,
    customers,
    family,
    finish,
    is_running,
    listening_hosts,
    ranking_of,
    records,
    run,
    started,
    wait_until,
    write_in_parts,
)

import daskval
from daskval.cli import main
from daskval.kernels.jit import NOTICE

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_in_parts(customers(2000), tmp_path_factory.mktemp("input") / "data")


@pytest.fixture(scope="module")
def undisturbed(data):
    return daskval.compare(data, **KEYWORDS)


def test_a_killed_worker_changes_nothing_and_makes_no_noise(data, undisturbed, tmp_path):
    trap = Trap(tmp_path / "trap", "fit", 3, "kill")
    flags = ["--workers", "1", "--memory-limit", "1GB", "--json", "--out", tmp_path / "out"]
    done = run("compare", data, *SWEEP, *flags, env=trap.env)
    assert ranking_of(done) == records(undisturbed.ranking)
    assert list(pd.read_csv(tmp_path / "out" / "labels.csv")["cluster"]) == list(undisturbed.labels().compute())
    assert trap.sprung()
    assert [line[:5] for line in done.stderr.splitlines() if line != NOTICE] == ["Wrote"]


@pytest.mark.parametrize(("number", "flags"), [(signal.SIGINT, ["--workers", "1"]), (signal.SIGTERM, [])])
def test_it_listens_on_loopback_only_and_a_signal_stops_it_cleanly(data, tmp_path, number, flags):
    (tmp_path / "tmp").mkdir()
    # A scan of the parsed text that never ends, as a long kernel would seem.
    (tmp_path / "stall.py").write_text(
        "import pathlib, time, daskval.engine.dataset as d\n"
        f"d.survey = lambda *_: pathlib.Path({str(tmp_path / 'stalled')!r}).touch() or time.sleep(3600)\n"
    )
    env = {"DASK_DISTRIBUTED__WORKER__PRELOAD": repr([str(tmp_path / "stall.py")]), "TMPDIR": str(tmp_path / "tmp")}
    with started([*COMMAND, "compare", data, "--out", tmp_path / "out", *flags], env) as process:
        wait_until((tmp_path / "stalled").exists, process)
        everyone = family(process)
        assert listening_hosts(everyone) == {"127.0.0.1"}
        assert list((tmp_path / "tmp").rglob("daskval-scratch-*"))
        with pytest.raises(ValueError, match="Another daskval run"):
            daskval.compare(data, checkpoint=tmp_path / "out" / "checkpoint")
        os.killpg(process.pid, number)
        done = finish(process)
        wait_until(lambda: not any(map(is_running, everyone)))
    assert (done.returncode, done.stdout) == (128 + number, "")
    assert done.stderr.replace(NOTICE, "").strip() == "daskval: stopped."
    assert not list((tmp_path / "tmp").rglob("daskval-*"))
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["checkpoint"]


def test_a_given_scheduler_is_used_once_it_has_workers_of_this_version(data, undisturbed, tmp_path):
    (tmp_path / "old" / "daskval").mkdir(parents=True)
    (tmp_path / "old" / "daskval" / "__init__.py").write_text("__version__ = '0.0.1'")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **loopback) as cluster, Client(cluster) as client:
        env = {"DASK_SCHEDULER_ADDRESS": cluster.scheduler_address}
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", "--no-nanny", "--host", "127.0.0.1"]
        with started([*worker, "--dashboard-address", "127.0.0.1:0"], env, cwd=tmp_path / "old") as old:
            wait_until(client.nthreads, old)
            with pytest.raises(ValueError, match=r"The worker tcp://\S+ has daskval 0\.0\.1, but the client has"):
                daskval.compare(data)
        wait_until(lambda: not client.nthreads())

        client.write_scheduler_file(tmp_path / "scheduler.json")
        assert main(["compare", str(data), f"--scheduler-file={tmp_path}/scheduler.json", "--worker-timeout=1s"]) == 1

        cluster.scale(1)
        assert ranking_of(run("compare", data, *SWEEP, "--json", env=env)) == records(undisturbed.ranking)
        assert "fit" in cluster.scheduler.task_prefixes


def test_a_kernel_is_compiled_once_among_processes_with_nowhere_to_write_but_tmp(tmp_path):
    package = tmp_path / "install" / "daskval"
    shutil.copytree(Path(daskval.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # Unlike permissions, a file in the way stops root too.
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    (package / "probe.py").write_text("from .kernels.jit import kernel\n@kernel\ndef twice(x): return 2 * x")
    (package.parent / "together.py").write_text(
        "import multiprocessing\n"
        "from daskval.kernels.jit import announcing_compilation\n"
        "from daskval.probe import twice\n"
        "def use(_): return barrier.wait() * 0 + twice(21), sum(twice.stats.cache_misses.values())\n"
        "forks = multiprocessing.get_context('fork'); barrier = forks.Barrier(2)\n"
        "with announcing_compilation(), forks.Pool(2) as pool: print(sorted(pool.map(use, range(2), 1)))\n"
    )
    env = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
    for expected in [("[(42, 0), (42, 1)]\n", f"{NOTICE}\n"), ("[(42, 0), (42, 0)]\n", "")]:
        with started([sys.executable, package.parent / "together.py"], env | {"TMPDIR": str(tmp_path / "tmp")}) as one:
            done = finish(one)
        assert (done.stdout, done.stderr) == expected
    assert list((tmp_path / "tmp").glob("daskval-kernels-*/*/probe.twice*.nbc"))
