"""The hub's database as an operator meets it: backups, PostgreSQL, failing disks, and what earlier releases stored."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local_fleet import NAMESPACE, ROOT, Fleet, condition, eventually, is_alive, run
from postgres_server import Postgres
from test_embedded import UNTIL_GO, WithFleet


def placements(fleet, job):
    story = json.loads(fleet.berthctl("describe", job, "-n", NAMESPACE, "-o", "json"))
    return [moment["cluster"] for moment in story["timeline"] if moment["event"] == "Placed"]


class WithStore(WithFleet):
    def postgres(self):
        server = Postgres()
        self.addCleanup(server.close)
        return server

    def restore(self, backup, *flags):
        starts = self.fleet.hub.log().count('"listening"')
        said = self.fleet.berthctl("restore", backup, "--yes", *flags)
        self.fleet.hub.await_log('"listening"', starts + 1)
        return said

    def assert_finishes_where_it_began(self, name, pid):
        self.assertTrue(is_alive(pid))
        self.go()
        self.assertEqual((self.fleet.result(name), self.fleet.starts(name)), ("Complete", [pid]))


class Backups(WithStore):
    def test_an_old_backup_is_restored_under_running_jobs(self):
        fleet, backup = self.fleet, self.fleet.folder / "backup"
        fleet.worker("us-east")
        pid = self.start_long_job("before")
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
        self.assertEqual(backup.stat().st_mode & 0o777, 0o600)
        fleet.berthctl("uncordon", "us-east")
        [unrecorded] = eventually("the second job starts", lambda: fleet.starts("between"))
        fleet.berthctl("delete", "resourceflavor", "f24")

        self.assertIn("--yes", fleet.refusal("restore", backup))
        self.restore(backup)
        fleet.get("resourceflavor", "f24")
        self.assert_finishes_where_it_began("before", pid)
        self.assertEqual((fleet.result("between"), fleet.starts("between")), ("Complete", [unrecorded]))

    def test_a_worker_that_joined_after_the_backup_keeps_its_job(self):
        fleet, backup = self.fleet, self.fleet.folder / "backup"
        fleet.submit("waits", UNTIL_GO)
        backup.write_text(fleet.berthctl("backup", "-"), encoding="utf-16", newline="\r\n")
        fleet.worker("eu-west")
        [pid] = eventually("the job starts", lambda: fleet.starts("waits"))
        self.restore(backup)
        fleet.worker("us-east")
        self.assert_finishes_where_it_began("waits", pid)

    def test_a_backup_goes_through_a_named_pipe_and_an_editor(self):
        fleet, pipe, saved = self.fleet, self.fleet.folder / "pipe", self.fleet.folder / "saved"
        os.mkfifo(pipe)
        with subprocess.Popen(["timeout", "60", "cat", pipe], stdout=subprocess.PIPE, text=True) as reader:
            fleet.berthctl("backup", pipe)
            saved.write_text(reader.stdout.read(), encoding="utf-8-sig")
        self.assertTrue(pipe.is_fifo())
        self.assertIn("Restored", self.restore(saved))

    def test_a_hub_that_lost_everything_gets_its_agents_back(self):
        fleet = self.fleet
        fleet.worker("us-east")
        pid = self.start_long_job("long")
        backup = fleet.folder / "backup"
        backup.write_text(fleet.berthctl("backup", "-"))
        authority = (fleet.hub.folder / "ca.crt").read_text()
        fleet.hub.stop(signal.SIGKILL)
        shutil.rmtree(fleet.hub.folder)
        fleet.hub.start()
        fleet.variables["BERTH_TOKEN"] = (fleet.hub.folder / "admin.token").read_text().strip()
        self.restore(backup, "--keep-ca")
        self.assertNotEqual((fleet.hub.folder / "ca.crt").read_text(), authority)
        self.assertIn("refresh your copies of ca.crt", self.restore(backup))
        eventually("the CA is back", lambda: (fleet.hub.folder / "ca.crt").read_text() == authority)
        self.assert_finishes_where_it_began("long", pid)

    def test_a_bad_backup_changes_nothing(self):
        fleet = self.fleet
        whole = fleet.berthctl("backup", "-")
        fleet.submit("later")
        for text, why in (
            ("", "is empty"),
            ("kind: Job\n", "line 1: this is not a backup"),
            (whole[: len(whole) // 2], "cut short"),
            (whole.replace("research", "researcx"), "checksum"),
            (whole.partition("\n")[0].replace("embedded", "kubernetes") + "\n", "home is kubernetes"),
        ):
            self.assertIn(why, fleet.refusal("restore", "-", "--yes", given=text))
        self.assertIn("cannot write", fleet.refusal("backup", fleet.folder / "no" / "folder"))
        self.assertIn("cannot read", fleet.refusal("restore", fleet.folder / "missing", "--yes"))
        fleet.get("job", "later")


class BackupsOnPostgres(Backups):
    def setUp(self):
        self.fleet = self.start_fleet(f"--database-url={self.postgres().url}")

    test_a_hub_that_lost_everything_gets_its_agents_back = None


class OnPostgres(WithStore):
    def test_a_store_moves_there_and_back_and_survives_a_crash_of_the_server(self):
        fleet, server = self.fleet, self.postgres()
        fleet.worker("us-east")
        self.assert_runs_a_job("early")
        pid = self.start_long_job("long")
        move = ("move-store", "--from", fleet.hub.folder, "--to", server.url)
        self.assertIn("in use by another process", fleet.refusal(*move))
        fleet.hub.stop()
        self.assertNotIn("secret", fleet.berthctl(*move))
        self.assertIn("is not empty", fleet.refusal(*move))
        for path in fleet.hub.folder.glob("berth.db*"):
            path.unlink()

        server.crash()
        fleet.hub.start(f"--database-url={server.url}", is_awaited=False)
        eventually("the cause shows", lambda: "Connection refused" in fleet.hub.trouble())
        server.start()
        fleet.hub.await_ready()
        self.assert_runs_a_job("on-postgres")
        server.crash()
        eventually("the cause shows", lambda: "disk: database berth@127.0.0.1" in fleet.hub.trouble())
        server.start()
        fleet.hub.await_ready()
        self.assert_runs_a_job("after-the-crash")
        self.assertNotIn("secret", fleet.hub.log())

        fleet.hub.stop()
        fleet.berthctl("move-store", "--from", server.url, "--to", fleet.hub.folder)
        fleet.hub.start()
        for name in ("early", "on-postgres", "after-the-crash"):
            self.assertEqual(placements(fleet, name), ["us-east"])
        self.assert_finishes_where_it_began("long", pid)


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


class FailingDisk(WithStore):
    def move_to_a_volume(self):
        hub = self.fleet.hub
        volume = Volume(hub.folder)
        self.addCleanup(volume.close)
        if volume.said != "ready":
            self.skipTest(f"this user cannot mount a file system: {volume.said}")
        hub.stop()
        shutil.copytree(hub.folder, volume.from_outside, dirs_exist_ok=True)
        hub.prefix = volume.enter
        return volume

    def assert_is_refused_until(self, cause, mend, pid):
        hub = self.fleet.hub

        def keeps_saying_it():
            recoveries = hub.log().count("accepts commits again")
            if cause not in hub.trouble():
                return False
            time.sleep(1)
            return cause in hub.trouble() and hub.log().count("accepts commits again") == recoveries

        eventually(f"/readyz says {cause}", keeps_saying_it)
        self.assertIn(cause, hub.log())
        self.assertEqual(hub.probe("/healthz"), 200)
        self.assertRaises(AssertionError, self.fleet.submit, "refused")
        self.assertTrue(is_alive(pid))
        mend()
        hub.await_ready()
        self.assertIn("not found", self.fleet.refusal("get", "job", "refused", "-n", NAMESPACE))

    def test_a_full_disk_and_a_read_only_one(self):
        fleet = self.fleet
        fleet.worker("us-east")
        pid = self.start_long_job("long")
        volume = self.move_to_a_volume()
        volume.remount("ro")
        fleet.hub.start(is_awaited=False)
        self.assert_is_refused_until("read-only", lambda: volume.remount("rw"), pid)

        filler = volume.from_outside / "filler"
        with self.assertRaisesRegex(OSError, "No space"):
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
                self.assertFalse(stored.done())
                self.assertIn("Wrote", fleet.berthctl("backup", fleet.folder / "backup"))
                filler.unlink()

            self.assert_is_refused_until("disk is full", make_room, pid)
            stored.result()
        self.assert_runs_a_job()
        self.assert_finishes_where_it_began("long", pid)

    def test_a_damaged_database_is_left_for_a_backup_to_replace(self):
        fleet, backup = self.fleet, self.fleet.folder / "backup"
        fleet.worker("us-east")
        pid = self.start_long_job("long")
        fleet.berthctl("backup", backup)
        fleet.hub.stop()
        database = fleet.hub.folder / "berth.db"
        damaged = database.read_bytes()[:4096].ljust(database.stat().st_size, b"\xa5")
        database.write_bytes(damaged)
        fleet.hub.start(is_awaited=False)
        self.assert_is_refused_until("malformed", lambda: database.rename(fleet.folder / "aside"), pid)
        self.assertEqual((fleet.folder / "aside").read_bytes(), damaged)
        self.restore(backup)
        self.assert_finishes_where_it_began("long", pid)


class EarlierReleases(unittest.TestCase):
    """Each fixture was left by a hub that was killed with one job done, one running and one waiting."""

    FIXTURES = ROOT / "storage" / "testdata"

    def start_on(self, fixture, *flags):
        fleet = Fleet(*flags)
        self.addCleanup(fleet.close)
        content = gzip.decompress(fixture.read_bytes())
        if fixture.name.startswith("backup"):
            fleet.berthctl("restore", "-", "--yes", "--keep-ca", given=content.decode())
            fleet.hub.await_log('"listening"', 2)
        else:
            fleet.hub.stop()
            (fleet.hub.folder / "berth.db").write_bytes(content)
            fleet.hub.start()
        return fleet

    def assert_is_whole(self, fleet):
        def phases():
            return {
                one["name"]: (one["phase"], one.get("cluster", ""))
                for one in json.loads(fleet.berthctl("jobs", "-A", "-o", "json"))["items"]
            }

        self.assertEqual(
            phases(), {"done": ("Succeeded", "us-east"), "runs": ("Running", "us-east"), "waits": ("Pending", "")}
        )
        self.assertEqual(condition(fleet.get("job", "done"), "Complete")["status"], "True")
        self.assertEqual(placements(fleet, "done"), ["us-east"])
        self.assertTrue(fleet.get("mkc", "us-east")["status"]["agent"]["keyFingerprint"])

    def test_every_stored_format_opens_whole(self):
        for fixture in sorted(self.FIXTURES.glob("*.gz")):
            with self.subTest(fixture.name):
                fleet = self.start_on(fixture)
                self.assert_is_whole(fleet)
        header = json.loads(fleet.berthctl("backup", "-").partition("\n")[0])
        wanted = [f"schema-{n + 1}.db.gz" for n in range(header["schemaVersion"])]
        wanted += [f"backup-{n + 1}.ndjson.gz" for n in range(header["version"])]
        self.assertEqual(sorted(path.name for path in self.FIXTURES.glob("*.gz")), sorted(wanted))

    def test_moving_one_leaves_it_for_its_own_release(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="berth-")))
        content = gzip.decompress((self.FIXTURES / "schema-1.db.gz").read_bytes())
        (folder / "berth.db").write_bytes(content)
        for typo in ("host=db password=hunter2", "postgresql:/berth:hunter2@db"):
            refused = run("berthctl", "move-store", "--from", folder, "--to", f"{folder}/{typo}")
            self.assertEqual((refused.returncode, "hunter2" in refused.stdout + refused.stderr), (2, False))
        self.assertIn("Copied", run("berthctl", "move-store", "--from", folder, "--to", folder / "new").stdout)
        self.assertEqual((folder / "berth.db").read_bytes(), content)

    def test_they_open_on_postgresql_too(self):
        server = Postgres()
        self.addCleanup(server.close)
        self.assert_is_whole(self.start_on(self.FIXTURES / "backup-1.ndjson.gz", f"--database-url={server.url}"))


if __name__ == "__main__":
    unittest.main()
