"""What users and admins see from the manager alone, each within their rights."""

from __future__ import annotations

import base64
import json
import os
import re
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.commands import WITH_IMAGE, User, account, run
from rig.kube import ApiError, Client, Object, condition
from rig.kubelet_logs import LogNode
from rig.paths import BERTHCTL, CHARTS
from rig.team import Team, cpu_quota
from rig.waiting import eventually

VISIBILITY = "/apis/visibility.kueue.x-k8s.io"


def status_of(api: Client, path: str) -> int:
    try:
        api.request("GET", path)
    except ApiError as error:
        return error.status
    return 200


def await_aggregation(cluster: Cluster, *names: str) -> None:
    def are_available() -> bool:
        return all(
            condition(cluster.api.request("GET", f"/apis/apiregistration.k8s.io/v1/apiservices/{name}"), "Available")
            for name in names
        )

    eventually(f"{cluster.name} passes calls on", are_available, 90)


def neighbour_of(team: Team) -> Team:
    """Another tenant, whose LocalQueues lead to the team's ClusterQueues."""
    other = Team(team.fleet, f"{team.name}-b")
    for cluster in team.fleet.clusters:
        if cluster.api.get("ClusterQueue", team.name):
            queue = {
                "apiVersion": "kueue.x-k8s.io/v1beta2",
                "kind": "LocalQueue",
                "spec": {"clusterQueue": team.name},
                "metadata": {"name": "queue", "namespace": other.name},
            }
            team.fleet.ensure(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other.name}})
            team.fleet.ensure(cluster, queue)
    return other


