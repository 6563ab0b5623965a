"""A real embedded hub and berth-bench-load, on loopback and in a temporary folder, and ways to measure them."""

from __future__ import annotations

import http.client
import json
import os
import resource
import shutil
import socket
import sqlite3
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KUEUE = "kueue.x-k8s.io/v1beta2"
MEBIBYTE = 1 << 20
Json = dict[str, Any]


class Failure(Exception):
    """The run went wrong, so its figures mean nothing."""


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def disk_limit(folder: Path, seconds: float = 3) -> float:
    """Rows a second that SQLite appends there with the hub's durability: 1 KiB each, 500 a commit."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with closing(sqlite3.connect(f"{scratch}/limit.db")) as database:
            database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE rows (text TEXT)")
            batch, rows, began = [("x" * 1024,)] * 500, 0, time.monotonic()
            while (elapsed := time.monotonic() - began) < seconds:
                with database:
                    database.executemany("INSERT INTO rows VALUES (?)", batch)
                rows += len(batch)
            return rows / elapsed


def manifest(kind: str, name: str, spec: Json | None = None, namespace: str = "") -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "v1" if kind == "Namespace" else KUEUE, "kind": kind, "metadata": metadata,
            **({"spec": spec} if spec else {})}


def plural_of(kind: str) -> str:
    return kind.lower() + ("es" if kind.endswith("s") else "s")


def cluster_queue(name: str, jobs: int, **more: Any) -> Json:
    quota = [{"name": "cpu", "nominalQuota": str(jobs)}, {"name": "memory", "nominalQuota": f"{jobs}Gi"}]
    groups = [{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "default", "resources": quota}]}]
    return manifest("ClusterQueue", name, {"namespaceSelector": {}, "resourceGroups": groups} | more)


@dataclass(frozen=True)
class Layout:
    """Each queue is a ClusterQueue with a LocalQueue, ten to a namespace, and may use every worker."""
    agents: int
    queues: int
    # How many jobs the global quota has room for. The workers have twice as much.
    slots: int
    connections: int = 256
    ttl: int | None = None
    hub_flags: tuple[str, ...] = ()
    # Of each worker, which then follows them. With none, its queue is written by hand.
    nodes: int = 0
    # The size that Jobs are padded to.
    job_bytes: int = 0

    def doors(self) -> list[tuple[str, str]]:
        return [(f"team-{index // 10}", f"queue-{index}") for index in range(self.queues)]

    def quota(self) -> int:
        return max(1, self.slots // self.queues)

    def configuration(self) -> Json:
        return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}

    def variety(self) -> Json | None:
        """What the Jobs are drawn from. Without it they are all alike."""
        return None

    def shared_objects(self) -> list[Json]:
        namespaces = sorted({namespace for namespace, _ in self.doors()})
        return [manifest("ResourceFlavor", "default")] + [manifest("Namespace", name) for name in namespaces]

    def global_queue(self, index: int) -> Json:
        return cluster_queue(f"queue-{index}", self.quota())

    def hub_objects(self) -> list[Json]:
        parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "fleet"}
        objects = self.shared_objects() + [
            manifest("MultiKueueConfig", "fleet", {"clusterSelector": {}}),
            manifest("AdmissionCheck", "fleet",
                     {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters})]
        for index, (namespace, name) in enumerate(self.doors()):
            queue = self.global_queue(index)
            queue["spec"]["admissionChecksStrategy"] = {"admissionChecks": [{"name": "fleet"}]}
            objects += [queue, manifest("LocalQueue", name, {"clusterQueue": name}, namespace)]
        return objects

    def worker_objects(self) -> list[Json]:
        room = -(-2 * self.quota() * self.queues // self.agents)
        if self.nodes:
            each = -(-room // self.nodes)
            status = {"allocatable": {"cpu": str(each), "memory": f"{each}Gi", "pods": str(each)},
                      "conditions": [{"type": "Ready", "status": "True"}]}
            return [{"apiVersion": "v1", "kind": "Node", "status": status,
                     "metadata": {"name": f"n{index}", "labels": {"kubernetes.io/hostname": f"n{index}"}}}
                    for index in range(self.nodes)]
        return self.shared_objects() + [cluster_queue("pool", room)] + [
            manifest("LocalQueue", name, {"clusterQueue": "pool"}, namespace) for namespace, name in self.doors()]


class Rig:
    def __init__(self, programs: Path, parent: Path, layout: Layout, hub: Path | None = None) -> None:
        """`hub` is a berth-hub to run in place of that among the programs."""
        self.layout = layout
        self._programs = programs
        self._hub_program = hub or programs / "berth-hub"
        self._folder = Path(tempfile.mkdtemp(prefix="berth-bench-", dir=parent))
        self._data = self._folder / "hub"
        self._port, self._load_port = free_port(), free_port()
        self._running: list[subprocess.Popen[bytes]] = []
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def __enter__(self) -> Rig:
        try:
            self._set_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running:
            process.kill()
            process.wait()
        shutil.rmtree(self._folder)

    def _set_up(self) -> None:
        self.start_hub()
        self.wait("the hub listens", lambda: (self._data / "url").exists())
        self.token = (self._data / "admin.token").read_text().strip()
        self._tls = ssl.create_default_context(cafile=self._data / "ca.crt")
        self._rest = self.connection()
        self.wait("the hub is ready", lambda: self.request("GET", "/berth/v1/clusters")[0] == 200)
        for item in self.layout.hub_objects():
            namespace = item["metadata"].get("namespace")
            self.call("POST", ("/api/v1" if item["kind"] == "Namespace" else f"/apis/{KUEUE}")
                      + (f"/namespaces/{namespace}" if namespace else "") + f"/{plural_of(item['kind'])}", item)
        plan = self._folder / "plan.json"
        plan.write_text(json.dumps({
            "hub": f"127.0.0.1:{self._port}", "listen": f"127.0.0.1:{self._load_port}", "token": self.token,
            "authorities": (self._data / "ca.crt").read_text(), "connections": self.layout.connections,
            "ttl": self.layout.ttl, "workerObjects": self.layout.worker_objects(),
            "followNodes": self.layout.nodes > 0, "jobBytes": self.layout.job_bytes,
            "variety": self.layout.variety(),
            "queues": [{"namespace": namespace, "name": name} for namespace, name in self.layout.doors()],
            "joinTokens": [self.call("POST", "/berth/v1/join-tokens", {"cluster": f"worker-{index}"})["token"]
                           for index in range(self.layout.agents)]}))
        self.load = self._start(self._programs / "berth-bench-load", str(plan))
        self.wait("every agent is connected", lambda: self.connected() == self.layout.agents, pause=0.5)
        self.wait_until_idle()

    def _start(self, program: Path, *words: str) -> subprocess.Popen[bytes]:
        with (self._folder / f"{program.name}.log").open("a") as log:
            # With huge pages, as the chart runs an embedded hub.
            self._running.append(subprocess.Popen([program, *words], stdout=log, stderr=log,
                                                  env={"MIMALLOC_LARGE_OS_PAGES": "1"} | dict(os.environ)))
        return self._running[-1]

    def start_hub(self) -> None:
        configuration = self._folder / "configuration.json"
        configuration.write_text(json.dumps(self.layout.configuration()))
        self.hub = self._start(self._hub_program, "--home=embedded", f"--data-dir={self._data}",
                               f"--config={configuration}", f"--listen=127.0.0.1:{self._port}",
                               f"--health-address=127.0.0.1:{free_port()}", *self.layout.hub_flags)

    def kill_hub(self) -> None:
        self._running.remove(self.hub)
        self.hub.kill()
        self.hub.wait()

    def wait(self, what: str, is_done: Callable[[], bool], seconds: float = 300, pause: float = 0.1) -> None:
        deadline = time.monotonic() + seconds
        while not is_done():
            self._check_alive()
            expect(time.monotonic() < deadline, f"waited {seconds:.0f} s until {what}")
            time.sleep(pause)

    def _check_alive(self) -> None:
        for process in self._running:
            if process.poll() is not None:
                assert isinstance(process.args, list)
                log = self._folder / f"{Path(process.args[0]).name}.log"
                raise Failure(f"{log.stem} ended with {process.returncode}:\n{log.read_text()[-2000:]}")

    def wait_until_idle(self) -> None:
        def is_idle() -> bool:
            before = cpu_seconds(self.hub) + cpu_seconds(self.load)
            time.sleep(1)
            return cpu_seconds(self.hub) + cpu_seconds(self.load) - before < 0.2

        self.wait("the hub and the agents are idle", is_idle)

    def connection(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=120)

    def request(self, method: str, path: str, body: Json | None = None,
                over: http.client.HTTPSConnection | None = None) -> tuple[int, bytes]:
        """The status is 0 if the hub did not answer."""
        connection = over or self._rest
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            connection.request(method, path, json.dumps(body).encode() if body else None,
                               {"Authorization": f"Bearer {self.token}", "Content-Type": content})
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            connection.close()
            return 0, b""

    def follow(self, path: str, is_over: Callable[[], bool]) -> None:
        """Reads a stream of lines until it ends, or is no longer wanted."""
        with closing(self.connection()) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            expect(response.status == 200, f"{path} gave {response.status}")
            while not is_over() and response.readline():
                pass

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        status, text = self.request(method, path, body)
        if status == 0 and method == "GET":  # The connection may have been idle for too long.
            status, text = self.request(method, path)
        expect(200 <= status < 300, f"{method} {path} gave {status}: {text[:500]!r}")
        answer: Json = json.loads(text)
        return answer

    def connected(self) -> int:
        status, text = self.request("GET", "/berth/v1/clusters")
        return sum(item["isConnected"] for item in json.loads(text)["items"]) if status == 200 else 0

    def _ask_load(self, order: Json | None) -> dict[str, int]:
        self._check_alive()
        with closing(http.client.HTTPConnection("127.0.0.1", self._load_port, timeout=120)) as connection:
            connection.request("POST" if order else "GET", "/", json.dumps(order).encode() if order else None)
            figures = json.loads(connection.getresponse().read())
        expect(not figures["trouble"], figures["trouble"])
        expect(figures["restarted"] == 0, f"{figures['restarted']} jobs were started twice")
        expect(figures["interrupted"] == 0, f"{figures['interrupted']} jobs were stopped before their end")
        return {name: figure for name, figure in figures.items() if name != "trouble"}

    def ledger(self) -> dict[str, int]:
        return self._ask_load(None)

    def longest_pause(self, is_over: Callable[[], bool]) -> float:
        """The most milliseconds for which no job starts, from now on. It looks every 25."""
        longest, started, since = 0.0, -1, time.monotonic()
        while not is_over():
            count, now = self.ledger()["started"], time.monotonic()
            longest = max(longest, now - since)
            if count != started:
                started, since = count, now
            time.sleep(0.025)
        return 1000 * longest

    def pace(self, unfinished: int, rate: int = 0, frozen: bool = False) -> None:
        """Keeps that many jobs unfinished, submitting at most `rate` a second. While frozen, no job ends."""
        self._ask_load({"unfinished": unfinished, "rate": rate, "frozen": frozen})

    def memory(self, field: str = "VmRSS") -> float:
        """The hub's, in MiB. VmHWM is the most that it has had."""
        lines = Path(f"/proc/{self.hub.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def database_size(self) -> float:
        return sum(path.stat().st_size for path in self._data.glob("berth.db*")) / MEBIBYTE

    def metrics(self) -> dict[str, float]:
        """Berth's own, by series."""
        with closing(self.connection()) as connection:
            status, text = self.request("GET", "/metrics", over=connection)
        expect(status == 200, f"/metrics gave {status}")
        lines = (line.rpartition(" ") for line in text.decode().splitlines() if line.startswith("berth_"))
        return {series: float(value) for series, _, value in lines}

    def rows_written(self) -> float:
        return self.metrics()["berth_database_rows_total"]

    def longest_step(self) -> float:
        """The lowest bound in the histogram that no step has passed since the hub's start, in milliseconds."""
        metrics, name = self.metrics(), "berth_step_duration_seconds"
        return min(1000 * float(series.split('"')[1]) for series, count in metrics.items()
                   if series.startswith(f"{name}_bucket") and count == metrics[f"{name}_count"])

    def berthctl(self, *words: str) -> None:
        done = subprocess.run([self._programs / "berthctl", f"--hub=https://127.0.0.1:{self._port}",
                               f"--token-file={self._data}/admin.token", f"--ca-file={self._data}/ca.crt", *words],
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, timeout=600)
        # Some commands tell by their status what they have found, and then have no complaint.
        expect(done.returncode == 0 or not done.stderr, f"berthctl {' '.join(words)}: {done.stderr}")

    def verify(self, drains: bool = True) -> None:
        """Ends the run: kills the hub, and holds what its disk has against what submitter and workers saw."""
        def is_at_rest() -> bool:
            seen = self.ledger()
            return seen["accepted"] == seen["submitted"] and (not drains or seen["finished"] == seen["submitted"])

        self.pace(0)
        self.wait("every job is accepted" + " and finished" * drains, is_at_rest, 600)
        before = self.ledger()
        self.kill_hub()
        time.sleep(1)
        after = self.ledger()
        with closing(sqlite3.connect(self._data / "berth.db")) as database:
            jobs, complete = database.execute(
                "SELECT count(*), total(instr(json, '\"type\":\"Complete\"') > 0) FROM objects WHERE kind = 'Job'"
            ).fetchone()
            results, distinct = database.execute(
                "SELECT count(*), count(DISTINCT uid) FROM history WHERE event = 'Succeeded'").fetchone()
        expect(results == distinct, f"{results - distinct} jobs have two results")
        # A job that has started and not finished may or may not have its result stored.
        least, most = before["finished"], after["started"]
        ended = after["accepted"] - (jobs - complete)
        expect(least <= ended <= most, f"{least} to {most} jobs have ended, but by the stored Jobs {ended:.0f} have")
        if self.layout.ttl is None:
            expect(jobs == after["accepted"], f"{after['accepted']} Jobs were accepted, and {jobs} are stored")
        if not any(flag.startswith("--history-retention") for flag in self.layout.hub_flags):
            expect(least <= results <= most, f"{least} to {most} jobs have ended, but {results} results are stored")
