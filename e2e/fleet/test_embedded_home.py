"""The chart's hub with its embedded home, in front of agents on real Kubernetes workers."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from rig.commands import WITH_IMAGE, run
from rig.fleet import CHECK, manifest
from rig.kube import Object, condition
from rig.paths import BERTHCTL, CHARTS
from rig.team import Team, checks, cpu_quota
from rig.waiting import eventually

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


def test_an_embedded_hub_runs_jobs_on_kubernetes_workers(team: Team) -> None:
    fleet = team.fleet
    url = (fleet.manager.folder / "state" / "hub-url").read_text()
    folder = fleet.manager.folder / "embedded"
    folder.mkdir()
    command = install(team, url.removeprefix("https://"), folder)
    for worker in fleet.workers:
        team.queue(worker, cpu_quota(1))
    hubs: list[subprocess.Popen[bytes]] = []
    access = [f"--hub={url}", f"--ca-file={folder}/data/ca.crt", f"--token-file={folder}/data/admin.token"]

    def start_hub() -> None:
        with (folder / "hub.log").open("ab") as log:
            hubs.append(subprocess.Popen(command, stdout=log, stderr=log))
        eventually("the embedded hub answers", lambda: bool(berthctl("get", "namespaces")))

    def kill_hub() -> None:
        hubs[-1].kill()
        hubs[-1].wait()

    def berthctl(*words: str, given: str = "") -> str:
        done = subprocess.run([BERTHCTL, *words, *access], input=given, capture_output=True, text=True)
        return done.stdout if done.returncode == 0 else ""

    def get(kind: str, name: str) -> Object:
        return dict(json.loads(berthctl("get", kind, name, "-n", team.name, "-o", "json") or "{}"))

    def apply(*items: Object) -> None:
        assert berthctl("apply", "-f", "-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    def let_workers_join() -> None:
        """An agent reads its token's file every second, and joins again when that changes."""
        for worker in fleet.workers:
            token = eventually("a token is issued", lambda: berthctl("join-token", worker.name, "--output=token"))
            (worker.folder / "state" / "join-token").write_text(token)

    # The embedded hub takes over the port, so the workers' links lead to it.
    fleet.kill(fleet.manager)
    try:
        start_hub()
        let_workers_join()
        parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"}
        apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.name}},
              manifest("ResourceFlavor", "default", {}),
              manifest("MultiKueueConfig", "all", {"clusterSelector": {}}),
              manifest("AdmissionCheck", CHECK,
                       {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}),
              manifest("ClusterQueue", team.name, {"namespaceSelector": {}} | cpu_quota(1) | checks(CHECK)),
              manifest("LocalQueue", "queue", {"clusterQueue": team.name}, team.name))
        apply(team.job("a"))
        assert team.await_running("a", seconds=60) in fleet.workers
        apply(team.job("b", seconds=0))
        kill_hub()
        team.end("a")
        start_hub()
        for name in "ab":
            eventually(f"the hub shows {name} as Complete", lambda: condition(get("job", name), "Complete"), 60)
            assert len(team.runs(name)) == 1
        eventually("the copies are gone", lambda: not any(one.api.items("Job", team.name) for one in fleet.workers))
    finally:
        kill_hub()
        fleet.launch(fleet.manager)
        access = [f"--hub={url}", f"--kubeconfig={fleet.manager.kubeconfig}"]
        let_workers_join()
        run(fleet.manager, "helm", "uninstall", "embedded", f"--namespace={NAMESPACE}")
    fleet.restore()
