"""Stand-ins for operators. Each does to pods and statuses what the real controller does, when a test tells it to."""

from __future__ import annotations

import contextlib

from rig.cluster import STOP_SECONDS, Cluster
from rig.kinds import Kind, dig, holds, owned_by, pod_template, set_status
from rig.kube import ApiError, Object, condition, path_of
from rig.waiting import until


class Operator:
    """For the one job of that kind in a namespace. With `has_slow_pods`, a deleted pod runs until `let_pods_exit`."""

    def __init__(self, cluster: Cluster, kind: Kind, namespace: str, has_slow_pods: bool = False) -> None:
        self.cluster, self.kind, self.namespace = cluster, kind, namespace
        self._notes = {STOP_SECONDS: "600"} if has_slow_pods else {}
        self._pods: list[str] = []
        self._starts = 0

    def job(self) -> Object:
        return self.cluster.api.get(self.kind.name, self.kind.job, self.namespace) or {}

    def show(self, status: Object) -> None:
        set_status(self.cluster, self.kind.name, self.kind.job, self.namespace, status)

    def start(self) -> None:
        """Makes the job's pods, with the labels that its templates have now, and shows them running."""
        job = self.job()
        self._starts += 1
        self._pods = []
        for pod_set, (count, place) in self.kind.pod_sets.items():
            fields = dig(job["spec"], place)
            metadata = dig(job["spec"], place.removesuffix("spec") + "metadata") if place.endswith("spec") else fields
            spec = {"containers": fields["containers"]} if "containers" in fields else pod_template()["spec"]
            for index in range(count):
                self._pods.append(f"{self.kind.job}-{pod_set}-{index}-{self._starts}")
                own = {"name": self._pods[-1], "namespace": self.namespace, "annotations": self._notes}
                pod = {"apiVersion": "v1", "kind": "Pod", "metadata": own | {"labels": metadata["labels"]}}
                self.cluster.api.create(owned_by(pod | {"spec": spec}, job))
        for name in self._pods:
            until(f"{name} is ready", lambda: condition(self.cluster.api.get("Pod", name, self.namespace), "Ready"))
        self.show(self.kind.running)

    def stop(self) -> None:
        """No operator's counters include terminating pods, so the job shows as stopped while its pods still run."""
        self._delete_pods()
        self.show(self.kind.stopped)

    def retry(self) -> None:
        """Gives the pods up, and goes through the states that come before another `start`."""
        self._delete_pods()
        for status in self.kind.retrying:
            self.show(status)

    def succeed(self) -> None:
        """Kubeflow's operators leave the pods that still run, unless the job has a cleanPodPolicy."""
        assert self.kind.succeeded is not None, f"a {self.kind.name} never ends"
        policy = dig(self.job(), "spec.runPolicy.cleanPodPolicy")
        if not self.kind.api_version.startswith("kubeflow.org/") or policy in ("Running", "All"):
            self._delete_pods()
        self.show(self.kind.succeeded)

    def let_pods_exit(self) -> None:
        for run in list(self.cluster.runs.values()):
            if run.namespace == self.namespace and run.pod in self._pods:
                self.cluster.end(run, "Failed")
                self.cluster.api.request("DELETE", path_of("Pod", self.namespace, run.pod), {"gracePeriodSeconds": 0})

    def _delete_pods(self) -> None:
        for name in self._pods:
            with contextlib.suppress(ApiError):  # it has gone with its job
                self.cluster.api.delete("Pod", name, self.namespace)


class JobSetOperator(Operator):
    """Makes real Jobs, stage by stage, and counts them. Its replicated jobs may depend on the completion of others."""

    def reconcile(self) -> None:
        job_set = self.job()
        if not job_set or condition(job_set, "Completed"):
            return
        parts, is_suspended = job_set["spec"]["replicatedJobs"], job_set["spec"]["suspend"]
        is_complete: dict[str, bool] = {}
        rows = []
        for part in parts:
            is_due = not is_suspended and all(is_complete[earlier["name"]] for earlier in part.get("dependsOn", []))
            row = dict.fromkeys(("active", "ready", "succeeded"), 0)
            for index in range(part["replicas"]):
                job = self._sync_job(job_set, part, f"{self.kind.job}-{part['name']}-{index}", is_due)
                status = job.get("status", {})
                if condition(job, "Complete"):
                    row["succeeded"] += 1
                elif job:
                    row["active"] += status.get("active", 0) > 0
                    row["ready"] += status.get("ready", 0) + status.get("succeeded", 0) >= job["spec"]["parallelism"]
            is_complete[part["name"]] = row["succeeded"] == part["replicas"]
            rows.append({"name": part["name"], **row})
        status = {"replicatedJobsStatus": rows} | (holds("Completed") if all(is_complete.values()) else {})
        if status != job_set.get("status"):
            self.show(status)

    def _sync_job(self, job_set: Object, part: Object, name: str, is_due: bool) -> Object:
        """Gives nothing for a Job that is yet to be made."""
        api, is_suspended = self.cluster.api, job_set["spec"]["suspend"]
        job = api.get("Job", name, self.namespace)
        if job is None:
            made = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": self.namespace}}
            return api.create(owned_by(made | {"spec": part["template"]["spec"]}, job_set)) if is_due else {}
        if job["spec"]["suspend"] != is_suspended and not condition(job, "Complete"):
            api.patch("Job", name, self.namespace, {"spec": {"suspend": is_suspended}})
        return job
