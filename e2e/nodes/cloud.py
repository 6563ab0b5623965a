"""Stand-ins for what a cluster's provider adds to Kubernetes: volumes, load balancers and assigned user IDs."""

import json

from .cluster import NAMESPACE, Cluster, Object
from .rig import HERE
from .waiting import wait_for

HUB_HOST = "berth.test"
# assigned-ids.yaml has it too.
ASSIGNED_ID = 1000680000


def default_class(provisioner: str) -> Object:
    return {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
            "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}


def add_provisioner(cluster: Cluster, *after: str) -> None:
    """Gives the cluster kind's way of making volumes. The provisioner begins once the objects `after` exist."""
    cluster.create(default_class("rancher.io/local-path"),
                   {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "local-path-storage"}})
    start = "".join(f"until kubectl wait --for=create {each} 2>/dev/null; do sleep 1; done\n" for each in after)
    cluster.start_daemon("provisioner", start + (HERE / "provisioner").read_text())


def add_disk(cluster: Cluster, source: str = "local") -> None:
    """Adds a default class with one volume, which root owns as it does a new disk.

    The kubelet hands a `local` volume to a pod's fsGroup, and leaves a `hostPath` as it is.
    """
    cluster.rig.call("in", cluster.name, "mkdir", "--mode=755", "/var/disk")
    here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [cluster.name]}
    cluster.create(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"},
         "spec": {"storageClassName": "standard", "capacity": {"storage": "1Ti"}, "accessModes": ["ReadWriteOnce"],
                  source: {"path": "/var/disk"},
                  "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}}}},
        default_class("kubernetes.io/no-provisioner"))


def add_load_balancer(cluster: Cluster) -> None:
    """Gives the hub's Service, once it exists, the address to which HUB_HOST leads."""
    status = json.dumps({"status": {"loadBalancer": {"ingress": [{"ip": f"10.78.0.{cluster.number}"}]}}})
    service = f"--namespace {NAMESPACE} service/berth-hub"
    cluster.start_daemon("balancer", f"""
        until kubectl wait --for=create {service} && kubectl patch {service} --subresource status --patch '{status}'
        do sleep 1; done""")


def assign_user_ids(cluster: Cluster) -> None:
    """Makes the cluster treat Berth's pods as OpenShift does."""
    cluster.kubectl("create", "--filename", str(HERE / "assigned-ids.yaml"))
    cluster.kubectl("create", "namespace", "assigned-ids")
    cluster.wait_for_account("assigned-ids")

    def try_pod(context: Object) -> str:
        outcome = cluster.try_to_create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial", "namespace": "assigned-ids"},
             "spec": {"securityContext": context, "containers": [{"name": "main", "image": "busybox"}]}}, dry_run=True)
        return outcome.stdout + outcome.stderr

    wait_for("IDs to be assigned", lambda: f'"runAsUser": {ASSIGNED_ID}' in try_pod({}))
    wait_for("other IDs to be refused", lambda: "must be in the ranges" in try_pod({"runAsUser": 65532}))
    wait_for("OpenShift's API", lambda: "security.openshift.io/v1" in cluster.kubectl("api-versions"))
