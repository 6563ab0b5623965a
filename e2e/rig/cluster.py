"""One real control plane on loopback (etcd, kube-apiserver, Job controller) with a stand-in kubelet."""

from __future__ import annotations

import base64
import contextlib
import functools
import json
import os
import secrets
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from rig.kube import ApiError, Client, Object, path_of
from rig.ports import free_port
from rig.waiting import eventually

RUN_SECONDS = "acceptance/run-seconds"  # pod annotation; without it a pod runs until told to end
STOP_SECONDS = "acceptance/stop-seconds"  # pod annotation: how long it takes to exit once deleted

# Only the writes of the system under test are logged: they are what it costs the API server.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": ["rig", "system:apiserver"]},
        {"level": "None", "resources": [{"group": "coordination.k8s.io"}]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}


def after(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


@dataclass
class Run:
    """One pod's time on a cluster."""

    cluster: str
    namespace: str
    job: str
    pod: str
    start: float
    end: float | None = None
    is_stopping: bool = False
    writing: threading.Lock = field(default_factory=threading.Lock)


class Cluster:
    def __init__(self, name: str, folder: Path, is_durable: bool) -> None:
        """An etcd that is not durable never waits for the disk, so other users of the disk cannot stall it."""
        self.name, self.folder, self.port, self._is_durable = name, folder, free_port(), is_durable
        self.kubeconfig = folder / "admin.kubeconfig"
        self.runs: dict[str, Run] = {}
        self._tokens = {user: secrets.token_hex(16) for user in ("rig", "admin")}
        self._processes: list[subprocess.Popen[bytes]] = []
        self._flags: dict[str, dict[str, object]] = {}
        self._kubelet = ThreadPoolExecutor(4)

    def start(self) -> None:
        at = self.folder
        at.mkdir(parents=True)
        (at / "tokens.csv").write_text("".join(f"{t},{u},{u},system:masters\n" for u, t in self._tokens.items()))
        (at / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
        subprocess.run(["openssl", "genrsa", "-out", at / "sa.key", "2048"], check=True, capture_output=True)
        proxy = ("-newkey", "rsa:2048", "-nodes", "-subj", "/CN=front-proxy", "-keyout", at / "proxy.key")
        subprocess.run(["openssl", "req", "-x509", *proxy, "-out", at / "proxy.crt"], check=True, capture_output=True)
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._spawn(
            "etcd", data_dir=at / "etcd", listen_client_urls=etcd, advertise_client_urls=etcd,
            listen_peer_urls=peer, initial_advertise_peer_urls=peer, initial_cluster=f"default={peer}",
            unsafe_no_fsync=not self._is_durable,
        )  # fmt: skip
        self._spawn(
            "kube-apiserver", etcd_servers=etcd, bind_address="127.0.0.1", advertise_address="127.0.0.1",
            secure_port=self.port, cert_dir=at, endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/24", token_auth_file=at / "tokens.csv", authorization_mode="RBAC",
            service_account_key_file=at / "sa.key", service_account_signing_key_file=at / "sa.key",
            service_account_issuer="https://localhost", disable_admission_plugins="ServiceAccount",
            enable_admission_plugins="OwnerReferencesPermissionEnforcement",
            # WatchList needs etcd 3.4.31; with an older one, watches without a version fail.
            feature_gates="WatchList=false,DRAExtendedResource=true",
            audit_policy_file=at / "audit-policy.json", audit_log_path=at / "audit.log",
            proxy_client_cert_file=at / "proxy.crt", proxy_client_key_file=at / "proxy.key",
            requestheader_client_ca_file=at / "proxy.crt", requestheader_allowed_names="front-proxy",
            requestheader_username_headers="X-Remote-User", requestheader_group_headers="X-Remote-Group",
            requestheader_extra_headers_prefix="X-Remote-Extra-",
        )  # fmt: skip
        eventually("the API server's certificate", (at / "apiserver.key").exists, 90)
        self.api = Client(self.port, self._tokens["rig"], str(at / "apiserver.crt"))
        eventually(f"{self.name}'s API server is ready", lambda: bool(self.api.request("GET", "/readyz")), 120)
        self.write_kubeconfig(self.kubeconfig, self.port)
        self.write_kubeconfig(at / "rig.kubeconfig", self.port, "rig")
        self._spawn(
            "kube-controller-manager", kubeconfig=at / "rig.kubeconfig", secure_port=0, leader_elect="false",
            controllers="job,ttl-after-finished,garbagecollector,namespace,clusterrole-aggregation,"
            "deployment,replicaset,statefulset",
            kube_api_qps=2000, kube_api_burst=4000, concurrent_job_syncs=20,
        )  # fmt: skip
        self.api.watch("Pod", self._on_pod)

    def stop(self) -> None:
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def signal(self, program: str, number: int) -> None:
        self._process_of(program).send_signal(number)

    @contextlib.contextmanager
    def without_api_server(self) -> Iterator[None]:
        """Kills it, and starts it again afterwards."""
        try:
            with self._without("kube-apiserver"):
                yield
        finally:
            self.api.forget_connections()
            eventually(f"{self.name}'s API server is back", lambda: bool(self.api.request("GET", "/readyz")), 120)
            self.api.watch("Pod", self._on_pod)

    @contextlib.contextmanager
    def without_control_plane(self) -> Iterator[Path]:
        """Stops all its programs, gives etcd's folder, and starts them again afterwards."""
        with self._without("kube-controller-manager"), self.without_api_server(), self._without("etcd"):
            yield self.folder / "etcd"

    @contextlib.contextmanager
    def _without(self, program: str) -> Iterator[None]:
        process = self._process_of(program)
        # An etcd that does not sync has yet to store its last writes.
        (process.terminate if program == "etcd" else process.kill)()
        process.wait()
        self._processes.remove(process)
        try:
            yield
        finally:
            self._spawn(program, **self._flags[program])

    def _process_of(self, program: str) -> subprocess.Popen[bytes]:
        return next(one for one in self._processes if isinstance(one.args, list) and one.args[0] == program)

    def write_kubeconfig(self, path: Path, port: int, user: str = "admin") -> None:
        authority = base64.b64encode((self.folder / "apiserver.crt").read_bytes()).decode()
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.name,
            "clusters": [{"name": self.name, "cluster": server}],
            "users": [{"name": user, "user": {"token": self._tokens[user]}}],
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": user}}],
        }
        path.write_text(json.dumps(config))
        path.chmod(0o600)

    def audited_writes(self, mentioning: str = "") -> list[Object]:
        lines = (self.folder / "audit.log").read_text().split("\n")[:-1]  # The last may be half written.
        return [json.loads(line) for line in lines if mentioning in line]

    def control_plane_pids(self) -> list[int]:
        return [process.pid for process in self._processes]

    def end(self, run: Run, phase: str = "Succeeded") -> None:
        run.end = run.end or time.monotonic()
        self._set_phase(run, phase)

    def _spawn(self, program: str, **flags: object) -> None:
        self._flags[program] = flags
        command = [program] + [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
        search = os.pathsep.join(filter(None, [os.environ.get("KUBEBUILDER_ASSETS"), os.environ["PATH"]]))
        with (self.folder / f"{program}.log").open("ab") as log:
            self._processes.append(subprocess.Popen(command, stdout=log, stderr=log, env={"PATH": search}))

    def _on_pod(self, event: str, pod: Object) -> None:
        meta = pod["metadata"]
        run, notes = self.runs.get(meta["uid"]), meta.get("annotations", {})
        if event == "DELETED" or "deletionTimestamp" in meta:
            if run is None or run.end is not None:
                return
            if event == "DELETED" or STOP_SECONDS not in notes:
                run.end = time.monotonic()
            elif not run.is_stopping:
                run.is_stopping = True
                after(float(notes[STOP_SECONDS]), functools.partial(self._finish_stopping, run))
        elif run is None and not pod["spec"].get("schedulingGates"):
            job = meta.get("labels", {}).get("job-name", meta["name"])
            run = self.runs[meta["uid"]] = Run(self.name, meta["namespace"], job, meta["name"], time.monotonic())
            self._kubelet.submit(self._run_pod, run, notes)

    def _run_pod(self, run: Run, notes: dict[str, str]) -> None:
        if notes.get(RUN_SECONDS) == "0":
            self.end(run)
            return
        if STOP_SECONDS in notes:  # only a pod that is bound to a node gets a grace period
            binding = {"metadata": {"name": run.pod}, "target": {"name": "node"}}
            self.api.request("POST", path_of("Pod", run.namespace, run.pod) + "/binding", binding)
        self._set_phase(run, "Running")
        if RUN_SECONDS in notes:
            after(float(notes[RUN_SECONDS]), lambda: self.end(run))

    def _finish_stopping(self, run: Run) -> None:
        self.end(run, "Failed")
        with contextlib.suppress(ApiError):
            self.api.request("DELETE", path_of("Pod", run.namespace, run.pod), {"gracePeriodSeconds": 0})

    def _set_phase(self, run: Run, phase: str) -> None:
        ready = {"type": "Ready", "status": str(phase == "Running")}
        try:
            with run.writing:
                if phase != "Running" or run.end is None:  # an ended pod must not come back to life
                    path = path_of("Pod", run.namespace, run.pod) + "/status"
                    status = {"phase": phase, "conditions": [ready]}  # like a kubelet, it leaves others' conditions
                    self.api.request("PATCH", path, {"status": status}, patch="strategic-merge")
        except ApiError as error:
            if error.status != 404:
                raise
