"""A GPU lab: two workers that follow their Nodes, with the real kube-scheduler. A pod runs once it is bound."""

from __future__ import annotations

import contextlib
import time

from rig.cluster import Cluster, Run
from rig.fleet import Fleet, manifest
from rig.kube import ApiError, Object, path_of
from rig.waiting import until

GPU = "nvidia.com/gpu"
PRODUCT = "nvidia.com/gpu.product"
# Each has 8 GPUs, of the model that its first letter stands for.
NODES = {"worker1": ["h1", "h2", "h3", "h4"], "worker2": ["a1", "a2", "h5"]}
MODELS = {"h": "H100", "a": "A100"}
MISSING_IMAGE = "no-such-image"


def add_node(cluster: Cluster, name: str, labels: Object, resources: Object, taints: list[Object]) -> None:
    status = {"allocatable": resources, "capacity": resources, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": name, "labels": labels | {"kubernetes.io/hostname": name}}
    cluster.api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
    # The API server taints a new node as not ready, and no controller here takes that off.
    cluster.api.patch("Node", name, "", {"spec": {"taints": taints}})


class ScheduledCluster(Cluster):
    def _spawn(self, program: str, **flags: object) -> None:
        if program == "kube-controller-manager":
            super()._spawn("kube-scheduler", kubeconfig=flags["kubeconfig"], secure_port=0, leader_elect="false")
        super()._spawn(program, **flags)

    def _on_pod(self, event: str, pod: Object) -> None:
        meta = pod["metadata"]
        if "nodeName" not in pod["spec"]:
            return
        if event == "DELETED" or "deletionTimestamp" in meta:
            run = self.runs.get(meta["uid"]) or Run(self.name, meta["namespace"], "", meta["name"], time.monotonic())
            if event == "DELETED":
                run.end = run.end or time.monotonic()
            elif not run.is_stopping:
                run.is_stopping = True
                self._kubelet.submit(self._remove, run, pod["status"]["phase"])
        elif pod["spec"]["containers"][0]["image"] != MISSING_IMAGE:
            super()._on_pod(event, pod)
        elif "containerStatuses" not in pod["status"]:
            state = {"name": "main", "image": MISSING_IMAGE, "imageID": "", "ready": False, "restartCount": 0,
                     "state": {"waiting": {"reason": "ImagePullBackOff"}}}
            path = path_of("Pod", meta["namespace"], meta["name"]) + "/status"
            self._kubelet.submit(self.api.request, "PATCH", path, {"status": {"containerStatuses": [state]}},
                                 patch="strategic-merge")

    def _remove(self, run: Run, phase: str) -> None:
        if phase not in ("Succeeded", "Failed"):
            self.end(run, "Failed")
        with contextlib.suppress(ApiError):
            self.api.request("DELETE", path_of("Pod", run.namespace, run.pod), {"gracePeriodSeconds": 0})


class Lab(Fleet):
    worker_type = ScheduledCluster
    # More of the agents' chart, from their next installation on.
    values: list[str] = []

    def start(self) -> None:
        super().start()
        for model in MODELS.values():
            self.ensure(self.manager, manifest("ResourceFlavor", model.lower(), {"nodeLabels": {PRODUCT: model}}))
        for worker in self.workers:
            add_node(worker, "plain", {}, {"cpu": 16, "memory": "64Gi", "pods": 110}, [])
            for name in NODES[worker.name]:
                add_node(worker, name, {PRODUCT: MODELS[name[0]]}, {"cpu": 96, "memory": "1Ti", "pods": 110, GPU: 8},
                         [{"key": GPU, "value": "present", "effect": "NoSchedule"}])
        until("the hub knows all GPUs", lambda: self._count_gpus() == 8 * sum(map(len, NODES.values())))

    def launch(self, cluster: Cluster) -> None:
        if cluster is not self.manager:
            (cluster.folder / "state").mkdir(exist_ok=True)
            values = ["teams.clusterQueue=fleet", "teams.followNodes=true", *self.values]
            (cluster.folder / "state" / "more-values").write_text("\n".join(values))
        super().launch(cluster)

    def empty_nodes(self) -> None:
        for job in self.manager.api.items("Job"):
            self.manager.api.delete("Job", job["metadata"]["name"], job["metadata"]["namespace"])
        for worker in self.workers:
            for pod in worker.api.items("Pod", "kube-system"):
                worker.api.delete("Pod", pod["metadata"]["name"], "kube-system")
        until("the nodes are empty", lambda: all(pod["metadata"]["namespace"] == "berth-system"
                                                 for worker in self.workers for pod in worker.api.items("Pod")), 120)

    def _count_gpus(self) -> int:
        return sum(int(quota["total"]) for cluster in self.manager.api.items("MultiKueueCluster")
                   for quota in cluster.get("status", {}).get("load", {}).get("quota", []) if quota["resource"] == GPU)
