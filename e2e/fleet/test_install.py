"""What an admin relies on after `helm install`: kubectl, berthctl, the roles, health, and local queues."""

from __future__ import annotations

import json
import urllib.request

import pytest

from rig.commands import WITH_IMAGE, account, run
from rig.fleet import manifest
from rig.kube import KUEUE, KUEUE_RESOURCES, ApiError, condition, path_of
from rig.paths import BERTHCTL, CHARTS, EXAMPLES
from rig.team import PREEMPT_LOWER, Team, cpu_quota
from rig.waiting import consistently, eventually


@pytest.mark.side_by_side
def test_runs_and_preempts_local_jobs_on_the_manager(team: Team) -> None:
    manager = team.fleet.manager
    team.fleet.ensure(manager, manifest("ResourceFlavor", team.name, {"nodeLabels": {"pool": "spot"}}))
    spec = cpu_quota(1)
    spec["resourceGroups"][0]["flavors"][0]["name"] = team.name
    team.queue(manager, spec | PREEMPT_LOWER)

    def selector() -> object:
        return (manager.api.get("Job", "low", team.name) or {})["spec"]["template"]["spec"].get("nodeSelector")

    team.submit("low", priority="low")
    assert team.await_running("low") is manager and selector() == {"pool": "spot"}
    team.submit("high", priority="high")
    team.await_running("high")
    assert not team.running("low")
    eventually("the flavor's selector is taken back", lambda: not selector())
    team.end("high")
    team.await_running("low")
    team.end("low")
    team.await_job("low", "Complete")
    eventually("the Workload is Finished", lambda: condition(team.workload("low"), "Finished"))


