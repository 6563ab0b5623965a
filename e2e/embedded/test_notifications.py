"""Word of jobs at a webhook, from the embedded hub to a receiver of the test's own."""

import json
import re
import signal
import threading
import time
from contextlib import closing

import pytest

from embedded.admin import job
from rig.local_fleet import NAMESPACE, condition, eventually, run
from rig.paths import EXAMPLES
from rig.receiver import Receiver, new_key

DASHBOARD = "https://berth.example.com"
EVERY_EVENT = ["Started", "Failed", "Preempted", "Stuck", "NearRunLimit", "Finished"]


@pytest.fixture
def fleet(start_fleet):
    return start_fleet(f"--external-url={DASHBOARD}")


@pytest.fixture
def receiver(cleanup):
    return cleanup.enter_context(closing(Receiver()))


def manifest(kind, name, spec, namespace="", version="berth.dev/v1"):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def destination(**spec):
    usual = {"secretName": "hook", "namespaces": [NAMESPACE], "mergeFor": "1s"}
    return manifest("NotificationDestination", "hook", usual | spec)


def rule(events, namespace=NAMESPACE, name="rule", **spec):
    return manifest("NotificationRule", name, {"destination": "hook", "events": events} | spec, namespace)


def apply(fleet, *manifests):
    fleet.berthctl("apply", "-f", "-", given="".join(map(json.dumps, manifests)))


def refusal(fleet, one):
    return fleet.refusal("apply", "-f", "-", given=json.dumps(one))


def put_secret(fleet, name="hook", **keys):
    folder = fleet.hub.folder / "secrets" / name
    folder.mkdir(parents=True, exist_ok=True)
    for key, value in keys.items():
        (folder / key).write_text(value + "\n")


def subscribe(fleet, receiver, events, spec=None, **rule_spec):
    put_secret(fleet, url=receiver.url + "/t0ken", signingKey=receiver.key)
    apply(fleet, destination(**spec or {}), rule(events, **rule_spec))


def await_status(fleet, text, kind="destination", name="hook"):
    eventually(f"{name} says {text!r}", lambda: text in condition(fleet.get(kind, name), "Active").get("message", ""))


def await_waiting(fleet, count):
    eventually(
        f"{count} events wait", lambda: fleet.get("destination", "hook").get("status", {}).get("waitingEvents") == count
    )


def doctor(fleet):
    done = run("berthctl", "doctor", variables=fleet.variables)
    return done.stdout + done.stderr


def test_a_start_and_each_end_are_told_once_signed_and_with_a_link(fleet, admin, receiver):
    receiver.open()
    admin.start("earlier")
    started = time.time()
    eventually("its second is over", lambda: int(time.time()) > started)
    subscribe(fleet, receiver, EVERY_EVENT)
    apply(fleet, rule(["Finished"], name="the-same-again"))
    admin.start("good")
    told = receiver.await_event("job.started", "good")
    assert {
        "kind": "Job",
        "uid": fleet.get("job", "good")["metadata"]["uid"],
        "user": "admin",
        "queue": "main",
        "cluster": "us-east",
        "url": f"{DASHBOARD}/#/workloads/research/good?kind=Job",
    }.items() <= told.items()

    # What users do themselves is no event.
    admin.ctl("stop", "earlier")
    admin.await_phase("earlier", "Inactive")
    admin.ctl("delete", "job", "earlier")
    fleet.go()
    admin.submit("bad", script="exit 3")
    assert receiver.await_event("job.failed", "bad")["reason"] == "Failed"
    assert receiver.await_event("job.finished", "good")["reason"] == "Succeeded"
    await_waiting(fleet, 0)
    receiver.await_event("job.started", "bad")
    assert sorted(receiver.events()) == [
        ("job.failed", "bad"), ("job.finished", "good"), ("job.started", "bad"), ("job.started", "good")]
    for post in receiver.posts:
        assert (post.path, post.headers["content-type"]) == ("/t0ken", "application/json")
        assert post.is_signed_with(receiver.key) and not post.is_signed_with(new_key())
        assert started - 1 <= int(post.headers["webhook-timestamp"]) <= time.time()
    assert re.search(r"ok +NotificationDestination hook", doctor(fleet), re.I)

    old, receiver.key = receiver.key, new_key()
    put_secret(fleet, signingKey=f"{receiver.key} {old}")
    admin.submit("later")
    receiver.await_event("job.finished", "later")
    assert receiver.posts[-1].is_signed_with(receiver.key) and receiver.posts[-1].is_signed_with(old)


