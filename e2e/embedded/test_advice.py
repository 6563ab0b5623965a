"""What berthctl tells a user who has gone slightly wrong."""

from embedded.admin import Admin
from rig.local_fleet import NAMESPACE, LocalFleet, eventually, run
from rig.paths import BERTHCTL


def test_me_is_the_caller_and_a_wrong_user_gets_the_right_ones(admin: Admin, fleet: LocalFleet) -> None:
    token = fleet.berthctl("token", "create", "bob", "--role=user", "-n", NAMESPACE).strip()
    admin.start("ours")
    admin.ctl("--token", token, "run", "theirs", "--image=a", "--queue=main", "--", "true")
    admin.ctl("wait", "theirs")
    assert [job["name"] for job in admin.data("jobs", "--user=me")["items"]] == ["ours"]
    assert [job["name"] for job in admin.data("--token", token, "jobs", "--user=me")["items"]] == ["theirs"]
    for command in "jobs", "stop", "wait":
        assert "those of token:research/bob, admin" in admin.attempt(command, "--user=bob").stderr, command
    assert "those of" not in admin.attempt("jobs", "--user=admin", "--phase=Failed").stderr


def test_describe_ends_with_the_last_lines_of_a_failure(admin: Admin) -> None:
    admin.submit("bad", script="seq 30; exit 3")
    admin.submit("good", script="seq 30")
    assert admin.attempt("wait", "bad", "good").returncode == 6
    ending = "The last lines of attempt 1:\n" + "".join(f"  {line}\n" for line in range(21, 31))
    eventually("they are shown", lambda: admin.ctl("describe", "bad").endswith(ending))
    eventually("the other's are kept", lambda: "Attempt 1" in admin.ctl("describe", "good"))
    assert "last lines" not in admin.ctl("describe", "good")
    assert "the pods are bad-" in admin.attempt("logs", "bad", "--pod=nobody").stderr


def test_a_refusal_says_what_to_do_instead(admin: Admin) -> None:
    admin.start("train")
    assert "`berthctl delete job train`" in admin.attempt("delete", "train").stderr
    assert "`berthctl stop` it first" in admin.attempt("priority", "train", "urgent").stderr
    admin.ctl("stop", "train")
    admin.await_phase("train", "Inactive")
    admin.ctl("priority", "train", "urgent")

    process, output = admin.background(BERTHCTL, "wait", "train", "--for=started", "-n", NAMESPACE)
    eventually("it says so", output)
    admin.ctl("resume", "train")
    assert process.wait(60) == 0
    assert output() == "train is stopped, and gets no further until `berthctl resume train`.\nresearch/train: Running\n"


def test_an_interactive_job_is_refused_before_it_is_submitted(fleet: LocalFleet) -> None:
    token = fleet.berthctl("token", "create", "looker", "--role=viewer", "-n", NAMESPACE).strip()
    words = ["--token", token, "run", "shell", "-i", "--image=a", "-n", NAMESPACE]
    refused = run("berthctl", *words, variables=fleet.variables)
    assert refused.returncode == 4 and "exec" in refused.stderr, refused.stderr
