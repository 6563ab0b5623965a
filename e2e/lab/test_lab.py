"""What the owner of a GPU lab relies on, with the real kube-scheduler. rig/lab.py describes the nodes."""

import json
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from rig.commands import run
from rig.fleet import CHECK
from rig.kube import condition
from rig.lab import GPU, MISSING_IMAGE, NODES, PRODUCT, Lab
from rig.paths import BERTHCTL, LAUNCHER
from rig.team import PREEMPT_LOWER, Team, checks
from rig.waiting import consistently, until


@pytest.fixture(scope="module")
def lab(request):
    lab = Lab(LAUNCHER, Path(tempfile.mkdtemp(prefix="lab-")), 2, {}, is_durable=False)
    try:
        lab.start()
        yield lab
    finally:
        lab.stop()
        if not request.session.testsfailed:
            shutil.rmtree(lab.folder)


@pytest.fixture
def team(request, lab):
    print(f"The lab's logs are in {lab.folder}")
    lab.empty_nodes()
    yield Team(lab, request.node.name.replace("_", "-")[5:45].strip("-"))
    lab.require_alive()


def share(team, h100=40, a100=16, **more):
    def flavor(name, resource, amount):
        return {"name": name, "resources": [{"name": resource, "nominalQuota": amount}]}

    groups = [{"coveredResources": ["cpu"], "flavors": [flavor("default", "cpu", 1000)]},
              {"coveredResources": [GPU], "flavors": [flavor("h100", GPU, h100), flavor("a100", GPU, a100)]}]
    team.queue(team.fleet.manager, {"resourceGroups": groups} | checks(CHECK) | more)
    return team


def neighbour(team, own, other):
    """Gives the team and another those H100s and half of the A100s each, in one cohort. Returns the other."""
    rules = {"cohortName": team.name, "preemption": {"reclaimWithinCohort": "Any"}}
    share(team, own, 8, **rules)
    return share(Team(team.fleet, f"{team.name}-2"), other, 8, **rules)


def gpu_job(team, name, gpus, pods=1, model="", cluster="", priority="", seconds=None):
    """It has no toleration for the GPU nodes' taint."""
    job = team.job(name, pods, priority, seconds)
    spec = job["spec"]["template"]["spec"]
    spec["containers"][0]["resources"]["limits"] = {GPU: gpus}
    spec["nodeSelector"] = {PRODUCT: model} if model else {}
    job["metadata"]["annotations"] = {"berth.dev/clusters": f"berth.dev/cluster={cluster}"} if cluster else {}
    return job


def submit(team, *arguments, **options):
    team.manager.create(gpu_job(team, *arguments, **options))


def start(team, count, gpus, prefix="small", **options):
    names = [f"{prefix}-{number}" for number in range(count)]
    for name in names:
        submit(team, name, gpus, **options)
    until(f"{count} small jobs run", lambda: all(map(team.running, names)), 90)
    return names


def told(team, *words):
    return run(team.fleet.manager, BERTHCTL, *words)


def occupy(team, *nodes):
    """Puts a pod that no queue knows on one GPU of each node."""
    for node in nodes:
        worker = next(worker for worker in team.fleet.workers if node in NODES[worker.name])
        container = {"name": "main", "image": "busybox", "resources": {"limits": {GPU: 1}}}
        worker.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": node, "namespace": "kube-system"},
                           "spec": {"nodeName": node, "containers": [container]}})
        until("its agent has seen it",
              lambda: re.search(f"{node} .* 7/8 +1 other pod", told(team, "nodes", worker.name)))


def evicted(team):
    return {one.job for one in team.fleet.runs(team.name) if one.is_stopping}


def test_a_small_job_runs_without_a_toleration_or_a_write_to_its_pod(team):
    submit(share(team), "a", 1, seconds=1)
    team.await_job("a", "Complete")
    writes = [write for worker in team.fleet.workers for write in worker.audited_writes(team.name)]
    assert [write for write in writes if write.get("objectRef", {}).get("resource") == "pods"] == []


def test_a_whole_node_pod_goes_where_a_node_is_free(team):
    occupy(share(team), "h1", "h2", "h3", "a1", "h5")
    until("clusters shows it", lambda: re.search(f"worker1 +h100 +{GPU} +29 of 32 +1 of 4", told(team, "clusters")))
    for name in "ab":
        submit(team, name, 8)
    assert {team.await_running(name).name for name in "ab"} == {"worker1", "worker2"}
    submit(team, "c", 8)
    until("why says what it lacks",
          lambda: "21 GPUs are free on h100 nodes, but no node has 8" in told(team, "why", "c", "-n", team.name))


def test_small_jobs_leave_whole_nodes(team):
    start(share(team), 8, 1, cluster="worker1")
    submit(team, "large", 8, pods=3)
    team.await_running("large", 3)
    assert told(team, "nodes", "worker1").count(f"{team.name}/large") == 3
    writes = [write for write in team.fleet.workers[0].audited_writes(team.name)
              if write.get("objectRef", {}).get("resource") == "pods"]
    assert len(writes) <= 2 * 3


def test_a_gang_starts_whole_or_not_at_all(team):
    occupy(share(team), "h2")
    submit(team, "gang", 8, pods=4)
    consistently("it waits, with no pod",
                 lambda: not team.runs("gang") and not condition(team.workload("gang"), "Admitted"), 5)
    team.fleet.workers[0].api.delete("Pod", "h2", "kube-system")
    team.await_running("gang", 4)


