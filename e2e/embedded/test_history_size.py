"""The history stays within its share of the disk, however much jobs print."""

from embedded.admin import Admin
from rig.local_fleet import eventually, run

#: 200 lines of 160 characters, which is about all that is kept of one container.
CHATTER = "for line in $$(seq 200); do printf '%0160d\\n' $$line; done"


def test_the_oldest_lines_make_room_and_jobs_go_on(start_fleet, cleanup):
    # The history's share of this is 1.2 MiB, and the jobs' lines are 1.8 MiB.
    admin = Admin(start_fleet("--volume-size=3Mi"), cleanup)
    names = [f"job{number}" for number in range(60)]
    for batch in (names[:1], names[1:-1], names[-1:]):
        for name in batch:
            admin.submit(name, script=CHATTER)
        admin.ctl("wait", *batch, "--timeout=120s")
        eventually("the last lines are kept", lambda: admin.data("describe", batch[-1])["evidence"])
    eventually("the first job's lines are gone", lambda: not admin.data("describe", names[0])["evidence"])
    assert "Placed" in [moment["event"] for moment in admin.data("describe", names[0])["timeline"]]
    assert len(admin.ctl("logs", names[-1]).splitlines()) == 200
    assert 30 <= sum(bool(admin.data("describe", name)["evidence"]) for name in names) <= 38


def test_a_size_that_makes_no_sense_is_refused(folder):
    for flag in ("--history-size=4GB", "--history-size=100", "--volume-size=-1Gi"):
        done = run("berth-hub", "--home=embedded", f"--data-dir={folder}", flag)
        assert done.returncode == 1 and flag.partition("=")[0] in done.stderr and "such as 4Gi" in done.stderr
