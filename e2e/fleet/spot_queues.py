"""Queues whose flavor changes the pods that it admits, for tests of each kind of job."""

from __future__ import annotations

from rig.cluster import Cluster
from rig.fleet import CHECK, manifest
from rig.kube import Object
from rig.team import Team, checks
from rig.waiting import until

SPOT = {"capacity": "spot"}
TOLERATION = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}


def make_queues(team: Team, is_federated: bool, cpus: int = 100) -> Cluster:
    """Returns the cluster that runs the pods. Its flavor has a label and a toleration to give them."""
    runner = team.fleet.workers[0] if is_federated else team.fleet.manager
    quota = [{"name": "cpu", "nominalQuota": cpus}, {"name": "memory", "nominalQuota": "1Ti"}]
    for cluster in {team.fleet.manager, runner}:
        team.fleet.ensure(
            cluster, manifest("ResourceFlavor", "spot", {"nodeLabels": SPOT, "tolerations": [TOLERATION]})
        )
        spec = {
            "resourceGroups": [
                {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "spot", "resources": quota}]}
            ],
            "preemption": {"withinClusterQueue": "LowerPriority"},
        }
        team.queue(cluster, spec | ({} if cluster is runner else checks(CHECK)))
    return runner


def set_active(team: Team, workload: Object, is_active: bool) -> None:
    team.manager.patch("Workload", workload["metadata"]["name"], team.name, {"spec": {"active": is_active}})


def await_free(team: Team) -> None:
    until("all quota is free", lambda: sum(map(team.reserving, team.fleet.clusters)) == 0)
