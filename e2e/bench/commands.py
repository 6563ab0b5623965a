"""The scenario commands: how long berthctl and the dashboard's routes take on a busy fleet."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from harness import Rig, expect

# Each word in capitals stands for a job's name.
COMMANDS = (
    "whoami", "jobs", "jobs -A", "jobs -A --phase Running", "jobs -A --sort name", "jobs -A --search ff", "why WAITING",
    "describe WAITING", "describe FINISHED", "logs FINISHED", "wait FINISHED", "get job WAITING -o yaml",
    "get jobs", "get clusterqueues", "clusters", "nodes worker-0", "calendar", "queues", "usage", "budgets",
    "priorities", "doctor", "snapshot", "priority WAITING low", "stop WAITING", "resume WAITING", "cordon worker-0",
    "uncordon worker-0", "run NEW --image trainer --queue queue-0 -- true", "delete job NEW")
# Those that no command calls.
ROUTES = ("/berth/v1/trends?since=1h", "/berth/v1/actions", "/metrics",
          "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/queue-0/pendingworkloads")
NAMESPACE = "team-0"
ROUNDS = 3


def newest_job(rig: Rig, phase: str) -> str:
    path = f"/berth/v1/jobs?namespace={NAMESPACE}&phase={phase}&sort=created&order=desc&limit=1"
    rig.wait(f"a job is {phase}", lambda: bool(rig.call("GET", path)["items"]))
    return str(rig.call("GET", path)["items"][0]["name"])


def fetch(rig: Rig, path: str) -> None:
    with closing(rig.connection()) as connection:
        status, text = rig.request("GET", path, over=connection)
    expect(status == 200, f"{path} gave {status}: {text[:300]!r}")


def time_commands(rig: Rig) -> dict[str, float]:
    """The median milliseconds of each, with the start of berthctl and its TLS handshake."""
    times: dict[str, list[float]] = {}
    for number in range(ROUNDS):
        names = {"WAITING": newest_job(rig, "Pending"), "FINISHED": newest_job(rig, "Succeeded"),
                 "NEW": f"new-{number}"}
        calls: dict[str, Callable[[], None]] = {
            f"berthctl {command}": partial(rig.berthctl, "-n", NAMESPACE, *(names.get(w, w) for w in command.split()))
            for command in COMMANDS}
        calls |= {path: partial(fetch, rig, path) for path in ROUTES}
        for name, call in calls.items():
            began = time.monotonic()
            call()
            times.setdefault(name, []).append(1000 * (time.monotonic() - began))
    return {name: statistics.median(taken) for name, taken in times.items()}