def keeps_tenants_apart(team: Team) -> None:
    team.queues(1, [1])
    other = neighbour_of(team)
    ours, theirs = User(team), User(other)
    plan = other.job("secret-plan")
    plan["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 0  # its node has no kubelet to end a pod
    theirs.api.create(plan)
    worker = other.await_running("secret-plan")
    LogNode(worker, team.name).host(other.name, other.running()[0].pod, ["the secret"])
    forged = team.job("ours")
    forged["metadata"]["annotations"] = {"berth.dev/submitter": "somebody-else"}
    ours.api.create(forged)

    assert theirs.berthctl("logs", "secret-plan") == "the secret\n"
    for command in ("why", "describe", "logs", "stop", "wait"):
        assert ours.attempt(command, "secret-plan", "-n", other.name).returncode == 4, command
    for words in (("jobs", "-n", other.name), ("usage", "-n", other.name), ("clusters",), ("snapshot",)):
        assert ours.attempt(*words).returncode == 4, words
    eventually("ours waits", lambda: "0 of 1 default free" in ours.attempt("why", "ours").stdout)
    shown = [("why", "ours"), ("describe", "ours"), ("jobs", "-A"), ("queues",), ("usage",)]
    seen = "".join(ours.berthctl(*words, "-o", "json") for words in shown)
    assert "secret-plan" not in seen and other.name not in seen, seen
    assert json.loads(ours.berthctl("jobs", "-A", "-o", "json"))["items"][0]["user"] == ours.name
    assert f"{other.name}/secret-plan" in run(team.fleet.manager, BERTHCTL, "why", "ours", "-n", team.name)
    assert ours.attempt("priority", "ours", "5000").returncode == 4
    ours.berthctl("priority", "ours", "high")

    theirs.berthctl("stop", "secret-plan")
    team.await_running("ours")
    theirs.berthctl("resume", "secret-plan")
    team.end("ours")
    ours.berthctl("wait", "ours", "--timeout=60s")
    other.await_running("secret-plan")


@pytest.mark.side_by_side
def test_keeps_tenants_apart_at_the_hubs_own_port(team: Team) -> None:
    keeps_tenants_apart(team)


@pytest.mark.side_by_side
def test_keeps_how_a_job_died_on_a_worker(team: Team) -> None:
    team.queues(1, [1])
    team.submit("greedy")
    worker, manager = team.await_running("greedy"), team.fleet.manager
    pod, node = team.running()[0].pod, LogNode(worker, team.name)
    node.host(team.name, pod, [f"step {number}" for number in range(500)])
    uid = (worker.api.get("Pod", pod, team.name) or {})["metadata"]["uid"]
    worker.api.request(
        "POST",
        f"/api/v1/namespaces/{team.name}/events",
        {
            "metadata": {"name": "xid"},
            "type": "Warning",
            "reason": "XidError",
            "message": "GPU fell off the bus",
            "involvedObject": {"kind": "Pod", "namespace": team.name, "name": pod, "uid": uid},
        },
    )
    node.set_state(team.name, pod, {"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
    team.end("greedy", "Failed")
    team.await_job("greedy", "Failed")
    eventually("the worker's copy is gone", lambda: worker.api.get("Job", "greedy", team.name) is None)
    story = run(manager, BERTHCTL, "describe", "greedy", "-n", team.name)
    assert re.search(rf"{pod} +main +{team.name} +137 +OOMKilled", story) and "GPU fell off the bus" in story, story
    lines = run(manager, BERTHCTL, "logs", "greedy", "-n", team.name).splitlines()
    assert lines[:200] == [f"step {number}" for number in range(300, 500)], lines
    load = rf"{worker.name} +True +\d+ +\d+ +cpu \d+m?/\d+"  # Jobs of earlier tests may hold parts of a core.
    eventually("kubectl shows the worker's load", lambda: re.search(load, run(manager, "kubectl", "get", "mkc")))


@pytest.mark.side_by_side
def test_reads_the_logs_of_a_job_on_the_manager(team: Team) -> None:
    manager = team.fleet.manager
    team.queue(manager, cpu_quota(2))
    team.submit("pair", pods=2)
    team.await_running("pair", 2)
    node, pods = LogNode(manager, team.name), sorted(one.pod for one in team.running())
    for pod in pods:
        node.host(team.name, pod, ["first", "last"])
    assert run(manager, BERTHCTL, "logs", "pair", "--tail=1", "-n", team.name).splitlines() == [
        f"[{pod}/main] last" for pod in pods
    ]


@pytest.mark.side_by_side
@pytest.mark.configuration("aggregated")
def test_keeps_tenants_apart_through_the_api_server(team: Team) -> None:
    await_aggregation(team.fleet.manager, "v1.api.berth.dev")
    keeps_tenants_apart(team)
    findings = json.loads(
        subprocess.run(
            [BERTHCTL, "doctor", "-o", "json", "--kubeconfig", team.fleet.manager.kubeconfig],
            capture_output=True,
            text=True,
        ).stdout
    )
    well = {one["subject"] for one in findings["items"] if one["severity"] == "ok"}
    assert {"CRDs", "Webhooks", "APIService v1.api.berth.dev", "Hub"} <= well, findings


@pytest.mark.side_by_side
@pytest.mark.configuration("aggregated")
def test_lists_pending_workloads_on_every_cluster(team: Team) -> None:
    for cluster in team.fleet.clusters[:2]:
        await_aggregation(cluster, "v1beta1.visibility.kueue.x-k8s.io", "v1beta2.visibility.kueue.x-k8s.io")
        team.queue(cluster, cpu_quota(0) | {"queueingStrategy": "StrictFIFO"})
    other = neighbour_of(team)
    whole = f"{VISIBILITY}/v1beta2/clusterqueues/{team.name}/pendingworkloads"

    def own(tenant: Team) -> str:
        return f"{VISIBILITY}/v1beta1/namespaces/{tenant.name}/localqueues/queue/pendingworkloads"

    for cluster in team.fleet.clusters[:2]:

        def pending(path: str) -> list[Object]:
            return list(cluster.api.request("GET", path)["items"])

        for number in range(6):
            (team, other)[number % 2].submit(f"job{number}", to=cluster)
        eventually("the ClusterQueue counts six", lambda: len(pending(whole)) == 6)
        for tenant in (team, other):
            items = pending(own(tenant))
            assert [one["positionInLocalQueue"] for one in items] == [0, 1, 2], items
            assert {one["metadata"]["namespace"] for one in items} == {tenant.name}
        [third] = pending(whole + "?offset=2&limit=1")
        assert third["positionInClusterQueue"] == 2 and third["metadata"]["creationTimestamp"]
        assert third["metadata"]["ownerReferences"][0]["kind"] == "Job"
        assert len(pending(whole + "?limit=2000000000")) == 6 and status_of(cluster.api, whole + "?limit=-1") == 400
        assert status_of(cluster.api, whole.replace(team.name, "nowhere")) == 404
    user = User(team)
    assert [status_of(user.api, path) for path in (own(team), own(other), whole)] == [200, 403, 403]


@pytest.mark.side_by_side
@pytest.mark.configuration("aggregated")
def test_serves_metrics_only_to_those_who_may_read_them(team: Team) -> None:
    manager = team.fleet.manager
    team.queues(3, [1])
    secret = json.loads(run(manager, "kubectl", "get", "secret", "berth-hub-webhook", "-n", "berth-system", "-ojson"))
    authority = manager.folder / "metrics-ca.crt"
    authority.write_bytes(base64.b64decode(secret["data"]["ca.crt"]))
    port = urllib.parse.urlparse(Path(manager.folder / "state" / "metrics-url").read_text()).port or 0
    tokens = [
        account(team, role, "clusterrolebinding", f"{team.name}-{role}", f"--clusterrole={role}")
        for role in ("berth-metrics-reader", "berth-batch-user")
    ]
    reader, user, stranger = (Client(port, token, str(authority)) for token in (*tokens, "wrong"))
    assert re.search(
        rf'kueue_cluster_queue_nominal_quota{{cluster_queue="{team.name}".*}} 3\n', reader.request("GET", "/metrics")
    )
    assert (status_of(user, "/metrics"), status_of(stranger, "/metrics")) == (403, 401)

    settings = [f"--set=monitoring.{part}=true" for part in ("serviceMonitor", "alerts", "grafanaDashboard")]
    for chart in ("berth-hub", "berth-agent"):
        rendered = subprocess.run(
            ["helm", "template", CHARTS / chart, WITH_IMAGE, *settings], check=True, text=True, capture_output=True
        ).stdout
        assert all(part in rendered for part in ("kind: ServiceMonitor", "alert: BerthDown", r"\"panels\":[")), chart


@pytest.mark.long
@pytest.mark.skipif(not os.environ.get("KUEUECTL_BIN"), reason="KUEUECTL_BIN does not name kueuectl")
@pytest.mark.configuration("aggregated")
def test_kueuectl_works(team: Team) -> None:
    manager = team.fleet.manager
    await_aggregation(manager, "v1beta2.visibility.kueue.x-k8s.io")

    def kueuectl(*words: str) -> str:
        return run(manager, os.environ["KUEUECTL_BIN"], *words, "-n", team.name)

    run(manager, "kubectl", "create", "namespace", team.name)
    kueuectl("create", "resourceflavor", team.name)
    kueuectl("create", "clusterqueue", team.name, f"--nominal-quota={team.name}:cpu=1")
    kueuectl("create", "localqueue", "queue", "-c", team.name)
    team.submit("first")
    team.await_running("first")
    team.submit("second")
    first, second = (team.workload(name)["metadata"]["name"] for name in ("first", "second"))
    eventually("it has a position", lambda: re.search(rf"{second} .* PENDING +0 ", kueuectl("list", "workload")))
    assert re.search(rf"{first} +job\S* +first +queue +{team.name} +ADMITTED", kueuectl("list", "workload"))
    eventually("the queue counts both", lambda: re.search(rf"queue +{team.name} +1 +1", kueuectl("list", "localqueue")))
    assert team.running("first")[0].pod in kueuectl("list", "pods", "--for", "job/first")
    assert team.name in kueuectl("list", "clusterqueue") and team.name in kueuectl("list", "resourceflavor")
    assert "QuotaReserved" in kueuectl("describe", "workload", first)
    kueuectl("stop", "workload", first)
    team.await_running("second")
    kueuectl("resume", "workload", first)
    kueuectl("delete", "workload", second, "--yes")
    team.await_running("first")
    kueuectl("stop", "clusterqueue", team.name)
    eventually("the queue is drained", lambda: not team.running("first"))
    kueuectl("resume", "clusterqueue", team.name)
    team.await_running("first")
