"""Kueue's figures: measured in the same run if KUEUE_BIN and KUEUE_CONFIG_DIR name one, or else as stated here."""

import json
import os
import subprocess
from pathlib import Path

from harness import expect

E2E = Path(__file__).resolve().parent.parent
# By the number of workers.
JOBS = {2: 1000, 6: 300}
Figures = dict[str, float]

# Kueue v0.19.2 on a two-core virtual machine, by the number of workers.
BASELINE: dict[int, Figures] = {
    2: {"jobs_per_second": 2.8, "start_ms_median": 411, "object_writes_per_job": 29.6, "event_writes_per_job": 14.6,
        "product_cpu_ms_per_job": 137, "control_plane_cpu_ms_per_job": 560, "manager_idle_mib": 83,
        "manager_kib_per_pending_job": 40},
    6: {"jobs_per_second": 1.4, "start_ms_median": 502, "object_writes_per_job": 54.4, "event_writes_per_job": 23.2,
        "product_cpu_ms_per_job": 281, "control_plane_cpu_ms_per_job": 1212, "manager_idle_mib": 85,
        "manager_kib_per_pending_job": 33},
}
# With two workers. One that does less is still rate-limited, and no baseline.
LEAST_UNLIMITED_RATE = 1.5


def has_peer() -> bool:
    return bool(os.environ.get("KUEUE_BIN"))


def load(launcher: str, workers: int, jobs: int) -> Figures:
    """Fails if a pod ran twice, or if writes go on while nothing changes."""
    command = [str(E2E / "run"), str(E2E / launcher), "load", f"--workers={workers}", f"--jobs={jobs}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    expect(done.returncode == 0, f"the load failed with {launcher}: {done.stdout}")
    return dict(json.loads(done.stdout))


def kueues_figures(workers: int, jobs: int) -> Figures:
    figures = load("launch-kueue", workers, jobs) if has_peer() else BASELINE[workers]
    expect(workers != 2 or figures["jobs_per_second"] >= LEAST_UNLIMITED_RATE,
           f"this Kueue does {figures['jobs_per_second']} jobs a second: it is rate-limited, and no baseline")
    return figures
