"""Jobs that do not start, that fail or that are preempted, with a real kubelet and Job controller."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from . import cloud, manifests, manual
from .cluster import condition, holds
from .fleet import TEAM, running_fleet
from .waiting import wait_for

UNTIL_GO = "until [ -e /go ]; do sleep 0.2; done"


@pytest.fixture(scope="module")
def fleet(rig):
    with running_fleet(rig) as started:
        cloud.add_provisioner(started.manager)
        started.follow(manual.install_steps())
        yield started


def told(fleet, *words):
    return fleet.berthctl(*words, "-n", TEAM).output()


def running_pods(fleet, job):
    return [pod for pod in fleet.worker.pods_of_job(job, TEAM)
            if holds(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]]


def let_go(fleet, pod):
    # The container may end before the command's own end is reported.
    fleet.worker.run("kubectl", "exec", "-n", TEAM, pod["metadata"]["name"], "--", "touch", "/go")


def test_a_bad_image_is_named_on_the_manager(fleet):
    job = manifests.job("typo", TEAM)
    job["spec"]["template"]["spec"]["containers"][0]["image"] = "busybox:no-such-tag"
    fleet.manager.create(job)
    wait_for("the cause", lambda: re.search(r"^typo .* Starting:ImagePullBackOff ", told(fleet, "jobs"), re.M))
    for command in "why", "describe":
        assert "busybox:no-such-tag" in told(fleet, command, "typo")
    assert re.search(rf"{TEAM}/typo.*without running", fleet.berthctl("doctor").stdout)
    assert fleet.berthctl("wait", "typo", "--for", "started", "--timeout", "2s", "-n", TEAM).code == 7
    workload = "workload/" + json.loads(told(fleet, "why", "typo", "-o", "json"))["job"]["workload"]
    wait_for("the Workload to say so", lambda: "busybox:no-such-tag" in condition(
        fleet.manager.get(workload, "-n", TEAM), "PodsInTrouble").get("message", ""))
    fleet.manager.kubectl("delete", "job/typo", "-n", TEAM)


def test_a_preempted_sweep_keeps_its_finished_indexes(fleet):
    fleet.manager.kubectl("patch", "clusterqueue/everyone", "--type=merge", "-p",
                          '{"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}')
    for cluster in fleet.manager, fleet.worker:
        cluster.kubectl("create", "priorityclass", "urgent", "--value=1000")
    trap = 'trap "echo checkpoint $JOB_COMPLETION_INDEX; exit 143" TERM'
    script = f"{trap}; echo index $JOB_COMPLETION_INDEX; {UNTIL_GO}"
    sweep = manifests.job("sweep", TEAM, script, pods=2)
    sweep["spec"] |= {"completionMode": "Indexed", "completions": 4}
    sweep["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 20
    fleet.manager.create(sweep)

    def pods_of_indexes(*indexes):
        def look():
            pods = running_pods(fleet, "sweep")
            found = sorted(int(pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"]) for pod in pods)
            return found == list(indexes) and pods

        return wait_for(f"the pods of the indexes {indexes}", look)

    for pod in pods_of_indexes(0, 1):
        let_go(fleet, pod)
    pods_of_indexes(2, 3)
    (node,) = json.loads(fleet.berthctl("nodes", "us-east", "-o", "json").output())["items"]
    cpu = f"{round(node['free']['cpu'] * 1000) + 10}m"
    fleet.manager.create(manifests.job("urgent", TEAM, cpu=cpu, priority_class="urgent"))
    wait_for("the urgent job's pod", lambda: fleet.worker.pods_of_job("urgent", TEAM))
    assert running_pods(fleet, "sweep") == []
    fleet.manager.kubectl("delete", "job/urgent", "-n", TEAM)

    resumed = pods_of_indexes(2, 3)
    assert fleet.manager.get("job/sweep", "-n", TEAM)["status"]["completedIndexes"] == "0,1"
    assert len(fleet.worker.pods_of_job("sweep", TEAM)) == 2
    first = told(fleet, "logs", "sweep", "--attempt", "1")
    assert "checkpoint 2" in first and "checkpoint 3" in first, first
    for pod in resumed:
        let_go(fleet, pod)
    fleet.wait_for_success("sweep")
    status = fleet.manager.get("job/sweep", "-n", TEAM)["status"]
    assert (status["completedIndexes"], status["succeeded"], status.get("failed", 0)) == ("0-3", 4, 0)
    assert sorted(re.findall(r"index (\d)", told(fleet, "logs", "sweep"))) == ["2", "3"]


def test_a_crashing_container_never_shows_as_running(fleet):
    job = manifests.job("crash", TEAM, "exit 3")
    job["spec"]["backoffLimit"] = 20
    job["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    fleet.manager.create(job)
    wait_for("the crashes to be named", lambda: "after exit code 3" in told(fleet, "why", "crash"), 30)
    assert "Starting" in told(fleet, "jobs")
    fleet.manager.kubectl("delete", "job/crash", "-n", TEAM)


def test_the_last_lines_outlast_pods_that_their_job_deletes(fleet):
    restarted = manifests.job("restarted", TEAM, "echo out of luck; exit 3")
    restarted["spec"]["backoffLimit"] = 1
    restarted["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    late = manifests.job("late", TEAM, "echo still at it; " + manifests.FOREVER)
    late["spec"]["activeDeadlineSeconds"] = 20
    fleet.manager.create(restarted, late)
    for name, line, code in ("restarted", "out of luck", 3), ("late", "still at it", 137):
        assert fleet.berthctl("wait", name, "--timeout", "200s", "-n", TEAM).code == 6
        assert line in told(fleet, "logs", name)
        assert re.search(rf"{name}-\w+ +main +{fleet.worker.name} +{code} ", told(fleet, "describe", name))


def test_a_followed_log_goes_on_when_its_kubelet_is_back(fleet):
    script = "n=0; until [ -e /go ]; do echo $((n += 1)); sleep 0.1; done; echo end"
    fleet.manager.create(manifests.job("talker", TEAM, script))
    (pod,) = wait_for("its pod", lambda: running_pods(fleet, "talker"))
    heard = fleet.manager.disk(fleet.manager.name) / "heard"
    heard.touch()
    with ThreadPoolExecutor() as pool:
        follower = pool.submit(fleet.type_in, fleet.manager, f"timeout 300 berthctl logs -f talker -n {TEAM} >{heard}")
        wait_for("its first lines", heard.read_text)
        fleet.worker.rig.call("in", fleet.worker.name, "busybox", "killall", "-KILL", "kubelet")
        killed = time.time()
        wait_for("lines from after the restart", lambda: heard.stat().st_mtime > killed + 2)
        let_go(fleet, pod)
        follower.result()
    *numbers, last = heard.read_text().splitlines()
    assert (numbers, last) == ([str(n + 1) for n in range(len(numbers))], "end")


# Last, as the manager then takes the other tests' jobs too.
def test_a_sweep_on_the_manager_as_a_worker_keeps_its_finished_indexes(fleet):
    def kueue(kind, name, spec, **metadata):
        fleet.manager.create({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "spec": spec,
                              "metadata": {"name": name} | metadata})

    groups = [{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "default", "resources": [
        {"name": "cpu", "nominalQuota": 1}, {"name": "memory", "nominalQuota": "1Gi"}]}]}]
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "home"}
    kueue("MultiKueueCluster", "home", {"clusterSource": {"manager": {"localQueue": "here"}}})
    kueue("MultiKueueConfig", "home", {"clusters": ["home"]})
    kueue("AdmissionCheck", "home", {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters})
    for name, more in ("here", {}), ("home", {"admissionChecksStrategy": {"admissionChecks": [{"name": "home"}]}}):
        kueue("ClusterQueue", name, {"namespaceSelector": {}, "resourceGroups": groups} | more)
        kueue("LocalQueue", name, {"clusterQueue": name}, namespace=TEAM)
    sweep = manifests.job("half", TEAM, '[ "$JOB_COMPLETION_INDEX" = 0 ] || sleep 600')
    sweep["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "home"}
    sweep["spec"] |= {"completionMode": "Indexed", "completions": 2}
    sweep["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    fleet.manager.create(sweep)

    def indexes():
        return sorted(pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"]
                      for pod in fleet.manager.get("pods", "-n", TEAM)["items"]
                      if pod["metadata"]["name"].startswith("half-"))

    wait_for("the second index", lambda: indexes() == ["0", "1"])
    told(fleet, "stop", "half")
    wait_for("the copy to be gone", lambda: not indexes())
    told(fleet, "resume", "half")
    assert wait_for("the next attempt's pod", indexes) == ["1"]
    fleet.manager.kubectl("delete", "job/half", "-n", TEAM)
