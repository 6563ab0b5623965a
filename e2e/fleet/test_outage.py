"""An API server that is down, slow, throttling or refusing writes, under running jobs."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import shutil
import signal
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from rig.cluster import Cluster
from rig.kube import ApiError, Client, Object, path_of
from rig.ports import free_port
from rig.team import Team
from rig.waiting import consistently, eventually

FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1"


class Program:
    """What an admin sees of a cluster's hub or agent from now on."""

    def __init__(self, cluster: Cluster) -> None:
        self._health = (cluster.folder / "state" / "health-url").read_text()
        self._log = cluster.folder / "product.log"
        self.await_ready()
        self._logged_before = self._log.stat().st_size

    def readiness(self, path: str = "/readyz") -> str:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self._health + path) as answer:
                return str(answer.read().decode())
        except urllib.error.HTTPError as error:
            return error.read().decode()

    def await_ready(self) -> None:
        eventually("the program is ready", lambda: self.readiness() == "ok\n", 90)

    def await_trouble(self, part: str, cause: str) -> None:
        eventually(f"/readyz says {cause!r}", lambda: cause in self.readiness(f"/readyz/{part}"), 60)
        assert self.readiness() != "ok\n"
        eventually(
            f"the log says {cause!r}", lambda: self._log.read_bytes().find(cause.encode(), self._logged_before) >= 0
        )
        assert self.readiness("/healthz") == "ok\n", "a restart would mend nothing"


def token_in(kubeconfig: Object) -> str:
    return str(kubeconfig["users"][0]["user"]["token"])


def rest_client(manager: Cluster) -> Client:
    secret = manager.api.get("Secret", "berth-hub-ca", "berth-system") or {}
    (authority := manager.folder / "hub-ca.crt").write_bytes(base64.b64decode(secret["data"]["ca.crt"]))
    port = int((manager.folder / "state" / "hub-url").read_text().rpartition(":")[2])
    return Client(port, token_in(json.loads(manager.kubeconfig.read_text())), str(authority))


def status_of_creating(api: Client, obj: Object) -> int:
    try:
        api.create(obj)
    except ApiError as error:
        return error.status
    return 201


def expect_one_run_each(team: Team, *jobs: str) -> None:
    for job in jobs:
        team.await_running(job, seconds=60)
        assert len(team.runs(job)) == 1, f"{job} was started again"
        team.end(job)
    for job in jobs:
        team.await_job(job, "Complete", 60)


@contextlib.contextmanager
def having(cluster: Cluster, *objects: Object) -> Iterator[None]:
    for one in objects:
        cluster.api.create(one)
    try:
        yield
    finally:
        for one in objects:
            cluster.api.request("DELETE", path_of(one["kind"], "", one["metadata"]["name"], one["apiVersion"]))


@contextlib.contextmanager
def throttling_the_hubs_workloads(team: Team) -> Iterator[None]:
    """By the API server's own flow control: those writes get one seat, which a request without an end occupies."""
    manager, named = team.fleet.manager, {"apiVersion": FLOW_CONTROL, "metadata": {"name": team.name}}
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    writes = {"verbs": ["create", "patch", "update"], "apiGroups": ["*"], "resources": ["workloads"]}
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": "berth-system", "name": "berth-hub"}}],
        "resourceRules": [writes | {"namespaces": [team.name]}],
    }
    flow = {"priorityLevelConfiguration": {"name": team.name}, "matchingPrecedence": 2, "rules": [rule]}
    level = named | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}}
    token = token_in(json.loads((manager.folder / "state" / "service-account.kubeconfig").read_text()))
    authority = str(manager.folder / "apiserver.crt")
    as_hub = Client(manager.port, token, authority)
    with having(manager, level, named | {"kind": "FlowSchema", "spec": flow}), contextlib.ExitStack() as occupants:

        def is_occupied() -> bool:
            tls = ssl.create_default_context(cafile=authority)
            occupant = http.client.HTTPSConnection("127.0.0.1", manager.port, context=tls)
            occupants.callback(occupant.close)
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Content-Length": "2"}
            occupant.request("POST", path_of("Workload", team.name), headers=headers)
            nameless = {
                "apiVersion": "kueue.x-k8s.io/v1beta2",
                "kind": "Workload",
                "metadata": {"namespace": team.name},
            }
            return status_of_creating(as_hub, nameless) == 429

        eventually("the API server throttles", is_occupied)
        yield


