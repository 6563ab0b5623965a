"""Every kind of job that has an operator, on one cluster and on a worker. The tests play the operators."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from fleet.spot_queues import SPOT, TOLERATION, await_free, make_queues, set_active
from rig.cluster import Cluster
from rig.fleet import manifest
from rig.kinds import (
    BY_NAME,
    JOB_SET,
    KINDS,
    QUEUE,
    RAY_JOB,
    RAY_SERVICE,
    TRAINER,
    Kind,
    dig,
    install,
    owned_by,
    pod_template,
    set_status,
)
from rig.kube import KUEUE, Object, condition
from rig.operators import JobSetOperator, Operator
from rig.team import Team
from rig.waiting import consistently, eventually, until

pytestmark = pytest.mark.configuration("every-kind")

MULTIKUEUE = "kueue.x-k8s.io/multikueue"


def fetch(team: Team, cluster: Cluster, kind: Kind) -> Object:
    return cluster.api.get(kind.name, kind.job, team.name) or {}


def is_started(team: Team, cluster: Cluster, kind: Kind) -> bool:
    return dig(fetch(team, cluster, kind), f"spec.{kind.suspend}") is False


def prepare(team: Team, cluster: Cluster, kinds: list[Kind]) -> None:
    for kind in kinds:
        install(cluster, kind.name, kind.api_version)
        prepare_needs(team, cluster, kind)


def prepare_needs(team: Team, cluster: Cluster, kind: Kind) -> None:
    for needed in kind.needs:
        install(cluster, needed["kind"], TRAINER, "Cluster")
        install(cluster, "TrainingRuntime", TRAINER)
        team.fleet.ensure(cluster, needed)


def launch(team: Team, is_federated: bool, kinds: list[Kind], has_slow_pods: bool = False) -> list[Operator]:
    """Gets one job of each kind running."""
    manager, runner = team.fleet.manager, make_queues(team, is_federated)
    for cluster in {manager, runner}:
        prepare(team, cluster, kinds)
    for kind in kinds:
        team.fleet.ensure(manager, kind.manifest(team.name))
    operators = [Operator(runner, kind, team.name, has_slow_pods) for kind in kinds]
    for operator in operators:
        until(f"{operator.kind.name} is started", lambda: is_started(team, runner, operator.kind), 45)
        operator.start()
    until("each holds quota", lambda: team.reserving(manager) == len(kinds))
    return operators


def writes_to_jobs(team: Team) -> int:
    targets = [write.get("objectRef", {}) for write in team.fleet.manager.audited_writes(team.name)]
    jobs = [kind.job for kind in KINDS]
    return sum(target.get("namespace") == team.name and target.get("name") in jobs for target in targets)


def live_through(team: Team, is_federated: bool) -> None:
    """Takes one job of each kind, all at once, from its submission through an eviction to its end."""
    manager, runner = team.fleet.manager, make_queues(team, is_federated)
    operators = {kind.name: Operator(runner, kind, team.name) for kind in KINDS}

    def each(what: str, probe: Callable[[Kind], object]) -> None:
        for kind in KINDS:
            until(f"{kind.name}: {what}", lambda: bool(probe(kind)), 45)

    def spec_of(kind: Kind, job: Object) -> Object:
        """A RayService gets a second field that suspends it, once Berth has read its CRD."""
        return {key: value for key, value in job["spec"].items() if key != "suspend" or kind is not RAY_SERVICE}

    def await_started() -> None:
        each("it is started", lambda kind: is_started(team, runner, kind))
        for kind in KINDS:
            spec = fetch(team, runner, kind)["spec"]
            assert spec["unknownToBerth"] == {"kept": [1]}, kind.name
            assert not kind.managed_by or dig(spec, kind.managed_by) is None, kind.name
            for _, place in kind.pod_sets.values():
                assert dig(spec, place)["nodeSelector"].items() >= SPOT.items(), (kind.name, spec)
                assert dig(spec, place)["tolerations"] == [TOLERATION], (kind.name, spec)
            operators[kind.name].start()
        each("the manager shows it running", lambda kind: fetch(team, manager, kind).get("status") == kind.running)
        each("its pods are ready", lambda kind: condition(team.workload(kind.job), "PodsReady"))

    for cluster in {manager, runner}:
        prepare(team, cluster, KINDS)
    submitted = {}
    for kind in KINDS:
        job = eventually(f"a {kind.name} is accepted", lambda: manager.api.create(kind.manifest(team.name)))
        submitted[kind.name] = spec_of(kind, job)
        assert dig(job["spec"], kind.suspend) is True, kind.name
        assert not kind.managed_by or dig(job["spec"], kind.managed_by) == (MULTIKUEUE if is_federated else None)
    await_started()
    for kind in KINDS:
        counts = {pod_set["name"]: pod_set["count"] for pod_set in team.workload(kind.job)["spec"]["podSets"]}
        assert counts == {name: count for name, (count, _) in kind.pod_sets.items()}, kind.name
        assert kind.managed_by or is_started(team, manager, kind) != is_federated, f"{kind.name} runs on the manager"

    for kind in KINDS:
        set_active(team, team.workload(kind.job), False)
    each("it is suspended", lambda kind: dig(fetch(team, runner, kind), f"spec.{kind.suspend}") is True)
    consistently("quota is held while pods run", lambda: team.reserving(manager) == len(KINDS), 4)
    for operator in operators.values():
        operator.stop()
    await_free(team)
    each("it is as it was submitted", lambda kind: spec_of(kind, fetch(team, manager, kind)) == submitted[kind.name])
    each("the manager shows it stopped", lambda kind: fetch(team, manager, kind).get("status") == kind.stopped)
    writes = writes_to_jobs(team)
    consistently("nothing is written to a job that waits", lambda: writes_to_jobs(team) == writes, 2)

    for kind in KINDS:
        set_active(team, team.workload(kind.job), True)
    await_started()
    for kind in KINDS:
        if kind.succeeded is not None:
            operators[kind.name].succeed()
    for kind in KINDS:
        if kind.succeeded is None:
            manager.api.delete(kind.name, kind.job, team.name)
            if is_federated:
                until(f"{kind.name} is suspended", lambda: not is_started(team, runner, kind))
                operators[kind.name].stop()
        else:
            until(f"{kind.name} has succeeded", lambda: dig(team.workload(kind.job), "status.reason") == "Succeeded")
            until(f"{kind.name} shows it", lambda: fetch(team, manager, kind).get("status") == kind.succeeded)
    await_free(team)
    if is_federated:
        each("its copy is gone", lambda kind: not fetch(team, runner, kind))


@pytest.mark.first
def test_a_late_crd_is_picked_up(team: Team) -> None:
    worker = make_queues(team, is_federated=True)
    team.submit("plain")
    team.await_running("plain")
    prepare(team, team.fleet.manager, [JOB_SET])
    assert team.manager.create(JOB_SET.manifest(team.name))["spec"]["suspend"] is True
    until("the worker says why it cannot run it", lambda: "not installed" in str(team.workload("jobset")))
    prepare(team, worker, [JOB_SET])
    until("it starts there", lambda: is_started(team, worker, JOB_SET), 45)
    assert len(team.runs("plain")) == 1


@pytest.mark.first
def test_a_train_job_waits_for_a_trainer_that_keeps_its_patches(team: Team) -> None:
    manager, kind = make_queues(team, is_federated=False), BY_NAME["TrainJob"]
    install(manager, kind.name, TRAINER, only=("suspend", "managedBy", "runtimeRef", "trainer"))
    prepare_needs(team, manager, kind)
    team.fleet.ensure(manager, kind.manifest(team.name))
    until("it says why it waits", lambda: "Trainer 2.2 or later" in str(team.workload(kind.job).get("status")), 45)
    await_free(team)
    install(manager, kind.name, TRAINER)
    until("it starts after the upgrade", lambda: is_started(team, manager, kind), 60)


@pytest.mark.side_by_side
def test_every_kind_on_one_cluster(team: Team) -> None:
    live_through(team, is_federated=False)


@pytest.mark.side_by_side
def test_every_kind_on_a_worker(team: Team) -> None:
    live_through(team, is_federated=True)


@pytest.mark.side_by_side
@pytest.mark.parametrize("is_federated", [False, True])
def test_pods_that_their_operator_no_longer_counts_keep_their_quota(team: Team, is_federated: bool) -> None:
    kinds = [BY_NAME[name] for name in ("JobSet", "MPIJob", "RayJob", "TrainJob")]
    operators = launch(team, is_federated, kinds, has_slow_pods=True)
    for operator in operators:
        set_active(team, team.workload(operator.kind.job), False)
        until("it is suspended", lambda: dig(operator.job(), f"spec.{operator.kind.suspend}") is True)
        operator.stop()
    consistently("quota is held while pods terminate", lambda: team.reserving(team.fleet.manager) == len(kinds), 6)
    for operator in operators:
        operator.let_pods_exit()
    await_free(team)


@pytest.mark.side_by_side
@pytest.mark.parametrize("is_federated", [False, True])
def test_an_operators_own_retry_runs_on_the_same_quota(team: Team, is_federated: bool) -> None:
    kinds = [BY_NAME[name] for name in ("JobSet", "PyTorchJob", "RayJob", "SparkApplication")]
    operators = launch(team, is_federated, kinds)
    for operator in operators:
        operator.retry()
    consistently("none has ended", lambda: team.reserving(team.fleet.manager) == len(kinds), 4)
    for operator in operators:
        assert is_started(team, operator.cluster, operator.kind), operator.kind.name
        operator.start()
        operator.succeed()
        until("it has succeeded", lambda: dig(team.workload(operator.kind.job), "status.reason") == "Succeeded")
    await_free(team)
    until("no pod is left", lambda: not team.running())


@pytest.mark.side_by_side
def test_a_job_set_in_stages_is_ready_at_each_stage(team: Team) -> None:
    worker = make_queues(team, is_federated=True)
    for cluster in (team.fleet.manager, worker):
        prepare(team, cluster, [JOB_SET])
    fetching = {"name": "fetch", "replicas": 1, "template": {"spec": team.job("any")["spec"]}}
    training = fetching | {"name": "train", "dependsOn": [{"name": "fetch", "status": "Complete"}]}
    job_set = JOB_SET.manifest(team.name) | {"spec": {"replicatedJobs": [fetching, training]}}
    team.fleet.ensure(team.fleet.manager, job_set)
    until("it starts", lambda: is_started(team, worker, JOB_SET), 45)
    operator = JobSetOperator(worker, JOB_SET, team.name)

    def reconcile_until(what: str, probe: Callable[[], object]) -> None:
        def is_so() -> bool:
            operator.reconcile()
            return bool(probe())

        until(what, is_so, 45)

    for stage in ("jobset-fetch-0", "jobset-train-0"):
        reconcile_until(f"{stage} alone runs", lambda: [run.job for run in team.running()] == [stage])
        reconcile_until("the JobSet is ready", lambda: condition(team.workload("jobset"), "PodsReady"))
        team.end(stage)
    reconcile_until("it has ended", lambda: condition(team.workload("jobset"), "Finished"))
    await_free(team)


@pytest.mark.side_by_side
def test_a_ray_job_that_never_ran_frees_its_quota(team: Team) -> None:
    worker = make_queues(team, is_federated=True)
    for cluster in (team.fleet.manager, worker):
        prepare(team, cluster, [kind for kind in KINDS if kind.name.startswith("Ray")])
    team.manager.create(RAY_JOB.manifest(team.name))
    until("it starts", lambda: is_started(team, worker, RAY_JOB), 45)
    set_status(worker, "RayJob", "rayjob", team.name, {"jobDeploymentStatus": "ValidationFailed", "message": "no"})
    until("it has failed", lambda: dig(team.workload("rayjob"), "status.reason") == "Failed")
    await_free(team)

    team.manager.create(RAY_SERVICE.manifest(team.name))
    until("the service starts", lambda: is_started(team, worker, RAY_SERVICE))
    team.manager.patch("RayService", "rayservice", team.name, {"spec": {"serveConfigV2": "second"}})
    until("its copy follows", lambda: fetch(team, worker, RAY_SERVICE)["spec"]["serveConfigV2"] == "second")


@pytest.mark.side_by_side
def test_children_are_not_queued_twice(team: Team) -> None:
    make_queues(team, is_federated=False)
    team.fleet.ensure(team.fleet.manager, manifest("LocalQueue", "default", {"clusterQueue": team.name}, team.name))
    prepare(team, team.fleet.manager, [JOB_SET])
    parent = team.manager.create(JOB_SET.manifest(team.name))
    until("the JobSet starts", lambda: is_started(team, team.fleet.manager, JOB_SET))
    assert team.manager.create(owned_by(team.job("child"), parent))["spec"]["suspend"] is False
    team.await_running("child")

    spec = {"schedule": "0 0 * * *", "jobTemplate": {"metadata": {"labels": QUEUE}, "spec": team.job("x")["spec"]}}
    metadata = {"name": "nightly", "namespace": team.name}
    cron = team.manager.create({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": spec})
    assert team.manager.create(owned_by(team.job("tonight"), cron))["spec"]["suspend"] is True
    team.await_running("tonight")
    owners = [
        workload["metadata"]["ownerReferences"][0]["name"] for workload in team.manager.items("Workload", team.name)
    ]
    assert sorted(owners) == ["jobset", "tonight"]
    assert all(
        "kueue.x-k8s.io/managed" not in pod["metadata"]["labels"] for pod in team.manager.items("Pod", team.name)
    )


@pytest.mark.side_by_side
def test_an_external_kind_runs_on_a_worker(team: Team) -> None:
    """The test plays the kind's own queueing controller, on both clusters."""
    worker = make_queues(team, is_federated=True)
    for cluster in (team.fleet.manager, worker):
        install(cluster, "Pipeline", "example.com/v1")
    metadata = {"name": "build", "namespace": team.name, "labels": QUEUE}
    job = {"apiVersion": "example.com/v1", "kind": "Pipeline", "metadata": metadata, "spec": {"managedBy": MULTIKUEUE}}
    spec = {"queueName": "queue", "podSets": [{"name": "main", "count": 2, "template": pod_template()}]}
    workload = {"apiVersion": KUEUE, "kind": "Workload", "metadata": {"name": "its-own", "namespace": team.name}}
    team.manager.create(owned_by(workload | {"spec": spec}, team.manager.create(job)))

    def await_copy() -> str:
        copy = eventually("it is copied", lambda: worker.api.get("Pipeline", "build", team.name), 45)
        name = str(copy["metadata"]["labels"]["kueue.x-k8s.io/prebuilt-workload-name"])
        until("its Workload is admitted", lambda: condition(worker.api.get("Workload", name, team.name), "Admitted"))
        assert dig(worker.api.get("Workload", name, team.name), "spec.podSets.0.template.spec.containers.0.image")
        assert "managedBy" not in copy["spec"]
        return name

    await_copy()
    set_active(team, team.workload("build"), False)
    until("the copy is deleted", lambda: worker.api.get("Pipeline", "build", team.name) is None, 60)
    await_free(team)
    set_active(team, team.workload("build"), True)
    name = await_copy()
    set_status(worker, "Pipeline", "build", team.name, {"step": "last"})
    status = dig(worker.api.get("Workload", name, team.name), "status")
    finished = status["conditions"][0] | {"type": "Finished", "status": "True", "reason": "Succeeded"}
    worker.api.patch("Workload", name, team.name, {"status": {"conditions": [*status["conditions"], finished]}})
    until("it has succeeded", lambda: dig(team.workload("build"), "status.reason") == "Succeeded")
    until(
        "its status shows", lambda: dig(team.manager.get("Pipeline", "build", team.name), "status") == {"step": "last"}
    )
    until("its copy is gone", lambda: worker.api.get("Pipeline", "build", team.name) is None)
    await_free(team)


@pytest.mark.side_by_side
def test_each_kind_has_its_roles(team: Team) -> None:
    for cluster in team.fleet.clusters:
        roles = cluster.api.request("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles")["items"]
        rules = {role["metadata"]["name"]: role["rules"] for role in roles}
        for name in [kind.job for kind in KINDS[:-1]] + ["job", "leaderworkerset", "simulation.example.com"]:
            assert "create" in rules[f"berth-{name}-editor"][0]["verbs"], name
            assert rules[f"berth-{name}-viewer"][0]["verbs"] == ["get", "list", "watch"], name
