"""An admin at work on a fleet that has 5 CPUs, and whose one worker has 2."""

from __future__ import annotations

import contextlib
import json
import os
import ssl
import subprocess
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rig.local_fleet import NAMESPACE, UNTIL_GO, LocalFleet, eventually, run


def job(name: str, cpus: int = 1, script: str = UNTIL_GO, **labels: str) -> dict[str, Any]:
    container = {
        "name": "main",
        "image": "busybox",
        "command": ["sh", "-c", script],
        "resources": {"requests": {"cpu": str(cpus)}},
    }
    labels = {f"kueue.x-k8s.io/{key.replace('_', '-')}": value for key, value in labels.items()}
    pod = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [container]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": {"kueue.x-k8s.io/queue-name": "main"} | labels},
    }


def in_namespace(words: tuple[str | Path, ...]) -> tuple[str | Path, ...]:
    """What follows `--` is the pod's command, so the flag goes before that."""
    end = words.index("--") if "--" in words else len(words)
    return *words[:end], "-n", NAMESPACE, *words[end:]


class Admin:
    def __init__(self, fleet: LocalFleet, cleanup: contextlib.ExitStack) -> None:
        self._fleet, self._cleanup = fleet, cleanup
        self.worker = fleet.worker("us-east")

    def ctl(self, *words: str | Path) -> str:
        return self._fleet.berthctl(*in_namespace(words))

    def data(self, *words: str) -> Any:
        return json.loads(self.ctl(*words, "-o", "json"))

    def attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        return run("berthctl", *in_namespace(words), variables=self._fleet.variables)

    def background(
        self, *command: str | Path, variables: dict[str, str] | None = None
    ) -> tuple[subprocess.Popen[bytes], Callable[[], str]]:
        """Also returns a function that gives all that it has printed so far."""
        path = self._fleet.folder / f"output{len(list(self._fleet.folder.iterdir()))}"
        environment = {"PATH": os.environ["PATH"]} | (variables or self._fleet.variables)
        with path.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=environment)
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process, path.read_text

    def submit(self, name: str, cpus: int = 1, script: str = UNTIL_GO, **labels: str) -> None:
        manifest = job(name, cpus, script, **labels)
        manifest["spec"]["template"]["spec"]["containers"][0]["workingDir"] = str(self._fleet.folder)
        self._fleet.berthctl("apply", "-f", "-", given=json.dumps(manifest))

    def start(self, name: str, cpus: int = 1, script: str = UNTIL_GO, **labels: str) -> None:
        self.submit(name, cpus, script, **labels)
        self.ctl("wait", name, "--for=started", "--timeout=60s")

    def await_phase(self, name: str, phase: str) -> None:
        eventually(f"{name} is {phase}", lambda: f'"phase": "{phase}"' in self.attempt("why", name, "-ojson").stdout)

    def open(self, path: str, body: object = None, token: str = "", method: str | None = None) -> Any:
        """The hub's answer, whatever its status."""
        settings = self._fleet.variables
        https = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=settings["BERTH_CA_FILE"]))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)
        headers = {"Authorization": "Bearer " + (token or settings["BERTH_TOKEN"])}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(settings["BERTH_HUB"] + path, data, headers, method=method)
        try:
            return opener.open(request, None, 60)
        except urllib.error.HTTPError as error:
            return error

    def fetch(self, path: str, body: object = None) -> tuple[int, str]:
        with self.open(path, body) as response:
            return response.status, response.read().decode()
