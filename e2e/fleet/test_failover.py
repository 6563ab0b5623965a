"""Several replicas of the hub and of an agent, and a backup of a hub on Kubernetes."""

from __future__ import annotations

import contextlib
import json
import signal
from pathlib import Path

import pytest

from rig.commands import account, run
from rig.kube import ApiError
from rig.paths import BERTHCTL
from rig.postgres import Postgres
from rig.relay import Relay
from rig.replicas import Replicas, Stream, fail_over, replicated
from rig.team import Team
from rig.waiting import consistently, eventually


def roll(replicas: Replicas, stream: Stream) -> None:
    """As a Deployment does: a new one, and when that is ready an old one goes."""
    for old in [one for one in replicas.all if one.process.poll() is None]:
        replicas.add()
        old.process.terminate()
        assert old.process.wait(60) == 0
        stream.await_dispatch()


def test_a_hubs_standby_takes_over_under_load(team: Team) -> None:
    fleet = team.fleet
    team.queues(8, [4, 4])
    with replicated(fleet, fleet.manager) as replicas:
        team.submit("long")
        team.await_running("long", seconds=60)
        for replica in replicas.all:
            hub = f"--hub=https://127.0.0.1:{replica.ports['--listen']}"
            assert "long" in run(fleet.manager, BERTHCTL, "jobs", "-n", team.name, hub)
        with Stream(team) as rolling:
            roll(replicas, rolling)
        assert not rolling.refusals, rolling.refusals[0]
        with Stream(team) as stream:
            fail_over(replicas, stream)
        rolling.require_each_ran_once()
        stream.require_each_ran_once()
        assert len(team.runs("long")) == 1 and team.running("long")
        team.end("long")
        team.await_job("long", "Complete")
        story = json.loads(run(fleet.manager, BERTHCTL, "describe", "long", "-n", team.name, "-o", "json"))
        assert [one["event"] for one in story["timeline"]].count("Placed") == 1, story


@pytest.mark.configuration("quick-failover")
def test_a_deposed_hub_does_nothing_when_it_wakes(team: Team) -> None:
    fleet = team.fleet
    team.queues(1, [4, 4])
    with replicated(fleet, fleet.manager) as replicas:
        team.submit("first")
        team.await_running("first", seconds=60)
        team.submit("stale")
        team.workload("stale")
        # When it wakes, its link says that the quota is free, and it still has that job waiting.
        frozen = replicas.leader()
        frozen.process.send_signal(signal.SIGSTOP)
        team.manager.delete("Job", "stale", team.name)
        team.end("first")
        eventually("the other replica leads", lambda: replicas.leader() is not frozen, 60)
        fleet.ensure(fleet.manager, team.job("next"))
        team.await_running("next", seconds=90)
        frozen.process.send_signal(signal.SIGCONT)
        eventually(
            "it stands by",
            lambda: "no longer leads" in frozen.log.read_text() or "taken over" in frozen.log.read_text(),
        )
        eventually("it is ready again", lambda: frozen.probe("/readyz")[0] == 200)
        consistently("only its successor's job runs", lambda: [run.job for run in team.running()] == ["next"], 2)
        assert [len(team.runs(name)) for name in ("first", "stale", "next")] == [1, 0, 1]
        assert "job-stale" not in frozen.log.read_text()
        team.end("next")
        team.await_job("next", "Complete")


@pytest.mark.configuration("quick-failover")
def test_no_replica_lets_a_job_past_the_cap_on_waiting_jobs(team: Team) -> None:
    fleet = team.fleet
    team.queues(1, [4, 4], **{fleet.manager.name: {"perUser": {"maxWaiting": 2}}})

    def refusal(name: str) -> str:
        try:
            team.manager.create(team.job(name, pods=2))
        except ApiError as error:
            return str(error)
        return ""

    with replicated(fleet, fleet.manager) as replicas:
        leader = replicas.leader()
        with replicas.without(leader):
            eventually("the first is let in", lambda: not refusal("first"))
            assert not refusal("second")
            assert "has 2 jobs waiting" in refusal("third")
            leader.process.terminate()
            while leader.process.poll() is None or replicas.leader() is leader:
                assert refusal("third")
            eventually("its successor counts", lambda: "has 2 jobs waiting" in refusal("third"))


