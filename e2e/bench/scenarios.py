"""Measure a real hub with its embedded home, and compare it with its targets.

Jobs come in over REST with TLS, and go to agents that have the real protocol, mTLS and engine, and clusters in memory.
In busy, jobs vary, and their pods run for a while. Elsewhere they are alike, and end at once. Every run checks that no
job was started twice, and that what finished is on the hub's disk after kill -9.
The table goes to standard error, and JSON to standard output.
With KUEUE_BIN and KUEUE_CONFIG_DIR, Kueue's rate is measured first. Without them, the stated baseline stands in.
Exit status: 0 if every target is met, 1 if one is missed, 2 if a run went wrong.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

from baseline import JOBS, LEAST_UNLIMITED_RATE, has_peer, kueues_figures
from busy import FIRST_PAGE, BusyLayout, fill, watched
from commands import time_commands
from harness import Failure, Json, Layout, Rig, cpu_seconds, disk_limit, expect
from plot import Chart, svg_of
from tables import rounded

ROOT = Path(__file__).resolve().parents[2]
SCENARIOS = ("busy", "commands", "rate", "wide", "nodes", "backlog", "steady", "overload")
FEW_NODES = 10
FEW_WAITING = 1000
LONGEST_STEP = "no step took longer than"
# What the dashboard asks for, all at once, to draw its list of workloads.
WORKLOADS_PAGE = ("jobs?sort=created&order=desc&limit=100", "queues", "clusters")
# These read every job's row.
SCANS = {"a list sorted by name": "/berth/v1/jobs?sort=name&limit=100", "/metrics": "/metrics"}


@dataclass(frozen=True)
class Rate:
    jobs_per_second: float
    hub_ms_per_job: float
    load_ms_per_job: float
    rows_per_second: float
    hub_mebibytes: float
    longest_step: float


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.scenario = ""
        self.figures: list[Json] = []
        self.by_agents: dict[int, Rate] = {}
        self.by_backlog: dict[int, Rate] = {}

    def show(self, name: str, value: float, unit: str, least: float | None = None, most: float | None = None) -> None:
        is_met = (least is None or value >= least) and (most is None or value <= most)
        self.figures.append({"scenario": self.scenario, "name": name, "value": round(value, 3), "unit": unit,
                             "least": least, "most": most, "isMet": is_met})
        target = f"at least {least:,.0f}" if least is not None else f"at most {most:,.0f}" if most is not None else ""
        print(f"{name:<66}{rounded(value):>9} {unit:<8}{target:<16}{'' if is_met else 'MISSED'}".rstrip(),
              file=sys.stderr)

    def rig(self, agents: int, queues: int, ttl: int | None = None, *hub_flags: str, connections: int = 0,
            hub: Path | None = None) -> Rig:
        options = self.options
        return Rig(options.programs, options.folder,
                   Layout(agents, queues, options.slots, max(connections, options.connections), ttl, hub_flags,
                          job_bytes=options.job_bytes), hub)

    def measure(self, rig: Rig, seconds: float, counts_rows: bool = False) -> Rate:
        def sample() -> list[float]:
            return [rig.ledger()["finished"], time.monotonic(), cpu_seconds(rig.hub), cpu_seconds(rig.load),
                    rig.rows_written() if counts_rows else 0]

        time.sleep(self.options.warm_up)
        before = sample()
        time.sleep(seconds)
        jobs, elapsed, hub, load, rows = (now - then for now, then in zip(sample(), before))
        expect(jobs > 0, "no job finished")
        return Rate(jobs / elapsed, 1000 * hub / jobs, 1000 * load / jobs, rows / elapsed, rig.memory(),
                    rig.longest_step())

    def show_rate(self, what: str, rate: Rate, least: float | None) -> None:
        self.show(f"{what}: submitted, run and stored", rate.jobs_per_second, "jobs/s", least=least)
        self.show(f"{what}: the hub's CPU per job", rate.hub_ms_per_job, "ms")
        self.show(f"{what}: agents' and submitter's CPU per job", rate.load_ms_per_job, "ms")
        self.show(f"{what}: {LONGEST_STEP}", rate.longest_step, "ms", most=100)

    @contextmanager
    def showing_pause(self, rig: Rig, during: str, most: float | None = None) -> Iterator[None]:
        """An average rate would hide a stall."""
        is_over = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            pause = pool.submit(rig.longest_pause, is_over.is_set)
            try:
                yield
            finally:
                is_over.set()
        self.show(f"the longest time without a start during {during}", pause.result(), "ms", most=most)

    def rate_and_disk(self, agents: int, seconds: float, hub: Path | None = None) -> tuple[Rate, float]:
        """With the KiB of database for each finished job."""
        with self.rig(agents, self.options.queues, hub=hub) as rig:
            rig.pace(self.options.slots)
            rate = self.measure(rig, seconds, counts_rows=True)
            disk_per_job = 1024 * rig.database_size() / rig.ledger()["finished"]
            rig.verify()
        return rate, disk_per_job

    @contextmanager
    def busy_fleet(self, agents: int, queues: int, backlog: int) -> Iterator[tuple[Rig, BusyLayout]]:
        options = self.options
        layout = BusyLayout(agents, queues, 0, options.connections, nodes=FEW_NODES, backlog=backlog, seed=options.seed,
                            mean_run_seconds=options.run_seconds)
        with Rig(options.programs, options.folder, layout) as rig:
            fill(rig, layout)
            time.sleep(options.run_seconds)  # The fleet fills.
            yield rig, layout

    def busy_figures(self, backlog: int) -> dict[tuple[str, str], float]:
        """Of one run, by name and unit."""
        options = self.options
        with self.busy_fleet(options.agents, options.busy_queues, backlog) as (rig, layout):
            before, is_over = rig.ledger(), threading.Event()
            with watched(rig), ThreadPoolExecutor(1) as pool:
                pause = pool.submit(rig.longest_pause, is_over.is_set)
                try:
                    rate = self.measure(rig, options.seconds)
                finally:
                    is_over.set()
            since = {name: count - before[name] for name, count in rig.ledger().items()}
            figures = {("submitted, run and stored", "jobs/s"): rate.jobs_per_second,
                       ("GPUs in use", "%"): 100 * since["gpuMillis"] / since["millis"] / layout.gpus(),
                       ("preemptions for 100 jobs", ""): 100 * since["preempted"] / since["finished"],
                       ("the hub's CPU per job", "ms"): rate.hub_ms_per_job,
                       ("the longest time without a start", "ms"): pause.result(),
                       (LONGEST_STEP, "ms"): rate.longest_step,
                       ("the hub's memory, at its highest", "MiB"): rig.memory("VmHWM")}
            rig.verify(drains=False)
        return figures

    def run_busy(self) -> None:
        """The backlogs take turns."""
        options = self.options
        runs: dict[int, list[dict[tuple[str, str], float]]] = {
            min(FEW_WAITING, options.busy_backlog // 2): [], options.busy_backlog: []}
        for backlog in list(runs) * options.runs:
            runs[backlog].append(self.busy_figures(backlog))
        costs = []
        for backlog, all_figures in runs.items():
            for name, unit in all_figures[0]:
                value = statistics.median(figures[name, unit] for figures in all_figures)
                is_cost = name == "the hub's CPU per job"
                self.show(f"{backlog:,} waiting: {name}", value, unit,
                          most=2 if is_cost else 100 if name == LONGEST_STEP else None)
                costs += [value] * is_cost
        self.show("the CPU per job with many waiting, of that with few", 100 * costs[1] / costs[0], "%", most=200)

    def run_commands(self) -> None:
        options = self.options
        for agents, queues, backlog in (2, 4, 50), (options.agents, options.busy_queues, options.busy_backlog):
            with self.busy_fleet(agents, queues, backlog) as (rig, _):
                for name, milliseconds in time_commands(rig).items():
                    self.show(f"{backlog:,} waiting: {name}", milliseconds, "ms")

    def run_rate(self) -> None:
        options = self.options
        limit = disk_limit(options.folder)
        if options.plot:
            few = max(1, options.agents // 10)
            self.by_agents[few] = self.rate_and_disk(few, options.seconds / 4)[0]
        runs, earlier = [], []
        for _ in range(options.runs):
            runs.append(self.rate_and_disk(options.agents, options.seconds))
            if options.earlier_hub:
                earlier.append(self.rate_and_disk(options.agents, options.seconds, options.earlier_hub)[0])
        runs.sort(key=lambda run: run[0].jobs_per_second)
        rate, disk_per_job = runs[(len(runs) - 1) // 2]
        self.by_agents[options.agents] = rate
        self.show(f"the slowest of {len(runs)} runs", runs[0][0].jobs_per_second, "jobs/s")
        self.show("the fastest run", runs[-1][0].jobs_per_second, "jobs/s")
        self.show_rate(f"{options.agents:,} agents", rate, 500 * options.kueue_rate)
        self.show("the same, as a multiple of Kueue's rate", rate.jobs_per_second / options.kueue_rate, "times")
        if earlier:
            self.show("the same, of the earlier hub's rate",
                      100 * rate.jobs_per_second / statistics.median(run.jobs_per_second for run in earlier), "%",
                      least=150)
        self.show("rows that the hub wrote", rate.rows_per_second, "rows/s")
        self.show("rows for each job", rate.rows_per_second / rate.jobs_per_second, "rows", most=6)
        self.show("the disk's own limit: rows of 1 KiB, 500 a commit", limit, "rows/s")
        self.show("the hub's share of that limit", 100 * rate.rows_per_second / limit, "%")
        self.show("the database, for each finished job with its history", disk_per_job, "KiB")

    def run_nodes(self) -> None:
        """At one pace, as a busier hub shares each commit among more jobs. The sizes take turns."""
        options = self.options
        costs: dict[int, list[float]] = {FEW_NODES: [], options.many_nodes: []}
        for nodes in list(costs) * options.runs:
            with Rig(options.programs, options.folder, Layout(2, options.queues, options.slots, nodes=nodes)) as rig:
                rig.pace(options.slots, rate=50)
                costs[nodes].append(self.measure(rig, options.seconds).hub_ms_per_job)
                rig.verify()
        for nodes, runs in costs.items():
            self.show(f"2 workers of {nodes:,} nodes: the hub's CPU per job", statistics.median(runs), "ms")
        few, many = (statistics.median(costs[nodes]) for nodes in (FEW_NODES, options.many_nodes))
        self.show("with many nodes, of that with few", 100 * many / few, "%", most=133)

    def run_wide(self) -> None:
        options = self.options
        agents: int = options.many_agents
        narrow = self.by_agents.get(options.agents)
        with self.rig(agents, options.queues) as rig:
            self.show(f"{agents:,} idle agents: the hub's memory", rig.memory(), "MiB")
            rig.pace(options.slots)
            rate = self.by_agents[agents] = self.measure(rig, options.seconds)
            self.show_rate(f"{agents:,} agents", rate,
                           max(500 * options.kueue_rate, narrow.jobs_per_second if narrow else 0) / 2)

            def running() -> int:
                seen = rig.ledger()
                return seen["started"] - seen["finished"]

            rig.pace(options.slots, frozen=True)
            rig.wait_until_idle()
            count = running()
            expect(count > 0, "no job is running")
            rig.kill_hub()
            began = time.monotonic()
            rig.start_hub()
            rig.wait("every agent is back", lambda: rig.connected() == agents, pause=0.25)
            self.show(f"kill -9 with {count:,} jobs running: until all agents are back", time.monotonic() - began, "s",
                      most=30)
            rig.wait_until_idle()
            expect(running() == count, f"{count} jobs ran before the restart, and {running()} after it")
            rig.verify()
            self.show("jobs that were restarted", rig.ledger()["restarted"], "", most=0)

    def run_backlog(self) -> None:
        options = self.options
        what = f"{options.backlog:,} waiting in {options.many_queues:,} queues"
        with self.rig(options.agents, options.many_queues, 5) as rig:
            sizes: list[int] = [0, *([options.backlog // 10] if options.plot else []), options.backlog]
            for backlog in sizes:
                seconds = options.seconds / (2 if backlog == options.backlog else 4)
                began, before = time.monotonic(), rig.ledger()
                rig.pace(backlog + options.slots, frozen=True)
                rig.wait("the backlog is in", lambda: rig.ledger()["accepted"] - before["finished"] >= backlog,
                         3600, 0.5)
                intake = (rig.ledger()["accepted"] - before["accepted"]) / (time.monotonic() - began)
                rig.pace(backlog + options.slots)
                self.by_backlog[backlog] = self.measure(rig, seconds)
            empty = self.by_backlog[0]
            self.show(f"none waiting in {options.many_queues:,} queues: submitted, run and stored",
                      empty.jobs_per_second, "jobs/s")
            self.show("submitted to full queues", intake, "jobs/s")
            best_empty = max(empty.jobs_per_second, self.by_agents.get(options.agents, empty).jobs_per_second)
            self.show_rate(what, self.by_backlog[options.backlog], best_empty / 2)
            with self.showing_pause(rig, "those requests", most=500):
                self.ask_questions(rig, best_empty / 2)
            with self.showing_pause(rig, "those lists and scrapes"):
                self.time_scans(rig)
            self.show("the hub's memory, at its highest", rig.memory("VmHWM"), "MiB", most=1024)
            self.show("the database", rig.database_size(), "MiB")
            self.restart(rig)
            rig.verify(drains=False)

    def ask_questions(self, rig: Rig, least_rate: float) -> None:
        """One user follows the changes, loads two pages and asks about a waiting job, with pauses of 0.1 s."""
        times: dict[str, list[float]] = {"the dashboard's first page": [], "the dashboard's list of workloads": [],
                                         "berthctl why": []}
        pages, lists, whys = times.values()
        failures: list[str] = []
        is_over = threading.Event()
        connections = [rig.connection() for _ in FIRST_PAGE]

        def ask() -> None:
            def timed(taken: list[float], *paths: str) -> bytes:
                time.sleep(0.1)
                began = time.monotonic()
                answers = list(pool.map(lambda path, over: rig.request("GET", f"/berth/v1/{path}", over=over),
                                        paths, connections))
                taken.append(1000 * (time.monotonic() - began))
                failures.extend(f"{path} gave {status}" for path, (status, _) in zip(paths, answers) if status != 200)
                return answers[0][1] or b"{}"

            with ThreadPoolExecutor(len(connections)) as pool:
                while not is_over.is_set() and not failures:
                    timed(pages, *FIRST_PAGE)
                    jobs = json.loads(timed(lists, *WORKLOADS_PAGE)).get("items", [])
                    for job in [job for job in jobs if job["phase"] == "Pending"][-1:]:
                        timed(whys, f"namespaces/{job['namespace']}/jobs/{job['name']}/why")

        def follow() -> None:
            while not is_over.is_set() and not failures:
                try:
                    rig.follow("/berth/v1/changes", is_over.is_set)
                except (Failure, OSError, HTTPException) as failure:
                    failures.append(f"the stream of changes failed: {failure}")

        threads = [threading.Thread(target=task) for task in (ask, follow)]
        for thread in threads:
            thread.start()
        try:
            rate = self.measure(rig, self.options.seconds / 2)
        finally:
            is_over.set()
            for thread in threads:
                thread.join()
        expect(not failures and len(whys) > 1, failures[0] if failures else "too few questions were answered")
        for name, taken in times.items():
            self.show(f"{name}: median of {len(taken)}", statistics.median(taken), "ms")
            self.show(f"{name}: p99", statistics.quantiles(taken, n=100, method="inclusive")[-1], "ms", most=200)
        self.show("submitted, run and stored during those requests", rate.jobs_per_second, "jobs/s", least=least_rate)

    def time_scans(self, rig: Rig) -> None:
        for name, path in SCANS.items():
            with closing(rig.connection()) as connection:
                taken = []
                for _ in range(3):
                    began = time.monotonic()
                    status, _text = rig.request("GET", path, over=connection)
                    taken.append(1000 * (time.monotonic() - began))
                    expect(status == 200, f"{path} gave {status}")
            self.show(f"{name}: the slowest of 3", max(taken), "ms")

    def restart(self, rig: Rig) -> None:
        rig.kill_hub()
        time.sleep(1)
        before, began = rig.ledger(), time.monotonic()
        rig.start_hub()
        # More than the quota has room for, so these were not all placed before the restart.
        enough: int = before["started"] + self.options.slots + 1
        rig.wait("jobs start again", lambda: rig.ledger()["started"] >= enough, 1800)
        self.show("kill -9: until waiting jobs start again", time.monotonic() - began, "s", most=10)
        self.show("submitted, run and stored just after", self.measure(rig, self.options.seconds / 6).jobs_per_second,
                  "jobs/s")
        self.show("the restarted hub's memory, at its highest", rig.memory("VmHWM"), "MiB", most=1024)

    def run_steady(self) -> None:
        options = self.options
        seconds, wanted = options.steady_seconds, options.steady_rate or round(250 * options.kueue_rate)
        retention = max(1, round(seconds / 10))
        with self.rig(options.agents, options.queues, retention, f"--history-retention={retention}s") as rig:
            rig.pace(10 * options.slots, wanted)
            samples = []
            began = time.monotonic()
            for index in range(1, 61):
                time.sleep(max(0, began + seconds * index / 60 - time.monotonic()))
                samples.append((rig.memory(), rig.database_size()))
            rate = rig.ledger()["finished"] / (time.monotonic() - began)
            rig.verify()
        self.show(f"{seconds:.0f} s, keeping jobs and history for {retention} s", rate, "jobs/s", least=0.95 * wanted)
        for name, sizes in zip(("the hub's memory", "the database"), zip(*samples)):
            earlier, later = max(sizes[:30]), max(sizes[30:])
            self.show(f"{name}, at its highest", max(earlier, later), "MiB")
            self.show(f"{name}: growth in the second half", 100 * (later / earlier - 1), "%", most=5)

    def run_overload(self) -> None:
        """Jobs come as fast as the hub takes them. At first none ends."""
        options = self.options
        most = options.max_jobs
        # Each connection waits for its answer, so with few of them jobs would end as fast as they come.
        with self.rig(options.agents, options.queues, 0, f"--max-jobs={most}", connections=2 * options.slots) as rig:
            rig.pace(1000 * most, frozen=True)
            rig.wait("the hub turns jobs away", lambda: rig.ledger()["turnedAway"] > 0)
            time.sleep(options.warm_up)
            before = rig.memory()
            time.sleep(options.seconds / 4)
            seen = rig.ledger()
            self.show(f"overload with --max-jobs={most}: jobs accepted", seen["accepted"], "jobs", most=most)
            self.show("answers with 429", seen["turnedAway"], "")
            self.show("growth of the hub's memory meanwhile", 100 * (rig.memory() / before - 1), "%", most=5)
            rig.pace(1000 * most)
            time.sleep(options.seconds)  # Events fill their room first.
            before, seen, began = rig.memory(), rig.ledger(), time.monotonic()
            time.sleep(options.seconds)
            since = {name: count - seen[name] for name, count in rig.ledger().items()}
            self.show("the same while jobs end: submitted, run and stored",
                      since["finished"] / (time.monotonic() - began), "jobs/s")
            self.show("answers with 429 while jobs end", since["turnedAway"], "", least=1)
            self.show("growth of the hub's memory while jobs end", 100 * (rig.memory() / before - 1), "%", most=5)
            rig.verify()

    def plot(self) -> str:
        def cpu(axis: str, rates: dict[int, Rate]) -> Chart:
            return Chart("CPU per job, ms", axis, sorted(rates), {
                "hub": [rates[key].hub_ms_per_job for key in sorted(rates)],
                "agents and submitter": [rates[key].load_ms_per_job for key in sorted(rates)]})

        charts = [cpu("agents", self.by_agents)] if self.by_agents else []
        if self.by_backlog:
            charts += [cpu("waiting jobs", self.by_backlog),
                       Chart("Memory, MiB", "waiting jobs", list(self.by_backlog),
                             {"hub": [rate.hub_mebibytes for rate in self.by_backlog.values()]})]
        return svg_of(charts)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="fleet", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"some of {', '.join(SCENARIOS)}; else all")
    flags: tuple[tuple[str, Any, object, str], ...] = (
        ("--kueue-rate", float, None, "Kueue's jobs a second with two workers, if they are known"),
        ("--runs", positive, 3, "of busy, rate and nodes, whose median counts"),
        ("--seconds", positive, 60, "for how long a rate is measured"),
        ("--warm-up", float, 3, "seconds before that"),
        ("--agents", positive, 100, "in every scenario but wide and nodes"),
        ("--many-nodes", positive, 5000, "of each worker in nodes"),
        ("--many-agents", positive, 1000, "in wide"),
        ("--queues", positive, 10, "in every scenario but busy and backlog"),
        ("--busy-queues", positive, 200, "in busy and commands"),
        ("--busy-backlog", positive, 100_000, "waiting jobs in those"),
        ("--run-seconds", float, 60, "a job's mean run time in busy"),
        ("--seed", int, 1, "from which the jobs of busy are drawn"),
        ("--many-queues", positive, 1000, "in backlog"),
        ("--backlog", positive, 1_000_000, "waiting jobs in backlog"),
        ("--job-bytes", int, 0, "the size that Jobs are padded to, in every scenario but busy and nodes"),
        ("--slots", positive, 1000, "jobs that the global quota has room for"),
        ("--connections", positive, 128, "of the submitter; in overload, at least two for each slot"),
        ("--steady-seconds", positive, 600, "the length of steady"),
        ("--steady-rate", int, 0, "jobs a second in steady; 0 for 250 times Kueue's"),
        ("--max-jobs", positive, 20_000, "the hub's limit in overload"),
        ("--folder", Path, Path(tempfile.gettempdir()), "where the database goes; it should be on a real disk"),
        ("--programs", Path, ROOT / "build/bin", "the folder of berth-hub and berth-bench-load"))
    for flag, kind, default, meaning in flags:
        parser.add_argument(flag, type=kind, default=default, help=f"{meaning} (default: %(default)s)")
    parser.add_argument("--earlier-hub", type=Path, metavar="FILE", help="a berth-hub that takes turns in rate")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="measure more sizes, and draw the costs as SVG")
    options = parser.parse_args()
    for name in set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no scenario called '{name}'; they are {', '.join(SCENARIOS)}")
    if options.kueue_rate is not None and options.kueue_rate < LEAST_UNLIMITED_RATE:
        parser.error(f"--kueue-rate: a Kueue below {LEAST_UNLIMITED_RATE} is rate-limited, and no baseline")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    source = "as given" if options.kueue_rate else "in this run" if has_peer() else "the stated baseline"
    bench = Bench(options)
    try:
        options.kueue_rate = options.kueue_rate or kueues_figures(2, JOBS[2])["jobs_per_second"]
        print(f"Targets follow from Kueue's {options.kueue_rate:g} jobs a second, {source}.", file=sys.stderr)
        for name in SCENARIOS:
            if name in (options.scenarios or SCENARIOS):
                print(f"\n{name}", file=sys.stderr)
                bench.scenario = name
                getattr(bench, f"run_{name}")()
    except Failure as failure:
        print(f"the run went wrong: {failure}", file=sys.stderr)
        return 2
    if options.plot:
        options.plot.write_text(bench.plot())
    print(json.dumps({"cores": len(os.sched_getaffinity(0)), "kueueRate": options.kueue_rate, "figures": bench.figures,
                      "byAgents": {count: asdict(rate) for count, rate in bench.by_agents.items()},
                      "byBacklog": {count: asdict(rate) for count, rate in bench.by_backlog.items()}}, indent=2))
    return 0 if all(figure["isMet"] for figure in bench.figures) else 1


if __name__ == "__main__":
    sys.exit(main())
