"""The real programs without Kubernetes: an embedded hub and process agents, on loopback and in a temporary folder."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from rig.paths import BIN, EXAMPLES
from rig.ports import free_address

NAMESPACE = "research"
#: A job's script that lasts until `LocalFleet.go`.
UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
T = TypeVar("T")


def eventually(what: str, attempt: Callable[[], T], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (outcome := attempt()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s until {what}")
        time.sleep(0.05)
    return outcome


def condition(item: dict[str, Any], kind: str) -> dict[str, str]:
    return next((one for one in item.get("status", {}).get("conditions", []) if one["type"] == kind), {})


def is_alive(pid: int) -> bool:
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def run(
    program: str, *words: str | Path, given: str = "", variables: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """With no kubeconfig and none of the caller's settings, so that nothing but the test's own hub is reached."""
    environment = {"PATH": os.environ["PATH"], "KUBECONFIG": "/no/such/kubeconfig"} | (variables or {})
    return subprocess.run(
        [BIN / program, *words], input=given, env=environment, capture_output=True, text=True, timeout=120
    )


class Member:
    """A hub or an agent that can be stopped and started again."""

    def __init__(self, program: str, folder: Path, *flags: str, variables: dict[str, str] | None = None) -> None:
        self.folder = folder
        self._variables = {"PATH": os.environ["PATH"]} | (variables or {})
        self._health = free_address()
        self._log = folder.with_suffix(".log")
        self._command = [str(BIN / program), f"--data-dir={folder}", f"--health-address={self._health}", *flags]
        self.prefix: list[str] = []
        self.start()

    def start(self, *more_flags: str, is_awaited: bool = True) -> None:
        command = [*self.prefix, *self._command, *more_flags]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._variables)
        if is_awaited:
            self.await_ready()

    def await_ready(self) -> None:
        eventually(f"{self.folder.name} is ready", self._is_ready)

    def _is_ready(self) -> bool:
        assert self.process.poll() is None, self.log()
        return self.probe("/readyz") == 200

    def probe(self, path: str) -> int:
        return self._ask(path)[0]

    def trouble(self) -> str:
        return self._ask("/readyz")[1]

    def metrics(self) -> str:
        """Of an agent with the process backend."""
        status, text = self._ask("/metrics")
        assert status == 200, text
        return text

    def _ask(self, path: str) -> tuple[int, str]:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{self._health}{path}", timeout=10
            ) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(60)

    def log(self) -> str:
        return self._log.read_text()

    def await_log(self, text: str, count: int = 1) -> None:
        eventually(f"{self.folder.name} logs {text!r}", lambda: self.log().count(text) >= count)


class LocalFleet:
    """A hub, and agents with the queues of docs/examples/worker.yaml."""

    def __init__(self, *hub_flags: str, address: str = "") -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="berth-")
        self.folder = Path(self._folder.name)
        self.address = address or free_address()
        self.hub = Member("berth-hub", self.folder / "hub", "--home=embedded", f"--listen={self.address}", *hub_flags)
        self.members = [self.hub]
        self.variables = {
            "BERTH_HUB": f"https://{self.address}",
            "BERTH_CA_FILE": str(self.hub.folder / "ca.crt"),
            "BERTH_TOKEN": (self.hub.folder / "admin.token").read_text().strip(),
        }

    def close(self) -> None:
        for member in self.members:
            member.stop(signal.SIGKILL)
        reports = [member.log() for member in self.members if "Sanitizer" in member.log()]
        self._folder.cleanup()
        assert not reports, reports[0]

    def berthctl(self, *words: str | Path, given: str = "") -> str:
        done = run("berthctl", *words, given=given, variables=self.variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *words: str | Path, given: str = "") -> str:
        done = run("berthctl", *words, given=given, variables=self.variables)
        assert done.returncode in (1, 2), f"exit code {done.returncode}: {done.stdout}{done.stderr}"
        return done.stderr

    def get(self, *words: str) -> dict[str, Any]:
        item: dict[str, Any] = json.loads(self.berthctl("get", *words, "-n", NAMESPACE, "-o", "json"))
        return item

    def token(self, cluster: str, *flags: str) -> str:
        return self.berthctl("join-token", cluster, "--output=token", *flags).strip()

    def give_token(self, agent: str, token: str) -> None:
        (self.folder / f"{agent}.token").write_text(token + "\n")

    def agent(self, name: str, token: str = "", hub: str = "", variables: dict[str, str] | None = None) -> Member:
        if token:
            self.give_token(name, token)
        member = Member(
            "berth-agent",
            self.folder / name,
            "--backend=process",
            f"--hub={hub or self.address}",
            f"--join-token-file={self.folder / name}.token",
            f"--manifests={EXAMPLES / 'worker.yaml'}",
            variables=variables,
        )
        self.members.append(member)
        return member

    def worker(self, cluster: str) -> Member:
        member = self.agent(cluster, self.token(cluster))
        self.await_link(cluster, "True")
        return member

    def await_link(self, cluster: str, status: str) -> None:
        eventually(
            f"{cluster} has Active={status}",
            lambda: condition(self.get("mkc", cluster), "Active").get("status") == status,
        )

    def submit(self, name: str, script: str = "true") -> None:
        """The script runs in the fleet's folder, after its process id has been added to NAME.starts there."""
        container = {
            "name": "main",
            "image": "busybox",
            "workingDir": str(self.folder),
            "command": ["sh", "-c", f"echo $$$$ >> {name}.starts; {script}"],
            "resources": {"requests": {"cpu": "1"}},
        }
        metadata = {"name": name, "namespace": NAMESPACE, "labels": {"kueue.x-k8s.io/queue-name": "main"}}
        pod = {"restartPolicy": "Never", "containers": [container]}
        self.berthctl(
            "apply",
            "-f",
            "-",
            given=json.dumps(
                {
                    "apiVersion": "batch/v1",
                    "kind": "Job",
                    "metadata": metadata,
                    "spec": {"backoffLimit": 0, "template": {"spec": pod}},
                }
            ),
        )

    def starts(self, job: str) -> list[int]:
        path = self.folder / f"{job}.starts"
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def result(self, job: str) -> str:
        def ended() -> str:
            item = self.get("job", job)
            return next((kind for kind in ("Complete", "Failed") if condition(item, kind).get("status") == "True"), "")

        return eventually(f"job {job} has ended", ended)

    def start_long_job(self, name: str) -> int:
        """Gives its process id. It runs until `go`."""
        self.submit(name, UNTIL_GO)
        return eventually(f"{name} has started", lambda: self.starts(name))[0]

    def go(self) -> None:
        (self.folder / "go").touch()

    def placements(self, job: str) -> list[str]:
        story = json.loads(self.berthctl("describe", job, "-n", NAMESPACE, "-o", "json"))
        return [moment["cluster"] for moment in story["timeline"] if moment["event"] == "Placed"]

    def restore(self, backup: Path, *flags: str) -> str:
        starts = self.hub.log().count('"listening"')
        said = self.berthctl("restore", backup, "--yes", *flags)
        self.hub.await_log('"listening"', starts + 1)
        return said

    def assert_runs_a_job(self, name: str = "probe") -> None:
        self.submit(name)
        assert self.result(name) == "Complete", f"{name} has failed"

    def assert_finishes_where_it_began(self, name: str, pid: int) -> None:
        assert is_alive(pid), f"{name} was stopped"
        self.go()
        outcome = self.result(name), self.starts(name)
        assert outcome == ("Complete", [pid]), outcome
