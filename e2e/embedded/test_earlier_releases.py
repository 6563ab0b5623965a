"""What earlier releases stored. Each file was left by a hub killed with one job done, one running and one waiting."""

import gzip
import json

from rig.local_fleet import condition, eventually, run
from rig.paths import ROOT

FIXTURES = ROOT / "storage" / "testdata"


def start_on(start_fleet, fixture, *flags):
    fleet = start_fleet(*flags, has_queues=False)
    content = gzip.decompress(fixture.read_bytes())
    if fixture.name.startswith("backup"):
        fleet.berthctl("restore", "-", "--yes", "--keep-ca", given=content.decode())
        fleet.hub.await_log('"listening"', 2)
    else:
        fleet.hub.stop()
        (fleet.hub.folder / "berth.db").write_bytes(content)
        fleet.hub.start()
    return fleet


def assert_is_whole(fleet):
    def phases():
        return {
            one["name"]: (one["phase"], one.get("cluster", ""))
            for one in json.loads(fleet.berthctl("jobs", "-A", "-o", "json"))["items"]
        }

    assert phases() == {"done": ("Succeeded", "us-east"), "runs": ("Running", "us-east"), "waits": ("Pending", "")}
    assert condition(fleet.get("job", "done"), "Complete")["status"] == "True"
    assert fleet.placements("done") == ["us-east"]
    assert fleet.get("mkc", "us-east")["status"]["agent"]["keyFingerprint"]


def assert_has_usage(fleet, fixture):
    """The job that is done has a row, which is in the sums however old it is."""
    def sums():
        lines = fleet.berthctl("backup", "-").splitlines()
        return [json.loads(line) for line in lines[lines.index('{"table":"usage_sums"}') + 1:-1]]

    rows = eventually(f"the usage of {fixture.name} is summed", sums)
    assert sum(json.loads(row[-1])[0] for row in rows if row[-2] == "cpu") > 0


def test_every_stored_format_opens_whole(start_fleet):
    for fixture in sorted(FIXTURES.glob("*.gz")):
        fleet = start_on(start_fleet, fixture)
        assert_is_whole(fleet)
        if fixture.name != "schema-1.db.gz":
            assert_has_usage(fleet, fixture)
    header = json.loads(fleet.berthctl("backup", "-").partition("\n")[0])
    wanted = [f"schema-{n + 1}.db.gz" for n in range(header["schemaVersion"])]
    wanted += [f"backup-{n + 1}.ndjson.gz" for n in range(header["version"])]
    assert sorted(path.name for path in FIXTURES.glob("*.gz")) == sorted(wanted)


def test_moving_one_leaves_it_for_its_own_release(folder):
    content = gzip.decompress((FIXTURES / "schema-1.db.gz").read_bytes())
    (folder / "berth.db").write_bytes(content)
    for typo in ("host=db password=hunter2", "postgresql:/berth:hunter2@db"):
        refused = run("berthctl", "move-store", "--from", folder, "--to", f"{folder}/{typo}")
        assert (refused.returncode, "hunter2" in refused.stdout + refused.stderr) == (2, False)
    assert "Copied" in run("berthctl", "move-store", "--from", folder, "--to", folder / "new").stdout
    assert (folder / "berth.db").read_bytes() == content


def test_they_open_on_postgresql_too(start_fleet, postgres):
    assert_is_whole(start_on(start_fleet, FIXTURES / "backup-1.ndjson.gz", f"--database-url={postgres.url}"))
