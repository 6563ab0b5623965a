"""Backing up and restoring the hub's database."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from rig.local_fleet import UNTIL_GO, eventually


@pytest.fixture(params=["sqlite", "postgresql"])
def fleet(request, start_fleet):
    if request.param == "sqlite":
        return start_fleet()
    return start_fleet(f"--database-url={request.getfixturevalue('postgres').url}")


def test_an_old_backup_is_restored_under_running_jobs(fleet):
    backup = fleet.folder / "backup"
    fleet.worker("us-east")
    pid = fleet.start_long_job("before")
    fleet.berthctl("cordon", "us-east")
    fleet.submit("between", "until [ -e go ]; do sleep 0.05; done")
    # More than one part's worth.
    flavors = [
        {
            "apiVersion": "kueue.x-k8s.io/v1beta2",
            "kind": "ResourceFlavor",
            "metadata": {"name": f"f{n}", "annotations": {"filler": "x" * 100_000}},
        }
        for n in range(25)
    ]
    fleet.berthctl("apply", "-f", "-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": flavors}))
    fleet.berthctl("backup", backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    fleet.berthctl("uncordon", "us-east")
    [unrecorded] = eventually("the second job starts", lambda: fleet.starts("between"))
    fleet.berthctl("delete", "resourceflavor", "f24")

    assert "--yes" in fleet.refusal("restore", backup)
    fleet.restore(backup)
    fleet.get("resourceflavor", "f24")
    fleet.assert_finishes_where_it_began("before", pid)
    assert (fleet.result("between"), fleet.starts("between")) == ("Complete", [unrecorded])


def test_a_worker_that_joined_after_the_backup_keeps_its_job(fleet):
    backup = fleet.folder / "backup"
    fleet.submit("waits", UNTIL_GO)
    backup.write_text(fleet.berthctl("backup", "-"), encoding="utf-16", newline="\r\n")
    fleet.worker("eu-west")
    [pid] = eventually("the job starts", lambda: fleet.starts("waits"))
    fleet.restore(backup)
    fleet.worker("us-east")
    fleet.assert_finishes_where_it_began("waits", pid)


def test_a_backup_goes_through_a_named_pipe_and_an_editor(fleet):
    pipe, saved = fleet.folder / "pipe", fleet.folder / "saved"
    os.mkfifo(pipe)
    with subprocess.Popen(["timeout", "60", "cat", pipe], stdout=subprocess.PIPE, text=True) as reader:
        fleet.berthctl("backup", pipe)
        saved.write_text(reader.stdout.read(), encoding="utf-8-sig")
    assert pipe.is_fifo()
    assert "Restored" in fleet.restore(saved)


def test_a_hub_that_lost_everything_gets_its_agents_back(start_fleet):
    fleet = start_fleet()
    fleet.worker("us-east")
    pid = fleet.start_long_job("long")
    backup = fleet.folder / "backup"
    backup.write_text(fleet.berthctl("backup", "-"))
    authority = (fleet.hub.folder / "ca.crt").read_text()
    fleet.hub.stop(signal.SIGKILL)
    shutil.rmtree(fleet.hub.folder)
    fleet.hub.start()
    fleet.variables["BERTH_TOKEN"] = (fleet.hub.folder / "admin.token").read_text().strip()
    fleet.restore(backup, "--keep-ca")
    assert (fleet.hub.folder / "ca.crt").read_text() != authority
    assert "refresh your copies of ca.crt" in fleet.restore(backup)
    eventually("the CA is back", lambda: (fleet.hub.folder / "ca.crt").read_text() == authority)
    fleet.assert_finishes_where_it_began("long", pid)


def test_a_bad_backup_changes_nothing(fleet):
    whole = fleet.berthctl("backup", "-")
    fleet.submit("later")
    for text, why in (
        ("", "is empty"),
        ("kind: Job\n", "line 1: this is not a backup"),
        (whole[: len(whole) // 2], "cut short"),
        (whole.replace("research", "researcx"), "checksum"),
        (whole.partition("\n")[0].replace("embedded", "kubernetes") + "\n", "home is kubernetes"),
    ):
        assert why in fleet.refusal("restore", "-", "--yes", given=text)
    assert "cannot write" in fleet.refusal("backup", fleet.folder / "no" / "folder")
    assert "cannot read" in fleet.refusal("restore", fleet.folder / "missing", "--yes")
    fleet.get("job", "later")


def test_jobs_that_may_have_run_since_the_backup_are_held(fleet):
    backup, names = fleet.folder / "backup", ("first", "second", "third")
    for name in names:
        fleet.submit(name, UNTIL_GO)
    fleet.berthctl("backup", backup)
    fleet.restore(backup)
    fleet.hub.stop(signal.SIGKILL)
    fleet.hub.start()
    fleet.worker("us-east")
    fleet.submit("new")
    assert fleet.result("new") == "Complete"
    assert [fleet.starts(name) for name in names] == [[], [], []]
    assert "may have run since the backup" in fleet.berthctl("why", "first", "-n", "research")

    fleet.berthctl("resume", "second", "-n", "research")
    [pid] = eventually("the one that was released starts", lambda: fleet.starts("second"))
    fleet.assert_finishes_where_it_began("second", pid)
    assert (fleet.starts("first"), fleet.starts("third")) == ([], [])
    fleet.berthctl("resume", "--restored")
    eventually("the others start", lambda: fleet.starts("first") and fleet.starts("third"))
    assert "no job is held" in fleet.refusal("resume", "--restored")
