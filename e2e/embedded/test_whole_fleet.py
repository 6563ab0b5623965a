"""berthctl's views of clusters, queues and usage, its snapshots and its doctor."""

import csv
import io
import json
import re
import signal

from embedded.admin import Admin
from rig.local_fleet import NAMESPACE, eventually


def test_clusters_and_queues_show_use_and_backlog_as_the_objects_do(admin):
    admin.start("one")
    admin.submit("too-large", 9)
    eventually("use is reported", lambda: "cpu 1/2" in admin.ctl("clusters"))
    assert re.search(r"us-east +Connected +\S+ +1 +1 +0 +cpu 1/2, memory 0/4Gi", admin.ctl("clusters"))
    assert re.search(r"eu-west +NotJoined(?s:.*)default +cpu +1 +2\n", admin.ctl("clusters", "-o", "wide"))
    eventually("the object has it", lambda: re.search(r"us-east +True +1 +0 +cpu 1/2", admin.ctl("get", "mkc")))
    assert re.search(r"research +ClusterQueue +Active +1 +1 +cpu 1/5, memory 0/10Gi", admin.ctl("queues"))


def test_usage_counts_what_preemption_has_cost_and_survives_a_restart(fleet, admin):
    patch = {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}
    queue = fleet.get("cq", "research")
    queue["spec"] |= patch["spec"]
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 2
    del queue["metadata"]["resourceVersion"]
    fleet.berthctl("apply", "-f", "-", given=json.dumps(queue))
    admin.start("victim", 2)
    admin.start("urgent", 2, priority_class="urgent")
    admin.ctl("stop", "victim")
    fleet.go()
    admin.ctl("wait", "urgent")
    [before] = admin.data("usage", "--since=1h", "--by=queue,namespace,user,cluster,flavor")["items"]
    assert {
            "queue": "research",
            "namespace": NAMESPACE,
            "user": "admin",
            "cluster": "us-east",
            "flavor": "default",
            "resource": "cpu",
        }.items() <= before.items()
    assert 0 < before["lostHours"] < before["hours"], before
    fleet.hub.stop()
    fleet.hub.start()
    [row] = csv.DictReader(io.StringIO(admin.ctl("usage", "--by=user", "-o", "csv")))
    assert round(float(row["hours"]) - before["hours"], 5) == 0
    assert re.search(r"NAMESPACE +RESOURCE +HOURS +LOST TO PREEMPTION +RUNNING +UNIT\nresearch +cpu",
                     admin.ctl("usage"))
    assert 'did you mean "user"' in admin.attempt("usage", "--by=usr").stderr


def test_a_snapshot_is_simulated_with_its_running_jobs_in_place(fleet, admin):
    admin.start("running", 2)
    admin.submit("reserved", 2)
    admin.await_phase("reserved", "Reserved")
    admin.submit("waiting", 2, priority_class="urgent")
    admin.await_phase("waiting", "Pending")
    snapshot = fleet.folder / "snapshot.yaml"
    snapshot.write_text(admin.ctl("snapshot"))
    table = admin.ctl("simulate", snapshot)
    assert re.search(r"job-running\S+ +research +0 +Admitted", table)
    assert re.search(r"job-waiting\S+ +research +1000 +Pending", table)


def test_doctor_names_each_fix(fleet, admin):
    fleet.berthctl(
        "apply",
        "-f",
        "-",
        given=json.dumps(
            {
                "apiVersion": "kueue.x-k8s.io/v1beta2",
                "kind": "LocalQueue",
                "spec": {"clusterQueue": "nowhere"},
                "metadata": {"name": "stray", "namespace": NAMESPACE},
            }
        ),
    )
    done = admin.attempt("doctor")
    assert done.returncode == 1
    assert re.search(r"error .*stray.*nowhere.*\n +Fix: ", done.stdout)
    assert re.search(r"eu-west.*\n +Fix: .*join-token eu-west", done.stdout)
    fleet.hub.stop(signal.SIGKILL)
    assert admin.attempt("doctor").returncode == 5
    assert admin.attempt("jobs").returncode == 5


def test_history_goes_when_its_time_is_up_and_usage_stays(start_fleet, cleanup):
    fleet = start_fleet("--history-retention=3s", "--log-level=debug")
    admin = Admin(fleet, cleanup)
    admin.start("brief")
    assert admin.data("usage")["items"]
    fleet.hub.await_log('"clusterQueue":"research","used":"default/cpu 1 of 5')
    fleet.go()
    admin.ctl("wait", "brief")

    def has_only_its_sum():
        backup = fleet.berthctl("backup", "-")
        return '{"table":"usage"}\n{"table":' in backup and '{"table":"usage_sums"}\n[' in backup

    eventually("only its sum is left", has_only_its_sum)
    eventually("its evidence is gone", lambda: not admin.data("describe", "brief")["evidence"])
    assert admin.data("usage")["items"][0]["hours"] > 0
