"""The dashboard of a hub on Kubernetes. e2e/dashboard has the browsers' part."""

from __future__ import annotations

import json
import os
import subprocess

from rig.commands import account, run
from rig.kube import Client
from rig.paths import BERTHCTL, ROOT
from rig.team import Team
from rig.waiting import eventually


def test_both_browsers_serve_an_admin_and_a_tenant(team: Team) -> None:
    manager = team.fleet.manager
    team.queues(1, [1])
    admin = account(team, "admin", "clusterrolebinding", team.name, "--clusterrole=berth-batch-admin")
    tenant = account(team, "user", "rolebinding", "user", "--clusterrole=berth-batch-user")
    api = Client(manager.port, tenant, str(manager.folder / "apiserver.crt"))
    api.create(team.job("train"))
    team.await_running("train")
    tour = {"url": (manager.folder / "state" / "hub-url").read_text().strip(), "namespace": team.name,
            "adminToken": admin, "tenantToken": tenant}
    subprocess.run(["node", ROOT / "e2e" / "dashboard" / "kubernetes.mjs"], check=True, timeout=600,
                   env=os.environ | {"BERTH_TOUR": json.dumps(tour)})
    assert len(team.runs("train")) == 3, "each browser has stopped and resumed it"


def test_the_hub_may_remove_a_cluster(team: Team) -> None:
    manager = team.fleet.manager
    run(manager, BERTHCTL, "join-token", team.name)
    eventually("the hub knows it", lambda: team.name in run(manager, BERTHCTL, "clusters"))
    route = f"/apis/api.berth.dev/v1/hubs/berth/proxy/berth/v1/clusters/{team.name}/maintenance"
    assert manager.api.request("POST", route, {"action": "remove"})["action"] == "Removed"
    assert not manager.api.get("MultiKueueCluster", team.name)
