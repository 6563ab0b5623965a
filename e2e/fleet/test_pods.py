"""Pods, pod groups and servers, on one cluster and on a worker. Only LeaderWorkerSet's controller is played."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from fleet.pod_stories import (
    a_deployment,
    a_leader_worker_set,
    a_pod,
    a_pod_group,
    a_stateful_set,
    await_pods,
    finalizers,
    pod,
)
from fleet.spot_queues import await_free, make_queues
from rig.cluster import Cluster
from rig.team import Team
from rig.waiting import until

pytestmark = [pytest.mark.side_by_side, pytest.mark.configuration("every-kind")]


@pytest.mark.parametrize("is_federated", [False, True], ids=["on_one_cluster", "on_a_worker"])
@pytest.mark.parametrize("story", [a_pod, a_pod_group, a_deployment, a_stateful_set, a_leader_worker_set])
def test_the_life_of(team: Team, story: Callable[[Team, Cluster], None], is_federated: bool) -> None:
    runner = make_queues(team, is_federated, cpus=4)
    story(team, runner)
    assert {run.cluster for run in team.fleet.runs(team.name)} == {runner.name}
    await_free(team)
    if is_federated:
        until("nothing is left on the worker", lambda: not runner.api.items("Pod", team.name))


def test_pods_never_stick(team: Team) -> None:
    make_queues(team, is_federated=False)
    lost = pod(team, "lost")
    lost["metadata"] |= {"labels": {"kueue.x-k8s.io/queue-name": "missing"}, "finalizers": ["example.com/theirs"]}
    team.manager.create(lost)
    team.workload("lost")
    team.manager.delete("Pod", "lost", team.name)
    until("only another's finalizer is left", lambda: finalizers(team) == ["example.com/theirs"])
    team.manager.patch("Pod", "lost", team.name, {"metadata": {"finalizers": None}})

    for name in "ab":
        team.manager.create(pod(team, name, 2))
    team.manager.create(pod(team, "alone"))
    await_pods(team, "a", "b", "alone")
    team.end("a")
    team.manager.delete("Namespace", team.name)
    until("the namespace is gone", lambda: team.manager.get("Namespace", team.name) is None, 60)
