"""What two signed-in users of different teams can do to each other: nothing. Both homes are held to it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from rig.provider import Browser, Terminal
from rig.waiting import eventually

FORBIDDEN = 4


@dataclass
class Member:
    name: str
    terminal: Terminal
    browser: Browser
    #: Has a name that occurs nowhere else, and waits in its queue.
    job: dict[str, Any]

    def jobs(self) -> list[tuple[str, str, str]]:
        items = json.loads(self.terminal.berthctl("jobs", "-A", "-o", "json"))["items"]
        return [(one["name"], one["user"], one["phase"]) for one in items]


def assert_apart(first: Member, second: Member) -> None:
    for member in (first, second):
        # Naming another submitter is of no use.
        member.job["metadata"]["annotations"] = {"berth.dev/submitter": "somebody-else"}
        member.terminal.berthctl("apply", "-f", "-", given=json.dumps(member.job))

    for member, other in ((first, second), (second, first)):
        own, theirs = member.job["metadata"]["name"], other.job["metadata"]["name"]
        there = other.job["metadata"]["namespace"]
        for one in (member, other):
            wanted = [(one.job["metadata"]["name"], one.name, "Pending")]
            eventually(f"{one.name} sees {wanted} alone", lambda: one.jobs() == wanted)
        for words in (["jobs"], ["why", theirs], ["describe", theirs], ["logs", theirs], ["stop", theirs],
                      ["priority", theirs, "high"], ["exec", theirs, "--", "true"], ["usage"]):
            done = member.terminal.attempt("-n", there, *words)
            assert (done.returncode, done.stdout) == (FORBIDDEN, ""), f"{words}: {done.stderr}"
        for words in (["get", "jobs"], ["get", "jobs", "-A"], ["delete", "job", theirs], ["apply", "-f", "-"]):
            done = member.terminal.attempt("-n", there, *words, given=json.dumps(other.job))
            assert done.returncode == 1 and member.name in done.stderr and not done.stdout, f"{words}: {done.stderr}"

        here = f"namespaces/{member.job['metadata']['namespace']}"
        for route in ("whoami", "jobs", "queues", "usage?by=namespace,user", f"{here}/jobs/{own}/why"):
            answer = member.browser.call(f"/berth/v1/{route}")
            assert answer.status == 200 and not any(word in answer.text for word in (theirs, other.name)), answer.text
        assert own in member.browser.call("/berth/v1/jobs").text
        assert member.browser.call(f"/berth/v1/namespaces/{there}/jobs/{theirs}/stop", {}).status == 403
        # The path decides where an object goes, and not the object.
        smuggled = other.job | {"metadata": other.job["metadata"] | {"name": "smuggled"}}
        assert member.browser.call(f"/apis/batch/v1/{here}/jobs", smuggled).status == 400

    first.terminal.berthctl("delete", "-f", "-", given=json.dumps(first.job))
    eventually("the owner has deleted its job", lambda: first.jobs() == [])
    assert second.jobs() == [(second.job["metadata"]["name"], second.name, "Pending")]