def test_preemption_a_stuck_job_and_the_run_limit(fleet, admin, receiver):
    receiver.open()
    subscribe(fleet, receiver, ["Preempted", "Stuck", "NearRunLimit", "Failed"], stuckAfter="3s")
    queue = fleet.get("cq", "research")
    queue["spec"]["preemption"] = {"withinClusterQueue": "LowerPriority"}
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 2
    del queue["metadata"]["resourceVersion"]
    apply(fleet, queue)
    admin.submit("vast", 100)
    admin.submit("astray", queue_name="nowhere")
    admin.start("victim", 2)
    admin.start("urgent", 2, priority_class="urgent", max_exec_time_seconds="10")

    assert "Preempted for research/urgent" in receiver.await_event("job.preempted", "victim")["message"]
    assert "cpu" in receiver.await_event("job.stuck", "vast")["message"]
    assert "nowhere" in receiver.await_event("job.stuck", "astray")["message"]
    assert "It will be stopped in" in receiver.await_event("job.near_run_limit", "urgent")["message"]
    assert receiver.await_event("job.failed", "urgent")["reason"] == "MaximumExecutionTimeExceeded"
    # The victim has waited for longer than stuckAfter, but only for quota.
    assert len(receiver.events()) == 5


def test_a_job_that_no_cluster_could_hold_is_stuck_while_others_have_the_quota(fleet, admin, receiver):
    receiver.open()
    subscribe(fleet, receiver, ["Stuck"], stuckAfter="1s")
    admin.start("holder", 2)
    admin.submit("next", 2)
    admin.await_phase("next", "Reserved")
    admin.submit("patient", 2)
    admin.submit("big", 4)
    assert "no cluster can hold it" in receiver.await_event("job.stuck", "big")["message"]
    assert receiver.events() == [("job.stuck", "big")]


def test_kill_9_loses_nothing_and_repeats_nothing_but_under_its_id(fleet, admin, receiver):
    receiver.answer = lambda post: (500, {})
    receiver.open()
    subscribe(fleet, receiver, ["Started", "Finished", "Stuck"], stuckAfter="1s")
    admin.start("long")
    first = eventually("it is tried", lambda: receiver.posts)[0]
    admin.submit("vast", 100)
    admin.submit("short", script="true")
    await_waiting(fleet, 4)
    admin.start("unseen", script="until [ -e now ]; do sleep 0.05; done; touch over")
    fleet.hub.stop(signal.SIGKILL)
    (fleet.folder / "now").touch()
    eventually("it ends while the hub is down", (fleet.folder / "over").exists)

    receiver.answer = lambda post: (200, {})
    fleet.hub.start()
    receiver.await_event("job.finished", "unseen")
    fleet.go()
    receiver.await_event("job.finished", "long")
    await_waiting(fleet, 0)
    assert sorted(receiver.events()) == [
        *(("job.finished", name) for name in ("long", "short", "unseen")),
        *(("job.started", name) for name in ("long", "short", "unseen")),
        ("job.stuck", "vast"),
    ]
    assert {post.body for post in receiver.posts if post.json["id"] == first.headers["webhook-id"]} == {first.body}
    assert first.json in receiver.messages()

    fleet.hub.stop(signal.SIGKILL)
    receiver.posts.clear()
    fleet.hub.start()
    admin.submit("last", script="true")
    receiver.await_event("job.finished", "last")
    assert {name for _, name in receiver.events()} == {"last"}


def test_a_receiver_that_is_down_fails_or_redirects_is_shown_and_tried_again(fleet, admin, receiver):
    subscribe(fleet, receiver, ["Finished"])
    fleet.assert_runs_a_job("one")
    await_status(fleet, "cannot connect")
    await_status(fleet, "do not get through", "notification", "rule")
    assert re.search(r"error +NotificationDestination hook.*cannot connect.*Events that wait: 1", doctor(fleet), re.I)
    metrics = admin.fetch("/metrics")[1]
    assert 'berth_notification_destination_failing{destination="hook"} 1' in metrics
    assert 'berth_notification_waiting_events{destination="hook"} 1' in metrics
    shown = [metrics, doctor(fleet), json.dumps(fleet.get("destination", "hook"))]

    receiver.answer = lambda post: (307, {"Location": receiver.url + "/elsewhere"})
    receiver.open()
    await_status(fleet, "HTTP 307, and redirects are not followed")
    answers = iter([(500, {"Retry-After": "5"})])
    receiver.answer = lambda post: next(answers, (200, {}))
    apply(fleet, destination(mergeFor="2s"))  # An edit ends the back-off.
    receiver.await_event("job.finished", "one")
    refused, taken = receiver.posts[-2:]
    assert (refused.status, refused.body) == (500, taken.body)
    assert taken.at - refused.at >= 4.9
    assert {post.path for post in receiver.posts} == {"/t0ken"}
    await_status(fleet, "no delivery is failing")
    assert 'berth_notification_attempts_total{destination="hook",result="delivered"} 1' in admin.fetch("/metrics")[1]
    for text in *shown, fleet.hub.log():
        assert not any(secret in text for secret in ("t0ken", f":{receiver.port}", receiver.key[6:]))