def test_the_manager_throttles_the_hub(team: Team) -> None:
    team.queues(8, [4, 4])
    hub = Program(team.fleet.manager)
    team.submit("before")
    team.await_running("before")
    with throttling_the_hubs_workloads(team):
        team.submit("during")
        hub.await_trouble("writes", "writes to workloads are throttled")
        assert not team.runs("during"), "it ran without its Workload stored"
    expect_one_run_each(team, "during", "before")
    hub.await_ready()


def test_only_the_hubs_writes_fail(team: Team) -> None:
    team.queues(8, [4, 4])
    manager, hub = team.fleet.manager, Program(team.fleet.manager)
    team.submit("before")
    team.await_running("before")
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["workloads/status"]}
    dead = {
        "name": "dead.berth.test",
        "clientConfig": {"url": f"https://127.0.0.1:{free_port()}"},
        "rules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.name}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    status = path_of("Workload", team.name, team.workload("before")["metadata"]["name"]) + "/status?dryRun=All"

    def is_in_force() -> bool:
        try:
            manager.api.request("PATCH", status, {"status": {}})
        except ApiError as error:
            return error.status == 500
        return False

    with having(manager, kind | {"metadata": {"name": team.name}, "webhooks": [dead]}):
        eventually("the dead webhook is called", is_in_force)
        team.submit("during")
        hub.await_trouble("writes", "writes to workloads/status fail: Internal error occurred: failed calling webhook")
        assert hub.readiness("/readyz/webhook") == "ok\n", "the cluster's other jobs must still be let in"
        assert not team.runs("during"), "it ran without its admission stored"
    expect_one_run_each(team, "during", "before")
    hub.await_ready()


def test_a_workers_api_server_is_slow(team: Team) -> None:
    team.queues(8, [4, 0])
    worker = team.fleet.workers[0]
    agent = Program(worker)
    team.submit("before")
    team.await_running("before")
    worker.signal("etcd", signal.SIGSTOP)
    try:
        team.submit("during")
        agent.await_trouble("writes", "a write has had no answer for over 10s")
        assert not team.job_status("during").get("active"), "the manager shows a job that the worker has not stored"
    finally:
        worker.signal("etcd", signal.SIGCONT)
    expect_one_run_each(team, "during", "before")
    agent.await_ready()


def test_the_managers_api_server_is_down(team: Team) -> None:
    team.queues(8, [4, 4])
    manager, hub = team.fleet.manager, Program(team.fleet.manager)
    rest = rest_client(manager)
    for job in ("before", "ending"):
        assert status_of_creating(rest, team.job(job)) == 201
        team.await_running(job)
    with manager.without_api_server():
        hub.await_trouble("API%20server", "Connection refused")
        assert status_of_creating(rest, team.job("refused")) == 503
        team.end("ending")
        hub.await_trouble("election", "Connection refused")
    hub.await_ready()
    team.await_job("ending", "Complete", 60)
    eventually("a job is taken again", lambda: team.manager.create(team.job("after")), 60)
    expect_one_run_each(team, "after", "before")
    assert len(team.runs("ending")) == 1 and not team.manager.get("Job", "refused", team.name)


def test_the_hub_follows_a_restore_of_the_managers_etcd(team: Team, tmp_path: Path) -> None:
    manager = team.fleet.manager
    team.queues(2, [4, 4])
    team.submit("a")
    team.await_running("a")
    with manager.without_control_plane() as etcd:
        shutil.copytree(etcd, tmp_path / "backup")
    Program(manager)
    # The hub sees versions that the restored etcd will not reach for a while, and a queue that is held.
    for number in range(300):
        team.manager.patch("ClusterQueue", team.name, "", {"metadata": {"annotations": {"edit": str(number)}}})
    team.manager.patch("ClusterQueue", team.name, "", {"spec": {"stopPolicy": "Hold"}})
    team.submit("forgotten")
    eventually("the hub has seen the job", lambda: len(team.manager.items("Workload", team.name)) == 2, 60)

    with manager.without_control_plane() as etcd:
        shutil.rmtree(etcd)
        shutil.copytree(tmp_path / "backup", etcd)
    Program(manager)
    team.submit("b")
    team.await_running("b", seconds=60)
    consistently("a job that the backup lacks is not started", lambda: not team.runs("forgotten"))
    expect_one_run_each(team, "a", "b")
