"""docs/examples/gpu-lab.yaml on real nodes, whose GPUs are figures in their status."""

import json

import pytest

from . import cloud, manifests, manual
from .cluster import holds
from .fleet import running_fleet
from .waiting import wait_for

GPU = "nvidia.com/gpu"
LAB = "docs/examples/gpu-lab.yaml"


@pytest.fixture(scope="module")
def fleet(rig):
    with running_fleet(rig) as started:
        cloud.add_provisioner(started.manager)
        steps = manual.install_steps()
        started.follow(steps[:next(i for i, step in enumerate(steps) if "first-fleet.yaml" in step.text)])
        worker = started.worker
        for node, model in (worker.name, "A100"), (worker.add_node(), "H100"), (worker.add_node(), "H100"):
            worker.kubectl("label", "node", node, f"{GPU}.product=NVIDIA-{model}")
            gpus = {"capacity": {GPU: "8"}, "allocatable": {GPU: "8"}}
            worker.kubectl("patch", "node", node, "--subresource=status", "-p", json.dumps({"status": gpus}))
            if model == "H100":
                worker.kubectl("taint", "node", node, f"{GPU}=present:NoSchedule")
        for command in manual.commands_on("docs/nodes.md")[:2]:
            started.follow([command])
        started.wait_for_agent()
        yield started


def guarantees(fleet, team):
    status = fleet.manager.get(f"clusterqueue/{team}")["status"]
    return {flavor["name"]: int(resource["nominalQuota"])
            for group in status.get("effectiveQuotas", {}).get("resourceGroups", []) for flavor in group["flavors"]
            for resource in flavor["resources"] if resource["name"] == GPU}


def submit(fleet, team, name, gpus, pods=1):
    job = manifests.job(name, team, manifests.FOREVER, pods=pods)
    spec = job["spec"]["template"]["spec"]
    spec["containers"][0]["resources"]["limits"] = {GPU: gpus}
    spec["nodeSelector"] = {f"{GPU}.product": "NVIDIA-H100"}
    fleet.manager.create(job)


def running(fleet, team):
    return [pod for pod in fleet.worker.items("pods", "-n", team)
            if holds(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]]


def test_shares_follow_the_nodes_and_applying_the_file_again_changes_nothing(fleet):
    wait_for("the guarantees",
             lambda: guarantees(fleet, "language") == {"default": 0, "nvidia-a100": 2, "nvidia-h100": 8})
    wait_for("the rest's", lambda: guarantees(fleet, "audio") == {"default": 0, "nvidia-a100": 2, "nvidia-h100": 2})
    before = fleet.manager.get("clusterqueue/language")["metadata"]["generation"]
    fleet.manager.kubectl("apply", "-f", LAB)
    fleet.manager.kubectl("apply", "--server-side", "-f", LAB)
    assert fleet.manager.get("clusterqueue/language")["metadata"]["generation"] == before


def test_a_gang_starts_whole_after_a_reclaim(fleet):
    for number in range(8):
        submit(fleet, "audio", f"small-{number}", 2)
    before = wait_for("the borrower to have all H100s", lambda: len(pods := running(fleet, "audio")) == 8 and pods)
    submit(fleet, "language", "gang", 4, pods=2)
    wait_for("the gang to run", lambda: len(running(fleet, "language")) == 2)
    left = {pod["metadata"]["uid"] for pod in running(fleet, "audio")}
    assert len(left) == 4 and left < {pod["metadata"]["uid"] for pod in before}
    assert "FailedScheduling" not in [event["reason"] for event in fleet.worker.items("events", "-n", "language")]