def test_a_slow_receiver_holds_no_job_up_and_is_given_up_on(fleet, admin, receiver, cleanup):
    is_awake = threading.Event()
    cleanup.callback(is_awake.set)
    receiver.answer = lambda post: (200 if post is not receiver.posts[0] or is_awake.wait() else 0, {})
    receiver.open()
    subscribe(fleet, receiver, ["Finished"])
    fleet.assert_runs_a_job("one")
    eventually("the receiver is called", lambda: receiver.posts)
    fleet.assert_runs_a_job("two")
    for name in "one", "two":
        receiver.await_event("job.finished", name)
    assert receiver.posts[0].status == 0
    assert "no answer within 15s" in fleet.hub.log()


def test_a_message_that_is_rejected_is_dropped_counted_and_said(fleet, admin, receiver):
    receiver.answer = lambda post: (400 if b"poison" in post.body else 200, {})
    receiver.open()
    subscribe(fleet, receiver, ["Finished"])
    fleet.assert_runs_a_job("poison")
    eventually("it is dropped", lambda: fleet.get("destination", "hook").get("status", {}).get("droppedEvents") == 1)
    assert "Events have been dropped: 1 in all" in doctor(fleet)
    assert 'dropped_events_total{cause="rejected",destination="hook"} 1' in admin.fetch("/metrics")[1]
    fleet.assert_runs_a_job("next")
    receiver.await_event("job.finished", "next")
    assert [message["data"]["dropped"] for message in receiver.messages()] == [1]


def test_a_thousand_failures_are_a_few_messages_with_counts(fleet, admin, receiver):
    receiver.open()
    subscribe(fleet, receiver, ["Failed"], {"mergeFor": "15s"})
    sweep = [job(f"sweep-{index}") for index in range(999)]
    for one in sweep:
        one["metadata"]["annotations"] = {"berth.dev/after": "prepare"}
    apply(fleet, *sweep)
    admin.submit("prepare", script="false")
    eventually("all are told", lambda: sum(one["data"]["count"] for one in receiver.messages()) == 1000, 120)
    assert len(receiver.posts) <= 5
    assert max(len(one["data"]["jobs"]) for one in receiver.messages()) == 20
    assert receiver.messages()[0]["data"]["url"] == f"{DASHBOARD}/#/workloads?namespace=research"


def test_the_manuals_slack_channel_gets_hostile_text_as_text(fleet, admin, receiver):
    receiver.open()
    put_secret(fleet, "research-slack", url=receiver.url + "/services/t0ken")
    fleet.berthctl("apply", "-f", EXAMPLES / "notifications.yaml")
    kueue = "kueue.x-k8s.io/v1beta2"
    quota = {"namespaceSelector": {}, "resourceGroups": fleet.get("cq", "research")["spec"]["resourceGroups"]}
    pod_set = {"name": "main", "count": 1, "template": job("any")["spec"]["template"]}
    apply(
        fleet,
        manifest("ClusterQueue", "here", quota, version=kueue),
        manifest("LocalQueue", "here", {"clusterQueue": "here"}, NAMESPACE, kueue),
        manifest("Workload", "bare", {"queueName": "here", "podSets": [pod_set]}, NAMESPACE, kueue),
    )
    eventually("it is admitted", lambda: condition(fleet.get("workload", "bare"), "Admitted").get("status") == "True")
    hostile = '<!channel> @here `\n<https://evil.example|sign in> & "}'
    ending = {"type": "Finished", "status": "True", "reason": "Failed", "message": hostile}

    def finish():
        workload = fleet.get("workload", "bare")
        workload["status"]["conditions"].append(ending | {"lastTransitionTime": "2030-01-01T00:00:00Z"})
        with admin.open(f"/apis/{kueue}/namespaces/research/workloads/bare/status", workload, method="PUT") as answer:
            assert answer.status in (200, 409), answer.read()
            return answer.status == 200

    eventually("its status is written", finish)
    [message] = eventually("Slack has word", receiver.messages)
    assert message["text"] == (
        f"Workload <{DASHBOARD}/#/workloads/research/bare?kind=Workload|research/bare> failed: "
        "`&lt;!channel&gt; @\u200bhere ' &lt;https://evil.example|sign in&gt; &amp; \"}`"
    )


