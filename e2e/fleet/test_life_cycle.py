"""What an operator configures in Kueue, on real API servers. Most run on the manager alone and through the hub."""

from __future__ import annotations

import contextlib
import json
import signal
from collections.abc import Callable, Iterator

import pytest

from rig.cluster import STOP_SECONDS, Cluster
from rig.fleet import CHECK, manifest
from rig.kube import KUEUE, ApiError, Object, condition, path_of
from rig.team import Team, checks, cpu_quota
from rig.waiting import consistently, eventually, until


def both_ways(team: Team, spec: Object, on_manager: tuple[str, ...] = ()) -> Iterator[tuple[Team, Cluster]]:
    """A team whose queue is the manager's own, then one whose jobs go to the first worker, with where pods run."""
    fleet = team.fleet
    local, federated = Team(fleet, team.name[:55] + "-l"), Team(fleet, team.name[:55] + "-f")
    local.queue(fleet.manager, spec | (checks(*on_manager) if on_manager else {}))
    yield local, fleet.manager
    federated.queue(fleet.workers[0], spec)
    federated.queue(fleet.manager, spec | checks(CHECK, *on_manager))
    yield federated, fleet.workers[0]


def reason(obj: Object | None, kind: str) -> str:
    return "".join(c["reason"] for c in (obj or {}).get("status", {}).get("conditions", []) if c["type"] == kind)


def await_reason(team: Team, job: str, kind: str, wanted: str) -> None:
    eventually(f"{job}'s {kind} has the reason {wanted}", lambda: reason(team.workload(job), kind) == wanted)


def await_events(team: Team, *reasons: str) -> None:
    eventually(
        f"Events {reasons}", lambda: set(reasons) <= {e["reason"] for e in team.manager.items("Event", team.name)}
    )


def usage(team: Team, cluster: Cluster | None = None) -> dict[str, str]:
    status = ((cluster or team.fleet.manager).api.get("ClusterQueue", team.name) or {})["status"]
    return {r["name"]: r["total"] for flavor in status.get("flavorsUsage", []) for r in flavor["resources"]}


def edited(job: Object, change: Callable[[Object], object]) -> Object:
    change(job["spec"]["template"]["spec"])
    return job


def make_check(team: Team) -> None:
    team.manager.create(manifest("AdmissionCheck", team.name, {"controllerName": "example.com/budget"}))
    active = {"type": "Active", "status": "True", "reason": "Ready", "message": ""}
    status = {"conditions": [active | {"lastTransitionTime": "2030-01-01T00:00:00Z"}]}
    team.manager.patch("AdmissionCheck", team.name, "", {"status": status})


def answer(team: Team, job: str, check: str, verdict: Object) -> None:
    def write() -> bool:
        workload = team.workload(job)
        if not condition(workload, "QuotaReserved"):
            return False
        states = [s | verdict if s["name"] == check else s for s in workload["status"]["admissionChecks"]]
        version = {"resourceVersion": workload["metadata"]["resourceVersion"]}
        change = {"metadata": version, "status": {"admissionChecks": states}}
        team.manager.patch("Workload", workload["metadata"]["name"], team.name, change)
        return True

    eventually(f"{job} holds quota and takes the answer {verdict}", write)


@pytest.mark.side_by_side
def test_checks_admit_retry_and_reject(team: Team) -> None:
    make_check(team)
    ready = {"state": "Ready", "podSetUpdates": [{"name": "main", "nodeSelector": {"budget": "granted"}}]}
    for tenant, home in both_ways(team, cpu_quota(2), (team.name,)):
        tenant.submit("a")
        await_events(tenant, "QuotaReserved")
        assert not tenant.runs("a"), "it ran before its check had passed"
        answer(tenant, "a", team.name, ready)
        tenant.await_running("a")
        assert home.api.items("Pod", tenant.name)[0]["spec"]["nodeSelector"] == {"budget": "granted"}
        answer(tenant, "a", team.name, {"state": "Retry", "requeueAfterSeconds": 3})
        await_reason(tenant, "a", "Requeued", "BackoffFinished")
        assert not tenant.running("a")
        answer(tenant, "a", team.name, {"state": "Rejected", "message": "over budget"})
        await_reason(tenant, "a", "Evicted", "DeactivatedDueToAdmissionCheck")
        await_events(tenant, "Admitted", "EvictedDueToAdmissionCheck", "AdmissionCheckRejected")
    team.manager.delete("AdmissionCheck", team.name)
    consistently("a check that is in use stays", lambda: team.manager.get("AdmissionCheck", team.name), 1)


