"""An install that cannot work says why, and does the cluster no harm. Each test takes it one step further."""

import re

import pytest

from . import cloud, manifests, manual, outage
from .cluster import running_clusters
from .waiting import wait_for


def install_line():
    (command,) = [each for each in manual.install_steps() if re.match(r"helm (install|upgrade --install) ", each.text)]
    return command.filled_in()


def doctor_names(cluster, cause, code=1):
    """Waits until doctor fails with an error that matches."""
    def names_it():
        outcome = cluster.run("berthctl", "doctor")
        print(outcome)
        return outcome.code == code and re.search(cause, outcome.stdout, re.IGNORECASE)

    return wait_for(f"doctor to say /{cause}/", names_it)


@pytest.fixture(scope="module")
def cluster(rig):
    with running_clusters(rig, "manager") as (started,):
        yield started


@pytest.fixture(scope="module")
def notes(cluster):
    """What Helm prints when the hub is installed on a cluster that has no StorageClass."""
    return cluster.run("bash", "-c", install_line()).output()


@pytest.mark.parametrize("chart", ["berth-hub", "berth-agent"])
def test_an_install_without_an_image_fails_at_once(cluster, chart):
    outcome = cluster.run("helm", "install", chart, f"charts/{chart}", "-n", "no-image", "--create-namespace")
    assert outcome.code != 0 and "image.repository" in outcome.stderr, str(outcome)
    assert cluster.items("deployments,validatingwebhookconfigurations,mutatingwebhookconfigurations", "-A") == []


def test_an_install_without_a_storage_class_says_so_at_once(notes):
    assert [each for each in notes.split("\n\n") if "WARNING:" in each and "StorageClass" in each], notes


def test_doctor_names_a_pending_claim(cluster, notes):
    assert doctor_names(cluster, r"claim.*(pending|not bound)", code=5)  # The hub cannot be reached.


def test_a_hub_that_never_started_stops_only_what_it_would_queue(cluster, notes):
    outage.assert_unqueued_work_runs(cluster, "default")
    outage.assert_namespace_can_be_deleted(cluster)
    outage.assert_refused_by_berth(cluster, manifests.job("queued", "default", queue="any"))
    assert [pod["status"]["phase"] for pod in cluster.pods_of("berth-hub")] == ["Pending"]


def test_doctor_names_an_unwritable_volume(cluster, notes):
    cloud.add_disk(cluster, "hostPath")
    # The scheduler may take minutes to look again at a pod that it could not place.
    wait_for("the claim to get the class",
             lambda: cluster.get("-n", "berth-system", "pvc/berth-hub")["spec"].get("storageClassName"))
    cluster.kubectl("delete", "pods", "-n", "berth-system", "--selector=app.kubernetes.io/name=berth-hub")
    assert doctor_names(cluster, r"(volume|/var/lib/berth).*(permission denied|not writable|cannot be written)")
