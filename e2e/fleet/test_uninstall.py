"""`berthctl uninstall`, on a cluster whose agent has already gone."""

import json

from rig.commands import run
from rig.fleet import manifest
from rig.kinds import QUEUE, pod_template
from rig.paths import BERTHCTL
from rig.team import Team
from rig.waiting import until

KINDS = "pods,jobs,workloads,clusterqueues,resourceflavors,topologies"
GATES = "kueue.x-k8s.io/admission,kueue.x-k8s.io/topology"


def test_uninstalling_leaves_nothing_that_holds_a_namespace_or_a_pod(team):
    with team.fleet.another(1, {"integrations": {"frameworks": ["batch/job", "pod"]}}) as fleet:
        team, worker = Team(fleet, "leaving"), fleet.workers[0]
        team.queues(1, [1])
        team.submit("copy")
        team.await_running("copy")
        metadata = {"name": "gated", "namespace": team.name, "labels": dict(QUEUE), "finalizers": ["example.com/own"]}
        spec = pod_template()["spec"] | {"schedulingGates": [{"name": "example.com/own"}]}
        worker.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        fleet.ensure(worker, manifest("Topology", "racks", {"levels": [{"nodeLabel": "rack"}]}))
        until("the pod has a Workload", lambda: worker.api.items("Workload", team.name))
        fleet.stop_cleanly(worker)
        run(worker, "helm", "uninstall", "berth-agent", "--namespace=berth-system")

        def marks():
            items = json.loads(run(worker, "kubectl", "get", KINDS, "-A", "-o", "json"))["items"]
            finalizers = {name for one in items for name in one["metadata"].get("finalizers", [])}
            return finalizers | {gate["name"] for one in items for gate in one["spec"].get("schedulingGates", [])}

        before = marks()
        rows = [line.split() for line in run(worker, BERTHCTL, "uninstall").splitlines()]
        assert ["Job", team.name, "copy", "berth.dev/result"] in rows
        assert ["Pod", team.name, "gated", "kueue.x-k8s.io/managed", GATES] in rows
        assert ["ClusterQueue", team.name, "kueue.x-k8s.io/resource-in-use"] in rows
        refusal = run(worker, BERTHCTL, "uninstall", "--yes", succeeds=False)
        assert "jobs still run" in refusal and f"Pod {team.name}/copy-" in refusal and marks() == before

        run(worker, BERTHCTL, "uninstall", "--yes", "--force")
        assert marks() == {"example.com/own", "batch.kubernetes.io/job-tracking"}
        assert len(team.running("copy")) == 1
        assert "there is nothing to do" in run(worker, BERTHCTL, "uninstall")
        worker.api.patch("Pod", "gated", team.name, {"metadata": {"finalizers": []}})
        worker.api.delete("Namespace", team.name)
        until("the namespace is gone", lambda: worker.api.get("Namespace", team.name) is None, 120)
