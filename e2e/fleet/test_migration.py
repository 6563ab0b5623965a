"""Moving from Kueue as docs/migrating.md says. The tests against the real program run when KUEUE_BIN is set."""

from __future__ import annotations

import contextlib
import datetime
import json
import os
import re
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator

import pytest

from fleet.kubeconfig_stories import (
    PODS,
    await_activity,
    goes_on_under_the_agent,
    pods_go_on_under_the_agent,
    restricted_kubeconfig,
    runs_jobs_through_a_kubeconfig,
    runs_pods_through_a_kubeconfig,
    set_source,
    store_kubeconfig,
)
from rig.cluster import Cluster
from rig.commands import run
from rig.fleet import CHECK, Fleet, manifest
from rig.kube import Object, condition
from rig.paths import ROOT
from rig.team import PREEMPT_LOWER, Team, checks, cpu_quota
from rig.waiting import await_second_after, consistently, eventually, until

KUEUE_LAUNCHER = os.environ.get("KUEUE_LAUNCHER", str(ROOT / "e2e" / "launch-kueue"))
needs_kueue = pytest.mark.skipif(not os.environ.get("KUEUE_BIN"), reason="KUEUE_BIN does not name Kueue's program")
MANUAL = (ROOT / "docs" / "migrating.md").read_text()


def readiness(cluster: Cluster) -> str:
    try:
        with urllib.request.urlopen((cluster.folder / "state" / "health-url").read_text() + "/readyz") as answer:
            return str(answer.read().decode())
    except urllib.error.HTTPError as refusal:
        return refusal.read().decode()


def await_standby(cluster: Cluster, sign: str) -> None:
    until(
        f"{cluster.name} says that Kueue is active",
        lambda: re.search(f"Kueue is still active.*{sign}", readiness(cluster)),
    )


def test_admits_nothing_while_kueue_is_active(team: Team) -> None:
    rule = {
        "apiGroups": ["kueue.x-k8s.io"],
        "apiVersions": ["v0"],
        "resources": ["workloads"],
        "operations": ["CREATE"],
    }
    hook = {"name": "vworkload.kb.io", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [rule],
            "matchPolicy": "Exact", "clientConfig": {"service": {"namespace": team.name, "name": "none"}}}  # fmt: skip
    now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    signs: list[Object] = [
        {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
         "metadata": {"name": "c1f6bfd2.kueue.x-k8s.io", "namespace": "berth-system"},
         "spec": {"holderIdentity": "kueue", "leaseDurationSeconds": 600, "renewTime": now}},
        {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
         "metadata": {"name": "kueue"}, "webhooks": [hook]},
    ]  # fmt: skip
    for cluster, sign in zip(team.fleet.clusters, signs):
        team.queue(cluster, cpu_quota(2))
        cluster.api.create(signs[0] | {"metadata": signs[0]["metadata"] | {"namespace": team.name}})  # A tenant's.
        running, waiting = f"runs-on-{cluster.name}", f"waits-on-{cluster.name}"
        team.submit(running, to=cluster)
        team.await_running(running)
        cluster.api.create(sign)
        try:
            await_standby(cluster, sign["kind"])
            probe = ("kubectl", "create", "-f", "-")
            until(
                "its webhooks answer",
                lambda: cluster.api.request(
                    "POST", f"/apis/batch/v1/namespaces/{team.name}/jobs?dryRun=All", team.job("probe")
                ),
            )
            assert "Berth admits nothing, as Kueue" in run(cluster, *probe, given=json.dumps(team.job(waiting)))
            consistently("it admits nothing", lambda: not team.running(waiting), 2)
        finally:
            cluster.api.delete(sign["kind"], sign["metadata"]["name"], sign["metadata"].get("namespace", ""))
        team.await_running(waiting)
        assert len(team.runs(running)) == 1 and team.running(running)
        for job in (running, waiting):
            team.end(job)


def follow_manual(cluster: Cluster, beginning: str) -> None:
    """Runs the manual's one command that begins so."""
    [command] = [line for line in MANUAL.replace("\\\n", " ").splitlines() if line.startswith(beginning)]
    run(cluster, "sh", "-c", command)


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    process.wait()


@contextlib.contextmanager
def taking_over(fleet: Fleet, cluster: Cluster, berth: str, *values: str) -> Iterator[None]:
    """Within this both are installed. After it Berth alone is."""
    kueue = fleet.processes.pop(cluster.name)
    try:
        fleet.replace(cluster, berth, *values)
        await_standby(cluster, "ValidatingWebhookConfiguration")
        yield
    finally:
        stop(kueue)
    if os.environ.get("KUEUE_LAUNCHER"):  # Another launcher may have named them otherwise.
        for kind in ("Mutating", "Validating"):
            cluster.api.delete(f"{kind}WebhookConfiguration", f"{kind.lower()}-webhook-configuration")
    else:
        follow_manual(cluster, "kubectl delete mutatingwebhookconfiguration/kueue")
    follow_manual(cluster, "kubectl patch crd cohorts")
    until(f"{cluster.name} is ready", lambda: readiness(cluster) == "ok\n")


