"""Jobs on a worker that the hub reaches by a kubeconfig, whether Berth or Kueue queues them there."""

from __future__ import annotations

import base64
import json

from fleet.pod_stories import a_deployment, a_pod, a_pod_group, await_pods, await_ready, pod, preempt, server
from fleet.spot_queues import make_queues
from rig.cluster import STOP_SECONDS, Cluster
from rig.commands import run
from rig.fleet import Fleet, manifest
from rig.kinds import dig
from rig.kube import Object
from rig.kubelet_logs import LogNode
from rig.paths import BERTHCTL
from rig.team import PREEMPT_LOWER, Team, checks, cpu_quota
from rig.waiting import consistently, eventually, until

PODS: Object = {"integrations": {"frameworks": ["batch/job", "pod", "deployment", "statefulset"]}}
SOURCES = dict.fromkeys(["kubeConfig", "clusterProfileRef", "agent", "manager"])


def restricted_kubeconfig(worker: Cluster) -> Object:
    """Through the relay, and with no more rights than Kueue's guide gives a manager, but for reading logs."""
    if not worker.api.get("ServiceAccount", "multikueue", "default"):
        run(worker, "kubectl", "create", "serviceaccount", "multikueue")
        for name, verbs, resources in (
            ("jobs", "create,delete,get,list,watch", "jobs,pods,statefulsets"),
            ("logs", "get", "pods/log"),
            ("workloads", "create,delete,get,list,watch,update,patch", "workloads,workloads/status"),
            ("queues", "get,list,watch", "clusterqueues,localqueues"),
        ):
            role = f"multikueue-{name}"
            run(worker, "kubectl", "create", "clusterrole", role, f"--verb={verbs}", f"--resource={resources}")
            run(worker, "kubectl", "create", "clusterrolebinding", role, f"--clusterrole={role}",
                "--serviceaccount=default:multikueue")  # fmt: skip
    config = json.loads((worker.folder / "remote.kubeconfig").read_text())
    config["users"][0]["user"] = {"token": run(worker, "kubectl", "create", "token", "multikueue").strip()}
    return dict(config)


