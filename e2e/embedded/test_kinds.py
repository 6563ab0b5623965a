"""Kinds besides Job, and carried objects, at an embedded hub. e2e/fleet/test_embedded_home.py runs them on workers."""

import base64
import json
import signal

import pytest

from embedded.admin import job
from embedded.test_limits import JOBS, ask
from rig.fleet import CONFIGURATION
from rig.kinds import EVERY_KIND, KINDS
from rig.kube import path_of
from rig.local_fleet import NAMESPACE, eventually

SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"


@pytest.fixture
def fleet(start_fleet, folder):
    (folder / "config.json").write_text(json.dumps(CONFIGURATION | EVERY_KIND))
    return start_fleet(f"--config={folder}/config.json")


def token_for(fleet, role, *where):
    return fleet.berthctl("token", "create", f"{role}{len(where)}", f"--role={role}", *where).strip()


def post(fleet, path, item, token=None):
    return ask(fleet, "POST", json.dumps(item), token, path)


def test_each_enabled_kind_is_queued_by_a_teams_user_and_kept(fleet):
    def queued():
        items = json.loads(fleet.berthctl("jobs", "-A", "-o", "json"))["items"]
        return {(one["kind"], one["pods"], one["user"]) for one in items if one["workload"]}

    user, viewer = (token_for(fleet, role, "-n", NAMESPACE) for role in ("user", "viewer"))
    for kind in KINDS:
        for needed in kind.needs:
            assert post(fleet, f"/apis/{needed['apiVersion']}/{needed['kind'].lower()}s", needed).startswith("201")
        item = kind.manifest(NAMESPACE)
        item["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "main"}
        assert post(fleet, path_of(kind.name, NAMESPACE), item, viewer).startswith("403")
        assert post(fleet, path_of(kind.name, NAMESPACE), item, user).startswith("201")
        assert f'"kind":"{kind.name}"' in ask(fleet, "GET", path=f"/apis/{kind.api_version}")
    submitter = f"token:{NAMESPACE}/user2"
    wanted = {(kind.name, sum(pods for pods, _ in kind.pod_sets.values()), submitter) for kind in KINDS}
    eventually("each has its Workload", lambda: queued() == wanted)
    fleet.hub.stop(signal.SIGKILL)
    fleet.hub.start()
    assert queued() == wanted
    assert ask(fleet, "GET", path=f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments").startswith("404")


def test_secrets_are_checked_and_the_hubs_own_are_for_its_admins(fleet):
    user, viewer = (token_for(fleet, role, "--all-namespaces") for role in ("user", "viewer"))
    login = {"metadata": {"name": "login"}, "stringData": {"password": "hunter2"}}
    stored = json.loads(post(fleet, SECRETS, login, user).split(" ", 2)[2])
    assert (stored["type"], base64.b64decode(stored["data"]["password"])) == ("Opaque", b"hunter2")
    assert "stringData" not in stored
    for data, fault in (({"a": "hunter2!"}, "data.a: must be in base64"), ({"a/b": ""}, "is no key"),
                        ([1], "must be a map of strings"), ({"a": "AAAA" * 400_000}, "at most 1 MiB")):
        refusal = post(fleet, SECRETS, {"metadata": {"name": "bad"}, "data": data})
        assert refusal.startswith("422") and fault in refusal and "hunter2" not in refusal
    for token, path in ((viewer, SECRETS), (user, "/api/v1/secrets"), (user, "/berth/v1/backup"),
                        (user, "/api/v1/namespaces/berth-system/secrets")):
        assert ask(fleet, "GET", token=token, path=path).startswith("403"), path

    carrier = job("carrier")
    carrier["metadata"]["annotations"] = {"berth.dev/carry": "secret/login", "berth.dev/carried": "secret/other"}
    assert '"berth.dev/carried":"secret/login"' in post(fleet, JOBS, carrier, user)
    assert post(fleet, "/api/v1/namespaces", {"metadata": {"name": "berth-system"}}).startswith("201")
    carrier["metadata"]["namespace"] = "berth-system"
    refusal = post(fleet, "/apis/batch/v1/namespaces/berth-system/jobs", carrier, user)
    assert refusal.startswith("422") and "secrets" in refusal
