"""Real servers, started for the tests that ask for them. `.ci/services` runs these on a network of their own."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from faults.harness import customers, started, wait_until, write_in_parts

SLURM_CONF = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=3
ReturnToService=2
MailProg=/bin/true
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=12000
PartitionName=debug Nodes={host} Default=YES State=UP
PartitionName=closed Nodes={host} State=DOWN
"""


def succeeds(*command, env):
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    return done.returncode == 0 and done.stdout.strip()


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts a server that lasts as long as the module. If it stops early, its log is printed."""
    others = [name for name, stats in psutil.net_if_stats().items() if stats.isup and name != "lo"]
    assert not others, "These tests start servers on fixed ports. Run them through .ci/services."
    logs = tmp_path_factory.mktemp("logs")

    def show_if_dead(process, log):
        if process.poll() is not None:
            print(log.read_text()[-4000:])

    with ExitStack() as stack:

        def start(*command, env=None):
            assert shutil.which(command[0]), f"{command[0]} is not installed. .ci/run installs it."
            log = logs / f"{Path(command[0]).name}.log"
            output = stack.enter_context(log.open("a"))
            process = stack.enter_context(started(command, env, stdout=output, stderr=output))
            stack.callback(show_if_dead, process, log)
            return process

        yield start


@pytest.fixture(scope="session")
def open_folder():
    """munged wants its socket where every user can reach it, and pytest's folders are private."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def slurm(open_folder, serve):
    """The environment of a user of a one-node Slurm."""
    folder = open_folder
    (folder / "slurm.conf").write_text(SLURM_CONF.format(host=socket.gethostname().partition(".")[0], folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    for name in ("state", "spool"):
        (folder / name).mkdir()
    env = {"SLURM_CONF": str(folder / "slurm.conf"), "DASK_JOBQUEUE__SLURM__INTERFACE": "lo"}
    subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    munged = serve("munged", "-F", f"--socket={folder}/munge.sock", *files)
    wait_until((folder / "munge.sock").exists, munged)
    controller = serve("slurmctld", "-D", env=env)
    wait_until(lambda: accepts(6817), controller)
    node = serve("slurmd", "-D", env=env)
    wait_until(lambda: succeeds("sinfo", "-h", "-p", "debug", "-o", "%T", env=env) == "idle", node)
    yield env
    succeeds("scancel", "--user=root", env=env)
    wait_until(lambda: succeeds("squeue", "-h", env=env) == "")


@pytest.fixture(scope="module")
def s3(serve, tmp_path_factory):
    """The environment of a user of an S3 server, and a filesystem on it with the bucket `daskval`."""
    import s3fs

    folder, key, secret = tmp_path_factory.mktemp("s3"), "tester", secrets.token_hex(16)
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    server = serve(
        "minio", "server", folder / "data", "--certs-dir", folder, "--address", "127.0.0.1:9000", env=settings
    )
    endpoint = "http://127.0.0.1:9000"
    filesystem = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint, use_listings_cache=False)

    def has_bucket():
        with suppress(OSError):
            filesystem.makedirs("daskval", exist_ok=True)
            return filesystem.exists("daskval")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        wait_until(lambda: accepts(9000) and has_bucket(), server)
        yield {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_ENDPOINT_URL": endpoint}, filesystem


@pytest.fixture(scope="module")
def kubectl(serve, tmp_path_factory):
    """Runs kubectl against an API server that has the Dask operator, but no nodes."""
    from importlib.metadata import distribution

    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True, capture_output=True)
    store, peer = "http://127.0.0.1:2379", "http://127.0.0.1:2380"
    etcd = serve(
        *("etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--listen-client-urls={store}"),
        *(f"--advertise-client-urls={store}", f"--listen-peer-urls={peer}"),
    )
    wait_until(lambda: accepts(2379), etcd)
    server = serve(
        *("kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
        *("--endpoint-reconciler-type=none", f"--cert-dir={folder}", f"--token-auth-file={folder}/tokens.csv"),
        *("--authorization-mode=RBAC", f"--service-account-key-file={folder}/accounts.key"),
        *(f"--service-account-signing-key-file={folder}/accounts.key", "--service-account-issuer=test"),
        *("--service-cluster-ip-range=10.96.0.0/24", "--disable-admission-plugins=ServiceAccount"),
    )
    env = {"KUBECONFIG": str(folder / "config"), "KUBECACHEDIR": str(folder / "cache")}

    def run(*arguments):
        done = subprocess.run(["kubectl", *arguments], env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    authority = f"--certificate-authority={folder}/apiserver.crt"
    wait_until(lambda: accepts(6443) and (folder / "apiserver.crt").exists(), server)
    run("config", "set-cluster", "test", "--server=https://127.0.0.1:6443", authority)
    run("config", "set-credentials", "admin", f"--token={token}")
    run("config", "set-context", "test", "--cluster=test", "--user=admin", "--namespace=default")
    run("config", "use-context", "test")
    wait_until(lambda: succeeds("kubectl", "get", "--raw=/readyz", env=env), server)
    wait_until(lambda: succeeds("kubectl", "get", "namespace", "default", env=env), server)
    chart = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator"
    run("apply", "--server-side", "-f", distribution("dask-kubernetes").locate_file(f"{chart}/crds"))
    wait_until(lambda: succeeds("kubectl", "wait", "--for=condition=Established", "crd", "--all", env=env), server)
    serve("kopf", "run", "-m", "dask_kubernetes.operator.controller", "--standalone", "--all-namespaces", env=env)
    return run


@pytest.fixture(scope="session")
def table():
    return customers(110_000)


@pytest.fixture(scope="session")
def csv_folder(table, tmp_path_factory):
    return write_in_parts(table, tmp_path_factory.mktemp("input") / "data")
