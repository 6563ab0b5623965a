"""The kinds of job that have an operator, as the tests play them: a small CRD, a job, and what its status says."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from rig.cluster import Cluster
from rig.kube import API_VERSION, ApiError, Object, path_of
from rig.waiting import eventually

QUEUE = {"kueue.x-k8s.io/queue-name": "queue"}


def pod_template(name: str = "main") -> Object:
    """Of a pod that asks for one CPU."""
    container = {"name": name, "image": "busybox", "resources": {"requests": {"cpu": "1"}}}
    return {"spec": {"containers": [container]}}


def holds(*types: str) -> Object:
    return {"conditions": [{"type": name, "status": "True", "message": name} for name in types]}


def dig(value: Any, path: str) -> Any:
    """The member at a dotted path, or None."""
    for step in path.split("."):
        if isinstance(value, list):
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = (value or {}).get(step)
    return value


@dataclass
class Kind:
    name: str
    api_version: str
    spec: Object
    # By pod set: its pods, and where in the spec their node selector goes.
    pod_sets: dict[str, tuple[int, str]]
    running: Object
    stopped: Object
    succeeded: Object | None
    suspend: str = "suspend"
    managed_by: str | None = "managedBy"
    needs: list[Object] = field(default_factory=list)
    # What it shows between a failure and the next try that its operator makes by itself.
    retrying: list[Object] = field(default_factory=list)

    def __post_init__(self) -> None:
        API_VERSION[self.name] = self.api_version

    @property
    def job(self) -> str:
        return self.name.lower()

    def manifest(self, namespace: str) -> Object:
        metadata = {"name": self.job, "namespace": namespace, "labels": QUEUE}
        spec = self.spec | {"unknownToBerth": {"kept": [1]}}
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, "spec": spec}


def install(
    cluster: Cluster, kind: str, api_version: str, scope: str = "Namespaced", only: tuple[str, ...] = ()
) -> None:
    """Makes a CRD that takes any fields, or replaces one with it. With `only`, the spec's other fields are pruned."""
    API_VERSION[kind] = api_version
    group, version = api_version.split("/")
    plural = path_of(kind).rpartition("/")[2]
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    narrowed = {"properties": {"spec": {"type": "object", "properties": dict.fromkeys(only, anything)}}}
    schema = {"openAPIV3Schema": {"type": "object"} | anything | (narrowed if only else {})}
    served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [served]}
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    try:
        notes = {"api-approved.kubernetes.io": "unapproved, for tests"}  # a group under k8s.io must have one
        cluster.api.create(crd | {"metadata": {"name": f"{plural}.{group}", "annotations": notes}})
    except ApiError:  # it is installed already
        cluster.api.patch("CustomResourceDefinition", f"{plural}.{group}", "", {"spec": {"versions": [served]}})
    eventually(f"{cluster.name} serves {plural}", lambda: bool(cluster.api.request("GET", path_of(kind))))


def set_status(cluster: Cluster, kind: str, name: str, namespace: str, status: Object) -> None:
    def replace() -> bool:
        current = cluster.api.get(kind, name, namespace) or {}
        return bool(
            cluster.api.request("PUT", path_of(kind, namespace, name) + "/status", current | {"status": status})
        )

    eventually(f"{kind} {name} takes its status", replace)


def owned_by(obj: Object, owner: Object) -> Object:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}


def kubeflow(name: str, specs: str, *roles: str, version: str = "v1", has_managed_by: bool = True) -> Kind:
    return Kind(
        name,
        f"kubeflow.org/{version}",
        {specs: {role: {"replicas": n + 1, "template": pod_template()} for n, role in enumerate(roles)}},
        {role.lower(): (n + 1, f"{specs}.{role}.template.spec") for n, role in enumerate(roles)},
        holds("Running") | {"replicaStatuses": {roles[-1]: {"active": 1}}},
        holds("Suspended") | {"replicaStatuses": {roles[-1]: {"active": 0}}},
        holds("Succeeded"),
        retrying=[holds("Restarting") | {"replicaStatuses": {roles[-1]: {"failed": 1}}}],
        suspend="runPolicy.suspend",
        managed_by="runPolicy.managedBy" if has_managed_by else None,
    )


def ray_pod_sets(prefix: str) -> dict[str, tuple[int, str]]:
    return {
        "head": (1, f"{prefix}headGroupSpec.template.spec"),
        "crew": (4, f"{prefix}workerGroupSpecs.0.template.spec"),
    }


RAY_CLUSTER = {
    "headGroupSpec": {"template": pod_template()},
    "workerGroupSpecs": [{"groupName": "crew", "replicas": 2, "numOfHosts": 2, "template": pod_template()}],
}
TRAINER = "trainer.kubeflow.org/v1alpha1"
TRAINER_JOB = {
    "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
    "spec": {"template": pod_template("node")},
}
RUNTIME = {
    "apiVersion": TRAINER,
    "kind": "ClusterTrainingRuntime",
    "metadata": {"name": "torch"},
    "spec": {
        "mlPolicy": {"numNodes": 1, "torch": {}},
        "template": {"spec": {"replicatedJobs": [{"name": "node", "template": TRAINER_JOB}]}},
    },
}
WRAPPED = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"parallelism": 2, "template": pod_template()}}

