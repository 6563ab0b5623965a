"""Prices, bills, budgets, and what a queue allows each user."""

import csv
import io
import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from embedded.admin import Admin, job
from rig.local_fleet import NAMESPACE, eventually, run

HOUR = 3600 * 10**6
PRICES = {
    "apiVersion": "berth.dev/v1",
    "kind": "PriceList",
    "metadata": {"name": "default"},
    "spec": {"currency": "EUR", "prices": [{"resource": "cpu", "clusterName": "us-east", "perHour": 3600}]},
}


def apply(fleet, manifest):
    return fleet.berthctl("apply", "-f", "-", given=json.dumps(manifest))


def budget(**spec):
    return {"apiVersion": "berth.dev/v1", "kind": "Budget", "metadata": {"name": "lab"}, "spec": spec}


def set_per_user(fleet, **rules):
    queue = fleet.get("cq", "research")
    queue["spec"]["perUser"] = rules
    del queue["metadata"]["resourceVersion"]
    apply(fleet, queue)


def bill(admin, *flags):
    return list(csv.DictReader(io.StringIO(admin.ctl("usage", "-o", "csv", *flags))))


def test_last_months_bill_matches_jobs_of_known_size_and_length(fleet, admin):
    apply(fleet, PRICES)
    eventually("they are charged", lambda: "charged since" in json.dumps(fleet.get("pricelist", "default")))
    admin.submit("wide", 2, "sleep 2")
    admin.submit("long", 1, "sleep 4")
    admin.ctl("wait", "wide", "long")
    eventually("both are stored", lambda: fleet.berthctl("backup", "-").count('"us-east","Succeeded"') == 2)
    fleet.hub.stop()

    # The jobs are moved to the middle of last month. One more, as schema 2 has it, lasts a day around that month's end.
    end = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    start = (end - timedelta(days=1)).replace(day=1)
    shift = int((time.time() - (start + timedelta(days=15, hours=12)).timestamp()) * 10**6)
    turn = int(end.timestamp()) * 10**6
    with closing(sqlite3.connect(fleet.hub.folder / "berth.db")) as database, database:
        database.execute("UPDATE usage SET started = started - ?1, ended = ended - ?1", [shift])
        database.execute("UPDATE named_values SET key = ? WHERE key LIKE 'prices/%'", [f"prices/{start:%FT%T}Z"])
        database.execute("INSERT INTO usage VALUES (?, 'u', ?, 0, ?, 'main', 'research', 'ada', 'us-east', '', ?, 0)",
                         [turn, turn - 24 * HOUR, NAMESPACE, json.dumps([["default", "memory", 4 << 30]])])
    fleet.hub.start("--history-retention=1s")
    within_that_day = f"--since={start + timedelta(days=15, hours=1):%FT%T}Z"
    eventually("only sums are left", lambda: not admin.data("usage", within_that_day)["isExact"])

    memory, cpu = bill(admin, "--month", f"{start:%Y-%m}", "--by=user")
    assert (memory["user"], memory["hours"], memory["unit"], memory["cost"]) == ("ada", "96.000000", "GiB-hours", "")
    assert (cpu["unit"], cpu["currency"], cpu["is_exact"]) == ("core-hours", "EUR", "true")
    assert (cpu["since"], cpu["until"]) == (f"{start:%FT%T}Z", f"{end:%FT%T}Z")
    assert 2 * 2 + 4 <= float(cpu["cost"]) <= 2 * 3.5 + 5.5
    assert float(cpu["hours"]) * 3600 == pytest.approx(float(cpu["cost"]), abs=0.01)
    assert bill(admin, "--month=last", "--by=user") == [memory, cpu]
    in_india = bill(admin, "--month", f"{start:%Y-%m}", "--time-zone=Asia/Kolkata", "--by=user")[0]
    assert (in_india["hours"], in_india["is_exact"]) == ("74.000000", "true")
    table = admin.ctl("usage", "--month=last")
    assert f"The records begin at {start + timedelta(days=15):%F}" in table
    assert f"In all {float(cpu['cost']):.2f} EUR" in table


@pytest.mark.parametrize(("flags", "text"), [
    (["--month=12"], 'month: "12" is not a month such as 2026-12'),
    (["--month=last", "--since=1h"], "--month cannot go with --since"),
    (["--time-zone=Berlin"], '"Berlin" is not a time zone'),
])
def test_a_wrong_period_is_refused(fleet, flags, text):
    assert text in fleet.refusal("usage", *flags)


