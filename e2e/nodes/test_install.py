"""A fleet that is installed as docs/install.md says, with default values, on clusters that are like kind's."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from . import cloud, manifests, manual, outage
from .cluster import NAMESPACE, condition, holds
from .fleet import TEAM, running_fleet, webhooks_answer
from .rig import REGISTRY
from .waiting import wait_for

UNITS = {"": 1, "m": 1e-3, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


def amount(quantity):
    number, unit = re.fullmatch(r"(\d+)(\w*)", str(quantity)).groups()
    return int(number) * UNITS[unit]


def uids(pods):
    return [pod["metadata"]["uid"] for pod in pods]


@pytest.fixture(scope="module")
def fleet(rig):
    with running_fleet(rig) as started:
        # A provisioner that is quick could make its pod before Helm has registered the webhooks.
        cloud.add_provisioner(started.manager, "mutatingwebhookconfiguration/berth-hub",
                              "validatingwebhookconfiguration/berth-hub")
        yield started


@pytest.fixture(scope="module", autouse=True)
def installation(fleet):
    fleet.follow(manual.install_steps())


def test_the_volume_is_made_by_a_helper_pod_while_the_hub_waits(fleet):
    volume = fleet.manager.get("pvc/berth-hub", "-n", NAMESPACE)["spec"]["volumeName"]
    (helper,) = [event for event in fleet.manager.items("events", "-n", "local-path-storage")
                 if event["reason"] == "Started"]
    assert helper["involvedObject"]["name"] == f"helper-pod-create-{volume}"
    (hub,) = fleet.manager.pods_of("berth-hub")
    assert (hub["metadata"]["creationTimestamp"] <= helper["firstTimestamp"]
            <= condition(hub, "PodScheduled")["lastTransitionTime"])
    assert holds(hub, "Ready")
    assert "Error from server" not in fleet.manager.log("provisioner")


def test_the_join_line_is_complete(fleet):
    (line,) = fleet.outcomes("berthctl join-token ")[0].stdout.splitlines()
    assert line.startswith("helm upgrade --install ")
    (hub,), (agent,) = fleet.manager.pods_of("berth-hub"), fleet.worker.pods_of("berth-agent")
    assert agent["spec"]["containers"][0]["image"] == hub["spec"]["containers"][0]["image"]


def test_helm_prints_no_warnings(fleet):
    for outcome in fleet.outcomes("helm "):
        assert outcome.stderr == "" and "warning" not in outcome.stdout.lower(), str(outcome)


@pytest.mark.parametrize("chart", ["berth-hub", "berth-agent"])
def test_nor_does_it_for_the_charts_of_the_package(rig, chart):
    outcome = rig.run("helm", "template", rig.unpacked / "usr/share/berth/charts" / chart,
                      "--set", f"image.repository={REGISTRY}/berth")
    assert (outcome.code, outcome.stderr) == (0, "")


def test_the_example_runs_and_the_page_shows_what_is_printed(fleet):
    fleet.wait_for_success("train")
    assert fleet.outcomes("berthctl logs ")[0].stdout.strip()
    tables = [each for each in manual.install_steps() if each.shown.startswith("NAME ")]
    for table in tables:
        assert fleet.outcomes(table.text)[0].stdout.splitlines()[0].split() == table.shown.splitlines()[0].split()


def test_a_job_runs_in_a_container_on_the_worker_and_its_logs_come_back(fleet):
    fleet.manager.create(manifests.job("crossing", TEAM, "echo I am $(hostname); until [ -e /go ]; do sleep 0.2; done"))
    (pod,) = wait_for("its pod", lambda: [each for each in fleet.worker.pods_of_job("crossing", TEAM)
                                          if holds(each, "Ready")])
    name = pod["metadata"]["name"]
    assert pod["status"]["containerStatuses"][0]["containerID"].startswith("containerd://")
    assert fleet.manager.items("pods", "-n", TEAM) == []
    wait_for("its output while it runs",
             lambda: f"I am {name}" in fleet.berthctl("logs", "crossing", "-n", TEAM).output())

    # The container may end before the command's own end is reported.
    fleet.worker.run("kubectl", "exec", "-n", TEAM, name, "--", "touch", "/go")
    fleet.wait_for_success("crossing")
    wait_for("its pod to be removed", lambda: not fleet.worker.pods_of_job("crossing", TEAM))
    assert f"I am {name}" in fleet.berthctl("logs", "crossing", "-n", TEAM).output()


def test_doctor_finds_no_fault(fleet):
    assert wait_for("doctor to be content", lambda: fleet.berthctl("doctor").output())


def test_the_requests_cover_the_memory_that_is_used(fleet):
    for cluster in fleet.manager, fleet.worker:
        def measured():
            summary = json.loads(cluster.kubectl("get", "--raw", f"/api/v1/nodes/{cluster.name}/proxy/stats/summary"))
            return {each["podRef"]["uid"]: each.get("memory", {}).get("workingSetBytes") for each in summary["pods"]}

        pods = cluster.items("pods", "-n", NAMESPACE)
        assert pods
        for pod in pods:
            used = wait_for("the kubelet's figures", lambda: measured().get(pod["metadata"]["uid"]))
            (container,) = pod["spec"]["containers"]
            assert used <= amount(container["resources"]["requests"]["memory"]), pod["metadata"]["name"]


@pytest.fixture
def full_worker(fleet):
    """An unqueued Job of the highest priority that users can define asks for all CPUs, and has the pods that fit."""
    before = fleet.worker.pods_of("berth-agent")
    fleet.worker.kubectl("create", "priorityclass", "urgent", "--value=1000000000")
    (queue,) = fleet.worker.items("clusterqueues")
    (quota,) = [amount(resource["nominalQuota"]) for group in queue["spec"]["resourceGroups"]
                for flavor in group["flavors"] for resource in flavor["resources"] if resource["name"] == "cpu"]
    fleet.worker.create(manifests.job("full", "default", manifests.FOREVER, pods=2, cpu=f"{round(quota * 1000) // 2}m",
                                      priority_class="urgent"))

    def is_settled():
        pods = fleet.worker.pods_of_job("full", "default")
        running = [pod for pod in pods if holds(pod, "Ready")]
        # A pod for which the scheduler preempts others is nominated for their node.
        stuck = [pod for pod in pods if condition(pod, "PodScheduled").get("reason") == "Unschedulable"
                 and not pod["status"].get("nominatedNodeName")]
        return running and len(running) + len(stuck) == 2

    wait_for("the scheduler to place what it can", is_settled)
    yield before
    fleet.worker.kubectl("delete", "job/full", "-n", "default")
    wait_for("the Job's pods to go", lambda: not fleet.worker.pods_of_job("full", "default"))
    fleet.worker.kubectl("delete", "priorityclass", "urgent")


def test_an_urgent_job_that_fills_the_worker_does_not_displace_the_agent(fleet, full_worker):
    (agent,) = fleet.worker.pods_of("berth-agent")
    assert uids([agent]) == uids(full_worker)
    assert holds(agent, "Ready") and "deletionTimestamp" not in agent["metadata"]
    assert webhooks_answer(fleet.worker)


def roll_agent(fleet):
    """Replaces the agent's pod, and tries its webhooks without a pause until the old pod is gone."""
    worker = fleet.worker
    (old,) = uids(worker.pods_of("berth-agent"))
    with ThreadPoolExecutor() as pool:
        def roll():
            worker.run("helm", "upgrade", "berth-agent", "charts/berth-agent", "-n", NAMESPACE, "--reuse-values",
                       "--set-string", f"podAnnotations.replaces={old}").output()
            wait_for("the old pod to be gone", lambda: old not in uids(worker.pods_of("berth-agent")))
            worker.wait_for_rollout("berth-agent")

        rolling = pool.submit(roll)
        while not rolling.done():
            assert webhooks_answer(worker)
        rolling.result()
    assert webhooks_answer(worker)
    assert len(worker.pods_of("berth-agent")) == 1
    fleet.wait_for_agent()