@pytest.mark.long
@needs_kueue
def test_kueue_is_a_worker_until_its_agent_comes(team: Team) -> None:
    gates = PODS | {"featureGates": {"MultiKueueOrchestratedPreemption": True}}
    with team.fleet.another(workers=1, configuration=gates, launcher=KUEUE_LAUNCHER) as fleet:
        tenant, [worker] = Team(fleet, "on-kueue"), fleet.workers
        store_kubeconfig(fleet, worker.name, restricted_kubeconfig(worker), "kueue-system")
        with taking_over(fleet, fleet.manager, team.fleet.launcher, "kubeconfigs.namespace=kueue-system"):
            pass
        await_activity(fleet, worker.name, "Active")
        runs_pods_through_a_kubeconfig(fleet)
        runs_jobs_through_a_kubeconfig(tenant, worker)
        starts = len(tenant.runs("stays"))
        set_source(fleet, worker.name, agent={})
        with taking_over(fleet, worker, team.fleet.launcher):
            pass
        await_activity(fleet, worker.name, "Active")
        goes_on_under_the_agent(tenant, worker, "stays", starts)
        pods_go_on_under_the_agent(fleet)


@pytest.mark.long
@needs_kueue
def test_berth_takes_over_from_kueue_and_gives_way_again(team: Team) -> None:
    with team.fleet.another(workers=1, configuration={}, launcher=KUEUE_LAUNCHER) as fleet:
        manager, [worker] = fleet.manager, fleet.workers
        local, federated = Team(fleet, "local"), Team(fleet, "federated")
        fleet.ensure(manager, manifest("ResourceFlavor", "spot", {"nodeLabels": {"pool": "spot"}}))
        spot = cpu_quota(3)
        spot["resourceGroups"][0]["flavors"][0]["name"] = "spot"
        local.queue(manager, spot | PREEMPT_LOWER)
        local.submit("plain", priority="low")
        local.await_running("plain")
        partial = local.job("partial", pods=5, priority="low")
        partial["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "2"}
        manager.api.create(partial)
        local.await_running("partial", 2)
        for name in ("c-first", "a-second", "b-third"):
            local.submit(name, priority="low")
            await_second_after(local.workload(name)["metadata"]["creationTimestamp"])  # The order must be clear.
        federated.queue(manager, cpu_quota(3) | checks(CHECK))
        federated.queue(worker, cpu_quota(3))
        for name in ("ends-under-berth", "ends-under-kueue", "moves-to-the-agent"):
            federated.submit(name)
            federated.await_running(name)
            eventually("the manager shows it", lambda: federated.job_status(name).get("ready") == 1)
        federated.submit("waits")

        def undisturbed() -> bool:
            return all(one.end is None for tenant in (local, federated) for one in fleet.runs(tenant.name))

        with taking_over(fleet, manager, team.fleet.launcher, "kubeconfigs.namespace=kueue-system"):
            consistently("nothing changes while both are there", undisturbed, 2)
        consistently("no pod is stopped", undisturbed, 6)
        assert len(fleet.runs("local")) == len(fleet.runs("federated")) == 3
        assert (local.reserving(manager), federated.reserving(manager)) == (2, 3)
        assert federated.workload("ends-under-berth")["status"]["phase"] == "Admitted"
        federated.end("ends-under-berth")
        federated.await_job("ends-under-berth", "Complete")
        federated.await_running("waits")

        local.end("plain")
        local.await_running("c-first")
        local.manager.patch(
            "Workload", local.workload("partial")["metadata"]["name"], "local", {"spec": {"active": False}}
        )
        for name in ("a-second", "b-third"):
            local.await_running(name)

        def is_as_submitted() -> bool:
            spec = (manager.api.get("Job", "partial", "local") or {})["spec"]
            return bool(spec["parallelism"] == 5 and "nodeSelector" not in spec["template"]["spec"])

        until("what Kueue added to start a job is taken back", is_as_submitted)
        local.submit("last", priority="low")
        local.workload("last")

        counts = len(fleet.runs("local")), len(fleet.runs("federated"))
        fleet.kill(manager)
        follow_manual(manager, "helm uninstall berth-hub")
        fleet.replace(manager, KUEUE_LAUNCHER)
        consistently(
            "Kueue restarts nothing", lambda: counts == (len(fleet.runs("local")), len(fleet.runs("federated"))), 6
        )
        assert len(local.running()) == len(federated.running()) == 3
        local.end("c-first")
        local.await_running("last")
        federated.end("ends-under-kueue")
        federated.await_job("ends-under-kueue", "Complete")
        until("Kueue has finished it", lambda: condition(federated.workload("ends-under-kueue"), "Finished"))

        with taking_over(fleet, manager, team.fleet.launcher, "kubeconfigs.namespace=kueue-system"):
            pass
        until(
            "the hub has marked the job", lambda: "berth.dev/errand" in str(worker.api.items("Workload", "federated"))
        )
        consistently("one that Berth had placed runs on too", lambda: len(federated.running()) == 2, 4)
        federated.end("waits")
        federated.await_job("waits", "Complete")
        assert len(federated.runs("waits")) == 1
        until("the others are cleared away", lambda: len(worker.api.items("Job", "federated")) == 1)
        set_source(fleet, worker.name, agent={})
        with taking_over(fleet, worker, team.fleet.launcher):
            pass
        await_activity(fleet, worker.name, "Active")
        goes_on_under_the_agent(federated, worker, "moves-to-the-agent", 1)
