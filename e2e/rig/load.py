"""What a federated Job costs: time to start, throughput, CPU, memory and API writes."""

from __future__ import annotations

import os
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.fleet import Fleet
from rig.kube import Object, condition
from rig.team import Team
from rig.waiting import eventually


def cpu_seconds(pids: list[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int, field: str) -> float:
    line = next(x for x in Path(f"/proc/{pid}/status").read_text().splitlines() if x.startswith(field))
    return round(int(line.split()[1]) / 1024, 1)


def settle(fleet: Fleet) -> dict[str, int]:
    """Waits for ten seconds without a write, and returns how many each cluster has logged."""
    for _ in range(12):
        logged = {cluster.name: len(cluster.audited_writes()) for cluster in fleet.clusters}
        time.sleep(10)
        if all(len(cluster.audited_writes()) == logged[cluster.name] for cluster in fleet.clusters):
            return logged
    raise AssertionError("still writing two minutes after the last change")


def start_latency(fleet: Fleet, jobs: int = 30) -> Object:
    """On an idle fleet, from submitting a Job to its first pod on a worker."""
    team = Team(fleet, "latency")
    team.queues(jobs, [jobs] * len(fleet.workers))
    waits = []
    for name in (f"job-{n}" for n in range(jobs)):
        submitted = time.monotonic()
        team.submit(name)
        team.await_running(name)
        waits.append(team.runs(name)[0].start - submitted)
        time.sleep(0.3)
    for name in (f"job-{n}" for n in range(jobs)):
        team.end(name)
    return {"start_ms_median": round(statistics.median(waits) * 1000), "start_ms_max": round(max(waits) * 1000)}


def burst(fleet: Fleet, jobs: int) -> Object:
    """Submits jobs whose pods end at once, with room for 50 per worker, until the manager shows all Complete."""
    team = Team(fleet, "burst")
    team.queues(50 * len(fleet.workers), [50] * len(fleet.workers))
    complete: set[str] = set()

    def on_job(_: str, job: Object) -> None:
        if job["metadata"]["namespace"] == team.name and condition(job, "Complete"):
            complete.add(job["metadata"]["name"])

    team.manager.watch("Job", on_job)
    product = [process.pid for process in fleet.processes.values()]
    planes = [pid for cluster in fleet.clusters for pid in cluster.control_plane_pids()]
    logged = settle(fleet)
    product_cpu, plane_cpu, started = cpu_seconds(product), cpu_seconds(planes), time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: team.manager.create(team.job(f"job-{n}", seconds=0)), range(jobs)))
    eventually("every job is Complete", lambda: len(complete) == jobs, 60 + jobs)
    wall = time.monotonic() - started
    eventually("workers are clean", lambda: not any(w.api.items("Job", team.name) for w in fleet.workers), 120)
    settle(fleet)
    writes = Counter(
        "event" if entry.get("objectRef", {}).get("resource") == "events" else "object"
        for cluster in fleet.clusters
        for entry in cluster.audited_writes()[logged[cluster.name]:]
    )
    return {
        "jobs_per_second": round(jobs / wall, 1),
        "product_cpu_ms_per_job": round((cpu_seconds(product) - product_cpu) * 1000 / jobs, 1),
        "control_plane_cpu_ms_per_job": round((cpu_seconds(planes) - plane_cpu) * 1000 / jobs, 1),
        "object_writes_per_job": round(writes["object"] / jobs, 1),
        "event_writes_per_job": round(writes["event"] / jobs, 1),
        "extra_pod_runs": len(fleet.runs(team.name)) - jobs,
    }


def backlog(fleet: Fleet, jobs: int) -> Object:
    """The manager's memory for jobs that wait; the first third only uses up heap that the burst freed."""
    team = Team(fleet, "backlog")
    team.queues(0, [0] * len(fleet.workers))
    pid = fleet.processes["manager"].pid

    def pending() -> int:
        return int((team.manager.get("ClusterQueue", team.name) or {})["status"].get("pendingWorkloads", 0))

    def memory_with(numbers: range) -> float:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: team.submit(f"job-{n}"), numbers))
        eventually("every job is pending", lambda: pending() == numbers.stop, 60 + jobs)
        settle(fleet)
        return memory_mib(pid, "VmRSS")

    before, after = memory_with(range(jobs)), memory_with(range(jobs, 3 * jobs))
    return {"manager_kib_per_pending_job": round((after - before) * 1024 / (2 * jobs), 1)}


def measure(fleet: Fleet, jobs: int) -> Object:
    manager, worker = (fleet.processes[name].pid for name in ("manager", "worker1"))
    figures = {"workers": len(fleet.workers), "jobs": jobs, "manager_idle_mib": memory_mib(manager, "VmRSS")}
    figures |= start_latency(fleet) | burst(fleet, jobs) | backlog(fleet, max(jobs, 500))
    return figures | {"manager_peak_mib": memory_mib(manager, "VmHWM"), "worker_peak_mib": memory_mib(worker, "VmHWM")}
