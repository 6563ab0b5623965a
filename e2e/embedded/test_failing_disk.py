"""A hub whose disk is full or read-only, or whose database is damaged."""

import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rig.local_fleet import NAMESPACE, eventually, is_alive, run


class Volume:
    """A small file system of the hub's own, which only what is started with `enter` can see."""

    def __init__(self, path):
        path.mkdir(exist_ok=True)
        script = f"mount -t tmpfs -o size=24m none {path} && echo ready && read -r _"
        self._keeper = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.said = self._keeper.stdout.readline().strip()
        self.enter = ["nsenter", f"--target={self._keeper.pid}", "--user", "--mount", "--preserve-credentials"]
        self.path, self.from_outside = path, Path(f"/proc/{self._keeper.pid}/root{path}")

    def remount(self, mode):
        subprocess.run([*self.enter, "mount", "-o", f"remount,bind,{mode}", self.path], check=True)

    def close(self):
        self._keeper.communicate()


def move_to_a_volume(fleet, cleanup):
    hub = fleet.hub
    volume = Volume(hub.folder)
    cleanup.callback(volume.close)
    if volume.said != "ready":
        pytest.skip(f"this user cannot mount a file system: {volume.said}")
    hub.stop()
    shutil.copytree(hub.folder, volume.from_outside, dirs_exist_ok=True)
    hub.prefix = volume.enter
    return volume


def assert_is_refused_until(fleet, cause, mend, pid):
    hub = fleet.hub

    def keeps_saying_it():
        recoveries = hub.log().count("accepts commits again")
        if cause not in hub.trouble():
            return False
        time.sleep(1)
        return cause in hub.trouble() and hub.log().count("accepts commits again") == recoveries

    eventually(f"/readyz says {cause}", keeps_saying_it)
    assert cause in hub.log()
    assert hub.probe("/healthz") == 200
    with pytest.raises(AssertionError):
        fleet.submit("refused")
    assert is_alive(pid)
    mend()
    hub.await_ready()
    assert "not found" in fleet.refusal("get", "job", "refused", "-n", NAMESPACE)


def test_a_full_disk_and_a_read_only_one(fleet, cleanup):
    fleet.worker("us-east")
    pid = fleet.start_long_job("long")
    volume = move_to_a_volume(fleet, cleanup)
    volume.remount("ro")
    fleet.hub.start(is_awaited=False)
    assert_is_refused_until(fleet, "read-only", lambda: volume.remount("rw"), pid)

    filler = volume.from_outside / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(32 << 20))
    # Its answer waits for the commit. A small one might fit, as the database's log can start again.
    container = {"name": "main", "image": "busybox", "args": ["x" * (1 << 20)]}
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    large = fleet.folder / "large.json"
    large.write_text(
        json.dumps({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "large"}, "spec": spec})
    )
    with ThreadPoolExecutor() as pool:
        stored = pool.submit(
            eventually,
            "the large job is stored",
            lambda: run("berthctl", "apply", "-f", large, variables=fleet.variables).returncode == 0,
        )

        def make_room():
            assert not stored.done()
            assert "Wrote" in fleet.berthctl("backup", fleet.folder / "backup")
            filler.unlink()

        assert_is_refused_until(fleet, "disk is full", make_room, pid)
        stored.result()
    fleet.assert_runs_a_job()
    fleet.assert_finishes_where_it_began("long", pid)


def test_a_damaged_database_is_left_for_a_backup_to_replace(fleet):
    backup = fleet.folder / "backup"
    fleet.worker("us-east")
    pid = fleet.start_long_job("long")
    fleet.berthctl("backup", backup)
    fleet.hub.stop()
    database = fleet.hub.folder / "berth.db"
    damaged = database.read_bytes()[:4096].ljust(database.stat().st_size, b"\xa5")
    database.write_bytes(damaged)
    fleet.hub.start(is_awaited=False)
    assert_is_refused_until(fleet, "malformed", lambda: database.rename(fleet.folder / "aside"), pid)
    assert (fleet.folder / "aside").read_bytes() == damaged
    fleet.restore(backup)
    fleet.assert_finishes_where_it_began("long", pid)
