"""ProvisioningRequest admission checks, with the tests playing Cluster Autoscaler."""

from __future__ import annotations

import pytest

from rig.fleet import manifest
from rig.kube import Object, condition
from rig.node_pool import RACK, Pool, rack_job
from rig.team import Team, checks
from rig.waiting import consistently, eventually

pytestmark = pytest.mark.side_by_side

OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "provisioningrequests.autoscaling.x-k8s.io"},
    "spec": {
        "group": "autoscaling.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "ProvisioningRequest", "plural": "provisioningrequests"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": OPEN},
            }
        ],
    },
}


def await_request(pool: Pool, attempt: int) -> Object:
    def only_request() -> Object | None:
        found = pool.api.items("ProvisioningRequest", pool.team.name)
        return found[0] if len(found) == 1 and found[0]["metadata"]["name"].endswith(f"-{attempt}") else None

    return eventually(f"request {attempt} is the only one", only_request, 60)


def answer(pool: Pool, request: Object, kind: str) -> None:
    conditions = [{"type": kind, "status": "True", "message": f"the test says {kind}"}]
    status = {"conditions": conditions, "provisioningClassDetails": {"Rack": "b"}}
    pool.api.patch("ProvisioningRequest", request["metadata"]["name"], pool.team.name, {"status": status})


def provisions(pool: Pool) -> None:
    """The definition comes late, the first request fails, and the second brings nodes that are later taken back."""
    team, fleet, api = pool.team, pool.team.fleet, pool.api
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": team.name}
    check = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters}
    fleet.ensure(pool.cluster, manifest("AdmissionCheck", team.name, check))
    eventually("the check has a status", lambda: "status" in (api.get("AdmissionCheck", team.name) or {}))
    shown = (api.get("AdmissionCheck", team.name) or {})["status"]
    assert [(c["status"], c["reason"]) for c in shown["conditions"]] == [("False", "BadParametersRef")]
    config = {
        "provisioningClassName": "atomic.example.com",
        "parameters": {"zone": "a"},
        "managedResources": ["cpu"],
        "retryStrategy": {"backoffLimitCount": 1, "backoffBaseSeconds": 2},
        "podSetUpdates": {"nodeSelector": [{"key": RACK, "valueFromProvisioningClassDetail": "Rack"}]},
    }
    fleet.ensure(pool.cluster, manifest("ProvisioningRequestConfig", team.name, config))
    pool.add("a1", 2)
    pool.queues(checks(team.name))

    job = rack_job(team, "a", 2)
    job["metadata"]["annotations"] = {"provreq.kueue.x-k8s.io/spot": "yes"}
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "1.5"}
    team.manager.create(job)
    eventually("the missing definition is reported", lambda: pool.events("FailedCreate"))
    workload = eventually("it has a Workload there", lambda: api.items("Workload", team.name))[0]["metadata"]["name"]
    planted = {"name": f"ppt-{workload}-{team.name}-2-main", "namespace": team.name}
    greedy = {"containers": [{"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "64"}}}]}
    api.create({"apiVersion": "v1", "kind": "PodTemplate", "metadata": planted, "template": {"spec": greedy}})
    fleet.ensure(pool.cluster, DEFINITION)

    answer(pool, await_request(pool, 1), "Failed")
    request = await_request(pool, 2)
    assert request["spec"]["parameters"] == {"zone": "a", "spot": "yes"}
    assert request["spec"]["podSets"] == [{"count": 2, "podTemplateRef": {"name": planted["name"]}}]
    pod = (api.get("PodTemplate", planted["name"], team.name) or {})["template"]["spec"]
    assert pod["containers"][0]["resources"]["requests"]["cpu"] == "1", "the planted template was adopted"
    assert pod["nodeSelector"] == {"pool": team.name}

    answer(pool, request, "Provisioned")
    eventually("it waits for the nodes to join", lambda: pool.events("SecondPassFailed"))
    consistently("nothing runs yet", lambda: not team.runs("a"), 1)
    pool.add("b1", 1)
    pool.add("b2", 1)
    pool.await_places("a", "b1", "b2")
    notes = pool.pods("a")[0]["metadata"]["annotations"]
    assert notes["autoscaling.x-k8s.io/consume-provisioning-request"] == request["metadata"]["name"]

    answer(pool, request, "CapacityRevoked")
    eventually("its pods are stopped", lambda: not team.running("a"))


def await_clean_up(pool: Pool) -> None:
    # The garbage collector learns of a new kind within 30 s.
    kinds = ("ProvisioningRequest", "PodTemplate")
    eventually("nothing is left", lambda: not any(pool.api.items(kind, pool.team.name) for kind in kinds), 90)


def test_provisions_locally(team: Team) -> None:
    pool = Pool(team, team.fleet.manager)
    provisions(pool)
    eventually("the Workload is deactivated", lambda: team.workload("a")["spec"]["active"] is False)
    assert condition(team.workload("a"), "Evicted")
    await_clean_up(pool)


def test_provisions_on_a_worker(team: Team) -> None:
    pool = Pool(team, team.fleet.workers[0])
    provisions(pool)
    await_request(pool, 1)  # the hub offers the job again
    team.manager.delete("Job", "a", team.name)
    await_clean_up(pool)
