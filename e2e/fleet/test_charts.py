"""The charts' options, upgrades and removal, on a real API server."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.commands import WITH_IMAGE, run
from rig.kube import KUEUE_RESOURCES, ApiError, Object, condition
from rig.paths import CHARTS
from rig.team import Team
from rig.waiting import eventually

EVERYTHING = (
    "replicas=2,networkPolicy.enabled=true,certManager.webhooks=true,certManager.link=true,"
    "certManager.issuerRef.name=fleet-ca,networkPolicy.webhookFrom[0].ipBlock.cidr=10.0.0.0/8"
)
OPTIONS = {
    "berth-hub": [
        "",
        "home=embedded,notificationSecrets={slack,pipeline}",
        f"{EVERYTHING},postgres.secret=db,postgres.tlsSecret=db-tls,advertise=10.0.0.1:8443",
        "externalURL=https://berth.example.com,ingress.enabled=true,ingress.tlsSecret=web,oidc.clientID=berth,"
        "oidc.issuer=https://login.example.com,oidc.clientSecret=client,oidc.caConfigMap=ca,oidc.impersonate=true",
    ],
    "berth-agent": ["", f"{EVERYTHING},hub.address=hub:8443,certManager.clusterName=east"],
}
#: What has been added to values.yaml since the first release.
LATER_VALUES = (
    "home maxJobs replicas postgres allowCarry kubeconfigs visibility monitoring podDisruptionBudget "
    "networkPolicy certManager historyRetention checkReferences teams keepEvidence proxy historySize podSecurityContext"
    " oidc ingress"
).split()


def template(cluster: Cluster, chart: Path, *flags: str, succeeds: bool = True) -> str:
    printed = run(cluster, "helm", "template", "x", chart, WITH_IMAGE, *flags, succeeds=succeeds)
    return printed.partition("level=INFO")[0] if succeeds else printed


def rendered(cluster: Cluster, chart: Path, namespace: str, values: str) -> list[Object]:
    """As the API server would store them, but for CRDs and the kinds of cert-manager."""
    text = template(cluster, chart, f"--namespace={namespace}", f"--set=crds.install=false,{values}")
    documents = [one for one in text.split("\n---\n") if "apiVersion: cert-manager.io" not in one]
    # Under their own names these would be merged into the installed ones.
    documents = [
        one.replace("\n  name: berth-", "\n  name: other-", 1) if "WebhookConfiguration\nmetadata" in one else one
        for one in documents
    ]
    stored = run(
        cluster,
        "kubectl",
        "apply",
        "--dry-run=server",
        "--server-side",
        "--force-conflicts",
        "-o",
        "json",
        "--warnings-as-errors",
        "-f",
        "-",
        given="\n---\n".join(documents),
    )
    return list(json.loads(stored)["items"])


@pytest.mark.side_by_side
def test_the_pods_pass_the_restricted_level_with_every_option(team: Team) -> None:
    cluster = team.fleet.manager
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    cluster.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.name, "labels": labels}})

    def create_pod(spec: Object) -> None:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}
        cluster.api.request("POST", f"/api/v1/namespaces/{team.name}/pods?dryRun=All", pod)

    for chart, choices in OPTIONS.items():
        run(cluster, "kubectl", "create", "serviceaccount", chart, "-n", team.name)
        for values in choices:
            found = rendered(cluster, CHARTS / chart, team.name, values)
            objects = {one["kind"]: one for one in found}
            deployments = {one["metadata"]["name"]: one["spec"] for one in found if one["kind"] == "Deployment"}
            for deployment in deployments.values():
                spec = deployment["template"]["spec"]
                create_pod(spec | {"serviceAccountName": chart})
            is_full = values.startswith(EVERYTHING)
            assert ("NetworkPolicy" in objects, "PodDisruptionBudget" in objects) == (is_full, is_full)
            rolls = is_full or chart == "berth-agent"
            assert deployments[chart]["strategy"]["type"] == ("RollingUpdate" if rolls else "Recreate")
            if is_full:
                notes = objects["MutatingWebhookConfiguration"]["metadata"]["annotations"]
                assert notes["cert-manager.io/inject-ca-from"] == f"{team.name}/{chart}-webhook"
                assert "certDir: /etc/berth/webhook-tls" in template(cluster, CHARTS / chart, f"--set={values}")
    try:
        create_pod(spec | {"securityContext": {}})
    except ApiError as error:
        assert "violates PodSecurity" in error.body, error
    else:
        raise AssertionError("the level is not enforced")
    for values, why in (
        ("replicas=2", "need postgres.secret"),
        ("certManager.link=true", "needs certManager.issuerRef"),
        ("replicas=2,postgres.secret=db,config.leaderElection.leaderElect=false", "leaderElect"),
    ):
        assert why in template(cluster, CHARTS / "berth-hub", f"--set={values}", succeeds=False)


@pytest.mark.side_by_side
def test_the_first_releases_values_give_the_same_objects(team: Team) -> None:
    """`helm upgrade --reuse-values` has only the defaults of the chart before."""
    cluster = team.fleet.manager
    for chart in OPTIONS:
        old = cluster.folder / chart
        shutil.copytree(CHARTS / chart, old)
        kept, is_later = [], False
        for line in (old / "values.yaml").read_text().splitlines():
            is_later = line.partition(":")[0] in LATER_VALUES if line[:1].isalpha() else is_later
            kept += [] if is_later else [line]
        (old / "values.yaml").write_text("\n".join(kept))
        texts = [template(cluster, path) for path in (old, CHARTS / chart)]
        assert "networkPolicy:" not in kept and texts[0] == texts[1]


def test_uninstalling_deletes_nothing_of_the_users(team: Team) -> None:
    fleet = team.fleet
    team.queues(1, [1, 0])
    team.submit("runs")
    worker = team.await_running("runs")
    team.submit("waits")
    team.workload("waits")

    def objects(cluster: Cluster) -> set[str]:
        kinds = [f"{kind}.kueue.x-k8s.io" for kind in KUEUE_RESOURCES if kind != "workloads"]
        found = [
            json.loads(run(cluster, "kubectl", "get", ",".join(names), where, "-o", "json"))["items"]
            for names, where in (
                (kinds, "--all-namespaces"),
                (["jobs", "workloads", "pods"], f"--namespace={team.name}"),
            )
        ]
        return {one["metadata"]["uid"] for one in found[0] + found[1] if "deletionTimestamp" not in one["metadata"]}

    for cluster, chart, key in (
        (fleet.manager, "berth-hub", "berth-hub-ca"),
        (worker, "berth-agent", "berth-agent-identity"),
    ):
        before = objects(cluster)
        fleet.stop_cleanly(cluster)
        try:
            run(cluster, "helm", "uninstall", chart, "--namespace=berth-system")
            assert objects(cluster) >= before and cluster.api.get("Secret", key, "berth-system")
        finally:
            fleet.reinstall(cluster)
    assert team.manager.get("PersistentVolumeClaim", "berth-hub", "berth-system")
    fleet.restore()
    team.end("runs")
    eventually(
        "the first job is Complete", lambda: condition(team.manager.get("Job", "runs", team.name), "Complete"), 60
    )
    team.await_running("waits", seconds=60)
    assert len(team.runs("runs")) == 1
