"""What exec, port-forward and cp refuse. e2e/nodes/test_reaching.py has them at work."""

from __future__ import annotations

from embedded.admin import Admin
from rig.local_fleet import NAMESPACE, LocalFleet, run


def test_each_refusal_names_its_cause(admin: Admin, fleet: LocalFleet) -> None:
    admin.start("runner", 1)
    admin.submit("waiter", 99)
    admin.await_phase("waiter", "Pending")
    for words, code, cause in [
        (["exec", "runner", "--", "true"], 4, "an agent of 0.2.0 or later on Kubernetes"),
        (["port-forward", "runner", "80"], 4, "allowExec"),
        (["cp", "runner:/a", "/tmp"], 4, "allowExec"),
        (["exec", "waiter", "--", "true"], 1, "the job is Pending"),
        (["exec", "runer", "--", "true"], 3, "runner"),
        (["exec", "runner"], 2, "give the command after --"),
        (["exec", "-it", "runner", "--", "sh"], 2, "standard input is no terminal"),
        (["exec", "runner", "--pod", "a/b", "--", "true"], 2, 'pod: "a/b" is no pod\'s name'),
        (["exec", "runner", "--", "x" * 17000], 2, "command: is over 16384 bytes"),
        (["port-forward", "runner"], 2, "give the job and then its ports"),
        (["port-forward", "runner", "80:65536"], 2, '"80:65536" is not PORT'),
        (["cp", "a", "b"], 2, "a path on this machine and a JOB:PATH"),
        (["cp", "runner:/", "/tmp"], 2, "must end in the name of a file or folder"),
    ]:
        outcome = run("berthctl", "-n", NAMESPACE, *words, variables=fleet.variables)
        assert (outcome.returncode, cause in outcome.stderr) == (code, True), (words, outcome.stderr)
    assert NAMESPACE not in admin.fetch("/berth/v1/actions")[1]
