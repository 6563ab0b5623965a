"""Workers whose agent the hub hosts: those with a kubeconfig or a ClusterProfile, and the manager itself."""

from __future__ import annotations

import base64
import contextlib
import json
import sys
from typing import Iterator

from checks import group
from cluster import STOP_SECONDS, Cluster
from fleet import Fleet, manifest
from install_checks import BERTHCTL, run
from kind_checks import make_queues
from kinds import dig, install
from kube import Object, condition, consistently, eventually, until
from kubelet_logs import LogNode
from pod_checks import a_deployment, a_pod, a_pod_group, await_pods, await_ready, pod, preempt, server
from team import PREEMPT_LOWER, Team, checks, cpu_quota

PLUGIN = """import json, os
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps(info | {"status": {"token": info["spec"]["cluster"]["config"]["token"]}}))"""
PROVIDER = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", PLUGIN]}
PODS: Object = {"integrations": {"frameworks": ["batch/job", "pod", "deployment", "statefulset"]}}
PROFILES: Object = PODS | {
    "featureGates": {"MultiKueueClusterProfile": True},
    "multiKueue": {
        "clusterProfile": {
            "accessProviders": [
                {"name": "plugin", "execConfig": PROVIDER | {"provideClusterInfo": True, "interactiveMode": "Never"}}
            ]
        }
    },
}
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


@contextlib.contextmanager
def without_a_link(fleet: Fleet, worker: Cluster) -> Iterator[None]:
    """The worker's agent queues that cluster's own jobs and knows of no hub, as Kueue would."""
    try:
        set_source(fleet, worker.name, kubeConfig={"locationType": "Secret", "location": "none"})
        fleet.reinstall(worker, "hub.address=")
        yield
    finally:
        set_source(fleet, worker.name, agent={})
        (worker.folder / "state" / "join-token").unlink()  # The MultiKueueCluster may be a new one.
        fleet.reinstall(worker)
        fleet.restore()


@group("hosted")
def a_worker_by_kubeconfig_runs_jobs_and_then_gets_an_agent(parent: Team) -> None:
    # Other checks leave jobs on the fleet's workers, and a cluster with an agent's copies takes no kubeconfig.
    with parent.fleet.another(workers=1, configuration=PROFILES) as fleet:
        team, [worker] = Team(fleet, "by-kubeconfig"), fleet.workers
        with without_a_link(fleet, worker):
            follows_its_credentials(fleet, worker)
            runs_pods_through_a_kubeconfig(fleet)
            runs_jobs_through_a_kubeconfig(team, worker)
            starts = len(team.runs("stays"))
        goes_on_under_the_agent(team, worker, "stays", starts)
        pods_go_on_under_the_agent(fleet)


def follows_its_credentials(fleet: Fleet, worker: Cluster) -> None:
    good = restricted_kubeconfig(worker)
    await_activity(fleet, worker.name, "BadKubeConfig", "Secret berth-system/none does not exist")

    marker, path = fleet.folder / "plugin-has-run", fleet.folder / "worker.kubeconfig"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [str(marker)]}
    set_source(fleet, worker.name, kubeConfig={"locationType": "Path", "location": str(path)})
    for user, reason, words in (
        ({"exec": plugin}, "InsecureKubeConfig", "exec"),
        ({"tokenFile": str(worker.folder / "tokens.csv")}, "InsecureKubeConfig", "tokenFile"),
        ({"token": "expired"}, "ClientConnectionFailed", "Unauthorized"),
        (good["users"][0]["user"], "Active", ""),
    ):
        path.write_text(json.dumps(good | {"users": [{"name": "admin", "user": user}]}))
        await_activity(fleet, worker.name, reason, words)
    assert not marker.exists()

    install(fleet.manager, "ClusterProfile", "multicluster.x-k8s.io/v1alpha1")
    metadata = {"name": "profile", "namespace": "berth-system"}
    fleet.ensure(
        fleet.manager, {"apiVersion": "multicluster.x-k8s.io/v1alpha1", "kind": "ClusterProfile", "metadata": metadata}
    )
    set_source(fleet, worker.name, clusterProfileRef={"name": "profile"})
    await_activity(fleet, worker.name, "BadClusterProfile", "offers no provider")
    extension = {"name": "client.authentication.k8s.io/exec", "extension": good["users"][0]["user"]}
    offered = {"name": "plugin", "cluster": good["clusters"][0]["cluster"] | {"extensions": [extension]}}
    fleet.manager.api.patch("ClusterProfile", "profile", "berth-system", {"status": {"accessProviders": [offered]}})
    await_activity(fleet, worker.name, "Active")

    store_kubeconfig(fleet, worker.name, good | {"current-context": "other"})
    set_source(fleet, worker.name, kubeConfig={"locationType": "Secret", "location": worker.name})
    await_activity(fleet, worker.name, "BadKubeConfig", 'there is no context "other"')
    store_kubeconfig(fleet, worker.name, good)
    await_activity(fleet, worker.name, "Active")


