"""Jobs that wait for other jobs, with Kubernetes' own validation, Job controller and time to live."""

from __future__ import annotations

import pytest

from rig.fleet import manifest
from rig.kube import ApiError, Object
from rig.team import Team, cpu_quota
from rig.waiting import eventually, until


def chained(team: Team, name: str, after: str, queue: str = "queue", **annotations: str) -> Object:
    job = team.job(name)
    job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = queue
    job["metadata"]["annotations"] = {"berth.dev/after": after} | annotations
    return job


@pytest.mark.side_by_side
def test_a_chain_runs_in_its_order_and_what_can_never_run_fails(team: Team) -> None:
    team.queues(8, [4, 4])
    team.manager.create(manifest("ClusterQueue", f"{team.name}-here", {"namespaceSelector": {}} | cpu_quota(2)))
    team.manager.create(manifest("LocalQueue", "here", {"clusterQueue": f"{team.name}-here"}, team.name))
    team.manager.create(chained(team, "report", "train, evaluate", "here"))
    team.manager.create(chained(team, "evaluate", "train", **{"berth.dev/same-cluster-as": "train"}))
    team.manager.create(chained(team, "alarm", "failed: train"))
    team.manager.create(chained(team, "local-alarm", "failed: train", "here"))
    until("evaluate waits", lambda: team.workload("evaluate").get("status", {}).get("reason") == "Dependency")
    with pytest.raises(ApiError, match="would close a cycle: train waits for evaluate"):
        team.manager.create(chained(team, "train", "evaluate"))
    with pytest.raises(ApiError, match="another namespace cannot be named"):
        team.manager.create(chained(team, "train", "vision/prepare"))

    train = team.job("train")
    train["spec"]["ttlSecondsAfterFinished"] = 0
    team.manager.create(train)
    worker = team.await_running("train")
    team.await_charged()
    assert [run.job for run in team.running()] == ["train"]
    team.end("train")
    until("train has expired", lambda: team.manager.get("Job", "train", team.name) is None, 60)
    assert team.await_running("evaluate") is worker
    copy = eventually("the worker has its copy", lambda: worker.api.get("Job", "evaluate", team.name))
    assert "berth.dev/after" not in copy["metadata"]["annotations"]
    assert not team.runs("report")
    team.end("evaluate")
    assert team.await_running("report") is team.fleet.manager

    for name in ("alarm", "local-alarm"):
        team.await_job(name, "Failed")
        failed = next(one for one in team.job_status(name)["conditions"] if one["type"] == "Failed")
        assert failed["reason"] == "DependencyNeverSatisfied"
        assert not team.runs(name)
