"""A job runs once, on a worker that admits it, and the manager shows what became of it."""

from __future__ import annotations

import pytest

from rig.fleet import CHECK, manifest
from rig.kube import condition, path_of
from rig.team import Team, checks, cpu_quota
from rig.waiting import consistently, eventually, until

pytestmark = [pytest.mark.side_by_side, pytest.mark.configuration("usual", "all-at-once")]


def test_runs_once_and_mirrors_status(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a", pods=2)
    worker = team.await_running("a", 2)
    assert worker is not team.fleet.manager, "pods ran on the manager"
    eventually("the manager shows 2 ready pods", lambda: team.job_status("a").get("ready") == 2)
    assert team.workload("a")["status"]["clusterName"] == worker.name
    eventually("only the winner holds quota", lambda: sum(map(team.reserving, team.fleet.workers)) == 1)
    team.await_charged()
    team.end("a")
    team.await_job("a", "Complete")
    assert team.job_status("a")["succeeded"] == 2
    eventually("the Workload is Finished", lambda: condition(team.workload("a"), "Finished"))
    eventually("all quota is free", lambda: sum(map(team.reserving, team.fleet.clusters)) == 0)
    eventually("the worker's copy is gone", lambda: worker.api.get("Job", "a", team.name) is None)
    assert len(team.runs("a")) == 2


def test_mirrors_failure(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    team.end("a", "Failed")
    team.await_job("a", "Failed")
    consistently("a failed job is not run again", lambda: len(team.runs("a")) == 1)


def test_goes_where_it_fits(team: Team) -> None:
    team.queues(8, [2, 4])
    team.submit("a", pods=3)
    assert team.await_running("a", 3).name == "worker2"


def test_skips_a_worker_without_the_namespace(team: Team) -> None:
    team.queue(team.fleet.manager, cpu_quota(8) | checks(CHECK))
    team.queue(team.fleet.workers[1], cpu_quota(4))
    team.submit("a")
    assert team.await_running("a").name == "worker2"


def test_runs_a_job_that_requests_nothing(team: Team) -> None:
    team.queues(8, [4, 4])
    job = team.job("a")
    del job["spec"]["template"]["spec"]["containers"][0]["resources"]
    team.manager.create(job)
    assert team.await_running("a", seconds=15) is not team.fleet.manager


def test_leaves_a_namesake_on_the_worker_alone(team: Team) -> None:
    team.queues(8, [4, 4])
    first, second = team.fleet.workers[:2]
    namesake = team.job("a")
    namesake["metadata"]["labels"], namesake["spec"]["suspend"] = {}, True
    uid = first.api.create(namesake)["metadata"]["uid"]
    team.submit("local", pods=4, to=second)
    team.await_running("local", 4)
    team.submit("a")
    refusal = f"{first.name}: cannot run it: it has an unrelated Job"
    until("the worker with room refuses it", lambda: refusal in str(team.workload("a").get("status")))
    team.end("local")
    assert team.await_running("a", seconds=15) is second
    team.end("a")
    team.await_job("a", "Complete")
    consistently("the namesake stays", lambda: (first.api.get("Job", "a", team.name) or {})["metadata"]["uid"] == uid)


def test_global_quota_holds(team: Team) -> None:
    team.queues(2, [4, 4])
    for job in "abcd":
        team.submit(job)
    eventually("two jobs run", lambda: len(team.running()) == 2)
    consistently("no third job runs", lambda: len(team.running()) == 2)
    first = {run.job for run in team.running()}
    for job in first:
        team.end(job)
    eventually("the other two run", lambda: {run.job for run in team.running()} == set("abcd") - first)


def test_shares_worker_quota_with_local_jobs(team: Team) -> None:
    team.queues(8, [2, 0])
    team.submit("local", pods=2, to=team.fleet.workers[0])
    team.await_running("local", 2)
    team.submit("a")
    consistently("a waits for the local job", lambda: not team.runs("a"))
    team.end("local")
    assert team.await_running("a").name == "worker1"


def test_waits_for_admitted_not_reserved(team: Team) -> None:
    """worker1 reserves quota but its own admission check never passes; worker2 frees up later and must win."""
    first, second = team.fleet.workers[:2]
    team.fleet.ensure(first, manifest("AdmissionCheck", team.name, {"controllerName": "example.com/never"}))
    active = {"type": "Active", "status": "True", "reason": "Ready", "message": ""}
    conditions = [active | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
    first.api.patch("AdmissionCheck", team.name, "", {"status": {"conditions": conditions}})
    team.queues(8, [4, 1], worker1=checks(team.name))
    team.submit("local", to=second)
    team.await_running("local")
    team.submit("a")
    eventually("worker1 reserves quota", lambda: team.reserving(first) == 1)
    consistently("a does not start on a reservation", lambda: not team.runs("a"))
    team.end("local")
    assert team.await_running("a") is second
    eventually("worker1's reservation is released", lambda: team.reserving(first) == 0)


def test_deletion_reaches_the_worker(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a", pods=2)
    team.await_running("a", 2)
    team.await_charged()
    team.manager.delete("Job", "a", team.name)
    eventually("the pods stop", lambda: not team.running("a"), 60)
    eventually("all quota is free", lambda: sum(map(team.reserving, team.fleet.clusters)) == 0, 60)
    eventually("no Workload is left", lambda: not team.manager.items("Workload", team.name), 60)


def test_list_shows_phase_and_place_after_finishing(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    worker = team.await_running("a")
    team.end("a")
    eventually("the Workload is Finished", lambda: condition(team.workload("a"), "Finished"))
    as_kubectl = "application/json;as=Table;v=v1;g=meta.k8s.io"
    table = team.manager.request("GET", path_of("Workload", team.name), accept=as_kubectl)
    cells = [c for c, column in zip(table["rows"][0]["cells"], table["columnDefinitions"]) if not column["priority"]]
    assert {"queue", team.name, worker.name, "Finished"} <= set(cells), f"kubectl would show {cells}"