@pytest.mark.side_by_side
def test_a_local_queue_drains_and_an_orphan_frees_its_quota(team: Team) -> None:
    team.queue(team.fleet.manager, cpu_quota(1))
    team.submit("a")
    team.await_running("a")
    team.manager.patch("LocalQueue", "queue", team.name, {"spec": {"stopPolicy": "HoldAndDrain"}})
    await_reason(team, "a", "Requeued", "LocalQueueStopped")
    team.manager.patch("LocalQueue", "queue", team.name, {"spec": {"stopPolicy": "None"}})
    team.await_running("a")
    first = team.workload("a")["metadata"]["name"]
    team.manager.delete("ClusterQueue", team.name)
    consistently("a queue that is in use stays", lambda: team.manager.get("ClusterQueue", team.name), 1)
    team.manager.request("DELETE", path_of("Job", team.name, "a"), {"propagationPolicy": "Orphan"})
    consistently("its pod keeps the quota", lambda: team.reserving(team.fleet.manager) == 1, 2)
    team.end("a")
    eventually("it ends", lambda: reason(team.manager.get("Workload", first, team.name), "Finished") == "OwnerNotFound")
    eventually("the queue goes", lambda: team.manager.get("ClusterQueue", team.name) is None)


@pytest.mark.side_by_side
def test_a_namespace_with_running_and_waiting_jobs_finishes_terminating(team: Team) -> None:
    for tenant, _ in both_ways(team, cpu_quota(1)):
        for name in ("runs", "waits"):
            job = tenant.job(name)
            job["metadata"]["finalizers"] = ["example.com/child"]
            tenant.manager.create(job)
            tenant.await_running("runs")
        tenant.manager.delete("Namespace", tenant.name)
        for name in ("runs", "waits"):
            eventually(
                "it is deleted",
                lambda: "deletionTimestamp" in (tenant.manager.get("Job", name, tenant.name) or {})["metadata"],
            )
            tenant.manager.patch("Job", name, tenant.name, {"metadata": {"finalizers": None}})
        eventually("the namespace is gone", lambda: tenant.manager.get("Namespace", tenant.name) is None, 60)


@pytest.mark.side_by_side
def test_partial_admission_keeps_completions_in_step_and_succeeded_pods_free_quota(team: Team) -> None:
    for tenant, home in both_ways(team, cpu_quota(3)):
        job = tenant.job("a", pods=5)
        job["spec"]["completionMode"] = "Indexed"
        job["metadata"]["annotations"] = {
            "kueue.x-k8s.io/job-min-parallelism": "2",
            "kueue.x-k8s.io/job-completions-equal-parallelism": "true",
        }
        tenant.manager.create(job)
        tenant.await_running("a", 3)
        spec = (home.api.get("Job", "a", tenant.name) or {})["spec"]
        assert (spec["parallelism"], spec["completions"]) == (3, 3)
        tenant.submit("b")
        home.end(tenant.running("a")[0])
        tenant.await_running("b")
        tenant.end("a")
        tenant.await_job("a", "Complete")


