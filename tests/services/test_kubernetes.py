"""A real API server and operator. There is no node, so the test plays the kubelet, with local processes."""

import base64
import json
import re
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from faults.harness import Trap, customers, finish, started, wait_until

import daskval

pytestmark = pytest.mark.services
MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes"
SERVICE = "daskval-scheduler.default.svc.cluster.local"


@pytest.fixture(scope="module")
def objects(kubectl, s3):
    """What the operator made of the manifests, in a namespace that admits only confined, non-root Pods."""
    kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    kubectl("create", "secret", "generic", "daskval-s3", *(f"--from-literal={k}={v}" for k, v in s3[0].items()))
    kubectl("apply", "--validate=strict", "-f", MANIFESTS)

    def complete():
        items = json.loads(kubectl("get", "pods,deployments,services,networkpolicies,secrets", "-o", "json"))["items"]
        kinds = [item["kind"] for item in items]
        return [kinds.count(kind) for kind in ("Pod", "Deployment", "Service")] == [1, 3, 2] and items

    return wait_until(complete)


def pods(objects, component):
    templates = [each["spec"].get("template", each) for each in objects if each["kind"] in ("Pod", "Deployment")]
    return [each for each in templates if each["metadata"]["labels"]["dask.org/component"] == component]


def named(objects, kind, name):
    [found] = [each for each in objects if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return found


def as_process(objects, pod, folder, extra_env=None):
    """Its exact command and environment. Every Pod's IP, and the Service's, is 127.0.0.1."""
    [container] = pod["spec"]["containers"]
    env = {}
    for source in container["envFrom"]:
        secret = named(objects, "Secret", source["secretRef"]["name"])
        env |= {name: base64.b64decode(value).decode() for name, value in secret["data"].items()}
    for each in container["env"]:
        value = each.get("value") or {"status.podIP": "127.0.0.1"}[each["valueFrom"]["fieldRef"]["fieldPath"]]
        env[each["name"]] = value.replace(SERVICE, "127.0.0.1")
    command = [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], word) for word in container["command"]]
    folder.mkdir()
    env |= {"TMPDIR": str(folder), **(extra_env or {})}
    if container["name"] == "runner":
        return started(command, env, cwd=folder)
    with (folder / "log").open("w") as log, ExitStack() as stack:
        stack.enter_context(started(command, env, cwd=folder, stdout=log, stderr=log))
        return stack.pop_all()


def test_the_policy_and_the_service_select_the_pods_that_the_operator_makes(objects, kubectl, tmp_path):
    policy = named(objects, "NetworkPolicy", "daskval")["spec"]
    [[allowed]] = [rule["from"] for rule in policy["ingress"]]
    everyone = [pod for component in ("job-runner", "scheduler", "worker") for pod in pods(objects, component)]
    assert len(everyone) == 4
    for at, pod in enumerate(everyone):
        for selector in (policy["podSelector"], allowed["podSelector"]):
            assert selector["matchLabels"].items() <= pod["metadata"]["labels"].items()
        assert pod["spec"]["containers"][0]["resources"].keys() == {"requests", "limits"}
        copy = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"copy-{at}"}, "spec": pod["spec"]}
        (tmp_path / "pod.json").write_text(json.dumps(copy))
        kubectl("create", "--dry-run=server", "-f", tmp_path / "pod.json")  # The restricted standard admits it.
    selector = named(objects, "Service", "daskval-scheduler")["spec"]["selector"].items()
    assert [pod for pod in everyone if selector <= pod["metadata"]["labels"].items()] == pods(objects, "scheduler")


def test_the_pods_commands_finish_a_sweep_on_s3_and_a_restarted_runner_resumes(objects, s3, tmp_path):
    (credentials, storage), table = s3, customers(3000)
    table.to_parquet("daskval/data/0.parquet", filesystem=storage)
    local, [runner] = daskval.compare(table), pods(objects, "job-runner")
    assert runner["spec"]["restartPolicy"] == "OnFailure"
    trap = Trap(tmp_path / "trap", "fit", 8, "hold")

    def checkpointed():
        return {
            name: each["LastModified"] for name, each in storage.glob("daskval/*/checkpoint/*.npz", detail=True).items()
        }

    with ExitStack() as stack:
        for at, pod in enumerate([*pods(objects, "scheduler"), *pods(objects, "worker")]):
            stack.enter_context(as_process(objects, pod, tmp_path / f"pod-{at}", trap.env))
        wait_until(lambda: (tmp_path / "pod-0" / "log").read_text().count("Register worker") == 2)
        with as_process(objects, runner, tmp_path / "first") as first:
            wait_until(lambda: trap.sprung() and checkpointed(), first)
            first.kill()
            first.wait()
        trap.release()
        before = checkpointed()
        assert not storage.exists("daskval/results/ranking.csv")
        with as_process(objects, runner, tmp_path / "second") as second:
            done = finish(second)
    assert done.returncode == 0, done.stderr
    assert before.items() < checkpointed().items()  # None was made again.

    with storage.open("daskval/results/ranking.csv") as file:
        ranking = pd.read_csv(file)
    columns = ["algorithm", "k", "silhouette", "status"]
    pd.testing.assert_frame_equal(ranking[columns], local.ranking[columns], check_dtype=False, rtol=1e-12)
    with storage.open("daskval/results/labels.csv") as file:
        labels = pd.read_csv(file, dtype={"id": str})
    assert labels.to_dict("list") == {"id": list(table["id"]), "cluster": list(local.labels())}
    secret = credentials["AWS_SECRET_ACCESS_KEY"]
    assert not any(secret in text for text in [done.stdout, done.stderr, *map(Path.read_text, tmp_path.glob("*/log"))])
