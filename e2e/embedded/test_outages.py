"""A hub or an agent that is stopped or killed under running jobs."""

import json
import signal

from rig.local_fleet import NAMESPACE, UNTIL_GO, condition, eventually, is_alive, run


def test_killing_the_hub_loses_no_job_and_restarts_none(fleet):
    fleet.worker("us-east")
    running = [fleet.start_long_job(name) for name in "ab"]
    fleet.submit("c")
    fleet.hub.stop(signal.SIGKILL)
    assert all(is_alive(pid) for pid in running)
    fleet.go()
    eventually("the jobs end without the hub", lambda: not any(is_alive(pid) for pid in running))
    fleet.hub.start()
    assert [(fleet.result(name), len(fleet.starts(name))) for name in "abc"] == [("Complete", 1)] * 3


def test_processes_die_with_a_killed_agent_and_are_started_again_without_a_failure(fleet):
    agent = fleet.worker("us-east")
    fleet.assert_runs_a_job("done")
    pid = fleet.start_long_job("long")
    agent.stop(signal.SIGKILL)
    eventually("the process has died", lambda: not is_alive(pid))
    agent.start()
    eventually("it has started again", lambda: len(fleet.starts("long")) == 2)
    fleet.go()
    assert fleet.result("long") == "Complete"
    assert "failed" not in fleet.get("job", "long")["status"]
    assert [len(fleet.starts(name)) for name in ("done", "long")] == [1, 2]


def test_sigterm_stops_both_cleanly(fleet):
    agent = fleet.worker("us-east")
    fleet.submit("long", f"trap 'touch asked; exit 1' TERM; touch ready; {UNTIL_GO}")
    eventually("the job is ready", (fleet.folder / "ready").exists)
    assert agent.stop() == 0
    assert (fleet.folder / "asked").exists()
    fleet.await_link("us-east", "False")
    assert "the agent is stopping" in condition(fleet.get("mkc", "us-east"), "Active")["message"]

    agent.start()
    fleet.await_link("us-east", "True")
    assert fleet.hub.stop(signal.SIGINT) == 0
    agent.await_log("the hub is stopping")
    assert (agent.probe("/healthz"), agent.probe("/readyz")) == (200, 200)
    fleet.hub.start()
    fleet.go()
    assert fleet.result("long") == "Complete"
    for line in (fleet.hub.log() + agent.log()).splitlines():
        assert {"time", "level", "message"} <= json.loads(line).keys()


def test_deleting_a_job_ends_its_process_and_a_failure_is_mirrored(fleet):
    fleet.worker("us-east")
    pid = fleet.start_long_job("long")
    fleet.berthctl("delete", "job", "long", "-n", NAMESPACE)
    eventually("the process has ended", lambda: not is_alive(pid))
    eventually("the job has gone", lambda: not fleet.get("jobs,workloads")["items"])
    fleet.submit("bad", "exit 7")
    assert fleet.result("bad") == "Failed"
    assert "exited with code 7" in condition(fleet.get("job", "bad"), "Failed")["message"]


def test_a_second_hub_cannot_share_the_folder_or_the_port(fleet):
    flags = ("--home=embedded", "--health-address=127.0.0.1:0")
    for folder, address, message in ((fleet.hub.folder, "127.0.0.1:0", "berth.db"),
                                     (fleet.folder / "other", fleet.address, "--listen")):
        done = run("berth-hub", *flags, f"--data-dir={folder}", f"--listen={address}")
        assert done.returncode == 1
        assert message in done.stderr
    fleet.get("cq")
