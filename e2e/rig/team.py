"""One tenant of a fleet: a namespace with a queue on each cluster, and the things its users do and see."""

from __future__ import annotations

from rig.cluster import RUN_SECONDS, Cluster, Run
from rig.fleet import CHECK, Fleet, manifest
from rig.kube import Object, condition
from rig.waiting import eventually

PREEMPT_LOWER = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def checks(*names: str) -> Object:
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": name} for name in names]}}


def cpu_quota(cpus: int) -> Object:
    flavor = {"name": "default", "resources": [{"name": "cpu", "nominalQuota": cpus}]}
    return {"resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}]}


class Team:
    def __init__(self, fleet: Fleet, name: str) -> None:
        self.fleet, self.name, self.manager = fleet, name, fleet.manager.api

    def queues(self, total: int, workers: list[int], **extra: Object) -> None:
        """Gives the team these CPU quotas; extra holds more ClusterQueue spec, by cluster name."""
        for cluster, cpus in zip(self.fleet.clusters, [total, *workers]):
            federated = checks(CHECK) if cluster is self.fleet.manager else {}
            self.queue(cluster, cpu_quota(cpus) | federated | extra.get(cluster.name, {}))

    def queue(self, cluster: Cluster, spec: Object) -> None:
        self.fleet.ensure(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}})
        self.fleet.ensure(cluster, manifest("ClusterQueue", self.name, {"namespaceSelector": {}} | spec))
        self.fleet.ensure(cluster, manifest("LocalQueue", "queue", {"clusterQueue": self.name}, self.name))
        eventually(
            f"the LocalQueue on {cluster.name} is Active",
            lambda: condition(cluster.api.get("LocalQueue", "queue", self.name), "Active"),
        )

    def job(self, name: str, pods: int = 1, priority: str = "", seconds: float | None = None) -> Object:
        """A Job whose pods ask for one CPU each."""
        labels = {"kueue.x-k8s.io/queue-name": "queue"}
        if priority:
            labels["kueue.x-k8s.io/priority-class"] = priority
        container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "1"}}}
        template = {
            "metadata": {"annotations": {} if seconds is None else {RUN_SECONDS: f"{seconds:g}"}},
            "spec": {"restartPolicy": "Never", "containers": [container]},
        }
        return {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": name, "namespace": self.name, "labels": labels},
            "spec": {"parallelism": pods, "completions": pods, "backoffLimit": 0, "template": template},
        }

    def submit(self, name: str, pods: int = 1, priority: str = "", to: Cluster | None = None) -> None:
        (to or self.fleet.manager).api.create(self.job(name, pods, priority))

    def runs(self, job: str) -> list[Run]:
        return [run for run in self.fleet.runs(self.name) if run.job == job]

    def running(self, job: str | None = None) -> list[Run]:
        return [run for run in self.fleet.runs(self.name) if run.end is None and job in (None, run.job)]

    def await_running(self, job: str, pods: int = 1, seconds: float = 30) -> Cluster:
        eventually(f"{job} runs {pods} pod(s)", lambda: len(self.running(job)) == pods, seconds)
        places = {run.cluster for run in self.running(job)}
        assert len(places) == 1, f"{job} runs on {sorted(places)}"
        return self.fleet.cluster(places.pop())

    def end(self, job: str, phase: str = "Succeeded") -> None:
        for run in self.running(job):
            self.fleet.cluster(run.cluster).end(run, phase)

    def await_job(self, job: str, state: str, seconds: float = 30) -> None:
        eventually(
            f"the manager shows {job} as {state}",
            lambda: condition(self.manager.get("Job", job, self.name), state),
            seconds,
        )

    def job_status(self, job: str) -> Object:
        return dict((self.manager.get("Job", job, self.name) or {}).get("status", {}))

    def workload(self, job: str) -> Object:
        def owned() -> Object | None:
            for workload in self.manager.items("Workload", self.name):
                if any(owner["name"] == job for owner in workload["metadata"].get("ownerReferences", [])):
                    return workload
            return None

        return eventually(f"{job} has a Workload", owned)

    def await_charged(self) -> None:
        eventually("the manager's queue counts it", lambda: self.reserving(self.fleet.manager) == 1)

    def reserving(self, cluster: Cluster) -> int:
        """How many workloads hold quota in the team's ClusterQueue there."""
        return int((cluster.api.get("ClusterQueue", self.name) or {}).get("status", {}).get("reservingWorkloads", 0))
