"""The scenario busy's fleet, with GPU nodes and queues in nested cohorts, and those who watch it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

from harness import Json, Layout, Rig, expect, manifest

MODELS = ("H100", "A100")
MODEL_LABEL = "nvidia.com/gpu.product"
# Of one node, with memory in GiB.
NODE = {"cpu": 96, "memory": 768, "nvidia.com/gpu": 8}
PRIORITIES = {"low": 0, "normal": 100, "high": 1000}
QUEUES_IN_A_GROUP, GROUPS_IN_A_DIVISION = 10, 4
# What load/varied_jobs.cpp draws.
MEAN_GPUS = 4.9
# What the dashboard asks for, all at once, to draw its first page.
FIRST_PAGE = ("whoami", "jobs?limit=0", "clusters", "doctor", "trends?since=1h")
PAGE_SECONDS, SCRAPE_SECONDS = 5, 15


def quantity(resource: str, amount: int) -> str:
    return f"{amount}Gi" if resource == "memory" else str(amount)


@dataclass(frozen=True)
class BusyLayout(Layout):
    """Half of each worker's nodes have each model. The queues have equal guarantees, and the root has the rest."""
    backlog: int = 0
    seed: int = 1
    mean_run_seconds: float = 60

    def gpus(self) -> int:
        return self.agents * self.nodes * NODE["nvidia.com/gpu"]

    def unfinished(self) -> int:
        """Enough to fill the fleet and leave the backlog."""
        return self.backlog + round(self.gpus() / MEAN_GPUS)

    def configuration(self) -> Json:
        strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        return super().configuration() | {"fairSharing": {"preemptionStrategies": strategies}}

    def variety(self) -> Json:
        return {"seed": self.seed, "meanRunTime": round(1000 * self.mean_run_seconds), "lendersFrom": self.unfinished()}

    def _quota(self, is_roots: bool) -> list[Json]:
        flavors = []
        for index, model in enumerate(MODELS):
            nodes = self.agents * len(range(index, self.nodes, len(MODELS)))
            parts = {name: divmod(nodes * each, self.queues)[is_roots] for name, each in NODE.items()}
            flavors.append({"name": model.lower(), "resources": [
                {"name": name, "nominalQuota": quantity(name, amount)} for name, amount in parts.items()]})
        return [{"coveredResources": list(NODE), "flavors": flavors}]

    def shared_objects(self) -> list[Json]:
        groups = range(-(-self.queues // QUEUES_IN_A_GROUP))
        divisions = range(-(-len(groups) // GROUPS_IN_A_DIVISION))
        return [*super().shared_objects(),
                *(manifest("ResourceFlavor", model.lower(), {"nodeLabels": {MODEL_LABEL: model}}) for model in MODELS),
                *(manifest("WorkloadPriorityClass", name) | {"value": value} for name, value in PRIORITIES.items()),
                manifest("Cohort", "company", {"resourceGroups": self._quota(is_roots=True)}),
                *(manifest("Cohort", f"division-{index}", {"parentName": "company"}) for index in divisions),
                *(manifest("Cohort", f"group-{index}", {"parentName": f"division-{index // GROUPS_IN_A_DIVISION}"})
                  for index in groups)]

    def global_queue(self, index: int) -> Json:
        return manifest("ClusterQueue", f"queue-{index}", {
            "cohortName": f"group-{index // QUEUES_IN_A_GROUP}", "namespaceSelector": {}, "backfill": {},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
            "resourceGroups": self._quota(is_roots=False)})

    def worker_objects(self) -> list[Json]:
        status = {"allocatable": {name: quantity(name, amount) for name, amount in NODE.items()} | {"pods": "110"},
                  "conditions": [{"type": "Ready", "status": "True"}]}
        nodes = [{"apiVersion": "v1", "kind": "Node", "status": status, "metadata": {"name": f"n{index}", "labels": {
            "kubernetes.io/hostname": f"n{index}", MODEL_LABEL: MODELS[index % len(MODELS)]}}}
            for index in range(self.nodes)]
        # The agents would make these as they are first needed, which on a fleet in use is long ago.
        return [*nodes, *(manifest("Namespace", name) for name in sorted(dict(self.doors()))),
                *(manifest("LocalQueue", name, {"clusterQueue": "pool"}, space) for space, name in self.doors())]


def fill(rig: Rig, layout: BusyLayout) -> None:
    rig.pace(layout.unfinished())
    rig.wait("the backlog is in", lambda: rig.ledger()["accepted"] >= layout.unfinished(), 3600, 0.5)


@contextmanager
def watched(rig: Rig) -> Iterator[None]:
    """Meanwhile a dashboard follows the changes and draws its first page again and again, and Prometheus scrapes."""
    is_over = threading.Event()

    def repeat(seconds: float, paths: list[str]) -> None:
        while True:
            with closing(rig.connection()) as connection:
                for path in paths:
                    status, _ = rig.request("GET", path, over=connection)
                    expect(status == 200, f"{path} gave {status}")
            if is_over.wait(seconds):
                return

    with ThreadPoolExecutor(3) as pool:
        watchers = [pool.submit(rig.follow, "/berth/v1/changes", is_over.is_set),
                    pool.submit(repeat, PAGE_SECONDS, [f"/berth/v1/{path}" for path in FIRST_PAGE]),
                    pool.submit(repeat, SCRAPE_SECONDS, ["/metrics"])]
        try:
            yield
        finally:
            is_over.set()
    for watcher in watchers:
        watcher.result()
