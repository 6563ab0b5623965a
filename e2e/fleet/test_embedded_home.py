"""The chart's hub with its embedded home, in front of agents on real Kubernetes workers."""

from __future__ import annotations

import base64
import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from fleet.test_carry import PASSWORD, using
from fleet.test_kinds import is_started, prepare
from rig.commands import WITH_IMAGE, run
from rig.fleet import CHECK, CONFIGURATION, manifest
from rig.kinds import EVERY_KIND, KINDS, QUEUE, pod_template
from rig.kube import Object, condition
from rig.operators import Operator
from rig.paths import BERTHCTL, CHARTS
from rig.team import Team, checks
from rig.waiting import eventually, until

NAMESPACE = "berth-embedded"


def install(team: Team, address: str, folder: Path) -> list[str]:
    """The command of the chart's container, with its volumes and ports moved to this machine."""
    manager = team.fleet.manager
    run(manager, "helm", "install", "embedded", CHARTS / "berth-hub", f"--namespace={NAMESPACE}",
        "--create-namespace", WITH_IMAGE, "--set=home=embedded", f"--set=advertise={address}")
    rendered = run(manager, "helm", "get", "manifest", "embedded", f"--namespace={NAMESPACE}").splitlines()
    kinds = sorted(line.removeprefix("kind: ") for line in rendered if line.startswith("kind: "))
    assert kinds == ["ConfigMap", "Deployment", "PersistentVolumeClaim", "Service"], kinds

    def get(kind: str) -> Object:
        return dict(json.loads(run(manager, "kubectl", "get", kind, "berth-hub", "-n", NAMESPACE, "--output=json")))

    (folder / "config.yaml").write_text(get("configmap")["data"]["config.yaml"])
    container = get("deployment")["spec"]["template"]["spec"]["containers"][0]
    words = container["args"]
    for there, here in (("/etc/berth/config", folder), ("/var/lib/berth", folder / "data"), ("=:8443", f"={address}"),
                        ("=:8081", "=127.0.0.1:0")):
        words = [word.replace(there, str(here)) for word in words]
    return [str(BERTHCTL.with_name(container["command"][0])), *words]


def quota(cpus: int) -> Object:
    resources = [{"name": "cpu", "nominalQuota": cpus}, {"name": "memory", "nominalQuota": "1Ti"}]
    flavors = [{"name": "default", "resources": resources}]
    return {"resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": flavors}]}


class EmbeddedHub:
    def __init__(self, team: Team, url: str, folder: Path) -> None:
        self._team, self._folder = team, folder
        self._command = install(team, url.removeprefix("https://"), folder)
        self._url = url
        self.access = [f"--hub={url}", f"--ca-file={folder}/data/ca.crt", f"--token-file={folder}/data/admin.token"]

    def start(self) -> None:
        with (self._folder / "hub.log").open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        eventually("the embedded hub answers", lambda: bool(self.berthctl("get", "namespaces")))

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def berthctl(self, *words: str, given: str = "") -> str:
        done = subprocess.run([BERTHCTL, *words, *self.access], input=given, capture_output=True, text=True)
        return done.stdout if done.returncode == 0 else ""

    def kubectl(self, *words: str, given: str = "") -> str:
        data = self._folder / "data"
        return run(self._team.fleet.manager, "kubectl", "--kubeconfig=/dev/null", f"--server={self._url}",
                   f"--certificate-authority={data}/ca.crt", f"--token={(data / 'admin.token').read_text().strip()}",
                   f"--cache-dir={self._folder}/cache", "-n", self._team.name, *words, given=given)

    def get(self, kind: str, name: str) -> Object:
        return dict(json.loads(self.kubectl("get", kind, name, "-o", "json")))

    def apply(self, *items: Object) -> None:
        assert self.berthctl("apply", "-f", "-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    def let_workers_join(self) -> None:
        """An agent reads its token's file every second, and joins again when that changes."""
        for worker in self._team.fleet.workers:
            token = eventually("a token is issued", lambda: self.berthctl("join-token", worker.name, "--output=token"))
            (worker.folder / "state" / "join-token").write_text(token)


@contextmanager
def embedded_hub(team: Team, cpus: int, configuration: Object | None = None) -> Iterator[EmbeddedHub]:
    """It takes over the manager's port, so the workers' links lead to it."""
    fleet = team.fleet
    url = (fleet.manager.folder / "state" / "hub-url").read_text()
    folder = Path(tempfile.mkdtemp(prefix="embedded-", dir=fleet.manager.folder))
    hub = EmbeddedHub(team, url, folder)
    if configuration:
        (folder / "config.yaml").write_text(json.dumps(configuration))
    fleet.kill(fleet.manager)
    try:
        hub.start()
        hub.let_workers_join()
        parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"}
        hub.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.name}},
                  manifest("ResourceFlavor", "default", {}),
                  manifest("MultiKueueConfig", "all", {"clusterSelector": {}}),
                  manifest("AdmissionCheck", CHECK,
                           {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}),
                  manifest("ClusterQueue", team.name, {"namespaceSelector": {}} | quota(cpus) | checks(CHECK)),
                  manifest("LocalQueue", "queue", {"clusterQueue": team.name}, team.name))
        yield hub
    finally:
        hub.kill()
        fleet.launch(fleet.manager)
        hub.access = [f"--hub={url}", f"--kubeconfig={fleet.manager.kubeconfig}"]
        hub.let_workers_join()
        run(fleet.manager, "helm", "uninstall", "embedded", f"--namespace={NAMESPACE}")
    fleet.restore()


