"""Watching and steering one job with berthctl."""

import json
import re
import signal
import subprocess
from pathlib import Path

import yaml

from embedded.admin import job
from rig.local_fleet import NAMESPACE, UNTIL_GO, eventually
from rig.paths import BIN


def test_why_names_the_holders_and_each_cluster_and_estimates_the_start(admin):
    admin.start("holder", 2, max_exec_time_seconds="3600")
    admin.submit("next", 2)
    admin.await_phase("next", "Reserved")
    eventually("the worker has answered", lambda: "room is held" in admin.ctl("why", "next"))
    text = admin.ctl("why", "job/next")
    assert re.search(r"^Waiting \d+s: needs 2 cpu; holds quota in research, and waits for a cluster\n", text)
    assert re.search(r"\n  us-east +0 of 2 default free; held by research/holder \(2\); room is held for it.*\n", text)
    assert re.search(r"\n  eu-west +not connected", text)
    assert re.search(r"\nEstimate: may start in about (59|60)m, by the run limits", text)

    admin.submit("last", 2)
    eventually("it is queued", lambda: "position 1 of 1 in research" in admin.attempt("why", "last").stdout)
    workload = admin.data("why", "last")["job"]["workload"]
    assert yaml.safe_load(admin.ctl("why", workload, "-o", "yaml"))["job"]["name"] == "last"
    missing = admin.attempt("why", "lats")
    assert missing.returncode == 3
    assert 'did you mean "last"' in missing.stderr


def test_a_failure_leaves_its_exit_code_and_last_lines_even_after_a_restart_and_its_deletion(fleet, admin):
    admin.submit("bad", script=r"seq 1 300; printf '\033[31mred\n'; exit 7")
    assert admin.attempt("wait", "bad", "--timeout=60s").returncode == 6
    admin.ctl("delete", "job", "bad")
    fleet.hub.stop()
    fleet.hub.start()
    eventually("it is gone", lambda: admin.data("describe", "bad")["job"] is None)
    story = admin.data("describe", "bad")
    assert [moment["event"] for moment in story["timeline"] if moment["event"] != "Started"] == ["Placed", "Failed"]
    assert story["evidence"][0]["pods"][0]["containers"][0]["exitCode"] == 7
    assert re.search(r"Attempt 1 on us-east, at its end:\n.*\n  bad\S+ +main +7 +Error", admin.ctl("describe", "bad"))
    assert admin.ctl("logs", "bad").splitlines() == [*map(str, range(102, 301)), r"\x1b[31mred"]
    assert admin.ctl("logs", "bad", "--tail=1", "--raw") == "\x1b[31mred\n"
    assert "nothing was kept of a container" in admin.attempt("logs", "bad", "-c", "other").stderr
    assert admin.attempt("wait", "bad").returncode == 6


def test_logs_are_followed_to_the_end(fleet, admin):
    admin.submit("talker", script=f"echo one; {UNTIL_GO}; echo two")
    follower, printed = admin.background(BIN / "berthctl", "logs", "-f", "talker", "-n", NAMESPACE)
    eventually("the first line comes", lambda: "one\n" in printed())
    assert admin.ctl("logs", "talker") == "one\n"
    fleet.go()
    assert follower.wait(60) == 0
    assert printed().endswith("one\ntwo\n"), printed()


def test_a_follower_fails_when_the_agent_goes_away(admin):
    admin.start("talker", script=f"echo one; {UNTIL_GO}")
    follower, printed = admin.background(BIN / "berthctl", "logs", "-f", "talker", "-n", NAMESPACE)
    eventually("the first line comes", lambda: "one\n" in printed())
    admin.worker.stop(signal.SIGKILL)
    assert follower.wait(60) == 5


def test_nobody_can_submit_in_anothers_name(fleet, admin):
    manifest = job("later")
    labels = manifest["metadata"].pop("labels")
    manifest["metadata"]["annotations"] = {"berth.dev/submitter": "somebody-else", "note": "\u202egnp.exe"}
    fleet.berthctl("apply", "-f", "-", given=json.dumps(manifest))
    assert fleet.get("job", "later")["metadata"]["annotations"]["berth.dev/submitter"] == "admin"
    for form in ("json", "yaml"):
        assert "\u202e" not in admin.ctl("get", "job", "later", "-o", form)
    manifest["metadata"] |= {"labels": labels, "annotations": {"berth.dev/submitter": "another"}}
    assert "cannot be changed" in fleet.refusal("apply", "-f", "-", given=json.dumps(manifest))


