"""Submits a Job to Berth with the Kubernetes client, and waits for its result. See docs/researchers.md."""

import sys
import time

from kubernetes import client, config

config.load_kube_config()  # The manager's.
namespace = config.list_kube_config_contexts()[1]["context"].get("namespace", "default")

container = {"name": "main", "image": "busybox", "command": ["echo", "trained"],
             "resources": {"limits": {"nvidia.com/gpu": 1}}}
job = client.BatchV1Api().create_namespaced_job(namespace, {
    "metadata": {"generateName": "from-python-",
                 "labels": {"kueue.x-k8s.io/queue-name": "default", "kueue.x-k8s.io/max-exec-time-seconds": "3600"}},
    "spec": {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}})
print("submitted", job.metadata.name)


def result() -> str:
    """Empty while there is none. It asks the Workload, since a Job at its run limit is merely suspended."""
    workloads = client.CustomObjectsApi().list_namespaced_custom_object(
        "kueue.x-k8s.io", "v1beta2", namespace, "workloads",
        label_selector=f"kueue.x-k8s.io/job-uid={job.metadata.uid}")
    for workload in workloads["items"]:
        status = workload.get("status", {})
        if status.get("phase") in ("Finished", "Inactive"):
            return str(status["reason"])
    return ""


while not (outcome := result()):
    time.sleep(2)
print(outcome)
sys.exit(0 if outcome == "Succeeded" else 1)
