"""The objects that a job's pods use: missing on a worker, or carried there."""

from __future__ import annotations

import base64
import json

import pytest

from rig.cluster import Cluster
from rig.commands import account, run
from rig.kube import Object
from rig.paths import BERTHCTL
from rig.team import Team
from rig.waiting import consistently, eventually, until

PASSWORD = "correct-horse-battery"


def put(team: Team, cluster: Cluster, kind: str, name: str, **fields: object) -> None:
    cluster.api.create({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": team.name}, **fields})


def using(team: Team, name: str, carry: str = "", **pod: object) -> Object:
    """A job whose pod reads the ConfigMap `settings` and the Secret `login`."""
    job = team.job(name)
    job["metadata"]["annotations"] = {"berth.dev/carry": carry} if carry else {}
    spec = job["spec"]["template"]["spec"]
    spec["containers"][0]["envFrom"] = [{"secretRef": {"name": "login"}}]
    spec["volumes"] = [
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "extras", "configMap": {"name": "extras", "optional": True}},
    ]
    spec.update(pod)
    return job


def await_why(team: Team, job: str, words: str) -> None:
    until(f"why says {words}", lambda: words in run(team.fleet.manager, BERTHCTL, "why", job, "-n", team.name))


@pytest.mark.side_by_side
def test_a_worker_says_which_object_it_lacks(team: Team) -> None:
    worker = team.fleet.workers[0]
    team.queues(8, [4])
    volumes = [
        {"name": "a", "configMap": {"name": "settings"}},
        {"name": "b", "persistentVolumeClaim": {"claimName": "data"}},
    ]
    team.manager.create(using(team, "needy", serviceAccountName="robot", volumes=volumes))
    team.workload("needy")
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for kind, name in (("ConfigMap", "settings"), ("Secret", "login")):
        put(team, worker, kind, name)
    await_why(team, "needy", 'PersistentVolumeClaim "data" does not exist')
    put(team, worker, "PersistentVolumeClaim", "data", spec=claim)
    await_why(team, "needy", 'ServiceAccount "robot" does not exist')
    assert worker.api.get("Job", "needy", team.name) is None
    put(team, worker, "ServiceAccount", "robot")
    team.await_running("needy")
    team.end("needy")

    team.manager.create(using(team, "hopeful", "true", volumes=[{"name": "a", "secret": {"secretName": "key"}}]))
    team.workload("hopeful")
    await_why(team, "hopeful", 'Secret "key" does not exist, and its agent does not allow carrying')
    team.manager.delete("Job", "hopeful", team.name)


def test_config_maps_and_secrets_follow_the_job(team: Team) -> None:
    fleet, (winner, other) = team.fleet, team.fleet.workers
    team.queues(8, [4, 0])
    put(team, fleet.manager, "ConfigMap", "settings", data={"rate": "1"})
    put(team, fleet.manager, "ConfigMap", "notes", data={"from": "manager"})
    put(team, fleet.manager, "Secret", "login", stringData={"password": PASSWORD})
    put(team, winner, "ConfigMap", "notes", data={"from": "worker"})

    def data(cluster: Cluster, kind: str, name: str) -> Object | None:
        return (cluster.api.get(kind, name, team.name) or {}).get("data")

    try:
        for worker in fleet.workers:
            fleet.reinstall(worker, "allowCarry=true")
        fleet.restore()
        team.manager.create(using(team, "first", "true"))
        assert team.await_running("first") is winner
        encoded = base64.b64encode(PASSWORD.encode()).decode()
        assert data(winner, "Secret", "login") == {"password": encoded} and data(other, "Secret", "login") is None
        created = [write["objectRef"] for write in winner.audited_writes() if write["verb"] == "create"]
        made = [one["resource"] for one in created if one.get("namespace") == team.name and one["resource"] != "events"]
        assert sorted(made[:2]) == ["configmaps", "secrets"] and made[2] == "jobs", made

        team.manager.create(using(team, "freeloader"))
        team.workload("freeloader")
        await_why(team, "freeloader", "the annotation berth.dev/carry would bring it")
        team.manager.delete("Job", "freeloader", team.name)

        team.manager.patch("ConfigMap", "settings", team.name, {"data": {"rate": "2"}})
        team.manager.create(using(team, "second", "cm/settings, configmap/notes, secret/login"))
        team.await_running("second")
        assert data(winner, "ConfigMap", "settings") == {"rate": "2"}
        fleet.kill(winner)
        fleet.restore()
        team.end("first")
        eventually("the first copy is gone", lambda: winner.api.get("Job", "first", team.name) is None)
        consistently("the second job keeps them", lambda: data(winner, "Secret", "login"), 1)
        team.end("second")
        until("they go with their last user", lambda: not data(winner, "Secret", "login"))
        until("they go with their last user", lambda: not data(winner, "ConfigMap", "settings"))
        assert data(winner, "ConfigMap", "notes") == {"from": "worker"}

        team.manager.delete("Secret", "login", team.name)
        team.manager.create(using(team, "third", "true"))
        team.workload("third")
        await_why(team, "third", 'Secret "login" does not exist, and did not come with the job')
        team.manager.delete("Job", "third", team.name)
    finally:
        for worker in fleet.workers:
            fleet.reinstall(worker)
    kept = [*(fleet.manager.folder / "state" / "data").iterdir(), *(c.folder / "product.log" for c in fleet.clusters)]
    assert any(path.name == "berth.db" for path in kept)
    for path in filter(lambda path: path.is_file(), kept):
        assert PASSWORD.encode() not in path.read_bytes() and encoded.encode() not in path.read_bytes(), path


@pytest.mark.side_by_side
def test_only_what_the_submitter_may_read_is_carried(team: Team) -> None:
    manager = team.fleet.manager
    team.queues(0, [0])
    token = account(team, "user", "rolebinding", "user", "--clusterrole=berth-batch-user")
    run(manager, "kubectl", "create", "role", "reader", "--verb=get", "--resource=configmaps", "-n", team.name)
    run(manager, "kubectl", "create", "rolebinding", "reader", "--role=reader", f"--serviceaccount={team.name}:user",
        "-n", team.name)  # fmt: skip

    def submit(job: Object, succeeds: bool) -> str:
        return run(
            manager, "kubectl", f"--token={token}", "create", "-f", "-", given=json.dumps(job), succeeds=succeeds
        )

    until(
        "its rights hold",
        lambda: "yes" in run(manager, "sh", "-c", f"kubectl --token={token} auth can-i get cm -n {team.name} || true"),
    )
    assert "the right to get secrets/login" in submit(using(team, "a", "true"), succeeds=False)
    assert "neither configmap/NAME nor secret/NAME" in submit(using(team, "a", "pvc/data"), succeeds=False)
    forged = using(team, "a", "configmap/settings")
    forged["metadata"]["annotations"]["berth.dev/carried"] = "secret/login"
    submit(forged, succeeds=True)
    notes = (team.manager.get("Job", "a", team.name) or {})["metadata"]["annotations"]
    assert notes["berth.dev/carried"] == "configmap/settings", notes
    for name in ("carry", "carried"):
        edit = ("annotate", "--overwrite", "job", "a", f"berth.dev/{name}=secret/login", "-n", team.name)
        assert f"berth.dev/{name}" in run(manager, "kubectl", f"--token={token}", *edit, succeeds=False)
    team.manager.delete("Job", "a", team.name)
