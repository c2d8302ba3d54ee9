"""The library on a cluster whose workers are threads of this process, so that faults are cheap to stage."""

import logging
import os
import pickle
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import dask
import pytest
from dask.utils import key_split
from distributed import Client, LocalCluster, WorkerPlugin
from distributed.core import Status
from faults.harness import KEYWORDS, customers, records, wait_until, write_in_parts
from threadpoolctl import threadpool_info, threadpool_limits

import daskval
from daskval.data.locations import locate
from daskval.engine import calls, scratch, workers
from daskval.engine.places import Place

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}


@contextmanager
def cluster_of(count, folder):
    shape = {"n_workers": count, "threads_per_worker": 1, "memory_limit": 0, "local_directory": str(folder)}
    brisk = dask.config.set({"distributed.comm.timeouts.connect": "10s"})  # Dask calls a lost worker for this long.
    with brisk, LocalCluster(processes=False, **LOOPBACK, **shape) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Sampled and estimated, as large data is."""
    data = write_in_parts(customers(25_000), tmp_path_factory.mktemp("input") / "data")
    arguments = {"data": data, **KEYWORDS, "fit_rows": 300, "exact": False, "precision": 0.02}
    return SimpleNamespace(arguments=arguments, ranking=records(daskval.compare(**arguments).ranking))


class Loss(WorkerPlugin):
    """The worker that starts the first task of this name loses its disk and goes. Another takes its place."""

    cluster, victims = None, ()

    def __init__(self, stage):
        self.stage = stage

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **details):
        if finish == "executing" and key_split(key).startswith(self.stage) and not Loss.victims:
            Loss.victims = (self.worker.address,)
            shutil.rmtree(self.worker.local_directory)
            self.worker.batched_stream.abort()
            self.worker.loop.add_callback(self.worker.close, executor_wait=False)
            self.worker.loop.add_callback(Loss.cluster.scale, len(Loss.cluster.worker_spec) + 1)


@pytest.mark.parametrize(
    ("count", "stage"), [(2, "stage"), (1, "survey"), (1, "fit"), (2, "fit"), (2, "tally"), (1, "batch"), (2, "merge")]
)
def test_losing_a_worker_at_any_stage_changes_nothing(sweep, tmp_path, monkeypatch, count, stage):
    with cluster_of(count, tmp_path) as client:
        monkeypatch.setattr(Loss, "cluster", client.cluster)
        monkeypatch.setattr(Loss, "victims", ())
        client.register_plugin(Loss(stage))
        assert records(daskval.compare(**sweep.arguments).ranking) == sweep.ranking
        assert Loss.victims
        assert Loss.victims[0] not in client.nthreads()


def test_parsed_rows_on_another_machine_are_fetched_from_their_worker(sweep, tmp_path, monkeypatch):
    served, serve = [], scratch._serve

    def on_this_machine(path):
        return Path(scratch.this_worker().local_directory) in Path(path).parents and os.path.exists(path)

    monkeypatch.setattr(scratch, "os", SimpleNamespace(path=SimpleNamespace(exists=on_this_machine)))
    monkeypatch.setattr(scratch, "_serve", lambda **asked: served.append(asked) or serve(**asked))
    with cluster_of(2, tmp_path):
        assert records(daskval.compare(**sweep.arguments).ranking) == sweep.ranking
        assert not list(tmp_path.rglob("daskval-scratch-*"))
    assert served


@pytest.mark.parametrize(("count", "said"), [(0, "Waiting for workers"), (1, "All are paused")])
def test_a_run_waits_aloud_for_a_worker_that_can_work(sweep, tmp_path, monkeypatch, capsys, count, said):
    monkeypatch.setattr(workers, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0.1)
    with cluster_of(count, tmp_path) as client:
        client.run(lambda dask_worker: setattr(dask_worker, "status", Status.paused))

        def grant():
            wait_until(lambda: said in capsys.readouterr().err)
            client.cluster.scale(count + 1)

        threading.Thread(target=grant, daemon=True).start()
        assert records(daskval.compare(**sweep.arguments).ranking) == sweep.ranking


def test_bad_data_reaches_the_caller_and_not_the_workers_log(tmp_path):
    data, logged = customers(30_000).astype({"b": object}), []
    data.loc[29_000, "b"] = "twelve"
    data.to_csv(tmp_path / "in.csv", index=False)
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: logged.append(record.getMessage())
    with cluster_of(1, tmp_path) as client:
        logging.getLogger("distributed.worker").addHandler(handler)
        try:
            with pytest.raises(ValueError, match="'twelve'"):
                daskval.compare(tmp_path / "in.csv", progress=True)
            with pytest.raises(ValueError, match="mine"):
                client.submit(int, "mine").result()
        finally:
            logging.getLogger("distributed.worker").removeHandler(handler)
        wait_until(lambda: not any(key.startswith("stage") for key in list(client.cluster.scheduler.tasks)))
    assert len(logged) == 1
    assert "mine" in logged[0]


def test_workers_must_see_the_same_input_and_output(tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text("1\n2\n")
    (tmp_path / "out").mkdir()
    inputs, output = locate([tmp_path / "in.csv"]), Place.of(tmp_path / "out")
    with cluster_of(1, tmp_path) as client:
        workers.check_paths(client, inputs, output)
        with monkeypatch.context() as patch, pytest.raises(ValueError, match=r"cannot see .*out\. Every worker"):
            patch.setattr(Place, "exists", lambda place: False)
            workers.check_paths(client, inputs, output)
        assert not list((tmp_path / "out").iterdir())
        (tmp_path / "in.csv").write_text("1\n2\n3\n")
        with pytest.raises(ValueError, match="sees another file"):
            workers.check_paths(client, inputs, None)
        (tmp_path / "in.csv").unlink()
        with pytest.raises(ValueError, match=r"cannot see .*in\.csv"):
            workers.check_paths(client, inputs, None)


def test_a_worker_of_another_version_that_joins_later_refuses_its_tasks(monkeypatch):
    sent = pickle.dumps(calls.Call("key", abs, [-1]))
    monkeypatch.setattr(calls, "__version__", "9.9")
    with pytest.raises(ValueError, match=f"has daskval 9.9, but the client has {daskval.__version__}"):
        pickle.loads(sent)()


def test_tasks_of_another_process_get_one_blas_thread_and_leave_the_setting_as_it_was(monkeypatch):
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    call = calls.Call("key", blas_threads, [])
    monkeypatch.setattr(calls, "_TOKEN", "another process")
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert (call(), blas_threads()) == ({1}, before)
