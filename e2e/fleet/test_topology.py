"""Topology-aware scheduling and failure recovery, on Nodes that the tests play."""

from __future__ import annotations

import pytest

from rig.kube import condition, path_of
from rig.node_pool import Pool, rack_job
from rig.team import Team
from rig.waiting import consistently, eventually


def places_and_mends(pool: Pool) -> None:
    team, fleet = pool.team, pool.team.fleet
    for name, cpus in (("a1", 1), ("a2", 2), ("b1", 2)):
        pool.add(name, cpus)
    pool.queues()
    team.manager.create(rack_job(team, "a", 3))
    pool.await_places("a", "a1", "a2", "a2")
    kept = pool.pods("a")[2]["metadata"]["uid"]

    pool.add("a3", 1)
    pool.api.delete("Node", pool.node_name("a1"))
    pool.api.delete("Pod", pool.pods("a")[0]["metadata"]["name"], team.name)  # as the pod garbage collector would
    pool.await_places("a", "a3", "a2", "a2")
    assert pool.pods("a")[2]["metadata"]["uid"] == kept, "the pod on the sound node was restarted"

    fleet.kill(pool.cluster)
    fleet.restore()
    fleet.ensure(fleet.manager, rack_job(team, "b", 2))
    pool.await_places("b", "b1", "b1")
    team.end("b")
    team.await_job("b", "Complete")

    pool.add("b2", 1)
    last = pool.pods("a")[0]["metadata"]["uid"]
    pool.taint("a3", [{"key": "repair", "effect": "NoExecute"}])
    consistently("a pod that still runs keeps its node", lambda: pool.pods("a")[0]["metadata"]["uid"] == last, 2)
    pool.cluster.end(pool.cluster.runs[last], "Failed")
    eventually("a is evicted", lambda: "schedulingStats" in team.workload("a")["status"])
    pool.await_places("a", "b1", "b1", "b2")


def test_places_pods_locally(team: Team) -> None:
    pool = Pool(team, team.fleet.manager)
    places_and_mends(pool)
    assert [row["reason"] for row in team.workload("a")["status"]["schedulingStats"]["evictions"]] == ["NodeFailures"]


def test_places_pods_on_a_worker(team: Team) -> None:
    places_and_mends(Pool(team, team.fleet.workers[0]))


@pytest.mark.side_by_side
def test_keeps_a_topology_in_use(team: Team) -> None:
    api = team.manager
    Pool(team, team.fleet.manager).queues()
    eventually("it has a finalizer", lambda: "finalizers" in (api.get("Topology", team.name) or {})["metadata"])
    api.delete("Topology", team.name)
    consistently("the Topology stays", lambda: api.get("Topology", team.name), 2)
    api.delete("ClusterQueue", team.name)
    api.delete("ResourceFlavor", team.name)
    eventually("the Topology goes with its flavor", lambda: api.get("Topology", team.name) is None)


@pytest.mark.configuration("failure-recovery")
def test_forces_out_stuck_pods(team: Team) -> None:
    pools = [Pool(team, cluster) for cluster in team.fleet.clusters[:2]]
    for pool in pools:
        team.fleet.ensure(pool.cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.name}})
        pool.add("a1", 4)
        pool.taint("a1", [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}])
        spec = team.job("")["spec"]["template"]["spec"] | {"nodeName": pool.node_name("a1")}
        for name, is_safe, finalizers in (("safe", "true", []), ("kept", "true", ["example.com/keep"]), ("no", "", [])):
            notes = {"kueue.x-k8s.io/safe-to-forcefully-delete": is_safe}
            metadata = {"name": name, "namespace": team.name, "annotations": notes, "finalizers": finalizers}
            pool.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
            eventually("it runs", lambda: condition(pool.api.get("Pod", name, team.name), "Ready"))
            pool.api.request("DELETE", path_of("Pod", team.name, name), {"gracePeriodSeconds": 1})
    consistently("nothing is forced at once", lambda: all(len(p.api.items("Pod", team.name)) == 3 for p in pools))
    for pool in pools:
        eventually("the safe pod is gone", lambda: pool.api.get("Pod", "safe", team.name) is None, 90)
        eventually("two pods have an event", lambda: len(pool.events("KueueForcefullyDeleted")) == 2)
        pool.api.patch("Pod", "kept", team.name, {"metadata": {"labels": {"touched": "yes"}}})
        consistently("no event is repeated", lambda: len(pool.events("KueueForcefullyDeleted")) == 2, 2)
        kept, other = pool.api.items("Pod", team.name)
        assert (kept["status"]["phase"], kept["metadata"]["deletionGracePeriodSeconds"]) == ("Failed", 0)
        assert [c["type"] for c in kept["status"]["conditions"]].count("KueueFailureRecovery") == 1
        assert other["status"]["phase"] == "Running"
