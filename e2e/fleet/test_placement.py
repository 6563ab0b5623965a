"""The choice of a worker disturbs as little as it can."""

from __future__ import annotations

import pytest

from rig.team import PREEMPT_LOWER, Team
from rig.waiting import consistently, until

pytestmark = [pytest.mark.side_by_side, pytest.mark.configuration("usual", "all-at-once")]


def test_preempts_nothing_when_another_worker_has_room(team: Team) -> None:
    team.queues(8, [2, 2], worker1=PREEMPT_LOWER, worker2=PREEMPT_LOWER)
    team.submit("local", pods=2, priority="low", to=team.fleet.workers[0])
    team.await_running("local", 2)
    team.submit("a", pods=2, priority="high")
    team.await_running("a", 2)
    consistently("the local job is undisturbed", lambda: all(run.end is None for run in team.runs("local")))


def test_preempts_on_one_worker_only(team: Team) -> None:
    team.queues(8, [2, 2], worker1=PREEMPT_LOWER, worker2=PREEMPT_LOWER)
    for worker in team.fleet.workers:
        team.submit(worker.name, pods=2, priority="low", to=worker)
        team.await_running(worker.name, 2)
    team.submit("a", pods=2, priority="high")
    team.await_running("a", 2)
    consistently("one local job stopped", lambda: len({r.job for r in team.fleet.runs(team.name) if r.end}) == 1)


def test_a_job_no_worker_can_hold_blocks_nobody(team: Team) -> None:
    team.queues(8, [4, 4])
    team.submit("too-big", pods=6)
    refusals = [f"{worker.name}: cannot run it" for worker in team.fleet.workers]
    until("the workers have refused it", lambda: all(one in str(team.workload("too-big")) for one in refusals))
    team.submit("a", pods=4)
    team.await_running("a", 4, seconds=15)