def test_a_pod_larger_than_any_node_is_warned_of_and_holds_no_quota(team):
    vast = gpu_job(share(team, h100=16, a100=0), "vast", 16)
    assert "no node can hold it" in run(team.fleet.manager, "kubectl", "create", "-f", "-", given=json.dumps(vast))
    for name, model in ("typo", "H1OO"), ("sound", "H100"):
        said = run(team.fleet.manager, "kubectl", "create", "--dry-run=server", "-f", "-",
                   given=json.dumps(gpu_job(team, name, 8, model=model)))
        assert (f"has the label {PRODUCT}={model}" in said) == (name == "typo"), said
    submit(team, "next", 8)
    team.await_running("next")
    assert not condition(team.workload("vast"), "QuotaReserved")


def test_a_bad_image_is_named_on_the_manager(team):
    job = gpu_job(share(team), "a", 1)
    job["spec"]["template"]["spec"]["containers"][0]["image"] = MISSING_IMAGE
    team.manager.create(job)
    until("its Workload names the image", lambda: MISSING_IMAGE in json.dumps(team.workload("a").get("status")))


def test_a_job_goes_to_the_node_of_its_volume(team):
    worker = team.fleet.workers[0]
    worker.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": share(team).name}})
    terms = [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["h3"]}]}]
    worker.api.request("POST", "/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": {
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}})
    metadata = {"name": "data", "namespace": team.name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    worker.api.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {
        "volumeName": "data", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}})
    job = gpu_job(team, "a", 1)
    job["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    team.manager.create(job)
    team.await_running("a")
    assert [pod["spec"]["nodeName"] for pod in worker.api.items("Pod", team.name)] == ["h3"]


def test_an_urgent_gang_is_not_overtaken_on_its_only_cluster(team):
    share(team, h100=64, queueingStrategy="StrictFIFO")
    first = start(team, 8, 4, cluster="worker1", priority="low")
    submit(team, "gang", 8, pods=4, priority="high")
    until("the gang holds quota", lambda: team.reserving(team.fleet.manager) == 9)
    until("nodes shows its hold", lambda: f"held for {team.name}/gang" in told(team, "nodes", "worker1"))
    for number in range(4):
        submit(team, f"late-{number}", 4, cluster="worker1", priority="low")
    submit(team, "elsewhere", 4, model="A100", priority="low")
    for name in first:
        team.end(name)
        team.await_job(name, "Complete")
    team.await_running("gang", 4)
    team.await_running("elsewhere")


def test_a_guarantee_is_reclaimed_when_the_free_quota_is_scattered(team):
    borrower = neighbour(team, own=12, other=28)
    start(borrower, 7, 4, "one", model="H100", cluster="worker1")
    start(borrower, 1, 4, "two", model="H100", cluster="worker2")
    submit(team, "mine", 8, model="H100")
    team.await_running("mine", seconds=45)
    assert len(evicted(borrower)) == 1


def test_victims_make_room_on_one_node(team):
    borrower = neighbour(team, own=20, other=20)
    for wave in range(4):  # The newest jobs end up on several nodes.
        start(borrower, 4, 2, f"one-{wave}", model="H100", cluster="worker1")
        start(borrower, 1, 2, f"two-{wave}", model="H100", cluster="worker2")
    submit(team, "mine", 8, model="H100")
    team.await_running("mine", seconds=45)
    assert len(evicted(borrower)) == 4


def test_own_quota_goes_before_borrowed(team):
    share(Team(team.fleet, f"{team.name}-2"), 28, 16, cohortName=team.name)
    submit(share(team, 12, 0, cohortName=team.name), "a", 4, pods=2)
    worker = team.await_running("a", 2)
    assert {pod["spec"]["nodeName"][0] for pod in worker.api.items("Pod", team.name)} == {"h"}


def test_a_preempted_sweep_keeps_its_finished_indexes(team):
    sweep = gpu_job(share(team, h100=4, a100=0, **PREEMPT_LOWER), "sweep", 1, pods=4, priority="low")
    sweep["spec"] |= {"completionMode": "Indexed", "completions": 8, "backoffLimit": 6}
    team.manager.create(sweep)
    team.await_running("sweep", 4)
    team.end("sweep")
    until("four have finished", lambda: team.job_status("sweep").get("succeeded") == 4)
    team.await_running("sweep", 4)
    submit(team, "urgent", 4, priority="high", seconds=1)
    team.await_job("urgent", "Complete", 45)
    team.await_running("sweep", 4)
    starts = Counter(one.pod.split("-")[-2] for one in team.runs("sweep"))
    assert [starts[str(index)] for index in range(4)] == [1] * 4
    team.end("sweep")
    team.await_job("sweep", "Complete")


def test_a_job_is_admitted_for_a_pool_that_has_no_node_yet(team):
    lab, worker = team.fleet, team.fleet.workers[1]
    lab.values = ["teams.pools[0].maxNodes=2", "teams.pools[0].labels.pool=spare",
                  r"teams.pools[0].labels.nvidia\.com/gpu\.product=H100",
                  "teams.pools[0].allocatable.cpu=90", r"teams.pools[0].allocatable.nvidia\.com/gpu=8"]
    lab.reinstall(worker)
    share(team)

    def submit_to_pool(name, pods):
        job = gpu_job(team, name, 8, pods)
        job["spec"]["template"]["spec"]["nodeSelector"] = {"pool": "spare"}
        team.manager.create(job)

    submit_to_pool("fits", 2)
    until("an autoscaler could see its pods", lambda: 2 == sum(
        not pod["spec"].get("schedulingGates") for pod in worker.api.items("Pod", team.name)), 60)
    submit_to_pool("beyond", 1)
    consistently("the pool's maximum holds", lambda: not condition(team.workload("beyond"), "Admitted"))
