"""While a hub or an agent is down, its cluster refuses what Berth would have queued, and nothing else."""

import pytest

from rig.fleet import manifest
from rig.kinds import dig, pod_template
from rig.kube import ApiError, path_of
from rig.team import CHECK, checks, cpu_quota
from rig.waiting import eventually, until

QUEUE_NAME = "kueue.x-k8s.io/queue-name"
MADE_BY_AGENT = {"app.kubernetes.io/managed-by": "berth-agent"}


def owner(api_version, kind):
    reference = {"apiVersion": api_version, "kind": kind, "name": "owner", "uid": "1", "controller": True}
    return {"ownerReferences": [reference]}


def objects_in(namespace):
    """One of each sort that the webhooks and the policy tell apart, by a name that says which."""
    template = pod_template()
    served = {"selector": {"matchLabels": {"a": "b"}}, "template": template | {"metadata": {"labels": {"a": "b"}}}}
    job = {"template": {"spec": template["spec"] | {"restartPolicy": "Never"}}}
    kinds = {
        "job": ("batch/v1", "Job", job),
        "pod": ("v1", "Pod", template["spec"]),
        "deployment": ("apps/v1", "Deployment", served),
        "statefulset": ("apps/v1", "StatefulSet", served),
    }
    sorts = {word: (word, {}) for word in kinds}
    sorts |= {f"labelled-{word}": (word, {"labels": {QUEUE_NAME: "default"}}) for word in kinds}
    sorts |= {
        "cron-job": ("job", owner("batch/v1", "CronJob")),
        "replica-pod": ("pod", owner("apps/v1", "ReplicaSet")),
        "daemon-pod": ("pod", owner("apps/v1", "DaemonSet")),
        "job-pod": ("pod", owner("batch/v1", "Job")),
    }
    for name, (word, metadata) in sorts.items():
        api_version, kind, spec = kinds[word]
        metadata = metadata | {"name": name, "namespace": namespace}
        yield name, {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def try_creating(cluster, one):
    """As it would be stored, or None if it is refused for want of Berth."""
    try:
        return cluster.api.request("POST", path_of(one["kind"], one["metadata"]["namespace"]) + "?dryRun=All", one)
    except ApiError as error:
        assert "failed calling webhook" in error.body or "did not answer to queue it" in error.body, error
        return None


def queued_in(cluster, namespace):
    stored = {name: try_creating(cluster, one) for name, one in objects_in(namespace)}
    assert all(stored.values()), f"refused while Berth is up: {[name for name in stored if not stored[name]]}"
    return {
        name
        for name, one in stored.items()
        if QUEUE_NAME in one["metadata"].get("labels", {}) or one["spec"].get("suspend")
    }


def refused_in(cluster, namespace):
    return {name for name, one in objects_in(namespace) if not try_creating(cluster, one)}


def make_namespace(team, cluster, name, labels=None):
    metadata = {"name": f"{team.name[:40].strip('-')}-{name}", "labels": labels or {}}
    team.fleet.ensure(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    return metadata["name"]


def with_default_queue(team, cluster, name, spec, labels=None):
    namespace = make_namespace(team, cluster, name)
    team.fleet.ensure(cluster, manifest("ClusterQueue", namespace, {"namespaceSelector": {}} | cpu_quota(1) | spec))
    queue = manifest("LocalQueue", "default", {"clusterQueue": namespace}, namespace)
    queue["metadata"]["labels"] = labels or {}
    team.fleet.ensure(cluster, queue)

    def reasons():
        conditions = dig(cluster.api.get("LocalQueue", "default", namespace), "status.conditions") or []
        return {one["reason"] for one in conditions}

    reason = "MadeByAgent" if labels else "Federated" if spec else "Local"
    until(f"the default queue of {namespace} is ready and {reason}", lambda: reasons() == {"Ready", reason})
    return namespace


LABELLED = {"labelled-job", "labelled-pod", "labelled-deployment", "labelled-statefulset"}
JOBS = {"job", "cron-job"}
PODS_AND_SERVERS = {"pod", "replica-pod", "deployment", "statefulset"}


@pytest.mark.configuration("every-kind")
def test_exactly_what_would_be_queued_is_refused(team):
    manager, worker = team.fleet.clusters[:2]
    expected = {
        (manager, make_namespace(team, manager, "plain")): LABELLED,
        (manager, with_default_queue(team, manager, "local", {})): LABELLED | JOBS | PODS_AND_SERVERS,
        (manager, with_default_queue(team, manager, "federated", checks(CHECK))): LABELLED | JOBS,
        (worker, make_namespace(team, worker, "plain")): LABELLED,
        (worker, with_default_queue(team, worker, "local", {})): LABELLED | JOBS | PODS_AND_SERVERS,
        (worker, with_default_queue(team, worker, "agents", {}, MADE_BY_AGENT)): LABELLED,
    }
    assert {place: queued_in(*place) for place in expected} == expected

    for cluster in (manager, worker):
        team.fleet.kill(cluster)
    # A queue that Berth has never seen counts too.
    for cluster, taken in ((manager, JOBS), (worker, JOBS | PODS_AND_SERVERS)):
        namespace = make_namespace(team, cluster, "unseen")
        cluster.api.create(manifest("LocalQueue", "default", {"clusterQueue": "none"}, namespace))
        until("the API server knows the queue", lambda: "job" in refused_in(cluster, namespace), 60)
        expected[cluster, namespace] = LABELLED | taken
    assert {place: refused_in(*place) for place in expected} == expected


@pytest.mark.configuration("tailored")
def test_where_every_job_is_queued_only_other_namespaces_go_on(team):
    worker = team.fleet.workers[0]
    expected = {
        make_namespace(team, worker, "managed"): {"job", "cron-job", "labelled-job"},
        make_namespace(team, worker, "other", {"unmanaged": "yes"}): set(),
    }
    team.fleet.kill(worker)
    assert {namespace: refused_in(worker, namespace) for namespace in expected} == expected


def test_nothing_gets_a_mark_of_berths_unreviewed(team):
    manager = team.fleet.manager
    namespace = make_namespace(team, manager, "marks")
    job = dict(objects_in(namespace))["job"]
    job["spec"]["suspend"] = True
    mark = {"annotations": {"berth.dev/carried": "secret/anothers"}}
    team.fleet.kill(manager)
    assert try_creating(manager, job | {"metadata": job["metadata"] | mark}) is None
    eventually("the plain Job is made", lambda: manager.api.create(job))
    manager.api.patch("Job", "job", namespace, {"metadata": {"labels": {"a": "b"}}})
    for metadata in (mark, {"labels": {QUEUE_NAME: "queue"}}):
        with pytest.raises(ApiError, match="failed calling webhook"):
            manager.api.patch("Job", "job", namespace, {"metadata": metadata})
