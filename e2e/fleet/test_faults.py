"""Crashes, partitions and lost workers, under running jobs."""

from __future__ import annotations

import shutil
from collections.abc import Callable

from rig.cluster import STOP_SECONDS
from rig.fleet import WORKER_LOST_SECONDS
from rig.kube import condition
from rig.team import Team
from rig.waiting import consistently, eventually, until


def survives(team: Team, fault: Callable[[], None]) -> None:
    """One job finishes during the fault and one runs through it; neither is lost or started again."""
    team.queues(8, [4, 0])
    for job in ("ends", "stays"):
        team.submit(job)
        team.await_running(job)
    eventually("the manager shows it running", lambda: team.job_status("ends").get("ready") == 1)
    fault()
    team.end("ends")
    worker = team.fleet.workers[0]
    until("it has ended on the worker", lambda: condition(worker.api.get("Job", "ends", team.name), "Complete"))
    team.fleet.restore()
    team.await_job("ends", "Complete", 60)
    consistently("nothing restarted", lambda: len(team.fleet.runs(team.name)) == 2 and team.running("stays"))
    team.end("stays")
    team.await_job("stays", "Complete")


def test_survives_a_manager_crash(team: Team) -> None:
    survives(team, lambda: team.fleet.kill(team.fleet.manager))


def test_survives_a_worker_crash(team: Team) -> None:
    survives(team, lambda: team.fleet.kill(team.fleet.workers[0]))


def test_survives_a_short_partition(team: Team) -> None:
    survives(team, lambda: team.fleet.cut(team.fleet.workers[0]))


def test_survives_losing_the_database(team: Team) -> None:
    def wipe() -> None:
        team.fleet.kill(team.fleet.manager)
        data = team.fleet.manager.folder / "state" / "data"
        assert any(data.iterdir()), "the database is not in $FLEET_DIR/data"
        shutil.rmtree(data)

    survives(team, wipe)


def test_a_job_with_a_ttl_that_ends_unseen_runs_once(team: Team) -> None:
    team.queues(8, [4, 0])
    job = team.job("a")
    job["spec"]["ttlSecondsAfterFinished"] = 1
    team.manager.create(job)
    eventually("the manager shows it running", lambda: team.job_status("a").get("ready") == 1)
    team.fleet.kill(team.fleet.manager)
    team.end("a")

    def has_done_all_it_will() -> bool:
        copy = team.fleet.workers[0].api.get("Job", "a", team.name)
        if copy is None or "deletionTimestamp" in copy["metadata"]:
            return True
        return condition(copy, "Complete") and "ttlSecondsAfterFinished" not in copy["spec"]

    until("the worker's copy has expired, or has ended and cannot expire", has_done_all_it_will)
    team.fleet.restore()

    def settled() -> bool:
        return team.manager.get("Job", "a", team.name) is None or len(team.runs("a")) > 1

    eventually("the manager's Job completes and expires", settled, 60)
    assert len(team.runs("a")) == 1, "the finished job ran again"


def loses_its_worker(team: Team, policy: str = "", silently: bool = False) -> str:
    team.queues(8, [4, 4])
    job = team.job("a")
    if policy:
        job["metadata"]["annotations"] = {"berth.dev/on-worker-lost": policy}
        job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 15
        job["spec"]["template"]["metadata"]["annotations"][STOP_SECONDS] = "13"
    team.manager.create(job)
    lost = team.await_running("a")
    eventually("the manager shows it running", lambda: team.job_status("a").get("ready") == 1)
    (team.fleet.freeze if silently else team.fleet.cut)(lost)
    return lost.name


def test_a_lost_workers_job_moves(team: Team) -> None:
    lost = loses_its_worker(team)
    eventually("a runs elsewhere", lambda: any(r.cluster != lost for r in team.running("a")), WORKER_LOST_SECONDS + 45)
    team.fleet.restore()
    eventually("one copy is left", lambda: len(team.running("a")) == 1, 60)
    consistently("the new copy carries on", lambda: [r.cluster != lost for r in team.running("a")] == [True])
    team.end("a")
    team.await_job("a", "Complete")


def test_a_silent_workers_job_moves(team: Team) -> None:
    lost = loses_its_worker(team, silently=True)
    eventually("a runs elsewhere", lambda: any(r.cluster != lost for r in team.running("a")), WORKER_LOST_SECONDS + 90)


def test_a_fenced_job_never_runs_in_two_places(team: Team) -> None:
    loses_its_worker(team, "Fence")
    eventually("a runs elsewhere", lambda: len(team.runs("a")) == 2, WORKER_LOST_SECONDS + 60)
    first, second = team.runs("a")
    assert first.end and first.end <= second.start, f"it ran on {first.cluster} and {second.cluster} at once"