@group("hosted")
def the_manager_is_one_of_its_own_workers(team: Team) -> None:
    fleet, manager, name = team.fleet, team.fleet.manager, team.name
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": name}
    for obj in (
        manifest("MultiKueueCluster", "home", {"clusterSource": {"manager": {"localQueue": "here"}}}),
        manifest("MultiKueueConfig", name, {"clusters": ["home", "worker1"]}),
        manifest("AdmissionCheck", name, {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}),
        manifest("ClusterQueue", "home", {"namespaceSelector": {}} | cpu_quota(1) | PREEMPT_LOWER),
    ):
        fleet.ensure(manager, obj)

    def pods_of(job: str) -> list[str]:
        return [run.cluster for run in team.running() if run.job == job or run.job.startswith(f"{job}-")]

    def submit(job: str, priority: str, where: str) -> None:
        team.submit(job, priority=priority)
        until(f"{job} runs on {where}", lambda: pods_of(job) == [where])

    try:
        team.queue(manager, cpu_quota(8) | checks(name))
        team.queue(fleet.workers[0], cpu_quota(0))
        fleet.ensure(manager, manifest("LocalQueue", "here", {"clusterQueue": "home"}, name))
        await_activity(fleet, "home", "Active")
        needy = team.job("needy")
        needy["spec"]["template"]["spec"]["volumes"] = [{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}]
        team.manager.create(needy)
        lack = 'home: cannot run it: PersistentVolumeClaim "data" does not exist'
        until("it says what it lacks", lambda: lack in json.dumps(team.workload("needy")).replace("\\", ""))
        team.manager.delete("Job", "needy", name)
        until("that job is gone", lambda: not team.manager.items("Workload", name))
        submit("first", "low", "manager")
        eventually("the job shows its copy's pod", lambda: team.job_status("first").get("ready") == 1)
        assert team.workload("first")["status"]["clusterName"] == "home"
        listed = json.loads(run(manager, BERTHCTL, "jobs", "-n", name, "-o", "json"))["items"]
        assert [job["name"] for job in listed] == ["first"], listed

        fleet.workers[0].api.patch("ClusterQueue", name, "", {"spec": cpu_quota(1)})
        submit("second", "high", "worker1")
        fleet.kill(manager)
        fleet.restore()
        await_activity(fleet, "home", "Active")
        consistently("nothing was preempted or restarted", lambda: len(fleet.runs(name)) == len(team.running()) == 2, 2)

        submit("third", "high", "manager")
        assert not pods_of("first")
        for one in team.running():
            fleet.cluster(one.cluster).end(one)
        for job in ("second", "third"):
            team.await_job(job, "Complete")
        until("the victim runs again", lambda: len(pods_of("first")) == 1)
        [last] = team.running()
        fleet.cluster(last.cluster).end(last)
        team.await_job("first", "Complete")
        until(
            "the copies are gone",
            lambda: len(team.manager.items("Job", name) + team.manager.items("Workload", name)) == 6,
        )
        assert condition(team.workload("first"), "Finished") and len(fleet.runs(name)) == 4
    finally:
        team.manager.delete("MultiKueueCluster", "home")