def test_the_only_agent_is_replaced_with_no_gap_in_its_webhooks(fleet):
    roll_agent(fleet)
    fleet.run_job("after-the-roll")


@pytest.mark.long
def test_the_agent_is_replaced_on_a_worker_that_is_full(fleet, full_worker):
    roll_agent(fleet)


def test_with_the_agent_down_only_queued_work_is_refused(fleet):
    fleet.run_job("before-the-outage")
    outage.stop(fleet.worker, "berth-agent")
    try:
        # The team's namespace has the queue that the agent has made.
        outage.assert_unqueued_work_runs(fleet.worker, "default", TEAM)
        outage.assert_namespace_can_be_deleted(fleet.worker)
        outage.assert_refused_by_berth(fleet.worker, manifests.job("queued", TEAM, queue="default"))
    finally:
        outage.start(fleet.worker, "berth-agent")
    fleet.wait_for_agent()


@pytest.mark.parametrize("role", ["manager", pytest.param("worker", marks=pytest.mark.long)])
def test_the_api_server_logs_no_recurring_errors_about_berth(fleet, role):
    """An API server asks an aggregated API for its OpenAPI once a minute, so the log is read for longer than that."""
    cluster = getattr(fleet, role)

    def available():
        services = cluster.api_services()
        return all(holds(each, "Available") for each in services) and services

    services = wait_for("the APIServices", available)
    # What fails while an API comes up is not counted.
    begin = 10 + max(datetime.fromisoformat(condition(each, "Available")["lastTransitionTime"]).timestamp()
                     for each in services)
    time.sleep(max(0, begin + 65 - time.time()))

    def time_of(line):
        """A node's clock is in UTC, and its logs leave the year out."""
        times = [datetime.strptime(f"{year} {line[1:14]} +0000", "%Y %m%d %H:%M:%S %z").timestamp()
                 for year in {time.gmtime(begin).tm_year, time.gmtime().tm_year}]
        return min(times, key=lambda each: abs(each - begin))

    groups = {each["spec"]["group"] for each in services}
    entries = re.split(r"^(?=[IWE]\d{4} )", cluster.log("kube-apiserver"), flags=re.MULTILINE)
    assert len(entries) > 1, "the log has another form than this test reads"
    assert [entry for entry in entries if re.match(r"[WE]\d{4} ", entry) and time_of(entry) >= begin
            and any(group in entry for group in groups)] == []
