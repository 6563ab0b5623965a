"""Word of jobs at a webhook, with Kubernetes' own rights, validation and Secrets."""

from __future__ import annotations

import json
from contextlib import closing

import pytest

from rig.commands import User
from rig.fleet import manifest
from rig.kube import ApiError, Object
from rig.receiver import Receiver
from rig.team import Team, cpu_quota
from rig.waiting import until

HUB_NAMESPACE = "berth-system"


def ours(kind: str, name: str, spec: Object, namespace: str = "") -> Object:
    return manifest(kind, name, spec, namespace) | {"apiVersion": "berth.dev/v1"}


def test_an_admin_names_the_destination_and_only_an_allowed_team_uses_it(team: Team) -> None:
    stranger = Team(team.fleet, team.name + "-other")
    team.queues(4, [4, 4])
    stranger.queues(4, [4, 4])
    member, outsider = User(team), User(stranger)
    spec = {"secretName": team.name, "namespaces": [team.name], "mergeFor": "1s"}
    destination = ours("NotificationDestination", team.name, spec)

    def rule(namespace: str) -> Object:
        events = ["Started", "Finished"]
        return ours("NotificationRule", "all", {"destination": team.name, "events": events}, namespace)

    def status() -> str:
        return json.dumps((team.manager.get("NotificationDestination", team.name) or {}).get("status"))

    for user, namespace in (member, team.name), (outsider, stranger.name):
        until("its rights hold", lambda: user.api.items("NotificationRule", namespace) == [])
    with pytest.raises(ApiError, match="HTTP 403"):
        member.api.create(destination)
    with pytest.raises(ApiError, match="must be left out for Slack"):
        team.manager.create(destination | {"spec": spec | {"format": "Slack", "url": "https://hooks.example.com"}})

    with closing(Receiver()) as receiver:
        receiver.open()

        def put_secret(namespace: str) -> None:
            data = {"url": receiver.url + "/t0ken", "signingKey": receiver.key}
            metadata = {"name": team.name, "namespace": namespace}
            team.manager.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})

        put_secret(team.name)
        team.manager.create(destination)
        until("only the hub's namespace counts", lambda: f"{HUB_NAMESPACE}/{team.name} does not exist" in status())
        put_secret(HUB_NAMESPACE)
        until("the Secret is found", lambda: "Ready" in status())
        with pytest.raises(ApiError, match=f"does not allow the namespace {stranger.name}"):
            outsider.api.create(rule(stranger.name))
        with pytest.raises(ApiError, match="HTTP 403"):
            outsider.api.create(rule(team.name))
        member.api.create(rule(team.name))
        until("the rule is Active", lambda: "Ready" in json.dumps(member.api.get("NotificationRule", "all", team.name)))

        stranger.submit("theirs")
        stranger.await_running("theirs")
        stranger.end("theirs")
        stranger.await_job("theirs", "Complete")
        team.manager.create(manifest("ClusterQueue", f"{team.name}-here", {"namespaceSelector": {}} | cpu_quota(2)))
        team.manager.create(manifest("LocalQueue", "here", {"clusterQueue": f"{team.name}-here"}, team.name))
        local = team.job("local")
        local["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "here"
        local["spec"]["ttlSecondsAfterFinished"] = 0
        member.api.create(local)
        member.api.create(team.job("remote"))
        assert receiver.await_event("job.started", "remote")["cluster"] == team.await_running("remote").name
        told = receiver.await_event("job.started", "local")
        assert told["user"] == member.name
        hub = (team.fleet.manager.folder / "state" / "hub-url").read_text()
        assert told["url"] == f"{hub}/#/workloads/{team.name}/local?kind=Job"

        until("nothing waits", lambda: "lastDeliveryTime" in status() and not json.loads(status()).get("waitingEvents"))
        team.fleet.kill(team.fleet.manager)
        team.end("remote", "Failed")
        team.fleet.launch(team.fleet.manager)
        receiver.await_event("job.failed", "remote")
        team.end("local")
        receiver.await_event("job.finished", "local")
        assert set(receiver.events()) == {
            ("job.started", "remote"), ("job.started", "local"), ("job.failed", "remote"), ("job.finished", "local")}
        assert all(post.is_signed_with(receiver.key) for post in receiver.posts)
        assert "t0ken" not in status()

        member.api.patch("NotificationRule", "all", team.name, {"spec": {"events": ["Stuck"], "stuckAfter": "1s"}})
        gated = team.job("gated")
        gated["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "example.com/never"}]
        member.api.create(gated)
        assert receiver.await_event("job.stuck", "gated")["cluster"] in [one.name for one in team.fleet.clusters]
        team.manager.delete("NotificationRule", "all", team.name)
        team.manager.delete("NotificationDestination", team.name)
