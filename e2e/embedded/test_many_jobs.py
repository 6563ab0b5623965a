"""Commands on all the jobs that -l, --user or --queue choose."""

from __future__ import annotations

import json

from embedded.admin import Admin, job
from rig.local_fleet import LocalFleet, eventually
from rig.paths import BERTHCTL


def submit(admin: Admin, fleet: LocalFleet, names: list[str], cpus: int, script: str = "true", **labels: str) -> None:
    jobs = [job(name, cpus, script) for name in names]
    for each in jobs:
        each["metadata"]["labels"] |= labels
    fleet.berthctl("apply", "-f", "-", given="\n".join(map(json.dumps, jobs)))
    eventually("each has its Workload", lambda: set(names) <= {
        each["name"] for each in admin.data("jobs")["items"] if each["workload"]})


def shown(admin: Admin, field: str, *words: str) -> dict[str, object]:
    return {each["name"]: each[field] for each in admin.data("jobs", *words)["items"]}


def test_actions_touch_only_the_chosen_jobs_and_first_say_how_many(admin: Admin, fleet: LocalFleet) -> None:
    submit(admin, fleet, ["done"], 1, "true", sweep="a")
    admin.ctl("wait", "done", "--timeout=60s")
    submit(admin, fleet, ["a1", "a2"], 99, sweep="a")
    submit(admin, fleet, ["b1"], 99, sweep="b")
    assert set(shown(admin, "phase", "-l", "sweep in (a),!other")) == {"done", "a1", "a2"}

    stopped = admin.attempt("stop", "-l", "sweep=a")
    assert (stopped.returncode, stopped.stderr) == (0, "Stopping 2 jobs in namespace research, of 3 that match.\n")
    assert sorted(stopped.stdout.splitlines()) == ["research/a1: Stopped", "research/a2: Stopped"]
    wanted = {"done": "Succeeded", "a1": "Inactive", "a2": "Inactive", "b1": "Pending"}
    eventually("they are stopped", lambda: shown(admin, "phase") == wanted)
    assert admin.attempt("resume", "--user", "admin", "--queue", "main").stderr.startswith("Resuming 2 jobs")
    eventually("they wait again", lambda: shown(admin, "phase") == wanted | {"a1": "Pending", "a2": "Pending"})

    admin.ctl("priority", "-l", "sweep=a", "7")
    eventually("they have it", lambda: shown(admin, "priority") == {"done": 0, "a1": 7, "a2": 7, "b1": 0})
    refused = admin.attempt("priority", "-l", "sweep=a", "no-such-class")
    assert refused.returncode == 1 and "research/a2: " in refused.stderr and "for 2 of 2 jobs" in refused.stderr

    submit(admin, fleet, ["a2"], 99, sweep="b")
    eventually("the new label counts", lambda: set(shown(admin, "phase", "-l", "sweep=a")) == {"done", "a1"})
    assert admin.attempt("delete", "jobs", "-l", "sweep=a").stderr == "Deleting 2 jobs in namespace research.\n"
    eventually("they are gone", lambda: set(shown(admin, "phase")) == {"a2", "b1"})
    admin.ctl("delete", "--user", "admin")
    eventually("all are gone", lambda: not shown(admin, "phase"))


def test_what_could_choose_too_much_is_refused(admin: Admin) -> None:
    admin.submit("kept", 99)
    for words, code, cause in [
        (["stop", "kept", "-l", "a=b"], 2, "either by name or by"),
        (["priority", "kept", "5", "--user", "admin"], 2, "either by name or by"),
        (["resume", "--restored", "--queue", "main"], 2, "--restored"),
        (["stop", "-l", ""], 2, "name the jobs"),
        (["stop", "-l", " "], 2, "labelSelector"),
        (["stop", "-l", "a in b"], 2, "labelSelector"),
        (["stop", "--user", "nobody"], 3, "no job in namespace research matches"),
        (["wait", "-l", "a=b"], 3, "no job in namespace research matches"),
        (["delete", "clusterqueues", "--queue", "main"], 1, "choose jobs"),
    ]:
        outcome = admin.attempt(*words)
        assert (outcome.returncode, cause in outcome.stderr) == (code, True), (words, outcome.stderr)
    assert shown(admin, "phase") == {"kept": "Pending"}


def test_wait_shows_progress_and_names_what_failed(admin: Admin, fleet: LocalFleet) -> None:
    submit(admin, fleet, ["good"], 1, "true", sweep="a")
    submit(admin, fleet, ["stuck"], 99, sweep="a")
    process, output = admin.background(BERTHCTL, "wait", "-l", "sweep=a", "-n", "research")
    eventually("it shows progress", lambda: "1 of 2 jobs finished: 1 Pending, 1 Succeeded" in output())
    late = admin.attempt("wait", "-l", "sweep=a", "--timeout=1s")
    assert late.returncode == 7 and "only 1 of 2 jobs finished" in late.stderr
    submit(admin, fleet, ["bad"], 1, "exit 1", sweep="a")
    eventually("a newcomer counts", lambda: "2 of 3 jobs finished: 1 Failed, 1 Pending, 1 Succeeded" in output())
    admin.ctl("delete", "job", "stuck")
    assert process.wait(60) == 6
    assert "research/stuck: Deleted\n" in output() and output().endswith("1 job failed: Job/bad\n")


def test_a_selector_finds_its_jobs_among_more_than_the_hub_reads_at_a_time(admin: Admin, fleet: LocalFleet) -> None:
    submit(admin, fleet, [f"many{number}" for number in range(2100)], 99, sweep="many")
    submit(admin, fleet, ["one", "zero"], 99, sweep="few")
    assert set(shown(admin, "phase", "-l", "sweep=few")) == {"one", "zero"}
    assert len(shown(admin, "phase", "-l", "sweep=many")) == 2100
