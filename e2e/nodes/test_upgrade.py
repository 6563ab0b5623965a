"""Both charts are upgraded from the last release, under a running job."""

import pytest

from . import cloud, manifests
from .cluster import NAMESPACE, holds
from .fleet import TEAM
from .packages import RELEASE, release_package, version_of
from .rig import REGISTRY, execute
from .waiting import wait_for

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def release(rig, package):
    """The release's /usr. Its image is in the registry too."""
    old = release_package()
    if old is None:
        pytest.skip(f"this clone's history lacks the commit {RELEASE}")
    assert version_of(old) != version_of(package), "the two images would have the same tag"
    rig.make_image("berth", old)
    execute("dpkg-deb", "--extract", old, rig.folder / "release").output()
    return rig.folder / "release/usr"


def install(fleet, release):
    """Follows the release's own manual. Its hub would keep a provisioner from making a pod, so it is given a disk."""
    cloud.add_disk(fleet.manager)
    there = f"cd {release}/share/berth; "
    image = f"--set image.repository={REGISTRY}/berth"
    fleet.type_in(fleet.manager, f"{there} helm install berth-hub charts/berth-hub --namespace {NAMESPACE} "
                                 f"--create-namespace {image} --set advertise={cloud.HUB_HOST}:8443")
    fleet.wait_for_hub()
    line = fleet.type_in(fleet.manager, f"{release}/bin/berthctl join-token {fleet.worker.name}").strip()
    fleet.type_in(fleet.worker, f"{there} {line} {image} --set teams.clusterQueue=fleet --set teams.followNodes=true")
    fleet.wait_for_agent()
    fleet.type_in(fleet.manager, f"{there} kubectl apply -f examples/first-fleet.yaml")
    fleet.wait_for_queues()


def version_in(cluster, program):
    return cluster.kubectl("exec", "-n", NAMESPACE, f"deployment/{program}", "--", program, "--version").split()[1]


def upgrade(fleet, program, flag):
    cluster = fleet.manager if program == "berth-hub" else fleet.worker
    (old,) = cluster.pods_of(program)
    fleet.type_in(cluster, f"helm upgrade {program} charts/{program} --namespace {NAMESPACE} {flag}")
    wait_for("the old pod to be gone",
             lambda: all(pod["metadata"]["uid"] != old["metadata"]["uid"] for pod in cluster.pods_of(program)))
    fleet.wait_for_hub()
    fleet.wait_for_agent()
    return cluster


def container_of_lasting_job(fleet):
    """What tells one run of the container from another, or None until it runs."""
    pods = fleet.worker.pods_of_job("lasting", TEAM)
    if len(pods) != 1 or not holds(pods[0], "Ready") or "deletionTimestamp" in pods[0]["metadata"]:
        return None
    (status,) = pods[0]["status"]["containerStatuses"]
    return pods[0]["metadata"]["name"], status["containerID"], status["restartCount"]


@pytest.mark.parametrize("flag", ["--reuse-values", "--reset-then-reuse-values"])
@pytest.mark.parametrize("order", [("berth-hub", "berth-agent"), ("berth-agent", "berth-hub")],
                         ids=["hub-first", "agent-first"])
def test_an_upgrade_stops_no_job(release, package, fresh_fleet, order, flag):
    fleet = fresh_fleet
    install(fleet, release)
    fleet.manager.create(manifests.job("lasting", TEAM, "until [ -e /go ]; do sleep 0.2; done; echo it lasted"))
    container = wait_for("the lasting Job to run", lambda: container_of_lasting_job(fleet))

    for program in order:
        cluster = upgrade(fleet, program, flag)
        assert version_in(cluster, program) == version_of(package)
        (pod,) = cluster.pods_of(program)
        assert pod["spec"]["priorityClassName"] == "system-cluster-critical"
        fleet.run_job(f"after-{program}")
        assert container_of_lasting_job(fleet) == container

    # The container may end before the command's own end is reported.
    fleet.worker.run("kubectl", "exec", "-n", TEAM, container[0], "--", "touch", "/go")
    fleet.wait_for_success("lasting")
    wait_for("its output", lambda: "it lasted" in fleet.berthctl("logs", "lasting", "-n", TEAM).output())
    for cluster in fleet.manager, fleet.worker:
        wait_for("the APIServices", lambda: {holds(each, "Available") for each in cluster.api_services()} == {True})
    wait_for("doctor to be content", lambda: fleet.berthctl("doctor").output())
