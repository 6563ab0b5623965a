"""A hub that is installed as "The embedded home" in docs/install.md says."""

import json

import pytest

from . import cloud, manifests, manual
from .fleet import TEAM
from .waiting import wait_for

pytestmark = pytest.mark.long


def test_its_commands_give_a_hub_that_runs_jobs_on_a_worker(fresh_fleet):
    fleet = fresh_fleet
    cloud.add_provisioner(fleet.manager)
    fleet.follow(manual.embedded_home_steps())
    fleet.follow([each for each in manual.install_steps() if each.text.startswith("berthctl join-token ")])
    assert fleet.manager.items("customresourcedefinitions,validatingwebhookconfigurations") == []

    job = manifests.job("embedded", TEAM, "echo I am $(hostname)")
    fleet.berthctl("apply", "-f", "-", text=json.dumps(job)).output()
    fleet.berthctl("wait", "embedded", "-n", TEAM).output()
    wait_for("its output", lambda: "I am embedded-" in fleet.berthctl("logs", "embedded", "-n", TEAM).output())
