"""A manager and its workers, each running the system under test, joined by links that can be cut."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.cluster import Cluster, Run
from rig.kube import KUEUE, ApiError, Object, condition, path_of
from rig.ports import free_port
from rig.relay import Relay
from rig.waiting import eventually

CHECK = "federation"
WORKER_LOST_SECONDS = 30
CONFIGURATION: Object = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "clientConnection": {"qps": 2000, "burst": 4000},
    "integrations": {"frameworks": ["batch/job"]},
    "multiKueue": {"workerLostTimeout": f"{WORKER_LOST_SECONDS}s", "gcInterval": "5s"},
}


def manifest(kind: str, name: str, spec: Object, namespace: str = "") -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": KUEUE, "kind": kind, "metadata": metadata, "spec": spec}


class Fleet:
    worker_type = Cluster

    def __init__(self, launcher: str, folder: Path, workers: int, configuration: Object,
                 is_durable: bool = True) -> None:
        self._more_configuration, self._is_durable = configuration, is_durable
        self.launcher, self.folder, self._hub_port = launcher, folder, free_port()
        self._launchers: dict[str, str] = {}
        self.manager = Cluster("manager", folder / "manager", is_durable)
        self.workers = [self.worker_type(f"worker{n}", folder / f"worker{n}", is_durable)
                        for n in range(1, workers + 1)]
        self.clusters = [self.manager, *self.workers]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._ports = {c.name: " ".join(str(free_port()) for _ in range(6)) for c in self.clusters}
        self._to_hub = {w.name: Relay(self._hub_port) for w in self.workers}
        self._to_worker = {w.name: Relay(w.port) for w in self.workers}

    def start(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Cluster.start, self.clusters))
        self._write_configuration()
        for worker in self.workers:
            worker.write_kubeconfig(worker.folder / "remote.kubeconfig", self._to_worker[worker.name].port)
        for cluster in self.clusters:
            self.launch(cluster)
            self._await_installed(cluster)
            self.ensure(cluster, manifest("ResourceFlavor", "default", {}))
            for name, value in (("low", 10), ("high", 1000)):
                priority = {"apiVersion": KUEUE, "kind": "WorkloadPriorityClass", "metadata": {"name": name}}
                self.ensure(cluster, priority | {"value": value})
        parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"}
        check = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}
        if names := [worker.name for worker in self.workers]:
            self.ensure(self.manager, manifest("MultiKueueConfig", "all", {"clusters": names}))
            self.ensure(self.manager, manifest("AdmissionCheck", CHECK, check))
        self.restore()

    def configure(self, more: Object) -> None:
        """Like restore(), and leaves every program running with these Configuration fields over the usual ones."""
        if more != self._more_configuration:
            self._more_configuration = more
            self._write_configuration()
            for cluster in self.clusters:
                self.kill(cluster)
                (cluster.folder / "state" / "installed").unlink()
            for cluster in self.clusters:
                self.launch(cluster)
            for cluster in self.clusters:
                self._await_installed(cluster)
        self.restore()

    def reinstall(self, cluster: Cluster, *values: str) -> None:
        """Upgrades the cluster's chart with these further values, and restarts its program."""
        self.kill(cluster)
        (cluster.folder / "state" / "more-values").write_text("\n".join(values))
        (cluster.folder / "state" / "installed").unlink()
        self.launch(cluster)
        self._await_installed(cluster)

    def replace(self, cluster: Cluster, launcher: str, *values: str) -> None:
        """Installs another system over the cluster's present one. It has ports of its own, so both can run."""
        self._launchers[cluster.name] = launcher
        self._ports[cluster.name] = " ".join(str(free_port()) for _ in range(6))
        (cluster.folder / "state" / "takes-over").touch()
        self.reinstall(cluster, *values)

    @contextlib.contextmanager
    def another(self, workers: int, configuration: Object, launcher: str = "") -> Iterator[Fleet]:
        """A fleet of new clusters, for a test that needs empty ones or spoils them."""
        folder = Path(tempfile.mkdtemp(prefix="fleet-", dir=self.folder))
        fleet = Fleet(launcher or self.launcher, folder, workers, configuration, self._is_durable)
        try:
            fleet.start()
            yield fleet
        finally:
            try:
                fleet.require_alive()
            finally:
                fleet.stop()

    def _write_configuration(self) -> None:
        config = CONFIGURATION | self._more_configuration
        config["multiKueue"] = CONFIGURATION["multiKueue"] | config["multiKueue"]
        # While a program is down, its aggregated API would hold up the garbage collection that other tests wait for.
        config["featureGates"] = {"VisibilityOnDemand": False} | config.get("featureGates", {})
        (self.folder / "config.json").write_text(json.dumps(config))

    def _await_installed(self, cluster: Cluster) -> None:
        marker = cluster.folder / "state" / "installed"
        eventually(f"{cluster.name} is installed", lambda: self.require_alive() and marker.exists(), 120)
        probe = manifest("ResourceFlavor", "probe", {})
        path = path_of("ResourceFlavor") + "?dryRun=All"
        eventually(f"{cluster.name}'s webhooks answer", lambda: bool(cluster.api.request("POST", path, probe)), 90)

    def stop(self) -> None:
        for cluster in self.clusters:
            self.kill(cluster)
            cluster.stop()

    def launch(self, cluster: Cluster) -> None:
        is_manager = cluster is self.manager
        (cluster.folder / "state").mkdir(exist_ok=True)
        settings = {
            "KUBECONFIG": cluster.kubeconfig,
            "FLEET_NAME": cluster.name,
            "FLEET_DIR": cluster.folder / "state",
            "FLEET_CONFIG": self.folder / "config.json",
            "FLEET_PORTS": self._ports[cluster.name],
            "FLEET_HUB_PORT": self._hub_port if is_manager else self._to_hub[cluster.name].port,
            "FLEET_MANAGER_DIR": self.manager.folder / "state",
            "FLEET_MANAGER_KUBECONFIG": self.manager.kubeconfig,
            "FLEET_REMOTE_KUBECONFIG": "" if is_manager else cluster.folder / "remote.kubeconfig",
        }
        with (cluster.folder / "product.log").open("ab") as log:
            self.processes[cluster.name] = subprocess.Popen(
                [self._launchers.get(cluster.name, self.launcher), "manager" if is_manager else "worker"],
                env=os.environ | {key: str(value) for key, value in settings.items()},
                stdout=log,
                stderr=log,
            )

    def kill(self, cluster: Cluster) -> None:
        if process := self.processes.pop(cluster.name, None):
            process.kill()
            process.wait()

    def stop_cleanly(self, cluster: Cluster) -> None:
        process = self.processes.pop(cluster.name)
        process.terminate()
        assert process.wait(60) == 0, f"{cluster.name} did not stop cleanly"

    def require_alive(self) -> bool:
        """Raises if a process ended that the rig did not kill; the next restore() starts it again."""
        for name, process in list(self.processes.items()):
            if process.poll() is not None:
                del self.processes[name]
                tail = (self.cluster(name).folder / "product.log").read_text(errors="replace")[-600:]
                raise AssertionError(f"{name}'s process ended by itself with {process.returncode}: {tail}")
        return True

    def link(self, worker: Cluster) -> list[Relay]:
        return [self._to_hub[worker.name], self._to_worker[worker.name]]

    def cut(self, worker: Cluster) -> None:
        for relay in self.link(worker):
            relay.set_cut(True)

    def freeze(self, worker: Cluster) -> None:
        for relay in self.link(worker):
            relay.flowing.clear()

    def restore(self) -> None:
        """Mends every link, restarts what was killed, and waits until every worker is connected."""
        for cluster in self.clusters:
            if cluster.name not in self.processes:
                self.launch(cluster)
        for relay in (relay for worker in self.workers for relay in self.link(worker)):
            relay.set_cut(False)
            relay.flowing.set()
        eventually("every MultiKueueCluster is Active", lambda: all(map(self.is_active, self.workers)), 120)

    def is_active(self, worker: Cluster) -> bool:
        return condition(self.manager.api.get("MultiKueueCluster", worker.name), "Active")

    def runs(self, namespace: str) -> list[Run]:
        every = [run for cluster in self.clusters for run in list(cluster.runs.values())]
        return sorted((run for run in every if run.namespace == namespace), key=lambda run: run.start)

    def cluster(self, name: str) -> Cluster:
        return next(cluster for cluster in self.clusters if cluster.name == name)

    @staticmethod
    def ensure(cluster: Cluster, obj: Object) -> None:
        """Creates obj, retrying while the webhooks come up."""

        def create() -> bool:
            try:
                cluster.api.create(obj)
            except ApiError as error:
                if error.status != 409:
                    raise
            return True

        eventually(f"{obj['kind']} is accepted by {cluster.name}", create, 90)
