"""What the tests and the benchmark of exec, port-forward and cp share."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import manifests
from .cluster import NAMESPACE, Cluster, holds
from .fleet import TEAM, Fleet
from .rig import HERE
from .waiting import PATIENCE, wait_for


def allow_exec(fleet: Fleet, program: str) -> None:
    cluster = fleet.manager if program == "berth-hub" else fleet.worker
    (old,) = cluster.pods_of(program)
    upgrade = f"helm upgrade {program} charts/{program} -n {NAMESPACE} --reset-then-reuse-values"
    fleet.type_in(cluster, f"{upgrade} --set allowExec=true")
    wait_for("the old pod to be gone",
             lambda: all(pod["metadata"]["uid"] != old["metadata"]["uid"] for pod in cluster.pods_of(program)))
    fleet.wait_for_hub()
    fleet.wait_for_agent()


def running_pods(cluster: Cluster, job: str, count: int = 1) -> list[str]:
    def look() -> list[str] | None:
        names = sorted(pod["metadata"]["name"] for pod in cluster.pods_of_job(job, TEAM) if holds(pod, "Ready"))
        return names if len(names) == count else None

    return wait_for(f"the pods of {job}", look)


def start_job(fleet: Fleet, name: str, script: str = manifests.FOREVER, pods: int = 1) -> list[str]:
    """Returns the names of its pods on the worker."""
    job = manifests.job(name, TEAM, script, pods=pods)
    job["spec"]["completionMode"] = "Indexed"
    fleet.manager.create(job)
    return running_pods(fleet.worker, name, pods)


def add_user(cluster: Cluster, name: str, namespace: str, *roles: str) -> str:
    """Returns the token of a new account with those ClusterRoles in that namespace."""
    cluster.kubectl("create", "serviceaccount", name, "-n", namespace)
    for role in roles:
        cluster.kubectl("create", "rolebinding", f"{name}-{role}", "-n", namespace, f"--clusterrole={role}",
                        f"--serviceaccount={namespace}:{name}")
    return cluster.kubectl("create", "token", name, "-n", namespace).strip()


class Typed:
    """A berthctl that goes on while the test talks to it, through a terminal or through pipes."""

    def __init__(self, fleet: Fleet, arguments: tuple[str, ...], size: tuple[int, int] | None,
                 kubeconfig: Path | None) -> None:
        self.rig = fleet.manager.rig
        self.heard = ""
        if size:
            self.keys, far = os.openpty()
            self.screen, ends = os.dup(self.keys), (far, os.dup(far))
            self.resize(*size)
        else:
            (stdin, self.keys), (self.screen, stdout) = os.pipe(), os.pipe()
            ends = stdin, stdout
        command: list[str | Path] = [HERE / "rig", "run", "setsid", "--wait", *(["--ctty"] if size else []), "sh", "-c",
                                     'echo "process $$;"; exec env --default-signal berthctl "$@"', "sh"]
        self.process = subprocess.Popen(
            [*command, *([] if kubeconfig else ["-n", TEAM]), *arguments], stdin=ends[0], stdout=ends[1],
            stderr=ends[1], cwd=self.rig.desk,
            env=self.rig.environment | {"KUBECONFIG": str(kubeconfig or fleet.manager.kubeconfig)})
        for end in ends:
            os.close(end)
        self.pid = self.expect(r"process (\d+);")[1]

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.keys, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, text: str) -> None:
        os.write(self.keys, text.encode())

    def signal(self, name: str) -> None:
        self.rig.run("kill", f"-{name}", self.pid).output()

    def expect(self, pattern: str) -> re.Match[str]:
        """Reads until what is new matches."""
        end = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.heard)):
            is_readable = select.select([self.screen], [], [], max(0, end - time.monotonic()))[0]
            try:
                more = os.read(self.screen, 65536) if is_readable else b""
            except OSError:  # A terminal ends so.
                more = b""
            assert more, f"{pattern!r} did not come, but {self.heard!r}"
            self.heard += more.decode(errors="replace")
        self.heard = self.heard[match.end():]
        return match

    def exit_code(self) -> int:
        return self.process.wait(PATIENCE)


@contextmanager
def typed(fleet: Fleet, *arguments: str, size: tuple[int, int] | None = None,
          kubeconfig: Path | None = None) -> Iterator[Typed]:
    """With a size, in rows and columns, berthctl has a terminal. Without a kubeconfig, the admin runs it."""
    started = Typed(fleet, arguments, size, kubeconfig)
    try:
        yield started
    finally:
        if started.process.poll() is None:
            started.rig.run("kill", "-KILL", started.pid)
        started.process.wait()
        os.close(started.keys)
        os.close(started.screen)
