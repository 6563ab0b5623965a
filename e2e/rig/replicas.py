"""Several replicas of one cluster's program, behind stand-ins for its Services."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from rig.cluster import Cluster
from rig.fleet import Fleet
from rig.kube import ApiError
from rig.ports import free_port
from rig.postgres import Postgres
from rig.team import Team
from rig.waiting import eventually

SHARED_PORTS = ("--webhook-address", "--visibility-address", "--listen")


class Replica:
    def __init__(self, program: str, flags: dict[str, str], log: Path) -> None:
        self.ports = {name: free_port() for name in (*SHARED_PORTS, "--health-address") if name in flags}
        own = flags | {name: f"127.0.0.1:{port}" for name, port in self.ports.items()} | {"--stop-delay": "2s"}
        self.log = log
        with log.open("ab") as output:
            words = [f"{name}={value}" if value else name for name, value in own.items()]
            self.process = subprocess.Popen([program, *words], stdout=output, stderr=output)

    def probe(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.ports["--health-address"], timeout=0.5)
        try:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        except (OSError, http.client.HTTPException):
            return 0, ""
        finally:
            connection.close()


class Replicas:
    """Takes the place of the cluster's program. Its ports then lead, in turn, to each replica that is ready."""

    def __init__(self, fleet: Fleet, cluster: Cluster, more_flags: dict[str, str]) -> None:
        self._cluster, self._turn = cluster, 0
        self.all: list[Replica] = []
        self._ready: list[Replica] = []
        self._left_out: Replica | None = None
        self._accepted: list[socket.socket] = []
        process = Path(f"/proc/{fleet.processes[cluster.name].pid}")
        self._program = os.readlink(process / "exe")
        words = (process / "cmdline").read_text().split("\0")[1:-1]
        self._flags = {word.partition("=")[0]: word.partition("=")[2] for word in words} | more_flags
        fleet.stop_cleanly(cluster)
        self._is_open = True
        self._listeners = []
        for name in set(SHARED_PORTS) & set(self._flags):
            self._listeners.append(socket.create_server(("127.0.0.1", int(self._flags[name].rpartition(":")[2]))))
            threading.Thread(target=self._accept, args=(self._listeners[-1], name), daemon=True).start()
        threading.Thread(target=self._probe, daemon=True).start()

    def start(self, flags: dict[str, str]) -> Replica:
        log = self._cluster.folder / f"replica-{time.monotonic_ns()}.log"
        self.all.append(Replica(self._program, self._flags | flags, log))
        return self.all[-1]

    def add(self) -> Replica:
        return self.await_ready(self.start({}))

    def await_ready(self, replica: Replica) -> Replica:
        eventually("a new replica is ready", lambda: replica in self._ready and replica.probe("/readyz")[0] == 200, 90)
        return replica

    def leader(self) -> Replica:
        def find() -> Replica | None:
            lease = self._cluster.api.get("Lease", Path(self._program).name, "berth-system") or {}
            ports = json.loads(lease["metadata"]["annotations"]["berth.dev/ports"])
            return next(
                (
                    one
                    for one in self.all
                    if one.process.poll() is None
                    and ports["visibility"] == f"127.0.0.1:{one.ports['--visibility-address']}"
                ),
                None,
            )

        return eventually("a replica leads", find, 60)

    @contextlib.contextmanager
    def without(self, replica: Replica) -> Iterator[None]:
        """Meanwhile the Services lead to the others alone."""
        self._left_out = replica
        for connection in self._accepted:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self._left_out = None

    def close(self) -> None:
        self._is_open = False
        for listener in self._listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()
        for replica in self.all:
            replica.process.send_signal(signal.SIGCONT)
            replica.process.terminate()
        for replica in self.all:
            replica.process.wait(60)

    def _probe(self) -> None:
        failures: dict[Replica, int] = {}
        while self._is_open:
            for replica in list(self.all):
                status = replica.probe("/readyz/webhook")[0]
                # As for a kubelet, one probe that times out is not enough.
                failures[replica] = 0 if status == 200 else failures.get(replica, 3) + (3 if status else 1)
            self._ready = [replica for replica, count in failures.items() if count < 3]
            time.sleep(0.1)

    def _accept(self, listener: socket.socket, port: str) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, far, ready = listener.accept()[0], socket.socket(), self._ready
                ready = [one for one in ready if one is not self._left_out]
                self._turn += 1
                if not ready or far.connect_ex(("127.0.0.1", ready[self._turn % len(ready)].ports[port])) != 0:
                    near.close()
                    far.close()
                    continue
                self._accepted.append(near)
                for pair in ((near, far), (far, near)):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=pair, daemon=True).start()

    @staticmethod
    def _pump(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def replicated(fleet: Fleet, cluster: Cluster) -> Iterator[Replicas]:
    """Two replicas; a hub's have PostgreSQL."""
    with contextlib.ExitStack() as stack:
        flags = {}
        if cluster is fleet.manager:
            flags["--database-url"] = stack.enter_context(contextlib.closing(Postgres())).url
        replicas = stack.enter_context(contextlib.closing(Replicas(fleet, cluster, flags)))
        replicas.add()
        replicas.add()
        yield replicas


class Stream:
    """Submits jobs that end at once, one after another, until it is left."""

    def __init__(self, team: Team, pause: float = 0.4) -> None:
        self._team, self._pause, self._is_over = team, pause, threading.Event()
        self.accepted: list[str] = []
        self.refusals: list[str] = []
        self._thread = threading.Thread(target=self._submit, daemon=True)

    def __enter__(self) -> Stream:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def _submit(self) -> None:
        while not self._is_over.wait(self._pause):
            name = f"job-{time.monotonic_ns()}"
            try:
                self._team.manager.create(self._team.job(name, seconds=0))
                self.accepted.append(name)
            except ApiError as error:
                self.refusals.append(str(error))

    def await_dispatch(self) -> float:
        """When a job that is submitted from now on starts."""
        before = set(self.accepted)

        def started() -> float | None:
            fresh = set(self.accepted) - before
            return next((run.start for run in self._team.fleet.runs(self._team.name) if run.job in fresh), None)

        return eventually("a new job starts", started, 90)

    def require_each_ran_once(self) -> None:
        for name in self.accepted:
            self._team.await_job(name, "Complete", 90)
            assert len(self._team.runs(name)) == 1, f"{name} ran {len(self._team.runs(name))} times"


def fail_over(replicas: Replicas, stream: Stream) -> float:
    """Kills the leader. Gives the seconds until a job starts that was submitted after that."""
    stream.await_dispatch()
    leader = replicas.leader()
    leader.process.kill()
    killed_at = time.monotonic()
    leader.process.wait()
    return stream.await_dispatch() - killed_at
