"""Maintenance windows, the calendar, and playing real history again."""

import json

from rig.local_fleet import eventually


def test_a_maintenance_window_takes_only_jobs_that_end_before_it(admin):
    told = admin.ctl("drain", "us-east", "--at", "1h", "--for", "4h")
    assert "us-east: Maintenance from" in told
    admin.submit("long", max_exec_time_seconds="7200")
    admin.start("short", max_exec_time_seconds="600")
    eventually("it says why", lambda: "would not end before the maintenance" in admin.attempt("why", "long").stdout)
    entries = next(item["entries"] for item in admin.data("calendar")["items"] if item["cluster"] == "us-east")
    assert [(entry["kind"], entry["text"]) for entry in entries] == [("Maintenance", "all nodes"), ("Running", "1 cpu")]
    assert "research/short" in admin.ctl("calendar", "us-east")

    admin.ctl("delete", "reservation", entries[0]["subject"])
    admin.ctl("wait", "long", "--for=started", "--timeout=1d")


def test_a_window_that_makes_no_sense_is_refused(admin):
    for words, code, message in [
        (["us-east", "--at", "2020-01-01 08:00", "--for", "4h"], 2, "has passed"),
        (["us-east", "--at", "soon", "--for", "4h"], 2, '--at: "soon" is not a time'),
        (["us-east", "--at", "4d"], 2, "say with --for"),
        (["us-west", "--for", "4h"], 3, 'there is no cluster "us-west"'),
    ]:
        done = admin.attempt("drain", *words)
        assert (done.returncode, message in done.stderr) == (code, True), done.stderr


def test_history_is_played_again_with_a_change(fleet, admin):
    for name in "first", "second":
        admin.submit(name, 2, script="sleep 2")
    admin.ctl("wait", "first", "second", "--timeout=60s")
    admin.ctl("delete", "job", "first")
    week, change = fleet.folder / "week.json", fleet.folder / "change.json"
    week.write_text(admin.ctl("snapshot", "--since", "7d", "-o", "json"))
    queue = next(item for item in json.loads(week.read_text())["items"]
                 if item["kind"] == "ClusterQueue" and "berth.dev/cluster" in item["metadata"].get("labels", {}))
    for group in queue["spec"]["resourceGroups"]:
        for resource in group["flavors"][0]["resources"]:
            resource["nominalQuota"] = "100Gi"
    change.write_text(json.dumps(queue))

    result = admin.data("simulate", week, "--compare", change, "--attempts")
    assert [(one["workload"], one["cluster"]) for one in result["before"]["attempts"]] == [
        ("research/first", "us-east"), ("research/second", "us-east")]
    assert result["before"]["all"]["waitSeconds"]["max"] >= 0.5
    assert result["after"]["all"]["waitSeconds"]["max"] == 0
