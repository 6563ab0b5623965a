"""An embedded hub that serves many teams: roles, tokens for automation, and who has submitted a job."""

import json

import pytest

from embedded.admin import job
from embedded.company import SPEECH
from rig.local_fleet import eventually, run
from rig.provider import assert_breaks_off
from rig.routes import CALLERS, faults
from rig.two_teams import Member, assert_apart

WHOAMI = "/berth/v1/whoami"
JOBS = "/apis/batch/v1/namespaces/research/jobs"
SUBMITTER = "berth.dev/submitter"
GRANTS = {
    "neighbour": ("admin", "-n", "speech"),
    "auditor": ("viewer", "-A"),
    "viewer": ("viewer", "-n", "research"),
    "user": ("user", "-n", "research"),
    "admin": ("admin", "-n", "research"),
    "owner": ("admin", "-A"),
}


def too_large(name, namespace="research"):
    manifest = job(name, cpus=9)
    manifest["metadata"]["namespace"] = namespace
    return manifest


def new_token(fleet, name, role, *flags):
    return fleet.berthctl("token", "create", name, f"--role={role}", *flags).strip()


def test_two_teams_neither_see_nor_touch_each_others_jobs(company):
    assert_apart(*(Member(f"oidc:{name}@example.com", company.terminal(name), company.browser(name), manifest)
                   for name, manifest in (("ann", too_large("protein")), ("bob", too_large("whisper", "speech")))))


@pytest.mark.parametrize("credential", ["session", "token"])
def test_every_route_against_every_role(company, credential):
    fleet = company.fleet
    company.provider.steer(accounts={name: {"groups": [f"{name}s"]} for name in CALLERS})
    callers = {"anonymous": company.browser(), "stranger": company.browser("stranger")}
    for name, (role, *reach) in GRANTS.items():
        # Tokens make no tokens, so the admins are people either way.
        if credential == "token" and name not in ("admin", "owner"):
            callers[name] = company.browser(token=new_token(fleet, name, role, *reach))
        else:
            subject = f"--group=oidc:{name}s" if credential == "session" else f"--user=oidc:{name}@example.com"
            fleet.berthctl("role", "grant", role, subject, *reach)
            callers[name] = company.browser(name)
    fleet.berthctl("apply", "-f", "-", given=json.dumps(too_large("waiter")))
    eventually("it has a Workload", lambda: fleet.get("workloads")["items"])
    assert list(faults(callers, "research", "waiter", is_embedded=True)) == []


def test_roles_are_managed_by_namespace(company):
    fleet = company.fleet
    fleet.berthctl("role", "grant", "admin", "--user=oidc:ann@example.com", "-n", "research")
    ann, bob = company.terminal("ann"), company.browser("bob")
    ann.berthctl("role", "grant", "viewer", "--group=oidc:speech", "-n", "research")
    assert "speech   " not in ann.berthctl("role", "list").replace("oidc:speech", "")
    assert {one["group"] for one in bob.call("/berth/v1/roles").data["items"]} == {"oidc:speech"}
    for words, code, why in (
        (["grant", "admin", "--group=oidc:research", "-A"], 4, "may not create roles"),
        (["revoke", "user", "--group=oidc:speech", "-n", "speech"], 4, "may not delete roles"),
        (["grant", "user", "--group=oidc:speech"], 2, "either --namespace or --all-namespaces"),
        (["grant", "usre", "--group=oidc:speech", "-n", "research"], 2, "must be admin, user or viewer"),
        (["grant", "user", "-n", "research"], 2, "either a user or a group"),
        (["grant", "user", "--group=speech", "-n", "research"], 2, 'as in "oidc:speech"'),
        (["grant", "user", "--user=token:ci", "-n", "research"], 2, "is reserved"),
        (["revoke", "user", "--group=oidc:speech", "-n", "research"], 3, "has not been granted"),
    ):
        done = ann.attempt("role", *words)
        assert done.returncode == code and why in done.stderr, words
    owner = company.browser(token=fleet.variables["BERTH_TOKEN"])
    assert owner.call("/berth/v1/roles/grant", {"role": "admin", "group": "oidc:speech"}).status == 400

    stream = bob.stream(f"{JOBS}?watch=true")
    ann.berthctl("role", "revoke", "viewer", "--group=oidc:speech", "-n", "research")
    assert_breaks_off(stream)
    company.restart()
    assert (bob.call(JOBS).status, bob.call(WHOAMI).data["namespaces"]) == (403, ["speech"])
    last = owner.call("/berth/v1/actions").data["items"][0]
    assert (last["user"], last["action"]) == ("oidc:ann@example.com", "Revoked the role viewer in namespace research")