@pytest.mark.side_by_side
def test_an_elastic_job_grows_within_its_quota_and_shrinks(team: Team) -> None:
    for tenant, home in both_ways(team, cpu_quota(6)):

        def scale(pods: int) -> None:
            tenant.manager.patch("Job", "a", tenant.name, {"spec": {"parallelism": pods}})

        job = tenant.job("a", pods=4)
        job["spec"]["completions"] = 100
        job["spec"]["template"]["metadata"]["annotations"][STOP_SECONDS] = "1"
        job["metadata"]["annotations"] = {"kueue.x-k8s.io/elastic-job": "true"}
        tenant.manager.create(job)
        tenant.await_running("a", 4)
        scale(6)
        tenant.await_running("a", 6)
        scale(8)
        eventually("8 pods exist", lambda: len(home.api.items("Pod", tenant.name)) == 8)
        consistently("2 of them stay gated", lambda: len(tenant.running("a")) == 6, 2)
        assert usage(tenant) == {"cpu": "6"}
        ends = sorted(reason(w, "Finished") for w in tenant.manager.items("Workload", tenant.name))
        assert ends == ["", "", "WorkloadSliceReplaced"], ends
        scale(2)
        tenant.submit("b", pods=4)
        tenant.await_running("b", 4)
        assert len(tenant.running("a")) == 2 and len(tenant.runs("a")) == 6


@pytest.mark.side_by_side
def test_a_job_runs_on_a_prebuilt_workload(team: Team) -> None:
    for tenant, _ in both_ways(team, cpu_quota(2)):
        job = tenant.job("a", pods=2)
        pod_sets = [{"name": "main", "count": 2, "template": job["spec"]["template"]}]
        job["metadata"]["labels"]["kueue.x-k8s.io/prebuilt-workload-name"] = "made"
        tenant.manager.create(job)
        await_events(tenant, "WaitingForWorkload")
        tenant.manager.create(manifest("Workload", "made", {"queueName": "queue", "podSets": pod_sets}, tenant.name))
        tenant.await_running("a", 2)
        tenant.end("a")
        await_reason(tenant, "a", "Finished", "Succeeded")
        assert [w["metadata"]["name"] for w in tenant.manager.items("Workload", tenant.name)] == ["made"]


@pytest.mark.side_by_side
def test_the_charge_is_what_the_api_server_gives_the_pods(team: Team) -> None:
    def shape(pod: Object) -> None:
        def container(name: str, **more: object) -> Object:
            return {"name": name, "image": "busybox"} | more

        pod["runtimeClassName"] = "sandbox"
        pod["initContainers"] = [container("sidecar", restartPolicy="Always"), container("setup")]
        pod["containers"] = [container("main", resources={"limits": {"cpu": "2"}})]

    for cluster in team.fleet.clusters[:2]:
        sandbox = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandbox"}}
        cluster.api.create(sandbox | {"handler": "kata", "overhead": {"podFixed": {"cpu": "250m"}}})
    for tenant, home in both_ways(team, cpu_quota(8)):
        limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "500m"}, "max": {"cpu": "3"}}]}
        home.api.create(manifest("LimitRange", "range", limits, tenant.name) | {"apiVersion": "v1"})
        tenant.manager.create(
            edited(tenant.job("large"), lambda pod: pod["containers"][0]["resources"].update(limits={"cpu": "4"}))
        )
        eventually(
            "it says why it waits", lambda: "allows at most 3" in json.dumps(tenant.workload("large").get("status"))
        )
        tenant.manager.create(edited(tenant.job("a"), shape))
        tenant.await_running("a")
        pod = home.api.items("Pod", tenant.name)[0]["spec"]
        taken = [pod["overhead"]] + [
            c["resources"]["requests"] for c in (pod["initContainers"][0], pod["containers"][0])
        ]
        assert [amount["cpu"] for amount in taken] == ["250m", "500m", "2"]
        eventually("their sum is charged", lambda: usage(tenant, home) == {"cpu": "2750m"})


