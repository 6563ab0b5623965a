"""What must hold on a cluster whose hub or agent is down."""

from . import manifests
from .cluster import NAMESPACE, Cluster, Object, holds
from .waiting import PATIENCE, wait_for


def stop(cluster: Cluster, program: str) -> None:
    cluster.kubectl("scale", "-n", NAMESPACE, f"deployment/{program}", "--replicas=0")
    wait_for(f"{program} to be gone", lambda: not cluster.pods_of(program))


def start(cluster: Cluster, program: str) -> None:
    cluster.kubectl("scale", "-n", NAMESPACE, f"deployment/{program}", "--replicas=1")


def assert_unqueued_work_runs(cluster: Cluster, *namespaces: str) -> None:
    for namespace in namespaces:
        cluster.create(manifests.server("Deployment", "web", namespace),
                       manifests.server("StatefulSet", "store", namespace),
                       manifests.pod("bare", namespace), manifests.job("chore", namespace))

    def has_run(namespace: str) -> bool:
        web, store, bare, chore = cluster.items("deployment/web", "statefulset/store", "pod/bare", "job/chore",
                                                "-n", namespace)
        return (all(each["status"].get("readyReplicas") == 1 for each in (web, store))
                and holds(bare, "Ready") and holds(chore, "Complete"))

    wait_for("unqueued work of each kind to run", lambda: all(map(has_run, namespaces)))


def assert_namespace_can_be_deleted(cluster: Cluster, seconds: float = PATIENCE) -> None:
    cluster.kubectl("create", "namespace", "passing")
    cluster.kubectl("create", "configmap", "content", "-n", "passing")
    cluster.kubectl("delete", "namespace", "passing", "--wait=false")

    def is_gone() -> bool:
        return not cluster.kubectl("get", "namespace", "passing", "--ignore-not-found")

    wait_for("a deleted namespace to be gone", is_gone, seconds)


def assert_refused_by_berth(cluster: Cluster, item: Object) -> None:
    outcome = cluster.try_to_create(item)
    assert outcome.code != 0 and "berth" in outcome.stderr.lower(), str(outcome)