@pytest.mark.side_by_side
def test_deleting_the_workers_copy_runs_the_job_again(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a").api.delete("Job", "a", team.name)
    eventually("a second pod runs", lambda: len(team.runs("a")) == 2 and len(team.running("a")) == 1, 60)
    team.end("a")
    team.await_job("a", "Complete")


@pytest.mark.side_by_side
def test_mirrors_an_indexed_job(team: Team) -> None:
    team.queues(8, [4, 4])
    job = team.job("a", pods=3, seconds=0)
    job["spec"]["completionMode"] = "Indexed"
    team.manager.create(job)
    team.await_job("a", "Complete")
    assert team.job_status("a")["completedIndexes"] == "0-2"


@pytest.mark.side_by_side
def test_kubectl_lists_and_explains(team: Team) -> None:
    manager = team.fleet.manager
    team.queues(0, [0, 0])
    team.submit("a")
    eventually("the Workload is Pending", lambda: "Pending" in team.workload("a").get("status", {}).values())
    for name in ("workloads", "wl", "kwl", "kueueworkload"):
        header = run(manager, "kubectl", "get", name, "-n", team.name).splitlines()[0]
        assert header.split() == "NAME QUEUE CLUSTER QUEUE CLUSTER PHASE AGE".split(), header
    wide = run(manager, "kubectl", "get", "kwl", "-n", team.name, "-o", "wide")
    assert all(column in wide for column in ("RESERVED", "ADMITTED", "FINISHED", "REASON")), wide
    assert "cohort" in run(manager, "kubectl", "explain", "clusterqueue.spec.cohortName").partition("DESCRIPTION")[2]
    old = manager.api.request("GET", path_of("Workload", team.name, api_version=KUEUE.replace("beta2", "beta1")))
    assert old["items"][0]["spec"]["queueName"] == "queue"


@pytest.mark.side_by_side
def test_the_webhook_warns_and_refuses(team: Team) -> None:
    team.queues(1, [1, 1])
    job = team.job("a")
    job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "queeu"
    assert 'did you mean "queue"' in run(team.fleet.manager, "kubectl", "create", "-f", "-", given=json.dumps(job))
    job = team.job("b")
    job["metadata"]["annotations"] = {"berth.dev/on-worker-lost": "fence"}
    try:
        team.manager.create(job)
    except ApiError as error:
        assert error.status == 403 and "Fence" in error.body, str(error)
    else:
        raise AssertionError("a misspelt policy was accepted")
    annotate = ("kubectl", "annotate", "clusterqueue", team.name, "berth.dev/on-worker-lost=wait")
    assert 'did you mean "Wait"' in run(team.fleet.manager, *annotate, succeeds=False)


@pytest.mark.side_by_side
def test_roles_apply_to_kubectl_and_berthctl(team: Team) -> None:
    manager = team.fleet.manager
    team.queues(1, [1, 1])
    admin = account(team, "admin", "clusterrolebinding", team.name, "--clusterrole=berth-batch-admin")
    user = account(team, "user", "rolebinding", team.name, "--clusterrole=berth-batch-user")
    for kind in KUEUE_RESOURCES:
        run(manager, "kubectl", "auth", "can-i", "create", kind, f"--as=system:serviceaccount:{team.name}:admin")
    hub = (manager.folder / "state" / "hub-url").read_text()
    authority = manager.folder / "hub-ca.crt"
    template = '--output=go-template={{index .data "ca.crt" | base64decode}}'
    authority.write_text(run(manager, "kubectl", "get", "secret", "berth-hub-ca", "-n", "berth-system", template))

    def berthctl(token: str, *words: str, given: str = "", succeeds: bool = True) -> str:
        flags = (f"--hub={hub}", f"--ca-file={authority}", f"--token={token}")
        return run(manager, BERTHCTL, *words, *flags, given=given, succeeds=succeeds)

    berthctl(user, "apply", "-f", "-", given=json.dumps(team.job("a")))
    team.await_running("a")
    assert "Admitted" in berthctl(user, "get", "workloads", "-n", team.name)
    assert "forbidden" in berthctl(user, "get", "workloads", "-n", "default", succeeds=False).lower()
    berthctl(user, "join-token", team.name, succeeds=False)
    berthctl("wrong", "get", "clusterqueues", succeeds=False)
    assert berthctl(admin, "join-token", team.name).startswith("helm upgrade --install ")
    berthctl(admin, "delete", "multikueuecluster", team.name)
    berthctl(user, "delete", "job", "a", "-n", team.name)
    eventually("the pod stops", lambda: not team.running("a"))


def test_an_upgrade_of_the_charts_restarts_no_job(team: Team) -> None:
    team.queues(8, [4, 0])
    team.submit("a")
    team.await_running("a")
    for cluster, chart in zip(team.fleet.clusters, ("berth-hub", "berth-agent")):
        settings = ("--namespace=berth-system", "--reuse-values", "--set=webhook.timeoutSeconds=15")
        run(cluster, "helm", "upgrade", chart, CHARTS / chart, WITH_IMAGE, *settings)
        team.fleet.stop_cleanly(cluster)  # As the Deployment would replace its pod.
    team.fleet.restore()
    team.fleet.ensure(team.fleet.manager, team.job("b"))
    team.await_running("b", seconds=60)
    assert len(team.runs("a")) == 1 and team.running("a")


@pytest.mark.side_by_side
def test_the_manuals_manifests_are_accepted(team: Team) -> None:
    manager = team.fleet.manager
    for name in ("research", "vision", "language", "imaging", "audio", "agents"):
        team.fleet.ensure(manager, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    # Another test applies first-fleet.yaml in earnest, and one on real nodes runs the job of Argo's workflow.
    left_out = {EXAMPLES / "first-fleet.yaml", EXAMPLES / "argo-workflow.yaml"}
    for example in sorted(set(EXAMPLES.glob("*.yaml")) - left_out):
        run(manager, "kubectl", "apply", "--dry-run=server", "-f", example)


def test_reports_health_and_stops_cleanly(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    for cluster in team.fleet.clusters:
        base = (cluster.folder / "state" / "health-url").read_text()
        for path in ("/healthz", "/readyz"):
            with urllib.request.urlopen(base + path, timeout=10) as reply:
                assert reply.status == 200
        team.fleet.stop_cleanly(cluster)
        last = json.loads((cluster.folder / "product.log").read_text().splitlines()[-1])
        assert last["level"] == "info", last
    team.fleet.restore()
    consistently("the job runs on", lambda: len(team.runs("a")) == 1 and team.running("a"))
    team.end("a")
    team.await_job("a", "Complete", 60)


def test_doctor_on_a_worker_examines_the_agent(team: Team) -> None:
    findings = json.loads(run(team.fleet.workers[0], BERTHCTL, "doctor", "--output=json"))["items"]
    texts = {finding["subject"]: finding["text"] for finding in findings}
    assert texts["Webhooks"] == "The API server reaches them"
    assert texts["Clusters, queues and jobs"] == "Not checked, as this cluster is a worker"
