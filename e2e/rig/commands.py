"""Running kubectl, Helm and berthctl against a cluster, as its admin or as one of its users."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

from rig.cluster import Cluster
from rig.kube import Client
from rig.paths import BERTHCTL
from rig.team import Team

#: The charts name no image of their own.
WITH_IMAGE = "--set=image.repository=example.com/berth"


def run(cluster: Cluster, *command: str | Path, given: str = "", succeeds: bool = True) -> str:
    environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.folder / "cache")}
    done = subprocess.run(command, env=environment, input=given, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, f"{command} ended with {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def account(team: Team, name: str, *binding: str) -> str:
    """A token of a new ServiceAccount, bound as the arguments of `kubectl create` say."""
    manager = team.fleet.manager
    run(manager, "kubectl", "create", "serviceaccount", name, "-n", team.name)
    run(manager, "kubectl", "create", *binding, f"--serviceaccount={team.name}:{name}", "-n", team.name)
    return run(manager, "kubectl", "create", "token", name, "-n", team.name).strip()


class User:
    """Has a kubeconfig for the manager, and the batch-user role in the team's namespace."""

    def __init__(self, team: Team) -> None:
        manager = team.fleet.manager
        self.name = f"system:serviceaccount:{team.name}:user"
        token = account(team, "user", "rolebinding", "user", "--clusterrole=berth-batch-user")
        self.api = Client(manager.port, token, str(manager.folder / "apiserver.crt"))
        config = json.loads(manager.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": token}
        config["contexts"][0]["context"]["namespace"] = team.name
        self._kubeconfig = manager.folder / f"{team.name}.kubeconfig"
        self._kubeconfig.write_text(json.dumps(config))

    def attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [BERTHCTL, *words], env={"KUBECONFIG": str(self._kubeconfig)}, capture_output=True, text=True, timeout=120
        )

    def berthctl(self, *words: str) -> str:
        done = self.attempt(*words)
        assert done.returncode == 0, f"{words} ended with {done.returncode}: {done.stderr}"
        return done.stdout
