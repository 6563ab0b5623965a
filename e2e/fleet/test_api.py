"""Validation, conversion and status of Kueue's objects."""

from __future__ import annotations

import pytest

from rig.fleet import CHECK, manifest
from rig.kube import ApiError
from rig.team import Team, cpu_quota
from rig.waiting import eventually

pytestmark = pytest.mark.side_by_side


def test_refuses_an_invalid_cluster_queue(team: Team) -> None:
    spec = cpu_quota(4)
    spec["resourceGroups"][0]["coveredResources"].append("memory")
    try:
        team.manager.create(manifest("ClusterQueue", team.name, spec))
    except ApiError as error:
        assert error.status < 500 and "spec.resourceGroups[0]" in error.body, str(error)
    else:
        raise AssertionError("a flavor without quota for a covered resource was accepted")


def test_serves_v1beta1(team: Team) -> None:
    spec = cpu_quota(4) | {"cohort": "research", "admissionChecks": ["federation"]}
    team.manager.create(manifest("ClusterQueue", team.name, spec) | {"apiVersion": "kueue.x-k8s.io/v1beta1"})
    converted = (team.manager.get("ClusterQueue", team.name) or {})["spec"]
    assert converted["cohortName"] == "research"
    assert converted["admissionChecksStrategy"]["admissionChecks"][0]["name"] == "federation"


def test_status_tracks_generation(team: Team) -> None:
    def is_current(kind: str, name: str) -> bool:
        obj = team.manager.get(kind, name) or {}
        conditions = obj.get("status", {}).get("conditions", [])
        seen = [c.get("observedGeneration") for c in conditions if c["type"] == "Active"]
        return seen == [obj["metadata"]["generation"]]

    assert is_current("MultiKueueCluster", "worker1")
    team.manager.create(manifest("MultiKueueConfig", team.name, {"clusters": ["worker1"]}))
    spec = (team.manager.get("AdmissionCheck", CHECK) or {})["spec"]
    team.manager.create(manifest("AdmissionCheck", team.name, spec))
    eventually("the new check has a status", lambda: is_current("AdmissionCheck", team.name))
    team.manager.patch("AdmissionCheck", team.name, "", {"spec": {"parameters": {"name": team.name}}})
    eventually("a healthy edit is acknowledged", lambda: is_current("AdmissionCheck", team.name), 10)
