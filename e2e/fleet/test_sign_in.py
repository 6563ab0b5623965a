"""Signing in to a hub on Kubernetes, where the cluster's RBAC decides by user and groups."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from rig.commands import run
from rig.fleet import Fleet
from rig.provider import Browser, Provider, Terminal, assert_breaks_off
from rig.routes import CALLERS, faults
from rig.team import Team, cpu_quota
from rig.two_teams import Member, assert_apart
from rig.waiting import eventually

ACCOUNTS = {name: {"groups": [f"{name}s"]} for name in CALLERS} | {
    "ann": {"groups": ["vision"]},
    "bob": {"groups": ["speech"]},
    "stranger": {"groups": ["system:masters"]},
}


@dataclass
class Company:
    fleet: Fleet
    provider: Provider
    url: str
    ca_file: Path

    def install(self, *values: str) -> None:
        files = [f"extraArgs[{number}]={flag}" for number, flag in enumerate(self.provider.file_flags())]
        self.fleet.reinstall(self.fleet.manager, f"externalURL={self.url}", f"oidc.issuer={self.provider.issuer}",
                             "oidc.clientID=berth", *files, *values)
        eventually("the hub serves", lambda: self.browser().call("/berth/v1/sign-in").status == 200)

    def browser(self, name: str = "") -> Browser:
        browser = Browser(self.url, self.ca_file, self.provider.certificate)
        if name:
            assert browser.sign_in(name).status == 303
        return browser

    def terminal(self, name: str) -> Terminal:
        terminal = Terminal(self.fleet.folder)
        done = terminal.log_in(self.browser(), name, f"--hub={self.url}", f"--ca-file={self.ca_file}")
        assert done.returncode == 0, done.stderr
        return terminal

    def team(self, name: str) -> Team:
        """Its jobs wait, for lack of quota."""
        team = Team(self.fleet, name)
        team.queue(self.fleet.manager, cpu_quota(0))
        return team

    def bind(self, group: str, role: str, namespace: str = "") -> None:
        words = ["rolebinding", "-n", namespace] if namespace else ["clusterrolebinding"]
        run(self.fleet.manager, "kubectl", "create", *words, f"{group}-{role}", f"--clusterrole={role}",
            f"--group=oidc:{group}")


@pytest.fixture(scope="module")
def company(fleet: Fleet) -> Iterator[Company]:
    """With a manager of its own, whose CA the tests may rotate."""
    with fleet.another(0, {}) as own:
        url = (own.manager.folder / "state" / "hub-url").read_text()
        secret = eventually("the hub has a CA", lambda: own.manager.api.get("Secret", "berth-hub-ca", "berth-system"))
        (ca_file := own.folder / "hub.crt").write_bytes(base64.b64decode(secret["data"]["ca.crt"]))
        with closing(Provider(url)) as provider:
            provider.steer(accounts=ACCOUNTS)
            yield Company(own, provider, url, ca_file)


def test_the_hub_impersonates_only_when_it_is_told_to(company: Company) -> None:
    company.install()
    company.team("plain").submit("train")
    company.bind("vision", "berth-batch-user", "plain")
    ann = company.browser("ann")
    eventually("ann sees the job", lambda: "train" in ann.call("/berth/v1/jobs").text)
    answer = ann.call("/apis/batch/v1/namespaces/plain/jobs")
    assert answer.status == 403 and "oidc.impersonate" in answer.text
    manager = company.fleet.manager
    assert "impersonate" not in run(manager, "kubectl", "get", "clusterrole", "berth-hub", "-o", "json")

    company.install("oidc.impersonate=true")
    watch = ann.stream("/apis/batch/v1/namespaces/plain/jobs?watch=true")
    assert b'"train"' in watch.readline()
    ann.call("/berth/v1/sign-out", {})
    assert_breaks_off(watch)
    run(manager, "kubectl", "delete", "rolebinding", "--all", "-n", "plain")


@pytest.fixture
def impersonating(company: Company) -> Company:
    values = company.fleet.manager.folder / "state" / "more-values"
    if not values.exists() or "impersonate" not in values.read_text():
        company.install("oidc.impersonate=true")
    return company


def test_two_teams_neither_see_nor_touch_each_others_jobs(impersonating: Company) -> None:
    company, members = impersonating, []
    for name, group, job in (("ann", "vision", "protein"), ("bob", "speech", "whisper")):
        team = company.team(group)
        company.bind(group, "berth-batch-user", group)
        terminal = company.terminal(name)
        members.append(Member(f"oidc:{name}@example.com", terminal, company.browser(name), team.job(job)))
    assert_apart(*members)
    [write, *_] = company.fleet.manager.audited_writes('"name":"whisper"')
    assert write["impersonatedUser"]["username"] == "oidc:bob@example.com"


def test_every_route_against_every_role(impersonating: Company) -> None:
    company = impersonating
    team = company.team("table")
    company.team("next-door")
    run(company.fleet.manager, "kubectl", "create", "clusterrole", "fleet-reader", "--verb=get,list,watch",
        "--resource=clusterqueues,multikueueclusters,workloadpriorityclasses,namespaces",
        "--resource=budgets,pricelists,notificationdestinations")
    run(company.fleet.manager, "kubectl", "create", "clusterrole", "scraper", "--verb=get",
        "--non-resource-url=/metrics")
    for group, roles, namespace in (
        ("neighbours", ["berth-batch-admin", "berth-exec-user"], "next-door"),
        ("auditors", ["berth-batch-viewer", "fleet-reader", "scraper"], ""),
        ("viewers", ["berth-batch-viewer"], "table"),
        ("users", ["berth-batch-user", "berth-exec-user"], "table"),
        ("admins", ["berth-batch-admin", "berth-batch-user", "berth-exec-user"], "table"),
        ("owners", ["cluster-admin"], ""),
    ):
        for role in roles:
            company.bind(group, role, namespace)
    team.submit("waiter")
    team.workload("waiter")
    callers = {name: company.browser("" if name == "anonymous" else name) for name in CALLERS}
    assert list(faults(callers, "table", "waiter", is_embedded=False)) == []