@pytest.mark.side_by_side
def test_queues_and_cohorts_show_their_figures(team: Team) -> None:
    team.manager.create(manifest("Cohort", team.name, {}))
    team.queue(team.fleet.manager, cpu_quota(2) | {"cohortName": team.name})
    for name in ("a", "b"):
        team.submit(name, pods=2)

    def figures(kind: str, name: str, namespace: str = "") -> object:
        status = (team.manager.get(kind, name, namespace) or {}).get("status", {})
        totals = [
            status[key][0]["resources"][0]["total"] for key in ("flavorsReservation", "flavorsUsage") if key in status
        ]
        return [status.get(f"{state}Workloads") for state in ("pending", "reserving", "admitted")] + totals

    for where in (("ClusterQueue", team.name), ("Cohort", team.name), ("LocalQueue", "queue", team.name)):
        eventually(f"the figures of {where}", lambda: figures(*where) == [1, 1, 1, "2", "2"])
    for version in (KUEUE, "kueue.x-k8s.io/v1beta1"):
        status = team.manager.request("GET", path_of("LocalQueue", team.name, "queue", version))["status"]
        assert status["flavors"] == [{"name": "default", "resources": ["cpu"]}]
    await_reason(team, "a", "PodsReady", "Started")
    await_reason(team, "b", "QuotaReserved", "Pending")
    waiting = team.workload("b")
    assert waiting["status"]["resourceRequests"] == [{"name": "main", "resources": {"cpu": "2"}}]
    assert {c["observedGeneration"] for c in waiting["status"]["conditions"]} == {waiting["metadata"]["generation"]}


@pytest.mark.configuration("pods-ready")
def test_pods_that_are_not_ready_block_time_out_and_back_off(team: Team) -> None:
    # What earlier tests left unready would block this one, and some of that has no operator to stop it.
    over = {"type": "Finished", "status": "True", "reason": "Failed", "message": "",
            "lastTransitionTime": "2030-01-01T00:00:00Z"}
    for cluster in team.fleet.clusters:
        for workload in cluster.api.items("Workload"):
            if not condition(workload, "PodsReady") and not condition(workload, "Finished"):
                meta = workload["metadata"]
                for change in ({"spec": {"active": False}}, {"status": {"conditions": [over]}}):
                    with contextlib.suppress(ApiError):  # A worker's copy goes once it has been stopped.
                        cluster.api.patch("Workload", meta["name"], meta["namespace"], change)
    for tenant, home in both_ways(team, cpu_quota(4)):
        tenant.manager.create(
            edited(tenant.job("stuck"), lambda pod: pod.update(schedulingGates=[{"name": "example.com/never"}]))
        )
        await_reason(tenant, "stuck", "Admitted", "Admitted")
        tenant.submit("a")
        await_reason(tenant, "a", "QuotaReserved", "Waiting")
        tenant.await_running("a")
        await_reason(tenant, "stuck", "Evicted", "DeactivatedDueToRequeuingLimitExceeded")
        counts = {e["reason"]: e["count"] for e in tenant.workload("stuck")["status"]["schedulingStats"]["evictions"]}
        assert counts == {"PodsReadyTimeout": 1, "Deactivated": 1}, counts
        unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
        home.api.patch("Pod", tenant.running("a")[0].pod, tenant.name, unready)
        eventually("it is run again", lambda: len(tenant.runs("a")) == 2)
        assert tenant.workload("a")["status"]["schedulingStats"]["evictions"][0]["underlyingCause"] == "WaitForRecovery"
        tenant.end("a")


@pytest.mark.side_by_side
@pytest.mark.configuration("tailored")
def test_retention_deletes_finished_workloads_and_deactivated_jobs(team: Team) -> None:
    for tenant, _ in both_ways(team, cpu_quota(2)):
        late = tenant.job("late")
        late["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] = "2"
        tenant.manager.create(late)
        tenant.manager.create(tenant.job("done", seconds=0))
        tenant.await_job("done", "Complete")
        eventually("the deactivated job is gone", lambda: tenant.manager.get("Job", "late", tenant.name) is None)
        eventually("both Workloads are gone", lambda: not tenant.manager.items("Workload", tenant.name))
        consistently("the finished job is not run again", lambda: len(tenant.runs("done")) == 1, 1)


@pytest.mark.side_by_side
@pytest.mark.configuration("tailored")
def test_devices_and_transformations_share_one_quota(team: Team) -> None:
    flavor = {"name": "default", "resources": [{"name": "example.com/gpus", "nominalQuota": 8}]}
    dra = {"apiVersion": "resource.k8s.io/v1"}
    for cluster in team.fleet.clusters[:2]:
        cluster.api.create(
            manifest("DeviceClass", "gpu.example.com", {"extendedResourceName": "example.com/gpu"}) | dra
        )
    for tenant, home in both_ways(
        team, {"resourceGroups": [{"coveredResources": ["example.com/gpus"], "flavors": [flavor]}]}
    ):

        def shape(pod: Object) -> None:
            pod["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": "three"}]
            pod["containers"][0]["resources"]["limits"] = {"example.com/mig": "1", "example.com/gpu": "1"}

        tenant.manager.create(edited(tenant.job("a"), shape))
        await_reason(tenant, "a", "Requeued", "Inadmissible")
        requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu.example.com", "count": 3}}]
        for cluster in {home, team.fleet.manager}:
            cluster.api.create(
                manifest("ResourceClaimTemplate", "three", {"spec": {"devices": {"requests": requests}}}, tenant.name)
                | dra
            )
        tenant.await_running("a")
        eventually("3 claimed, 2 transformed and 1 extended", lambda: usage(tenant, home) == {"example.com/gpus": "6"})