def test_a_spent_budget_warns_and_holds_new_jobs_also_after_a_restart(fleet, admin):
    apply(fleet, PRICES)
    apply(fleet, budget(namespace=NAMESPACE, money=2))
    admin.start("first")
    eventually("it is spent",
               lambda: re.search(r"lab +- +research +- +\S+ \(\d+%\) +2 +EUR +Spent", admin.ctl("budgets")))
    second = json.dumps(job("second", script="true"))
    warned = run("berthctl", "apply", "-f", "-", given=second, variables=fleet.variables)
    assert "the job will wait, as Budget lab is spent: it allows 2 EUR until" in warned.stderr
    fleet.go()
    admin.ctl("wait", "first")
    fleet.hub.stop()
    fleet.hub.start()
    eventually("why names it", lambda: "Budget lab is spent" in admin.attempt("why", "second").stdout)
    assert "Budget lab is spent" in admin.attempt("doctor").stdout
    assert 'berth_budget_spent_ratio{budget="lab"}' in admin.fetch("/metrics")[1]
    assert admin.data("why", "second")["job"]["phase"] == "Pending"
    apply(fleet, budget(namespace=NAMESPACE, money=1000))
    admin.ctl("wait", "second")
    assert admin.data("budgets")["items"][0]["spent"] >= 2


@pytest.mark.parametrize(("manifest", "text"), [
    (budget(money=1), "must have a clusterQueue, a namespace or a user"),
    (budget(user="ada", money=1, gpuHours=1), "give either this or money"),
    (budget(user="ada", money=1, period="Stated", start="2027-03-01"), "spec.end"),
    (budget(user="ada", money=1, timeZone="CEST+1"), "is not a time zone"),
    (PRICES | {"metadata": {"name": "mine"}}, "must be default"),
])
def test_a_wrong_budget_or_price_list_is_refused(fleet, manifest, text):
    assert text in fleet.refusal("apply", "-f", "-", given=json.dumps(manifest))


def test_slips_in_prices_and_budgets_are_caught(fleet, admin):
    slips = [{"flavor": "h1000", "resource": "cpu"}, {"clusterName": "nosuch", "resource": "cpu"}, {"resource": "gpu"}]
    apply(fleet, PRICES | {"spec": {"currency": "EUR", "prices": [one | {"perHour": 1} for one in slips]}})
    dollars = json.dumps(PRICES | {"spec": {"currency": "USD"}})
    assert "spec.currency: cannot change" in fleet.refusal("apply", "-f", "-", given=dollars)
    found = admin.attempt("doctor").stdout
    for text in ("no flavor h1000", "no cluster nosuch", "no queue covers gpu"):
        assert text in found


def test_a_queue_limits_each_users_waiting_jobs_and_priority(fleet, cleanup):
    def as_user(name):
        token = fleet.berthctl("token", "create", name, "--role=user", "-n", NAMESPACE).strip()
        variables = fleet.variables | {"BERTH_TOKEN": token}
        return lambda *words, given=None: run("berthctl", *words, "-n", NAMESPACE, given=json.dumps(given),
                                              variables=variables)

    ada, bo = as_user("ada"), as_user("bo")
    apply(fleet, PRICES)
    eventually("ada sees prices", lambda: re.search(r"cpu +\(any\) +us-east +3600 +core-hours", ada("prices").stdout))
    bos_name = json.loads(bo("whoami", "-o", "json").stdout)["user"]
    set_per_user(fleet, maxWaiting=2, maxPriority=0, priorityGrants=[{"users": [bos_name]}])
    eventually("ada sees that", lambda: re.search(r"urgent +\d+ +no", ada("priorities").stdout))
    assert re.search(r"urgent +\d+ +yes", bo("priorities", "--queue=main").stdout)
    refused = ada("apply", "-f", "-", given=job("a", 9, priority_class="urgent"))
    assert "is above the 0 that ClusterQueue research allows" in refused.stderr
    assert bo("apply", "-f", "-", given=job("b", 9, priority_class="urgent")).returncode == 0

    five = [job(f"a{n}", 9) for n in range(5)]
    flood = ada("apply", "-f", "-", given={"apiVersion": "v1", "kind": "List", "items": five})
    assert "has 2 jobs waiting in ClusterQueue research" in flood.stderr
    admin = Admin(fleet, cleanup)
    eventually("three wait", lambda: len(admin.data("jobs")["items"]) == 3)
    own = next(one["name"] for one in admin.data("jobs")["items"] if one["name"] != "b")
    assert "is above the 0" in ada("priority", own, "urgent").stderr
    assert bo("apply", "-f", "-", given=job("b2", 9)).returncode == 0

    assert ada("stop", own).returncode == 0
    eventually("that makes room", lambda: ada("apply", "-f", "-", given=job("later", 9)).returncode == 0)
    assert "has 2 jobs waiting in ClusterQueue research" in ada("resume", own).stderr
    assert ada("stop", "later").returncode == 0
    eventually("it may be resumed", lambda: ada("resume", own).returncode == 0)
