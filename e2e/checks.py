"""What a user of a federation relies on, seen only through the Kubernetes API and the pods that ran."""

from __future__ import annotations

import shutil
import time
from typing import Callable

from cluster import STOP_SECONDS
from fleet import CHECK, WORKER_LOST_SECONDS, manifest
from kube import ApiError, Object, condition, consistently, eventually, path_of
from team import PREEMPT_LOWER, Team, checks, cpu_quota

Check = Callable[[Team], None]
GROUPS: dict[str, list[Check]] = {}
CONFIGURED: dict[Check, Object] = {}


def group(name: str, configuration: Object | None = None) -> Callable[[Check], Check]:
    """A check runs with these Configuration fields. Each change restarts the programs, so neighbours should agree."""

    def register(check: Check) -> Check:
        CONFIGURED[check] = configuration or {}
        GROUPS.setdefault(name, []).append(check)
        return check

    return register


@group("dispatch")
def runs_once_and_mirrors_status(team: Team) -> None:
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


@group("dispatch")
def mirrors_failure(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    team.end("a", "Failed")
    team.await_job("a", "Failed")
    consistently("a failed job is not run again", lambda: len(team.runs("a")) == 1)


@group("dispatch")
def goes_where_it_fits(team: Team) -> None:
    team.queues(8, [2, 4])
    team.submit("a", pods=3)
    assert team.await_running("a", 3).name == "worker2"


@group("dispatch")
def skips_a_worker_without_the_namespace(team: Team) -> None:
    team.queue(team.fleet.manager, cpu_quota(8) | checks(CHECK))
    team.queue(team.fleet.workers[1], cpu_quota(4))
    team.submit("a")
    assert team.await_running("a").name == "worker2"


@group("dispatch")
def runs_a_job_that_requests_nothing(team: Team) -> None:
    team.queues(8, [4, 4])
    job = team.job("a")
    del job["spec"]["template"]["spec"]["containers"][0]["resources"]
    team.manager.create(job)
    assert team.await_running("a", seconds=15) is not team.fleet.manager


@group("dispatch")
def leaves_a_namesake_on_the_worker_alone(team: Team) -> None:
    team.queues(8, [4, 4])
    first, second = team.fleet.workers[:2]
    namesake = team.job("a")
    namesake["metadata"]["labels"], namesake["spec"]["suspend"] = {}, True
    uid = first.api.create(namesake)["metadata"]["uid"]
    team.submit("local", pods=4, to=second)
    team.await_running("local", 4)
    team.submit("a")
    time.sleep(3)
    team.end("local")
    assert team.await_running("a", seconds=15) is second
    team.end("a")
    team.await_job("a", "Complete")
    consistently("the namesake stays", lambda: (first.api.get("Job", "a", team.name) or {})["metadata"]["uid"] == uid)


@group("dispatch")
def global_quota_holds(team: Team) -> None:
    team.queues(2, [4, 4])
    for job in "abcd":
        team.submit(job)
    eventually("two jobs run", lambda: len(team.running()) == 2)
    consistently("no third job runs", lambda: len(team.running()) == 2)
    first = {run.job for run in team.running()}
    for job in first:
        team.end(job)
    eventually("the other two run", lambda: {run.job for run in team.running()} == set("abcd") - first)


@group("dispatch")
def shares_worker_quota_with_local_jobs(team: Team) -> None:
    team.queues(8, [2, 0])
    team.submit("local", pods=2, to=team.fleet.workers[0])
    team.await_running("local", 2)
    team.submit("a")
    consistently("a waits for the local job", lambda: not team.runs("a"))
    team.end("local")
    assert team.await_running("a").name == "worker1"


@group("dispatch")
def waits_for_admitted_not_reserved(team: Team) -> None:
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


@group("dispatch")
def deletion_reaches_the_worker(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a", pods=2)
    team.await_running("a", 2)
    team.await_charged()
    team.manager.delete("Job", "a", team.name)
    eventually("the pods stop", lambda: not team.running("a"), 60)
    eventually("all quota is free", lambda: sum(map(team.reserving, team.fleet.clusters)) == 0, 60)
    eventually("no Workload is left", lambda: not team.manager.items("Workload", team.name), 60)


@group("dispatch")
def list_shows_phase_and_place_after_finishing(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    worker = team.await_running("a")
    team.end("a")
    eventually("the Workload is Finished", lambda: condition(team.workload("a"), "Finished"))
    as_kubectl = "application/json;as=Table;v=v1;g=meta.k8s.io"
    table = team.manager.request("GET", path_of("Workload", team.name), accept=as_kubectl)
    cells = [c for c, column in zip(table["rows"][0]["cells"], table["columnDefinitions"]) if not column["priority"]]
    assert {"queue", team.name, worker.name, "Finished"} <= set(cells), f"kubectl would show {cells}"


@group("eviction")
def manager_preemption_stops_the_victim_first(team: Team) -> None:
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


@group("eviction")
def quota_is_held_until_the_pods_are_gone(team: Team) -> None:
    team.queues(1, [4, 4], manager=PREEMPT_LOWER)
    slow = team.job("low", priority="low")
    slow["spec"]["template"]["metadata"]["annotations"][STOP_SECONDS] = "5"
    team.manager.create(slow)
    eventually("low is ready", lambda: team.job_status("low").get("ready") == 1)
    team.submit("high", priority="high")
    team.await_running("high")
    assert not team.running("low"), "the victim's pod was still running"


@group("eviction")
def a_second_attempt_completes_after_partial_progress(team: Team) -> None:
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


@group("eviction")
def worker_preemption_moves_the_job(team: Team) -> None:
    team.queues(8, [2, 2], worker1=PREEMPT_LOWER, worker2=PREEMPT_LOWER)
    team.submit("a", pods=2, priority="low")
    first = team.await_running("a", 2)
    team.submit("local", pods=2, priority="high", to=first)
    team.await_running("local", 2)
    eventually("a runs elsewhere", lambda: {r.cluster for r in team.running("a")} - {first.name}, 60)
    team.await_running("a", 2)
    team.end("a")
    team.await_job("a", "Complete")


@group("eviction")
def deactivation_stops_and_activation_resumes(team: Team) -> None:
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


@group("eviction")
def hold_and_drain(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    team.manager.patch("ClusterQueue", team.name, "", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually("the pod stops", lambda: not team.running("a"))
    consistently("it stays stopped", lambda: not team.running("a"))
    team.manager.patch("ClusterQueue", team.name, "", {"spec": {"stopPolicy": "None"}})
    team.await_running("a")


@group("eviction")
def maximum_execution_time(team: Team) -> None:
    team.queues(8, [4, 4])
    job = team.job("a")
    job["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] = "4"
    team.manager.create(job)
    team.await_running("a")
    eventually("the Workload is deactivated", lambda: team.workload("a")["spec"].get("active") is False)
    eventually("the pod stops", lambda: not team.running("a"))
    consistently("it stays stopped", lambda: not team.running("a"))


@group("placement")
def preempts_nothing_when_another_worker_has_room(team: Team) -> None:
    team.queues(8, [2, 2], worker1=PREEMPT_LOWER, worker2=PREEMPT_LOWER)
    team.submit("local", pods=2, priority="low", to=team.fleet.workers[0])
    team.await_running("local", 2)
    team.submit("a", pods=2, priority="high")
    team.await_running("a", 2)
    consistently("the local job is undisturbed", lambda: all(run.end is None for run in team.runs("local")))


@group("placement")
def preempts_on_one_worker_only(team: Team) -> None:
    team.queues(8, [2, 2], worker1=PREEMPT_LOWER, worker2=PREEMPT_LOWER)
    for worker in team.fleet.workers:
        team.submit(worker.name, pods=2, priority="low", to=worker)
        team.await_running(worker.name, 2)
    team.submit("a", pods=2, priority="high")
    team.await_running("a", 2)
    consistently("one local job stopped", lambda: len({r.job for r in team.fleet.runs(team.name) if r.end}) == 1)


@group("placement")
def a_job_no_worker_can_hold_blocks_nobody(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("too-big", pods=6)
    team.workload("too-big")
    time.sleep(2)
    team.submit("a", pods=4)
    team.await_running("a", 4, seconds=15)


@group("api")
def refuses_an_invalid_cluster_queue(team: Team) -> None:
    spec = cpu_quota(4)
    spec["resourceGroups"][0]["coveredResources"].append("memory")
    try:
        team.manager.create(manifest("ClusterQueue", team.name, spec))
    except ApiError as error:
        assert error.status < 500 and "spec.resourceGroups[0]" in error.body, str(error)
    else:
        raise AssertionError("a flavor without quota for a covered resource was accepted")


@group("api")
def serves_v1beta1(team: Team) -> None:
    spec = cpu_quota(4) | {"cohort": "research", "admissionChecks": ["federation"]}
    team.manager.create(manifest("ClusterQueue", team.name, spec) | {"apiVersion": "kueue.x-k8s.io/v1beta1"})
    converted = (team.manager.get("ClusterQueue", team.name) or {})["spec"]
    assert converted["cohortName"] == "research"
    assert converted["admissionChecksStrategy"]["admissionChecks"][0]["name"] == "federation"


@group("api")
def status_tracks_generation(team: Team) -> None:
    def is_current(kind: str, name: str) -> bool:
        obj = team.manager.get(kind, name) or {}
        conditions = obj.get("status", {}).get("conditions", [])
        seen = [c.get("observedGeneration") for c in conditions if c["type"] == "Active"]
        return seen == [obj["metadata"]["generation"]]

    assert is_current("MultiKueueCluster", "worker1")
    team.manager.create(manifest("MultiKueueConfig", team.name, {"clusters": ["worker1"]}))
    spec = (team.manager.get("AdmissionCheck", CHECK) or {})["spec"]
    team.manager.create(manifest("AdmissionCheck", team.name, spec))
    eventually("the new check has a status", lambda: is_current("AdmissionCheck", team.name))
    team.manager.patch("AdmissionCheck", team.name, "", {"spec": {"parameters": {"name": team.name}}})
    eventually("a healthy edit is acknowledged", lambda: is_current("AdmissionCheck", team.name), 10)


def survives(team: Team, fault: Callable[[], None]) -> None:
    """One job finishes during the fault and one runs through it; neither is lost or started again."""
    team.queues(8, [4, 0])
    for job in ("ends", "stays"):
        team.submit(job)
        team.await_running(job)
    eventually("the manager shows it running", lambda: team.job_status("ends").get("ready") == 1)
    fault()
    team.end("ends")
    time.sleep(3)
    team.fleet.restore()
    team.await_job("ends", "Complete", 60)
    consistently("nothing restarted", lambda: len(team.fleet.runs(team.name)) == 2 and team.running("stays"))
    team.end("stays")
    team.await_job("stays", "Complete")


@group("faults")
def survives_a_manager_crash(team: Team) -> None:
    survives(team, lambda: team.fleet.kill(team.fleet.manager))


@group("faults")
def survives_a_worker_crash(team: Team) -> None:
    survives(team, lambda: team.fleet.kill(team.fleet.workers[0]))


@group("faults")
def survives_a_short_partition(team: Team) -> None:
    survives(team, lambda: team.fleet.cut(team.fleet.workers[0]))


@group("faults")
def survives_losing_the_database(team: Team) -> None:
    def wipe() -> None:
        team.fleet.kill(team.fleet.manager)
        data = team.fleet.manager.folder / "state" / "data"
        assert any(data.iterdir()), "the database is not in $FLEET_DIR/data"
        shutil.rmtree(data)

    survives(team, wipe)


@group("faults")
def a_job_with_a_ttl_that_ends_unseen_runs_once(team: Team) -> None:
    team.queues(8, [4, 0])
    job = team.job("a")
    job["spec"]["ttlSecondsAfterFinished"] = 1
    team.manager.create(job)
    eventually("the manager shows it running", lambda: team.job_status("a").get("ready") == 1)
    team.fleet.kill(team.fleet.manager)
    team.end("a")
    time.sleep(6)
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


@group("faults")
def a_lost_workers_job_moves(team: Team) -> None:
    lost = loses_its_worker(team)
    eventually("a runs elsewhere", lambda: any(r.cluster != lost for r in team.running("a")), WORKER_LOST_SECONDS + 45)
    team.fleet.restore()
    eventually("one copy is left", lambda: len(team.running("a")) == 1, 60)
    consistently("the new copy carries on", lambda: [r.cluster != lost for r in team.running("a")] == [True])
    team.end("a")
    team.await_job("a", "Complete")


@group("faults")
def a_silent_workers_job_moves(team: Team) -> None:
    lost = loses_its_worker(team, silently=True)
    eventually("a runs elsewhere", lambda: any(r.cluster != lost for r in team.running("a")), WORKER_LOST_SECONDS + 90)


@group("faults")
def a_fenced_job_never_runs_in_two_places(team: Team) -> None:
    loses_its_worker(team, "Fence")
    eventually("a runs elsewhere", lambda: len(team.runs("a")) == 2, WORKER_LOST_SECONDS + 60)
    first, second = team.runs("a")
    assert first.end and first.end <= second.start, f"it ran on {first.cluster} and {second.cluster} at once"
