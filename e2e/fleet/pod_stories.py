"""The lives of pods and servers. Each story is told the cluster that is to run the pods."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from fleet.spot_queues import SPOT, TOLERATION, await_free, set_active
from rig.cluster import STOP_SECONDS, Cluster
from rig.kinds import QUEUE, dig, install, owned_by, pod_template, set_status
from rig.kube import ApiError, Object, condition
from rig.team import Team
from rig.waiting import consistently, until

SET = "leaderworkerset.sigs.k8s.io"


def pod(team: Team, name: str, group_size: int = 0) -> Object:
    metadata: Object = {"name": name, "namespace": team.name, "labels": dict(QUEUE), "annotations": {}}
    if group_size:
        metadata["labels"]["kueue.x-k8s.io/pod-group-name"] = "crew"
        metadata["annotations"]["kueue.x-k8s.io/pod-group-total-count"] = str(group_size)
    spec = pod_template()["spec"] | {"restartPolicy": "Never"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def await_pods(team: Team, *names: str) -> None:
    until(f"{names} run", lambda: sorted(run.pod for run in team.running()) == sorted(names))


def await_phase(team: Team, name: str, phase: str) -> None:
    until(f"{name} is {phase}", lambda: dig(team.manager.get("Pod", name, team.name), "status.phase") == phase)


def assert_placed(team: Team, runner: Cluster) -> None:
    for run in team.running():
        spec = dig(runner.api.get("Pod", run.pod, team.name), "spec")
        assert spec["nodeSelector"] == SPOT and [t["key"] for t in spec["tolerations"]].count(TOLERATION["key"]) == 1


def finalizers(team: Team) -> list[str]:
    return [name for one in team.manager.items("Pod", team.name) for name in one["metadata"].get("finalizers", [])]


def workloads(team: Team, count: int) -> list[Object]:
    until(f"there are {count} Workloads", lambda: len(team.manager.items("Workload", team.name)) == count)
    return team.manager.items("Workload", team.name)


def a_pod(team: Team, runner: Cluster) -> None:
    slow = pod(team, "first")
    slow["metadata"]["annotations"][STOP_SECONDS] = "3"
    team.manager.create(slow)
    await_pods(team, "first")
    await_phase(team, "first", "Running")
    assert_placed(team, runner)
    workload = team.workload("first")
    until("the queue counts it", lambda: team.reserving(team.fleet.manager) == 1)
    set_active(team, workload, False)
    until("it is being stopped", lambda: team.running()[0].is_stopping)
    assert team.reserving(team.fleet.manager) == 1
    await_pods(team)
    await_free(team)
    if runner is team.fleet.manager:
        until("a pod that has run cannot wait again", lambda: not team.manager.items("Pod", team.name))
        team.manager.create(pod(team, "first"))
    else:
        await_phase(team, "first", "Pending")

        def conditions() -> list[str]:
            return [one["type"] for one in dig(team.manager.get("Pod", "first", team.name), "status.conditions")]

        consistently("it shows only that it is gated", lambda: conditions() == ["PodScheduled"], 0.5)
        set_active(team, workload, True)
    await_pods(team, "first")
    team.end("first")
    await_phase(team, "first", "Succeeded")
    until("it has succeeded", lambda: dig(team.workload("first"), "status.reason") == "Succeeded")
    until("its finalizer is off", lambda: not finalizers(team))


def a_pod_group(team: Team, runner: Cluster) -> None:
    for name in "ab":
        team.manager.create(pod(team, name, 3))
    consistently("an incomplete group waits", lambda: not team.manager.items("Workload", team.name), 1)
    team.manager.create(pod(team, "c", 3))
    await_pods(team, "a", "b", "c")
    assert_placed(team, runner)
    team.manager.create(pod(team, "surplus", 3))
    until("a pod too many is deleted", lambda: team.manager.get("Pod", "surplus", team.name) is None)

    team.end("a")
    team.end("b", "Failed")
    until("it waits for a pod", lambda: condition(team.workload("c"), "WaitingForReplacementPods"))
    team.manager.create(pod(team, "b2", 3))
    await_pods(team, "b2", "c")

    workload = team.workload("c")
    set_active(team, workload, False)
    await_pods(team)
    await_free(team)
    set_active(team, workload, True)
    rest = ["b2", "c"]
    if runner is team.fleet.manager:
        rest = ["b3", "c2"]
        for name in rest:
            team.manager.create(pod(team, name, 3))
    await_pods(team, *rest)
    assert team.workload(rest[0])["metadata"]["uid"] == workload["metadata"]["uid"]
    for name in rest:
        team.end(name)
    until("it has succeeded", lambda: dig(team.workload("a"), "status.reason") == "Succeeded")
    until("no finalizer is left", lambda: not finalizers(team))
    assert len(team.runs("a")) == 1


def server(team: Team, kind: str, replicas: int) -> Object:
    labels = {"app": "web"}
    template = pod_template() | {"metadata": {"labels": labels}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": "web", "namespace": team.name, "labels": QUEUE}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def await_ready(team: Team, kind: str, count: int) -> None:
    def is_so() -> bool:
        ready = dig(team.manager.get(kind, "web", team.name), "status.readyReplicas") or 0
        return ready == count and len(team.running()) == count

    until(f"{count} pods run, and the {kind} shows them", is_so)


def preempt(team: Team, kind: str, count: int) -> None:
    team.submit("urgent", pods=4, priority="high")
    team.await_running("urgent", 4)
    assert len(team.running()) == 4
    until("it shows no ready pod", lambda: not dig(team.manager.get(kind, "web", team.name), "status.readyReplicas"))
    team.end("urgent")
    await_ready(team, kind, count)


def a_deployment(team: Team, runner: Cluster) -> None:
    team.manager.create(server(team, "Deployment", 5))
    await_ready(team, "Deployment", 4)
    workloads(team, 5)
    assert_placed(team, runner)
    assert not finalizers(team)
    preempt(team, "Deployment", 4)
    team.manager.patch("Deployment", "web", team.name, {"spec": {"replicas": 0}})
    await_ready(team, "Deployment", 0)


def a_stateful_set(team: Team, runner: Cluster) -> None:
    team.manager.create(server(team, "StatefulSet", 3))
    await_ready(team, "StatefulSet", 3)
    assert workloads(team, 1)[0]["spec"]["podSets"][0]["count"] == 3
    assert_placed(team, runner)
    assert not finalizers(team)
    preempt(team, "StatefulSet", 3)

    def images() -> list[str]:
        return [
            dig(one, "spec.containers.0.image")
            for one in runner.api.items("Pod", team.name)
            if "app" in one["metadata"]["labels"]
        ]

    newer = pod_template()["spec"]["containers"][0] | {"image": "newer"}
    team.manager.patch("StatefulSet", "web", team.name, {"spec": {"template": {"spec": {"containers": [newer]}}}})
    until("a new image is rolled out", lambda: images() == ["newer"] * 3, 45)
    await_ready(team, "StatefulSet", 3)
    team.manager.patch("StatefulSet", "web", team.name, {"spec": {"replicas": 0}})
    await_ready(team, "StatefulSet", 0)
    await_free(team)
    until("its pods are gone", lambda: not dig(team.manager.get("StatefulSet", "web", team.name), "status.replicas"))
    team.manager.patch("StatefulSet", "web", team.name, {"spec": {"replicas": 2}})
    await_ready(team, "StatefulSet", 2)
    team.manager.delete("StatefulSet", "web", team.name)
    await_pods(team)


def play_set_controller(team: Team, cluster: Cluster) -> None:
    """Gives the LeaderWorkerSet there, if there is one, the pods that it asks for."""
    found = cluster.api.get("LeaderWorkerSet", "web", team.name)
    if found is None or "deletionTimestamp" in found["metadata"]:
        return
    wanted = {}
    for index in range(found["spec"]["replicas"]):
        for number, role in enumerate(["leaderTemplate", "workerTemplate"]):
            template = found["spec"]["leaderWorkerTemplate"][role]
            labels = {f"{SET}/name": "web", f"{SET}/group-index": str(index), f"{SET}/worker-index": str(number)}
            notes = {f"{SET}/leader-name": f"web-{index}-0"} if number else {}
            metadata = {
                "name": f"web-{index}-{number}",
                "namespace": team.name,
                "labels": (dig(template, "metadata.labels") or {}) | labels,
                "annotations": (dig(template, "metadata.annotations") or {}) | notes,
            }
            wanted[metadata["name"]] = {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": metadata,
                "spec": template["spec"],
            }
    present = {
        one["metadata"]["name"]
        for one in cluster.api.items("Pod", team.name)
        if f"{SET}/name" in one["metadata"]["labels"]
    }
    for name in wanted.keys() - present:
        cluster.api.create(owned_by(wanted[name], found))
    for name in present - wanted.keys():
        cluster.api.delete("Pod", name, team.name)
    status = dict.fromkeys(["replicas", "readyReplicas"], found["spec"]["replicas"])
    if found.get("status") != status:
        set_status(cluster, "LeaderWorkerSet", "web", team.name, status)


def a_leader_worker_set(team: Team, runner: Cluster) -> None:
    clusters = {team.fleet.manager, runner}

    def await_playing(what: str, probe: Callable[[], bool]) -> None:
        def play() -> bool:
            for cluster in clusters:
                with contextlib.suppress(ApiError):
                    play_set_controller(team, cluster)
            return probe()

        until(what, play, 45)

    def await_groups(count: int) -> None:
        def is_so() -> bool:
            shown = [one for one in team.manager.items("Pod", team.name) if one["metadata"]["name"].startswith("web")]
            running = [run for run in team.running() if run.job != "urgent"]
            return len(running) == 2 * count == sum(condition(one, "Ready") for one in shown)

        await_playing(f"{count} groups run, and the manager's pods show it", is_so)

    for cluster in clusters:
        install(cluster, "LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1")
    templates = {"size": 2, "leaderTemplate": pod_template(), "workerTemplate": pod_template()}
    team.manager.create(
        server(team, "LeaderWorkerSet", 2)
        | {"apiVersion": "leaderworkerset.x-k8s.io/v1", "spec": {"replicas": 2, "leaderWorkerTemplate": templates}}
    )
    await_groups(2)
    workloads(team, 2 if runner is team.fleet.manager else 1)
    assert_placed(team, runner)
    assert not finalizers(team)
    team.submit("urgent", pods=4, priority="high")
    await_groups(0)
    await_playing("the urgent job runs", lambda: len(team.running("urgent")) == 4)
    team.end("urgent")
    await_groups(2)
    for replicas in (1, 0):
        team.manager.patch("LeaderWorkerSet", "web", team.name, {"spec": {"replicas": replicas}})
        await_groups(replicas)
    await_playing("no quota is held", lambda: team.reserving(team.fleet.manager) == 0)
    workloads(team, 1)  # the urgent job's