def store_kubeconfig(fleet: Fleet, name: str, config: Object, namespace: str = "berth-system") -> None:
    metadata = {"name": name, "namespace": namespace}
    fleet.ensure(fleet.manager, {"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
    data = {"kubeconfig": base64.b64encode(json.dumps(config).encode()).decode()}
    fleet.manager.api.patch("Secret", name, namespace, {"data": data})


def set_source(fleet: Fleet, name: str, **source: Object) -> None:
    fleet.manager.api.patch("MultiKueueCluster", name, "", {"spec": {"clusterSource": SOURCES | source}})


def await_activity(fleet: Fleet, name: str, reason: str, words: str = "") -> None:
    def matches() -> bool:
        cluster = fleet.manager.api.get("MultiKueueCluster", name) or {}
        [shown] = cluster.get("status", {}).get("conditions", [{}])
        is_current = shown.get("observedGeneration") == cluster["metadata"]["generation"]
        return is_current and shown["reason"] == reason and words in shown["message"]

    until(f"{name} is {reason}: {words}", matches, 45)


def runs_jobs_through_a_kubeconfig(team: Team, worker: Cluster) -> None:
    """Leaves the job `stays` running there."""
    fleet = team.fleet
    team.queue(fleet.manager, cpu_quota(8) | checks("federation"))
    team.queue(worker, cpu_quota(2) | PREEMPT_LOWER)

    def why(job: str) -> str:
        team.workload(job)
        return run(fleet.manager, BERTHCTL, "why", job, "-n", team.name)

    def await_start(number: int) -> None:
        until(
            f"it starts for time {number}",
            lambda: len(team.runs("stays")) == number and len(team.running("stays")) == 1,
        )

    team.submit("huge", pods=3)
    until("the worker says that it never fits", lambda: "can never fit: at most 2" in why("huge"))
    team.manager.delete("Job", "huge", team.name)

    team.submit("pair", pods=2)
    assert team.await_running("pair", 2) is worker
    eventually("the manager shows 2 ready pods", lambda: team.job_status("pair").get("ready") == 2)
    assert [w["metadata"]["name"] for w in worker.api.items("Workload", team.name)] == [
        team.workload("pair")["metadata"]["name"]
    ]
    node = LogNode(worker, team.name)
    for one in team.running("pair"):
        node.host(team.name, one.pod, ["hello"])
    assert run(fleet.manager, BERTHCTL, "logs", "pair", "-n", team.name).count("hello") == 2
    fleet.kill(fleet.manager)
    team.end("pair")
    fleet.restore()
    team.await_job("pair", "Complete")
    until(
        "nothing is left there",
        lambda: not worker.api.items("Job", team.name) + worker.api.items("Workload", team.name),
    )
    assert len(team.runs("pair")) == 2

    slow = team.job("stays", pods=1, priority="low")
    slow["spec"]["template"]["metadata"]["annotations"][STOP_SECONDS] = "2"
    team.manager.create(slow)
    team.await_running("stays")
    team.submit("local", pods=2, priority="high", to=worker)
    until("the worker's preemption shows", lambda: "Preempted" in str(team.workload("stays")["status"]))
    team.await_running("local", 2)
    team.end("local")
    await_start(2)
    team.submit("urgent", pods=2, priority="high")
    team.await_running("urgent", 2)
    log = (fleet.manager.folder / "product.log").read_text()
    assert any("granted preemption" in line and f"{team.name}/job-urgent" in line for line in log.splitlines())
    team.end("urgent", "Failed")
    team.await_job("urgent", "Failed")
    await_start(3)
    run(fleet.manager, BERTHCTL, "stop", "stays", "-n", team.name)
    until(
        "its quota is freed",
        lambda: team.reserving(fleet.manager) == 0 and "admission" not in team.workload("stays")["status"],
    )
    assert not team.running("stays")
    run(fleet.manager, BERTHCTL, "resume", "stays", "-n", team.name)
    await_start(4)
    eventually("the manager shows its pod", lambda: team.job_status("stays").get("ready") == 1)

    starts = len(team.runs("stays"))
    forged = team.job("forged")
    forged["metadata"] |= {
        "labels": {"kueue.x-k8s.io/multikueue-origin": "multikueue"},
        "annotations": {"berth.dev/attempt": "1@x"},
    }
    forged["spec"]["suspend"] = True
    worker.api.create(forged)
    source = dig(team.manager.get("MultiKueueCluster", worker.name), "spec")
    team.manager.create(manifest("MultiKueueCluster", "zz-twin", source))
    await_activity(fleet, "zz-twin", "DuplicateCluster", worker.name)
    assert fleet.is_active(worker)
    team.manager.delete("MultiKueueCluster", "zz-twin")
    for old, new in ((worker.name, "renamed"), ("renamed", worker.name)):
        team.manager.create(manifest("MultiKueueCluster", new, source))
        team.manager.delete("MultiKueueCluster", old)
        until(f"the job is known to be on {new}", lambda: team.workload("stays")["status"]["clusterName"] == new)
    fleet.cut(worker)
    await_activity(fleet, worker.name, "ClientConnectionFailed")
    fleet.restore()
    consistently("an outage restarts nothing", lambda: len(team.runs("stays")) == starts and team.running("stays"), 2)


def runs_pods_through_a_kubeconfig(fleet: Fleet) -> None:
    """Leaves a group and a StatefulSet running there."""
    worker = fleet.workers[0]
    for story in (a_pod, a_pod_group, a_deployment):
        team = Team(fleet, story.__name__.replace("_", "-"))
        story(team, make_queues(team, is_federated=True, cpus=4))
        assert {one.cluster for one in fleet.runs(team.name)} == {worker.name}
        until(
            "nothing is left", lambda: not worker.api.items("Pod", team.name) + worker.api.items("Workload", team.name)
        )
    team = Team(fleet, "serves")
    make_queues(team, is_federated=True, cpus=4)
    team.manager.create(server(team, "StatefulSet", 2))
    await_ready(team, "StatefulSet", 2)
    preempt(team, "StatefulSet", 2)
    for name in "ab":
        team.manager.create(pod(team, name, 2))
    await_pods(team, "a", "b", "web-0", "web-1")


def pods_go_on_under_the_agent(fleet: Fleet) -> None:
    team = Team(fleet, "serves")
    assert len(team.running()) == 4 and [len(team.runs(name)) for name in ("a", "b", "web-0", "web-1")] == [1, 1, 2, 2]
    for name in "ab":
        team.end(name)
    until("the group has succeeded", lambda: dig(team.workload("a"), "status.reason") == "Succeeded")
    team.end("web-0", "Failed")
    until("a pod that fails is replaced", lambda: len(team.runs("web-0")) == 3)
    team.manager.delete("StatefulSet", "web", team.name)
    until("nothing is left", lambda: not fleet.workers[0].api.items("Pod", team.name))


def goes_on_under_the_agent(team: Team, worker: Cluster, job: str, starts: int) -> None:
    until(
        "the agent has made it its own",
        lambda: job not in str(worker.api.items("Workload", team.name)) and team.reserving(worker) == 1,
    )
    consistently("it runs on", lambda: len(team.runs(job)) == starts and team.running(job), 2)
    team.end(job)
    team.await_job(job, "Complete")
    until("its copy is removed", lambda: worker.api.get("Job", job, team.name) is None)
    assert len(team.runs(job)) == starts