def test_an_embedded_hub_runs_jobs_on_kubernetes_workers(team: Team) -> None:
    workers = team.fleet.workers
    for worker in workers:
        team.queue(worker, quota(1))
    with embedded_hub(team, 1) as hub:
        hub.apply(team.job("a"))
        assert team.await_running("a", seconds=60) in workers
        hub.apply(team.job("b", seconds=0))
        hub.kill()
        team.end("a")
        hub.start()
        for name in "ab":
            eventually(f"the hub shows {name} as Complete", lambda: condition(hub.get("job", name), "Complete"), 60)
            assert len(team.runs(name)) == 1
        eventually("the copies are gone", lambda: not any(one.api.items("Job", team.name) for one in workers))


@pytest.mark.configuration("every-kind")
def test_it_runs_every_kind_that_has_an_operator_and_plain_pods(team: Team) -> None:
    worker = team.fleet.workers[0]
    team.queue(worker, quota(100))
    prepare(team, worker, KINDS)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "plain", "labels": QUEUE}} | pod_template()
    pod["spec"]["restartPolicy"] = "Never"
    with embedded_hub(team, 100, CONFIGURATION | EVERY_KIND) as hub:
        items = [needed for kind in KINDS for needed in kind.needs] + [kind.manifest(team.name) for kind in KINDS]
        hub.kubectl("create", "-f", "-", given="\n".join(map(json.dumps, [*items, pod])))
        for kind in KINDS:
            until(f"{kind.name} is started", lambda: is_started(team, worker, kind), 60)
            operator = Operator(worker, kind, team.name)
            operator.show(kind.running)
            until(f"{kind.name} shows as running", lambda: hub.get(kind.job, kind.job).get("status") == kind.running)
            if kind.succeeded:
                operator.show(kind.succeeded)
                until(f"{kind.name} shows its result", lambda: hub.get(kind.job, kind.job)["status"] == kind.succeeded)
        plain = eventually("the pod runs", lambda: [one for one in team.running() if one.pod == "plain"])
        worker.end(plain[0], "Succeeded")
        until("the pod shows its result", lambda: hub.get("pod", "plain")["status"].get("phase") == "Succeeded")
        hub.kubectl("delete", "namespace", team.name, "--wait=false")
        for kind in KINDS:
            if not kind.succeeded:
                until(f"{kind.name} is suspended", lambda: not is_started(team, worker, kind), 60)
                if worker.api.items(kind.name, team.name):
                    Operator(worker, kind, team.name).stop()
            until(f"the copy of the {kind.name} is gone", lambda: not worker.api.items(kind.name, team.name), 60)


def test_it_carries_config_maps_and_secrets(team: Team) -> None:
    fleet, worker = team.fleet, team.fleet.workers[0]
    team.queue(worker, quota(1))
    fleet.reinstall(worker, "allowCarry=true")
    try:
        fleet.restore()
        with embedded_hub(team, 1) as hub:
            hub.kubectl("create", "configmap", "settings", "--from-literal=rate=1")
            hub.kubectl("create", "secret", "generic", "login", f"--from-literal=password={PASSWORD}")
            hub.apply(using(team, "a", "true"))
            team.await_running("a", seconds=60)
            assert (worker.api.get("ConfigMap", "settings", team.name) or {})["data"] == {"rate": "1"}
            login = worker.api.get("Secret", "login", team.name) or {}
            assert base64.b64decode(login["data"]["password"]).decode() == PASSWORD
            team.end("a")
            until("they go with the job", lambda: not worker.api.get("Secret", "login", team.name))
    finally:
        fleet.reinstall(worker)