def test_a_namespaces_roles_and_tokens_go_with_it(company):
    fleet = company.fleet
    callers = [company.browser("bob"), company.browser(token=new_token(fleet, "ci", "user", "-n", "speech"))]
    fleet.berthctl("delete", "namespace", "speech")
    eventually("its role is gone", lambda: "speech" not in fleet.berthctl("role", "list"))
    fleet.berthctl("apply", "-f", "-", given=json.dumps(SPEECH[0]))
    assert [one.call("/apis/batch/v1/namespaces/speech/jobs").status for one in callers] == [403, 401]
    assert company.browser("ann").call(JOBS).status == 200


def test_tokens_expire_and_are_revoked(company):
    fleet = company.fleet
    ci = company.browser(token=new_token(fleet, "ci", "admin", "-n", "research"))
    assert ci.call(JOBS, too_large("nightly")).data["metadata"]["annotations"][SUBMITTER] == "token:research/ci"
    new_token(fleet, "ci", "user", "-n", "speech")
    assert [one["user"] for one in ci.call("/berth/v1/tokens").data["items"]] == ["token:research/ci"]
    assert ci.call("/berth/v1/tokens/create", {"name": "heir", "role": "viewer", "namespace": "research"}).status == 403
    for words, why in ((["ci"], "there is a token"), (["No_Name"], "name: must be"), (["x", "--ttl=400d"], "a year")):
        assert why in fleet.refusal("token", "create", *words, "--role=user", "-n", "research")
    assert ci.token not in fleet.berthctl("backup", "-") + fleet.berthctl("token", "list", "-ojson") + fleet.hub.log()

    company.restart()
    stream = ci.stream("/berth/v1/changes")
    fleet.berthctl("token", "revoke", "ci", "-n", "research")
    assert_breaks_off(stream)
    done = run("berthctl", "jobs", variables=fleet.variables | {"BERTH_TOKEN": ci.token})
    assert done.returncode == 4 and "has been revoked" in done.stderr

    brief = company.browser(token=new_token(fleet, "ci", "viewer", "-n", "research", "--ttl=4s"))
    assert_breaks_off(brief.stream("/berth/v1/changes"))
    assert "expired at" in brief.call(WHOAMI).text
    assert fleet.berthctl("token", "list", "-n", "research").splitlines()[1].split() == [
        "research", "ci", "viewer", "admin", "expired"]
    assert ci.call(WHOAMI).status == 401


def test_a_restore_brings_back_nothing_that_has_ended(company, start_fleet):
    fleet = company.fleet
    kept, revoked = (company.browser(token=new_token(fleet, name, "viewer", "-A")) for name in ("kept", "revoked"))
    ann = company.browser("ann")
    fleet.berthctl("backup", backup := fleet.folder / "backup")
    fleet.berthctl("token", "revoke", "revoked", "-A")
    fleet.berthctl("role", "revoke", "user", "--group=oidc:speech", "-n", "speech")
    fleet.berthctl("logout", "--user=oidc:ann@example.com")
    fleet.restore(backup)
    eventually("the hub is back", lambda: kept.call(WHOAMI).status == 200)
    assert (revoked.call(WHOAMI).status, ann.call(WHOAMI).status) == (401, 401)
    assert [company.browser(name).call(WHOAMI).data["namespaces"] for name in ("ann", "bob")] == [["research"], []]

    other = start_fleet(has_queues=False)
    other.restore(backup, "--keep-ca")
    assert "kept" in other.berthctl("token", "list") and "oidc:research" in other.berthctl("role", "list")


def test_no_write_names_another_submitter_or_none(company):
    ann = company.browser("ann")

    def submitter_after(name, patch):
        headers = ann.headers() | {"Content-Type": "application/merge-patch+json"}
        ann.send("PATCH", f"{JOBS}/{name}", json.dumps({"metadata": patch}), headers)
        return ann.call(f"{JOBS}/{name}").data["metadata"]["annotations"][SUBMITTER]

    company.fleet.berthctl("apply", "-f", "-", given=json.dumps(too_large("parent")))
    for name in (None, "oidc:bob@example.com"):
        assert submitter_after("parent", {"annotations": {SUBMITTER: name}}) == "admin"

    child = too_large("child")
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "parent", "controller": True,
             "uid": ann.call(f"{JOBS}/parent").data["metadata"]["uid"]}
    child["metadata"] |= {"ownerReferences": [owner], "annotations": {SUBMITTER: "admin"}}
    assert ann.call(JOBS, child).status == 201
    assert submitter_after("child", {"ownerReferences": None}) == "oidc:ann@example.com"

    late = too_large("late")
    labels = late["metadata"].pop("labels")
    late["spec"]["suspend"] = True
    assert ann.call(JOBS, late).status == 201
    assert submitter_after("late", {"labels": labels}) == "oidc:ann@example.com"
