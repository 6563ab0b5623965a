"""Plays a cluster's Nodes, and reads what was decided about the pods on them."""

from __future__ import annotations

from rig.cluster import Cluster
from rig.fleet import CHECK, manifest
from rig.kube import Object
from rig.team import Team, checks, cpu_quota
from rig.waiting import eventually

HOSTNAME = "kubernetes.io/hostname"
RACK = "example.com/rack"


class Pool:
    """The nodes of one team on the cluster that runs its jobs, with a flavor of the team's name."""

    def __init__(self, team: Team, cluster: Cluster) -> None:
        self.team, self.cluster, self.api = team, cluster, cluster.api

    def queues(self, more: Object | None = None, has_topology: bool = True) -> None:
        """On a worker, the team also gets a queue on the manager that leads there."""
        team, fleet = self.team, self.team.fleet
        flavor: Object = {"nodeLabels": {"pool": team.name}}
        if has_topology:
            levels = [{"nodeLabel": RACK}, {"nodeLabel": HOSTNAME}]
            fleet.ensure(self.cluster, manifest("Topology", team.name, {"levels": levels}))
            flavor["topologyName"] = team.name
        fleet.ensure(self.cluster, manifest("ResourceFlavor", team.name, flavor))
        quota = cpu_quota(100)
        quota["resourceGroups"][0]["flavors"][0]["name"] = team.name
        team.queue(self.cluster, quota | (more or {}))
        if self.cluster is not fleet.manager:
            team.queue(fleet.manager, cpu_quota(100) | checks(CHECK))

    def node_name(self, short: str) -> str:
        return f"{self.team.name}-{short}"

    def add(self, short: str, cpus: int) -> None:
        """Its rack is the first letter of its short name."""
        name = self.node_name(short)
        labels = {"pool": self.team.name, RACK: short[0], HOSTNAME: name}
        status = {"allocatable": {"cpu": cpus, "pods": 110}, "conditions": [{"type": "Ready", "status": "True"}]}
        metadata = {"name": name, "labels": labels}
        self.api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
        self.taint(short, [])  # a new Node is tainted as not ready, and no controller here takes that off

    def taint(self, short: str, taints: list[Object]) -> None:
        self.api.patch("Node", self.node_name(short), "", {"spec": {"taints": taints}})

    def pods(self, job: str) -> dict[int, Object]:
        """The live pods of an indexed Job, by index."""
        return {
            int(pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"]): pod
            for pod in self.api.items("Pod", self.team.name)
            if pod["metadata"]["labels"]["job-name"] == job
            and pod["status"]["phase"] in ("Pending", "Running")
            and "deletionTimestamp" not in pod["metadata"]
        }

    def await_places(self, job: str, *nodes: str) -> None:
        """Waits until the job's pods, in the order of their indexes, are free to go to these nodes."""

        def places() -> list[str | None]:
            specs = [pod["spec"] for _, pod in sorted(self.pods(job).items())]
            return [None if spec.get("schedulingGates") else spec["nodeSelector"].get(HOSTNAME) for spec in specs]

        # The Job controller pauses for 10 s after a pod has failed, and for twice as long after the next.
        eventually(f"the pods of {job} go to {nodes}", lambda: places() == [self.node_name(n) for n in nodes], 90)
        uids = {pod["metadata"]["uid"] for pod in self.pods(job).values()}
        eventually("the stand-in for the kubelet has seen them", lambda: uids <= set(self.cluster.runs))

    def events(self, reason: str) -> list[Object]:
        return [event for event in self.api.items("Event", self.team.name) if event["reason"] == reason]


def rack_job(team: Team, name: str, pods: int) -> Object:
    """An indexed Job that must have one rack, and that replaces failed pods."""
    job = team.job(name, pods)
    job["spec"] |= {"completionMode": "Indexed", "backoffLimit": 6}
    job["spec"]["template"]["metadata"]["annotations"]["kueue.x-k8s.io/podset-required-topology"] = RACK
    return job
