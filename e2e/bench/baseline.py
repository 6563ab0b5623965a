"""Kueue's figures, for when no Kueue is at hand."""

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
