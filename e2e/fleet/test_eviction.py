"""Federated jobs that are preempted, deactivated or drained."""

from __future__ import annotations

import pytest

from rig.cluster import STOP_SECONDS
from rig.kube import condition
from rig.team import PREEMPT_LOWER, Team
from rig.waiting import consistently, eventually

pytestmark = pytest.mark.side_by_side


def test_manager_preemption_stops_the_victim_first(team: Team) -> None:
    team.queues(2, [4, 4], manager=PREEMPT_LOWER)
    team.submit("low", pods=2, priority="low")
    team.await_running("low", 2)
    team.submit("high", pods=2, priority="high")
    team.await_running("high", 2)
    started = min(run.start for run in team.runs("high"))
    assert all(run.end and run.end <= started for run in team.runs("low")), "both ran at once, over quota"
    team.end("high")
    team.await_running("low", 2)
    team.end("low")
    team.await_job("low", "Complete")


def test_quota_is_held_until_the_pods_are_gone(team: Team) -> None:
    team.queues(1, [4, 4], manager=PREEMPT_LOWER)
    slow = team.job("low", priority="low")
    slow["spec"]["template"]["metadata"]["annotations"][STOP_SECONDS] = "5"
    team.manager.create(slow)
    eventually("low is ready", lambda: team.job_status("low").get("ready") == 1)
    team.submit("high", priority="high")
    team.await_running("high")
    assert not team.running("low"), "the victim's pod was still running"


def test_a_second_attempt_completes_after_partial_progress(team: Team) -> None:
    """The API server refuses a Job status whose counters go down, and a new attempt starts from zero."""
    team.queues(8, [4, 4])
    job = team.job("a", pods=3)
    job["spec"]["backoffLimit"] = 4
    team.manager.create(job)
    worker = team.await_running("a", 3)
    for run, phase in zip(team.running("a"), ("Succeeded", "Failed")):
        worker.end(run, phase)
    eventually("the manager counts both", lambda: {"succeeded", "failed"} <= set(team.job_status("a")))
    team.await_charged()
    workload = team.workload("a")["metadata"]["name"]
    team.manager.patch("Workload", workload, team.name, {"spec": {"active": False}})
    eventually("the pods stop", lambda: not team.running("a"))
    eventually("all quota is free", lambda: sum(map(team.reserving, team.fleet.clusters)) == 0)
    team.manager.patch("Workload", workload, team.name, {"spec": {"active": True}})

    def complete() -> bool:
        team.end("a")
        return condition(team.manager.get("Job", "a", team.name), "Complete")

    eventually("a runs again", lambda: team.running("a"))
    eventually("the manager shows a as Complete", complete, 45)
    assert team.job_status("a")["succeeded"] == 3


def test_worker_preemption_moves_the_job(team: Team) -> None:
    team.queues(8, [2, 2], worker1=PREEMPT_LOWER, worker2=PREEMPT_LOWER)
    team.submit("a", pods=2, priority="low")
    first = team.await_running("a", 2)
    team.submit("local", pods=2, priority="high", to=first)
    team.await_running("local", 2)
    eventually("a runs elsewhere", lambda: {r.cluster for r in team.running("a")} - {first.name}, 60)
    team.await_running("a", 2)
    team.end("a")
    team.await_job("a", "Complete")


def test_deactivation_stops_and_activation_resumes(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    team.await_charged()
    workload = team.workload("a")["metadata"]["name"]
    team.manager.patch("Workload", workload, team.name, {"spec": {"active": False}})
    eventually("the pod stops", lambda: not team.running("a"))
    eventually("all quota is free", lambda: sum(map(team.reserving, team.fleet.clusters)) == 0)
    consistently("it stays stopped", lambda: not team.running("a"))
    team.manager.patch("Workload", workload, team.name, {"spec": {"active": True}})
    team.await_running("a")


def test_hold_and_drain(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    team.manager.patch("ClusterQueue", team.name, "", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually("the pod stops", lambda: not team.running("a"))
    consistently("it stays stopped", lambda: not team.running("a"))
    team.manager.patch("ClusterQueue", team.name, "", {"spec": {"stopPolicy": "None"}})
    team.await_running("a")


def test_maximum_execution_time(team: Team) -> None:
    team.queues(8, [4, 4])
    job = team.job("a")
    job["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] = "4"
    team.manager.create(job)
    team.await_running("a")
    eventually("the Workload is deactivated", lambda: team.workload("a")["spec"].get("active") is False)
    eventually("the pod stops", lambda: not team.running("a"))
    consistently("it stays stopped", lambda: not team.running("a"))
