"""Small workloads that run busybox."""

from .cluster import Object

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
FOREVER = "exec sleep inf"


def pod_spec(script: str, restart: str, cpu: str = "10m") -> Object:
    container = {"name": "main", "image": "busybox", "command": ["sh", "-c", script],
                 "resources": {"requests": {"cpu": cpu, "memory": "16Mi"}}}
    return {"restartPolicy": restart, "terminationGracePeriodSeconds": 1, "containers": [container]}


def pod(name: str, namespace: str) -> Object:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
            "spec": pod_spec(FOREVER, "Never")}


def job(name: str, namespace: str, script: str = "true", *, queue: str = "", pods: int = 1, cpu: str = "10m",
        priority_class: str = "") -> Object:
    spec = pod_spec(script, "Never", cpu) | ({"priorityClassName": priority_class} if priority_class else {})
    return {"apiVersion": "batch/v1", "kind": "Job",
            "metadata": {"name": name, "namespace": namespace, "labels": {QUEUE_LABEL: queue} if queue else {}},
            "spec": {"parallelism": pods, "completions": pods, "template": {"spec": spec}}}


def server(kind: str, name: str, namespace: str) -> Object:
    """A Deployment or a StatefulSet."""
    labels = {"app": name}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace},
            "spec": {"selector": {"matchLabels": labels},
                     "template": {"metadata": {"labels": labels}, "spec": pod_spec(FOREVER, "Always")}}}
