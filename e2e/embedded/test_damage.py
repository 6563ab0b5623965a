"""A row of the database is damaged while the hub is down."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from rig.local_fleet import NAMESPACE, eventually, run


def damage(fleet, statement, *values):
    fleet.hub.stop(signal.SIGKILL)
    with closing(sqlite3.connect(fleet.hub.folder / "berth.db")) as database, database:
        assert database.execute(statement, values).rowcount == 1
    fleet.hub.start()


def await_naming(fleet, subject):
    eventually(f"the log names {subject}",
               lambda: any("damaged" in line and subject in line for line in fleet.hub.log().splitlines()))
    assert subject in run("berthctl", "doctor", variables=fleet.variables).stdout


def phases(fleet):
    return {one["name"]: one["phase"] for one in json.loads(fleet.berthctl("jobs", "-A", "-o", "json"))["items"]}


@pytest.mark.parametrize("kind, name, left", [("Job", "victim", ["good"]),
                                              ("Workload", "job-victim", ["good", "victim"]),
                                              ("WorkloadPriorityClass", "spare", ["good", "victim"])])
def test_a_damaged_object_is_set_aside_and_named_and_the_other_jobs_run(fleet, kind, name, left):
    spare = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadPriorityClass", "metadata": {"name": "spare"}}
    fleet.berthctl("apply", "-f", "-", given=json.dumps(spare | {"value": 1}))
    for job in ("good", "victim"):
        fleet.submit(job)
    eventually("both have Workloads", lambda: len(fleet.get("workloads")["items"]) == 2)
    damage(fleet, """UPDATE objects SET json = replace(json, '"metadata":{', '"metadata":|')
                     WHERE kind = ? AND name LIKE ?""", kind, name + "%")
    await_naming(fleet, f"{kind} {name}" if name == "spare" else f"{kind} {NAMESPACE}/{name}")
    assert r'\"metadata\":|' in fleet.berthctl("backup", "-")
    fleet.worker("us-east")
    eventually("the others have run", lambda: phases(fleet) == dict.fromkeys(left, "Succeeded"))
    assert [len(fleet.starts(job)) for job in left] == [1] * len(left)


def test_a_job_whose_placement_is_damaged_runs_on(fleet):
    fleet.worker("us-east")
    pid = fleet.start_long_job("long")
    damage(fleet, "UPDATE queue SET state = '|' || state")
    await_naming(fleet, f"The placement of {NAMESPACE}/long")
    fleet.await_link("us-east", "True")
    fleet.assert_finishes_where_it_began("long", pid)
