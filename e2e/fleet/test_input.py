"""Objects as a real API server spells them."""

from __future__ import annotations

import pytest

from rig.commands import User, run
from rig.fleet import CHECK
from rig.team import Team, checks
from rig.waiting import consistently

pytestmark = pytest.mark.side_by_side


def test_a_job_that_the_api_server_respells_runs_once(team: Team) -> None:
    resources = [{"name": "cpu", "nominalQuota": 2}, {"name": "memory", "nominalQuota": "4Gi"}]
    flavors = [{"name": "default", "resources": resources}]
    quota = {"resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": flavors}]}
    for cluster in team.fleet.clusters:
        team.queue(cluster, quota | (checks(CHECK) if cluster is team.fleet.manager else {}))
    job = team.job("a")
    job["spec"]["template"]["spec"]["containers"][0] |= {
        "resources": {"requests": {"cpu": "1.0", "memory": "1.1Gi"}},
        "env": [{"name": "A", "value": "first"}, {"name": "A", "value": "second"}],
    }
    team.manager.create(job)
    team.await_running("a")
    consistently("a goes on running", lambda: len(team.running("a")) == 1, 2)
    team.end("a")
    team.await_job("a", "Complete")
    assert len(team.runs("a")) == 1 and len(team.manager.items("Workload", team.name)) == 1


def test_a_job_as_kubectl_prints_it_can_be_applied_again(team: Team) -> None:
    team.queues(2, [2, 2])
    user, manager = User(team), team.fleet.manager
    team.submit("a")
    team.await_running("a")
    team.end("a")
    team.await_job("a", "Complete")
    saved = manager.folder / f"{team.name}-saved.yaml"
    printed = run(manager, "kubectl", "get", "jobs", "-n", team.name, "-o", "yaml", "--show-managed-fields")
    saved.write_text(printed.replace("name: a\n", "name: b\n"), encoding="utf-16")
    assert "b created" in user.berthctl("apply", "-f", str(saved))
    team.await_running("b")
    team.end("b")
    team.await_job("b", "Complete")