@pytest.mark.configuration("tailored")
def test_jobs_in_managed_namespaces_get_the_default_queue_and_priority(team: Team) -> None:
    team.queue(team.fleet.manager, cpu_quota(1))
    team.manager.create(manifest("LocalQueue", "default", {"clusterQueue": team.name}, team.name))
    team.manager.create(
        {"apiVersion": KUEUE, "kind": "WorkloadPriorityClass", "metadata": {"name": "default"}, "value": 7}
    )
    free = Team(team.fleet, "unmanaged")
    team.manager.create(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": free.name, "labels": {"unmanaged": "yes"}}}
    )
    eventually("all three are known", lambda: condition(team.manager.get("LocalQueue", "default", team.name), "Active"))
    for tenant in (team, free):
        job = tenant.job("a")
        job["metadata"]["labels"] = {"project": "x"}
        team.manager.create(job)
        tenant.await_running("a")
    team.manager.delete("WorkloadPriorityClass", "default")
    workload, job = team.workload("a"), team.manager.get("Job", "a", team.name) or {}
    assert (workload["spec"]["queueName"], workload["spec"]["priority"]) == ("default", 7)
    assert workload["metadata"]["labels"] == {"project": "x", "kueue.x-k8s.io/job-uid": job["metadata"]["uid"]}
    assert (team.manager.get("Job", "a", free.name) or {})["metadata"]["labels"] == {"project": "x"}
    assert not team.manager.items("Workload", free.name)


@pytest.mark.configuration("tailored")
def test_idle_settings_are_reported_and_a_signal_dumps_the_queues(team: Team) -> None:
    def lines(cluster: Cluster, message: str) -> list[Object]:
        log = (cluster.folder / "product.log").read_text().splitlines()
        return [json.loads(line) for line in log if f'"message":"{message}"' in line and line.endswith("}")]

    def pending(cluster: Cluster) -> int:
        return int((cluster.api.get("ClusterQueue", team.name) or {})["status"]["pendingWorkloads"])

    for cluster in team.fleet.clusters[:2]:
        idle = {line["setting"] for line in lines(cluster, "a setting has no effect")}
        wanted = {"controller.groupKindConcurrency", "multiKueue.gcInterval"}
        assert idle == wanted | {"featureGates[SchedulingEquivalenceHashing]"}, idle
        team.queue(cluster, cpu_quota(1))
        team.submit("runs", to=cluster)
        until("one runs", lambda: team.reserving(cluster) == 1)
        team.submit("waits", to=cluster)
        until("one waits", lambda: pending(cluster) == 1)
        team.fleet.processes[cluster.name].send_signal(signal.SIGUSR2)
        eventually("the dump", lambda: lines(cluster, "dump: done"))
        for message, job in (("dump: holding", "runs"), ("dump: waiting", "waits")):
            named = [line["workload"] for line in lines(cluster, message) if line["clusterQueue"] == team.name]
            assert len(named) == 1 and f"/job-{job}-" in named[0], named