def test_a_reader_that_stalls_costs_no_memory_and_delays_no_job(fleet, admin):
    megabytes = 200
    admin.start("flood", script=f"yes {'x' * 999} | head -c {megabytes}000000; touch written; {UNTIL_GO}")
    eventually("it has written all", (fleet.folder / "written").exists)
    with admin.open(f"/berth/v1/namespaces/{NAMESPACE}/jobs/flood/logs") as stalled:
        assert stalled.read(3) == b"xxx"
        admin.submit("quick", script="true")
        admin.ctl("wait", "quick", "--timeout=60s")
        assert 3 + sum(map(len, iter(lambda: stalled.read(1 << 20), b""))) == megabytes * 10**6
    for member in (fleet.hub, admin.worker):
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.process.pid}/status").read_text())
        assert int(peak[1]) < 100_000


def test_stop_resume_priority_and_wait(fleet, admin):
    admin.start("long")
    assert admin.attempt("wait", "long", "--timeout=1s").returncode == 7
    assert admin.ctl("stop", "long") == "research/long: Stopped\n"
    admin.await_phase("long", "Inactive")
    admin.ctl("priority", "long", "urgent")
    eventually("it has the class's value", lambda: admin.data("why", "long")["job"]["priority"] == 1000)
    admin.ctl("priority", "long", "7")
    eventually("it has the number", lambda: admin.data("why", "long")["job"]["priority"] == 7)
    admin.ctl("priority", "jobs/long", "urgent")
    eventually("it has the class's value again", lambda: admin.data("why", "long")["job"]["priority"] == 1000)
    assert "urgnet" in admin.attempt("priority", "long", "urgnet").stderr
    admin.ctl("resume", "long")
    admin.await_phase("long", "Running")
    fleet.go()
    assert admin.ctl("wait", "long") == "research/long: Succeeded\n"
    assert re.search(r"(?s)Submitted by: +admin.*Stopped by admin.* 2 +Succeeded", admin.ctl("describe", "long"))
    assert admin.attempt("stop", "long").returncode == 1
    actions = json.loads(admin.fetch("/berth/v1/actions")[1])["items"]
    assert [one["action"] for one in actions][:2] == ["Resumed", "Set the priority class to urgent"]


def test_jobs_are_listed_filtered_and_watched(fleet, admin):
    _, printed = admin.background(BIN / "berthctl", "jobs", "-A", "--watch")
    _, objects = admin.background(BIN / "berthctl", "get", "jobs", "-A", "--watch")
    admin.start("first", 2)
    admin.submit("second", 9)
    admin.await_phase("second", "Pending")
    _, reasons = admin.background(BIN / "berthctl", "why", "first", "-n", NAMESPACE, "--watch")
    assert re.search(r"^NAME +KIND +QUEUE +PHASE +CLUSTER.*\nfirst +Job +main +Running +us-east", admin.ctl("jobs"))
    assert re.search(r"MESSAGE\nsecond .* admin +1 +cpu=9", admin.ctl("jobs", "-o", "wide", "--phase=Pending"))
    assert [one["name"] for one in admin.data("jobs", "--cluster=us-east")["items"]] == ["first"]
    assert admin.attempt("jobs", "--phase=Runing").returncode == 2
    eventually("why has begun", lambda: "Running" in reasons())
    fleet.go()
    eventually("the end is shown", lambda: re.search(r"research +first +Job +main +Succeeded", printed()))
    eventually("the object's end is shown", lambda: re.search(r"research +first +Complete", objects()))
    eventually("why follows", lambda: "Succeeded" in reasons())


def test_the_shell_completes_commands_flags_and_job_names(fleet, admin):
    admin.start("train-7b")

    def completed(*words):
        script = (
            'eval "$("$0" completion bash)"; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _berthctl; '
            'echo "${COMPREPLY[@]}"'
        )
        return subprocess.run(
            ["bash", "-c", script, BIN / "berthctl", *words],
            env=fleet.variables,
            capture_output=True,
            text=True,
            check=True,
        ).stdout.split()

    assert completed("w") == ["why", "wait", "watchdog", "whoami"]
    assert completed("logs", "--fo") == ["--follow"]
    assert completed("wait", "--for", "") == ["finished", "started"]
    assert completed("-n", NAMESPACE, "why", "tr") == ["train-7b"]
