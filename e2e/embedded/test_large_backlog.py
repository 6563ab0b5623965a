"""What a backlog of large Jobs costs the hub in memory while it is held, listed, watched and deleted."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from embedded.test_limits import JOBS, ask, job_text
from rig.local_fleet import NAMESPACE, eventually

COUNT, KIBIBYTES = 1500, 100
#: Of what the Jobs' texts come to, a third.
MOST_MEBIBYTES = COUNT * KIBIBYTES / 1024 / 3


def mebibytes(hub, field):
    return int(Path(f"/proc/{hub.process.pid}/status").read_text().split(field + ":")[1].split()[0]) / 1024


def growth(hub, act):
    Path(f"/proc/{hub.process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before = mebibytes(hub, "VmRSS")
    act()
    return mebibytes(hub, "VmHWM") - before


def test_no_step_needs_all_the_jobs_in_memory(fleet, admin):
    def submit(number):
        container = {"name": "main", "image": "busybox", "args": [os.urandom(KIBIBYTES * 512).hex()],
                     "resources": {"requests": {"cpu": "99"}}}
        assert ask(fleet, "POST", job_text(f"j{number}", [container]), path=JOBS).startswith("201")

    def list_all():
        with admin.open(JOBS) as answer:
            assert len(json.load(answer)["items"]) == COUNT

    def watch_all():
        with admin.open(JOBS + "?watch=true") as answer:
            assert len({json.loads(answer.readline())["object"]["metadata"]["name"] for _ in range(COUNT)}) == COUNT

    def delete_all():
        fleet.berthctl("delete", "namespace", NAMESPACE)
        eventually("it is gone", lambda: admin.fetch(f"/api/v1/namespaces/{NAMESPACE}")[0] == 404, 300)

    empty = mebibytes(fleet.hub, "VmRSS")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(submit, range(COUNT)))
    newest = "/berth/v1/jobs?limit=100"
    eventually("the last have shown why they wait",
               lambda: {one["reason"] for one in json.loads(admin.fetch(newest)[1])["items"]} == {"Pending"}, 120)
    fleet.hub.stop(signal.SIGKILL)
    fleet.hub.start()
    assert mebibytes(fleet.hub, "VmRSS") - empty < 2 * MOST_MEBIBYTES
    assert growth(fleet.hub, list_all) < MOST_MEBIBYTES
    assert growth(fleet.hub, watch_all) < MOST_MEBIBYTES
    assert growth(fleet.hub, delete_all) < 3 * MOST_MEBIBYTES
