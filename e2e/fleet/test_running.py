"""Running a fleet from the manager alone: new teams, the choice of clusters, and maintenance."""

from __future__ import annotations

import json
import re
import subprocess

import pytest

from rig.commands import run
from rig.kube import Object
from rig.lab import add_node
from rig.paths import BERTHCTL, EXAMPLES, ROOT
from rig.team import Team
from rig.waiting import consistently, eventually


def annotated(team: Team, name: str, **notes: str) -> Object:
    job = team.job(name)
    job["metadata"]["annotations"] = {f"berth.dev/{key.replace('_', '-')}": value for key, value in notes.items()}
    return job


@pytest.mark.first
def test_cordons_drains_and_forgets_a_cluster(team: Team) -> None:
    fleet = team.fleet
    team.queues(8, [4, 4])
    try:
        run(fleet.manager, BERTHCTL, "cordon", "worker2")
        eventually("the hub knows", lambda: "Connected,Cordoned" in run(fleet.manager, BERTHCTL, "clusters"))
        team.submit("short")
        team.manager.create(annotated(team, "long", on_worker_lost="Wait"))
        assert {team.await_running(name).name for name in ("short", "long")} == {"worker1"}
        run(fleet.manager, BERTHCTL, "uncordon", "worker2")

        command = [str(BERTHCTL), "drain", "worker1", "--deadline=8s", f"--kubeconfig={fleet.manager.kubeconfig}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as draining:
            assert draining.stdout and "Began to drain" in draining.stdout.readline()
            assert draining.stdout.readline() == "worker1: 2 jobs are left\n"
            team.end("short")
            assert draining.stdout.read().endswith("worker1: Drained\n") and draining.wait() == 0
        assert team.await_running("long").name == "worker2" and len(team.runs("short")) == 1

        run(fleet.manager, BERTHCTL, "uncordon", "worker1")
        fleet.cut(fleet.workers[1])
        eventually("worker2 is away", lambda: not fleet.is_active(fleet.workers[1]))
        run(fleet.manager, BERTHCTL, "forget", "worker2")
        eventually("it moves at once", lambda: "worker1" in {one.cluster for one in team.running("long")}, 20)
        fleet.restore()
        eventually("the forgotten copy is stopped", lambda: len(team.running("long")) == 1)
    finally:
        for worker in fleet.workers:
            run(fleet.manager, BERTHCTL, "uncordon", worker.name)


def test_fills_the_cheaper_cluster_first_unless_a_job_chooses(team: Team) -> None:
    team.queues(8, [3, 1])
    team.manager.patch("MultiKueueCluster", "worker2", "", {"metadata": {"labels": {"site": "own"}}})
    team.manager.patch("MultiKueueCluster", "worker1", "", {"spec": {"cost": 10}})
    try:
        team.manager.create(annotated(team, "likes-the-cloud", preferred_clusters="site!=own"))
        assert team.await_running("likes-the-cloud").name == "worker1"
        for name, place in (("first", "worker2"), ("spills", "worker1")):
            team.submit(name)
            assert team.await_running(name).name == place
        team.manager.create(annotated(team, "stays-home", clusters="site=own"))
        consistently("it waits although the cloud has room", lambda: not team.running("stays-home"), 2)
        team.end("first")
        assert team.await_running("stays-home").name == "worker2"
    finally:
        team.manager.patch("MultiKueueCluster", "worker1", "", {"spec": {"cost": None}})


@pytest.mark.side_by_side
def test_mistakes_show_at_submission(team: Team) -> None:
    team.queues(8, [2, 4])

    def told(job: Object, succeeds: bool = True) -> str:
        command = ("kubectl", "create", "--dry-run=server", "-f", "-")
        return run(team.fleet.manager, *command, given=json.dumps(job), succeeds=succeeds)

    eventually("a job that is too large", lambda: "needs 5 cpu, and worker2 has the most, 4" in told(team.job("a", 5)))
    assert "Warning" not in told(team.job("a", 4))
    assert "none of its queue's clusters matches" in told(annotated(team, "a", clusters="site=moon"))
    assert "must be a label selector" in told(annotated(team, "a", clusters="site in"), succeeds=False)
    assert 'did you mean "high"' in told(team.job("a", priority="hihg"))


@pytest.mark.first
def test_three_teams_run_by_the_manuals_one_manifest(team: Team) -> None:
    fleet = team.fleet
    manual = (ROOT / "docs" / "install.md").read_text()
    assert re.search("berthctl join-token .* --follow-nodes", manual)
    assert "kubectl apply -f docs/examples/first-fleet.yaml" in manual
    line = run(fleet.manager, BERTHCTL, "join-token", "spare", "--follow-nodes")
    team.manager.delete("MultiKueueCluster", "spare")
    values = re.findall(r"--set (teams\.\S+)", line)
    assert len(values) == 2, line
    try:
        for number, worker in enumerate(fleet.workers):
            for other in worker.api.items("Node"):
                worker.api.delete("Node", other["metadata"]["name"])
            gpus = {"nvidia.com/gpu": "8"} if number else {}
            labels = {"nvidia.com/gpu.product": "NVIDIA-H100"} if number else {}
            taints = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}] if number else []
            add_node(worker, "big", labels, {"cpu": "2", "pods": "110", **gpus}, taints)
            fleet.reinstall(worker, *values)
        run(fleet.manager, "kubectl", "apply", "-f", EXAMPLES / "first-fleet.yaml")

        def quota() -> dict[str, list[str]]:
            status = (team.manager.get("ClusterQueue", "everyone") or {}).get("status", {})
            return {flavor["name"]: [str(one["nominalQuota"]) for one in flavor["resources"]]
                    for group in status.get("effectiveQuotas", {}).get("resourceGroups", [])
                    for flavor in group["flavors"]}

        whole = {"default": ["2", "0", "0", "0"], "nvidia-h100": ["2", "0", "0", "8"]}
        eventually("the quota is the sum of the nodes", lambda: quota() == whole, 60)
        for name in ("vision", "speech", "robotics"):
            tenant = Team(fleet, name)
            job = tenant.job("tune")
            del job["metadata"]["labels"]
            if name == "vision":
                job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "8"}
                job["spec"]["template"]["spec"]["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists"}]
            team.manager.create(job)
            place = tenant.await_running("tune")
            made = place.api.get("Namespace", name) or {}
            assert made["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "berth-agent"
        [pod] = fleet.workers[1].api.items("Pod", "vision")
        assert pod["spec"]["nodeSelector"]["nvidia.com/gpu.product"] == "NVIDIA-H100"
        job["metadata"]["name"] = "third"
        team.manager.create(job)
        consistently("a job that does not tolerate the GPU nodes waits", lambda: not tenant.running("third"), 2)
        team.manager.delete("Job", "third", tenant.name)

        fleet.cut(fleet.workers[1])
        eventually("worker2 is away", lambda: not fleet.is_active(fleet.workers[1]))
        consistently("a short outage does not shrink the quota", lambda: quota() == whole, 3)
    finally:
        for worker in fleet.workers:
            worker.api.delete("Node", "big")
            fleet.reinstall(worker)