def test_https_is_verified_and_a_faulty_secret_is_named_but_not_quoted(fleet, admin, receiver):
    certificate = receiver.use_tls(fleet.folder)
    receiver.open()
    apply(fleet, destination(url=receiver.url), rule(["Finished"]))
    await_status(fleet, "secrets/hook does not exist")
    fleet.assert_runs_a_job("one")
    put_secret(fleet, signingKey="hunter2")
    await_status(fleet, "at least 24 random bytes")
    put_secret(fleet, signingKey=receiver.key)
    await_status(fleet, "certificate is not trusted")
    assert not receiver.posts
    apply(fleet, destination(url=receiver.url, certificateAuthorities=certificate))
    receiver.await_event("job.finished", "one")
    assert "hunter2" not in fleet.hub.log()


def test_another_namespace_is_refused_and_gets_only_its_own_events(fleet, admin, receiver):
    def stuck_in(namespace, name):
        astray = job(name, queue_name="nowhere")
        astray["metadata"]["namespace"] = namespace
        apply(fleet, astray)

    receiver.open()
    vision = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "vision"}}
    # A rule that is older than the destination cannot be refused.
    apply(fleet, vision, rule(["Stuck"], "vision", stuckAfter="1s"))
    subscribe(fleet, receiver, ["Stuck"], stuckAfter="2s")
    assert "spec.destination: NotificationDestination hook does not allow the namespace vision" in refusal(
        fleet, rule(["Stuck"], "vision", "another"))
    stuck_in("vision", "theirs")
    stuck_in(NAMESPACE, "ours")
    receiver.await_event("job.stuck", "ours")
    assert receiver.events() == [("job.stuck", "ours")]
    eventually("doctor names it", lambda: re.search("NotificationRule vision/rule.*does not allow", doctor(fleet)))

    # One file can allow a namespace and give it a rule. What waits for one that loses the right is not sent.
    receiver.answer = lambda post: (503, {})
    stuck_in(NAMESPACE, "too-late")
    await_status(fleet, "HTTP 503")
    vision["metadata"]["labels"] = {"word": "yes"}
    chosen = destination(namespaces=[], namespaceSelector={"matchLabels": {"word": "yes"}})
    apply(fleet, vision, chosen, rule(["Stuck"], "vision", "another"))
    await_status(fleet, "does not allow the namespace research", "notification", "rule")
    receiver.answer = lambda post: (200, {})
    receiver.await_event("job.stuck", "theirs")
    assert [(one["data"]["namespace"], one["data"]["count"]) for one in receiver.messages()] == [
        ("research", 1), ("vision", 1)]


def test_manifests_that_make_no_sense_are_refused(fleet):
    for one, message in [
        (destination(format="Slack", url="https://hooks.example.com/t0ken"), "spec.url: must be left out for Slack"),
        (destination(url="ftp://example.com/t0ken"), "spec.url: must begin with https:// or http://"),
        (destination(url="https://me:t0ken@example.com"), "spec.url: must not hold a user name or password"),
        (destination(secretName="../admin.token"), "spec.secretName"),
        (destination(namespaces=[]), "no namespace can use it"),
        (destination(mergeFor="2h"), "spec.mergeFor: must be from 1s to 1h"),
        (rule([]), "spec.events"),
        (rule(["Faild"]), "spec.events[0]"),
        (rule(["Stuck"], stuckAfter="0s"), "spec.stuckAfter: must be from 1s to 168h"),
    ]:
        assert message in refusal(fleet, one)
    done = run("berthctl", "apply", "-f", "-", given=json.dumps(rule(["Failed"])), variables=fleet.variables)
    assert (done.returncode, "NotificationDestination hook does not exist" in done.stderr) == (0, True), done.stderr
