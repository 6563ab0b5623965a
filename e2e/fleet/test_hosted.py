"""Workers whose agent the hub hosts: those with a kubeconfig or a ClusterProfile, and the manager itself."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator

import pytest

from fleet.kubeconfig_stories import (
    PODS,
    await_activity,
    goes_on_under_the_agent,
    pods_go_on_under_the_agent,
    restricted_kubeconfig,
    runs_jobs_through_a_kubeconfig,
    runs_pods_through_a_kubeconfig,
    set_source,
    store_kubeconfig,
)
from rig.cluster import Cluster
from rig.commands import run
from rig.fleet import Fleet, manifest
from rig.kinds import install
from rig.kube import Object, condition
from rig.paths import BERTHCTL
from rig.team import PREEMPT_LOWER, Team, checks, cpu_quota
from rig.waiting import consistently, eventually, until

PLUGIN = """import json, os
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps(info | {"status": {"token": info["spec"]["cluster"]["config"]["token"]}}))"""
PROVIDER = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", PLUGIN]}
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


@pytest.mark.side_by_side
def test_a_worker_by_kubeconfig_runs_jobs_and_then_gets_an_agent(team: Team) -> None:
    # Other tests leave jobs on the fleet's workers, and a cluster with an agent's copies takes no kubeconfig.
    with team.fleet.another(workers=1, configuration=PROFILES) as fleet:
        tenant, [worker] = Team(fleet, "by-kubeconfig"), fleet.workers
        with without_a_link(fleet, worker):
            follows_its_credentials(fleet, worker)
            runs_pods_through_a_kubeconfig(fleet)
            runs_jobs_through_a_kubeconfig(tenant, worker)
            starts = len(tenant.runs("stays"))
        goes_on_under_the_agent(tenant, worker, "stays", starts)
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


def test_the_manager_is_one_of_its_own_workers(team: Team) -> None:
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
        # The statuses are from before, so only this shows that the hub's webhooks are back.
        fleet.ensure(manager, manifest("ClusterQueue", "home", {}))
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