@pytest.mark.configuration("quick-failover")
def test_a_hub_without_its_database_gives_way_and_is_no_successor(team: Team) -> None:
    fleet = team.fleet
    team.queues(8, [4, 4])
    with contextlib.closing(Postgres()) as server:
        way = Relay(server.port)
        with contextlib.closing(Replicas(fleet, fleet.manager, {"--database-url": server.url})) as replicas:
            first = replicas.start({"--database-url": server.url.replace(f":{server.port}/", f":{way.port}/")})
            replicas.await_ready(first)
            second = replicas.add()
            team.submit("before")
            team.await_running("before", seconds=60)
            way.set_cut(True)
            eventually("the other replica leads", lambda: replicas.leader() is second, 60)
            eventually("the first is not ready", lambda: "could not take over" in first.probe("/readyz/webhook")[1])
            fleet.ensure(fleet.manager, team.job("after"))
            team.await_running("after", seconds=60)
            way.set_cut(False)
            replicas.await_ready(first)
            assert len(team.runs("before")) == 1 and team.running("before")


@pytest.mark.configuration("quick-failover")
def test_a_worker_is_not_lost_while_its_api_server_is_down(team: Team) -> None:
    worker = team.fleet.workers[0]
    team.queues(8, [4, 4])
    team.submit("a")
    if team.await_running("a") is not worker:
        worker = team.fleet.workers[1]
    with worker.without_api_server():
        eventually(
            "the manager shows why it is away",
            lambda: "cannot renew its Lease" in json.dumps(team.manager.get("MultiKueueCluster", worker.name)),
        )
        consistently("the job is not started elsewhere", lambda: len(team.runs("a")) == 1, 20)
    eventually("the worker is back", lambda: team.fleet.is_active(worker), 90)
    team.end("a")
    team.await_job("a", "Complete", 90)
    assert len(team.runs("a")) == 1


@pytest.mark.configuration("quick-failover")
def test_an_agents_standby_takes_over(team: Team) -> None:
    fleet, worker = team.fleet, team.fleet.workers[0]
    team.queues(8, [3, 0])
    with replicated(fleet, worker) as replicas:
        team.submit("guest")
        team.submit("local", to=worker)
        for name in ("guest", "local"):
            assert team.await_running(name, seconds=60) is worker
        worker.api.create(team.job("large", pods=2))
        with Stream(team, 1) as stream:
            roll(replicas, stream)
            fail_over(replicas, stream)
        stream.require_each_ran_once()
        assert [len(team.runs(name)) for name in ("guest", "local", "large")] == [1, 1, 0]
        for name in ("guest", "local"):
            team.end(name)
        team.await_job("guest", "Complete")
        team.await_running("large", 2)


@pytest.mark.configuration("quick-failover")
def test_a_leader_without_its_lease_waits_and_then_goes_on(team: Team) -> None:
    manager = team.fleet.manager
    team.queues(8, [4, 4])
    team.submit("a")
    team.await_running("a")
    role = "/apis/rbac.authorization.k8s.io/v1/namespaces/berth-system/roles/berth-hub"
    rules = manager.api.request("GET", role)["rules"]
    log = manager.folder / "product.log"
    seen = len(log.read_text())
    manager.api.request("PATCH", role, {"rules": [rule for rule in rules if rule["resources"] != ["leases"]]})
    try:
        eventually("the Lease runs out", lambda: "the Lease has run out" in log.read_text()[seen:])
        team.submit("b")
        consistently("nothing is written", lambda: len(manager.api.items("Workload", team.name)) == 1, 2)
    finally:
        manager.api.request("PATCH", role, {"rules": rules})
    team.await_running("b", seconds=60)
    assert len(team.runs("a")) == 1 and team.running("a")
    assert '"message":"started"' not in log.read_text()[seen:]


def test_an_old_backup_is_restored_under_running_jobs(team: Team) -> None:
    manager = team.fleet.manager
    backup = Path(manager.folder / "backup")
    team.queues(2, [1, 1])
    team.submit("ended")
    team.await_running("ended")
    hub = "--hub=" + (manager.folder / "state" / "hub-url").read_text()
    admin = account(team, "admin", "clusterrolebinding", team.name, "--clusterrole=berth-batch-admin")
    assert "may not get secrets" in run(manager, BERTHCTL, "backup", backup, hub, f"--token={admin}", succeeds=False)
    run(manager, BERTHCTL, "backup", backup)
    team.end("ended")
    team.await_job("ended", "Complete")
    for name in ("a", "b"):
        team.submit(name)
        team.await_running(name)
    team.submit("waits")
    restore = (BERTHCTL, "restore", backup, "--yes")
    assert "may not update secrets" in run(manager, *restore, hub, f"--token={admin}", succeeds=False)
    log = manager.folder / "product.log"
    seen = len(log.read_text())
    assert "Restored" in run(manager, *restore)
    eventually("the hub has started over", lambda: '"message":"listening"' in log.read_text()[seen:])
    consistently("the quota is still taken", lambda: not team.runs("waits"), 3)
    team.end("a")
    team.await_job("a", "Complete", 60)
    team.await_running("waits", seconds=60)
    assert [len(team.runs(name)) for name in ("ended", "a", "b", "waits")] == [1, 1, 1, 1] and team.running("b")
