"""Shares, reclaim and backfill in the GPU lab."""

from datetime import datetime, timedelta

import pytest

from . import manifests
from .cluster import holds
from .gpu_lab import GPU, running_lab
from .waiting import wait_for

LAB = "docs/examples/gpu-lab.yaml"


@pytest.fixture(scope="module")
def fleet(rig):
    with running_lab(rig) as started:
        yield started


def guarantees(fleet, team):
    status = fleet.manager.get(f"clusterqueue/{team}")["status"]
    return {flavor["name"]: int(resource["nominalQuota"])
            for group in status.get("effectiveQuotas", {}).get("resourceGroups", []) for flavor in group["flavors"]
            for resource in flavor["resources"] if resource["name"] == GPU}


def status_of(fleet, job):
    return next((workload.get("status", {}) for workload in fleet.manager.items("workloads", "-n", "imaging")
                 if workload["metadata"]["name"].startswith(f"job-{job}-")), {})


def submit(fleet, team, name, gpus, pods=1, limit=None, script=manifests.FOREVER):
    job = manifests.job(name, team, script, pods=pods)
    if limit:
        job["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] = str(limit)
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


def test_a_short_job_fills_in_before_a_planned_gang_which_starts_on_time(fleet):
    for team in "audio", "language":
        fleet.manager.kubectl("delete", "jobs", "--all", "-n", team)
    wait_for("the H100s to be free", lambda: not running(fleet, "audio") + running(fleet, "language"))
    submit(fleet, "imaging", "holder", 8, limit=45)
    wait_for("the holder to run", lambda: running(fleet, "imaging"))
    submit(fleet, "imaging", "gang", 8, pods=2, limit=600)
    planned = wait_for("the gang's plan", lambda: status_of(fleet, "gang").get("plannedStart"))["time"]
    submit(fleet, "imaging", "long", 4, limit=600)
    submit(fleet, "imaging", "short", 4, limit=15, script="true")
    wait_for("the short job to finish", lambda: holds(fleet.manager.get("job/short", "-n", "imaging"), "Complete"))
    assert status_of(fleet, "gang")["plannedStart"]["time"] <= planned

    gang = wait_for("the gang to run", lambda: len(pods := [
        pod for pod in running(fleet, "imaging") if pod["metadata"]["name"].startswith("gang-")]) == 2 and pods)
    # The holder runs to its limit, and its pod takes a moment to go.
    made = datetime.fromisoformat(max(pod["metadata"]["creationTimestamp"] for pod in gang))
    assert abs(made - datetime.fromisoformat(planned)) < timedelta(seconds=20)
    assert not holds({"status": status_of(fleet, "long")}, "Admitted")
