"""The dashboard of a hub on Kubernetes. e2e/dashboard has the browsers' part."""

from __future__ import annotations

import base64
import json
import os
import subprocess
from collections.abc import Iterator

import pytest

from rig.cluster import STOP_SECONDS
from rig.commands import account, run
from rig.fleet import Fleet
from rig.kube import Client, path_of
from rig.lab import add_node
from rig.paths import BERTHCTL, ROOT
from rig.team import Team
from rig.waiting import eventually


@pytest.fixture(scope="module")
def lab(fleet: Fleet) -> Iterator[Fleet]:
    """With one worker, which follows its one node. A job that cannot start stays there."""
    with fleet.another(1, {"featureGates": {"DisableWaitForPodsReady": True}}) as own:
        add_node(own.workers[0], "node", {}, {"cpu": "4", "pods": "110"}, [])
        own.reinstall(own.workers[0], "teams.clusterQueue=fleet", "teams.followNodes=true")
        yield own


def hub_url(fleet: Fleet) -> str:
    return (fleet.manager.folder / "state" / "hub-url").read_text().strip()


def submit_jobs(team: Team, api: Client) -> None:
    """`train` runs on the node, and `typo` cannot pull its image."""
    train, typo = team.job("train"), team.job("typo")
    train["spec"]["template"]["metadata"]["annotations"][STOP_SECONDS] = "0"
    # The stand-in for the kubelet leaves a gated pod alone.
    typo["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "example.com/test"}]
    api.create(train)
    worker = team.await_running("train")
    api.create(typo)
    [pod] = eventually("typo has a pod", lambda: [
        one["metadata"]["name"] for one in worker.api.items("Pod", team.name) if one["spec"].get("schedulingGates")])
    waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "trian"'}
    container = {"name": "main", "image": "trian", "imageID": "", "ready": False, "restartCount": 0,
                 "state": {"waiting": waiting}}
    worker.api.request("PATCH", path_of("Pod", team.name, pod) + "/status",
                       {"status": {"containerStatuses": [container]}})


def test_both_browsers_serve_an_admin_and_a_tenant(lab: Fleet) -> None:
    manager, team = lab.manager, Team(lab, "vision")
    team.queues(4, [])
    admin = account(team, "admin", "clusterrolebinding", team.name, "--clusterrole=berth-batch-admin")
    tenant = account(team, "user", "rolebinding", "user", "--clusterrole=berth-batch-user")
    submit_jobs(team, Client(manager.port, tenant, str(manager.folder / "apiserver.crt")))
    tour = {"url": hub_url(lab), "namespace": team.name, "adminToken": admin, "tenantToken": tenant}
    subprocess.run(["node", ROOT / "e2e" / "dashboard" / "kubernetes.mjs"], check=True, timeout=600,
                   env=os.environ | {"BERTH_TOUR": json.dumps(tour)})
    assert len(team.runs("train")) == 3, "each browser has stopped and resumed it"


def test_the_hub_may_remove_a_cluster(lab: Fleet) -> None:
    run(lab.manager, BERTHCTL, "join-token", "mistyped")
    eventually("the hub knows it", lambda: "mistyped" in run(lab.manager, BERTHCTL, "clusters"))
    secret = lab.manager.api.get("Secret", "berth-hub-ca", "berth-system") or {}
    (ca_file := lab.folder / "hub.crt").write_bytes(base64.b64decode(secret["data"]["ca.crt"]))
    token = account(Team(lab, "default"), "remover", "clusterrolebinding", "remover", "--clusterrole=berth-batch-admin")
    hub = Client(int(hub_url(lab).rsplit(":", 1)[1]), token, str(ca_file))
    assert hub.request("POST", "/berth/v1/clusters/mistyped/maintenance", {"action": "remove"})["action"] == "Removed"
    assert not lab.manager.api.get("MultiKueueCluster", "mistyped")