JOB_SET = Kind(
    "JobSet",
    "jobset.x-k8s.io/v1alpha2",
    {"replicatedJobs": [{"name": "crew", "replicas": 2, "template": {"spec": WRAPPED["spec"]}}]},
    {"crew": (4, "replicatedJobs.0.template.spec.template.spec")},
    {"replicatedJobsStatus": [{"name": "crew", "active": 2, "ready": 2}]},
    {"replicatedJobsStatus": [{"name": "crew", "active": 0, "ready": 0, "suspended": 2}]},
    holds("Completed"),
    retrying=[{"restarts": 1, "replicatedJobsStatus": [{"name": "crew", "active": 0, "ready": 0}]}],
)
RAY_JOB = Kind(
    "RayJob",
    "ray.io/v1",
    {"shutdownAfterJobFinishes": True, "rayClusterSpec": RAY_CLUSTER},
    ray_pod_sets("rayClusterSpec.") | {"submitter": (1, "submitterPodTemplate.spec")},
    {"jobDeploymentStatus": "Running", "rayClusterStatus": {"state": "ready"}},
    {"jobDeploymentStatus": "Suspended"},
    {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"},
    retrying=[{"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}, {"jobDeploymentStatus": "Initializing"}],
)
RAY_SERVICE = Kind(
    "RayService",
    "ray.io/v1",
    {"serveConfigV2": "first", "rayClusterConfig": RAY_CLUSTER},
    ray_pod_sets("rayClusterConfig."),
    holds("Ready"),
    holds("Suspended"),
    None,
    suspend="rayClusterConfig.suspend",
)
KINDS = [
    JOB_SET,
    kubeflow("MPIJob", "mpiReplicaSpecs", "Launcher", "Worker", version="v2beta1"),
    kubeflow("PyTorchJob", "pytorchReplicaSpecs", "Master", "Worker"),
    kubeflow("TFJob", "tfReplicaSpecs", "Chief", "PS", "Worker"),
    kubeflow("XGBoostJob", "xgbReplicaSpecs", "Master", "Worker"),
    kubeflow("PaddleJob", "paddleReplicaSpecs", "Master", "Worker"),
    kubeflow("JAXJob", "jaxReplicaSpecs", "Worker"),
    kubeflow("MXJob", "mxReplicaSpecs", "Scheduler", "Server", "Worker", has_managed_by=False),
    Kind(
        "TrainJob",
        TRAINER,
        {"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 3}},
        {
            "node": (
                3,
                "runtimePatches.0.trainingRuntimeSpec.template.spec.replicatedJobs.0.template.spec.template.spec",
            )
        },
        {"jobsStatus": [{"name": "node", "active": 1, "ready": 1}]},
        {"jobsStatus": [{"name": "node", "active": 0, "ready": 0}]},
        holds("Complete"),
        needs=[RUNTIME],
    ),
    Kind("RayCluster", "ray.io/v1", RAY_CLUSTER, ray_pod_sets(""), {"state": "ready"}, {"state": "suspended"}, None),
    RAY_JOB,
    RAY_SERVICE,
    Kind(
        "AppWrapper",
        "workload.codeflare.dev/v1beta2",
        {"components": [{"template": {"apiVersion": "v1", "kind": "ConfigMap"}}, {"template": WRAPPED}]},
        {"appwrapper-0": (2, "components.1.podSetInfos.0")},
        holds("QuotaReserved", "ResourcesDeployed", "PodsReady") | {"phase": "Running"},
        {"phase": "Suspended"},
        {"phase": "Succeeded"},
    ),
    Kind(
        "SparkApplication",
        "sparkoperator.k8s.io/v1beta2",
        {"mode": "cluster", "nodeSelector": {"disk": "ssd"}, "driver": {"cores": 1}, "executor": {"instances": 2}},
        {"driver": (1, "driver"), "executor": (2, "executor")},
        {"applicationState": {"state": "RUNNING"}, "executorState": {"a": "RUNNING", "b": "RUNNING"}},
        {"applicationState": {"state": "SUSPENDED"}},
        {"applicationState": {"state": "COMPLETED"}},
        managed_by=None,
        retrying=[{"applicationState": {"state": name}} for name in ("FAILING", "PENDING_RERUN", "SUBMISSION_FAILED")],
    ),
    Kind(
        "Simulation",
        "example.com/v1",
        {"control": pod_template(), "solvers": [{"name": "fluid", "replicas": 3, "pod": pod_template()}]},
        {"control": (1, "control.spec"), "fluid": (3, "solvers.0.pod.spec")},
        {"runningPods": 4} | holds("Ready"),
        {"runningPods": 0},
        {"phase": "Done"},
        suspend="paused",
    ),
]
BY_NAME = {kind.name: kind for kind in KINDS}

# The worked example of docs/jobs.md.
SIMULATION = {
    "apiVersion": "example.com/v1",
    "kind": "Simulation",
    "suspend": "spec.paused",
    "managedBy": "spec.managedBy",
    "podSets": [
        {"name": "control", "template": "spec.control"},
        {"each": "spec.solvers", "nameFrom": "name", "template": "pod", "count": ["replicas"]},
    ],
    "status": {
        "succeeded": [{"fields": {"phase": ["Done"]}}],
        "failed": [{"condition": "Failed"}],
        "active": [{"positive": "runningPods"}],
        "ready": [{"condition": "Ready"}],
    },
}
EVERY_KIND = {
    "integrations": {
        "frameworks": ["batch/job", "pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"]
        + [f"{kind.api_version.partition('/')[0]}/{kind.job}" for kind in KINDS if kind.name != "Simulation"],
        "customKinds": [SIMULATION],
        "externalFrameworks": ["Pipeline.v1.example.com"],
    },
    "multiKueue": {"externalFrameworks": [{"name": "Pipeline.v1.example.com"}]},
}
