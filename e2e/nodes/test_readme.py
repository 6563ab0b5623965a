"""A fleet that is installed as README.md says, on clusters that assign user IDs as OpenShift does, and then removed."""

import re

import pytest

from . import cloud, manifests, manual, outage
from .cluster import NAMESPACE, holds
from .fleet import TEAM, running_fleet
from .waiting import wait_for


@pytest.fixture(scope="module")
def fleet(rig):
    with running_fleet(rig) as started:
        cloud.add_disk(started.manager)
        for cluster in started.manager, started.worker:
            cloud.assign_user_ids(cluster)
        yield started


@pytest.fixture(scope="module", autouse=True)
def installation(fleet):
    fleet.follow(manual.readme_steps())


def test_the_example_runs_on_the_worker(fleet):
    fleet.wait_for_success("train")
    assert fleet.outcomes("berthctl logs ")[0].stdout.strip()
    assert fleet.worker.name in fleet.berthctl("describe", "train", "-n", TEAM).output()


def test_the_pods_run_under_the_assigned_user_id(fleet):
    for cluster in fleet.manager, fleet.worker:
        def all_ready():
            pods = cluster.items("pods", "-n", NAMESPACE)
            return all(holds(pod, "Ready") for pod in pods) and pods

        pods = wait_for("Berth's pods to be ready", all_ready)
        assert len(pods) == len(cluster.items("deployments", "-n", NAMESPACE))
        for pod in pods:
            status = cluster.kubectl("exec", "-n", NAMESPACE, pod["metadata"]["name"], "--", "cat", "/proc/1/status")
            assert re.search(r"^Uid:\s+(\d+)", status, re.MULTILINE)[1] == str(cloud.ASSIGNED_ID)


def test_with_the_hub_down_only_what_it_would_queue_is_refused(fleet):
    unlabelled = manifests.job("unlabelled", TEAM)
    outage.stop(fleet.manager, "berth-hub")
    try:
        # An API server takes up to 30 s to apply a policy that refers to a new CRD.
        wait_for("the default queue's policy", lambda: fleet.manager.try_to_create(unlabelled, dry_run=True).code != 0)
        outage.assert_refused_by_berth(fleet.manager, unlabelled)
        outage.assert_refused_by_berth(fleet.manager, manifests.job("queued", "default", queue="any"))
        outage.assert_unqueued_work_runs(fleet.manager, "default")
        # A federated default queue takes no pod or server that lacks the label.
        fleet.manager.create(manifests.pod("bare", TEAM), manifests.server("Deployment", "web", TEAM))
        fleet.manager.kubectl("rollout", "status", "deployment/web", "-n", TEAM)
        outage.assert_namespace_can_be_deleted(fleet.manager)
    finally:
        outage.start(fleet.manager, "berth-hub")
    fleet.wait_for_hub()
    fleet.wait_for_agent()


def finalizers(cluster):
    items = cluster.items("workloads,clusterqueues,resourceflavors,admissionchecks,jobs,pods", "--all-namespaces")
    return [(each["kind"], each["metadata"]["name"], finalizer) for each in items
            for finalizer in each["metadata"].get("finalizers", [])
            if re.search(r"kueue\.x-k8s\.io|berth\.dev", finalizer)]


def test_uninstall_leaves_nothing_that_holds_a_deletion_up(fleet):
    """It comes last, since it removes Berth."""
    manager, worker = fleet.manager, fleet.worker
    gated = manifests.pod("gated", TEAM)
    gated["metadata"]["labels"] = {manifests.QUEUE_LABEL: "missing"}
    manager.create(manifests.job("lasting", TEAM, manifests.FOREVER), gated)
    assert manager.get("pod/gated", "-n", TEAM)["spec"]["schedulingGates"]
    wait_for("the Job to run", lambda: manager.get("job/lasting", "-n", TEAM)["status"].get("ready"))

    for cluster in manager, worker:
        held = finalizers(cluster)
        assert "ClusterQueue" in {kind for kind, _, _ in held}
        listing = cluster.run("berthctl", "uninstall").stdout
        assert all(name in listing for _, name, _ in held), listing
        refusal = cluster.run("berthctl", "uninstall", "--yes")
        assert refusal.code == 1 and "lasting" in refusal.stdout + refusal.stderr, str(refusal)
        assert set(finalizers(cluster)) >= {each for each in held if each[0] == "ClusterQueue" or "lasting" in each[1]}

    # The manager's Job goes on as if it ran, so the manager has to be forced, and the worker does not.
    printed = {manager: manager.run("berthctl", "uninstall", "--yes", "--force").output()}
    worker.kubectl("delete", "job/lasting", "-n", TEAM, "--wait=false")
    printed[worker] = wait_for("the worker to let Berth go",
                               lambda: worker.run("berthctl", "uninstall", "--yes").output())

    assert "schedulingGates" not in manager.get("pod/gated", "-n", TEAM)["spec"]
    for cluster in manager, worker:
        assert finalizers(cluster) == []
        (line,) = re.findall(r"helm uninstall .*", printed[cluster])
        fleet.type_in(cluster, line)
        assert cluster.api_services() == []
        assert cluster.items("validatingwebhookconfigurations,mutatingwebhookconfigurations") == []
        cluster.kubectl("delete", "clusterqueues,resourceflavors,admissionchecks", "--all")
        cluster.kubectl("delete", "namespace", TEAM, NAMESPACE, "--wait=false")
    wait_for("the namespaces to be gone", lambda: not any(
        cluster.kubectl("get", "namespace", TEAM, NAMESPACE, "--ignore-not-found") for cluster in (manager, worker)))
