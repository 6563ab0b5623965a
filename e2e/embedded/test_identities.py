"""Joining, certificates and their authority."""

import base64
import json
import shutil
import subprocess

from rig.local_fleet import eventually
from rig.waiting import await_second_after


def expiry_of_token(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[-2] + "=="))["exp"]


def expiry_of_certificate(agent):
    certificate = json.loads((agent.folder / "identity.json").read_text())["tls.crt"]
    command = ["openssl", "x509", "-noout", "-enddate", "-dateopt", "iso_8601"]
    return subprocess.check_output(command, input=certificate, text=True).strip().removeprefix("notAfter=")


def test_an_agent_is_ready_without_a_token_and_joins_when_one_comes(fleet):
    agent = fleet.agent("us-east")
    agent.await_log("waiting for a join token")
    fleet.give_token("us-east", fleet.token("us-east"))
    fleet.assert_runs_a_job()


def test_bad_tokens_are_refused_with_the_reason_and_harm_nobody(fleet, start_fleet):
    used = fleet.token("us-east")
    first = fleet.agent("us-east", used)
    fleet.await_link("us-east", "True")
    expired = fleet.token("eu-west", "--ttl=1ms")
    await_second_after(expiry_of_token(expired))
    second = fleet.agent("second")
    for token, reason in ((used, "the join token has been used"),
                          (expired, "the join token expired"),
                          (start_fleet().token("eu-west"), "not from the pinned authority"),
                          (fleet.token("eu-west")[:-4] + "AAAA", "has been altered"),
                          ("nonsense", "the join token is malformed")):
        fleet.give_token("second", token)
        second.await_log(reason)
    fleet.assert_runs_a_job()
    assert "no link to the hub" not in first.log()


def test_a_second_agent_with_the_same_identity_is_turned_away(fleet):
    first = fleet.worker("us-east")
    first.stop()
    shutil.copytree(first.folder, fleet.folder / "twin")
    first.start()
    first.await_log("connected to the hub", 2)
    twin = fleet.agent("twin")
    fleet.hub.await_log("another agent is connected", 3)
    assert twin.log().count("another agent is connected as cluster") == 1
    fleet.assert_runs_a_job()
    assert not (twin.folder / "jobs").exists()


def test_an_identity_from_another_cluster_is_not_used(fleet):
    first = fleet.worker("us-east")
    (fleet.folder / "other").mkdir()
    shutil.copy(first.folder / "identity.json", fleet.folder / "other")
    fleet.agent("other").await_log("it was made for another cluster")


def test_a_new_token_hands_the_cluster_to_another_agent(fleet):
    first = fleet.worker("us-east")
    second = fleet.agent("second", fleet.token("us-east"))
    first.await_log("this key is not the one that joined")
    second.await_log("connected to the hub")
    fleet.assert_runs_a_job()


def test_deleting_the_cluster_shuts_its_agent_out_until_it_has_a_new_token(fleet):
    agent = fleet.worker("us-east")
    fleet.berthctl("delete", "mkc", "us-east")
    agent.await_log("there is no MultiKueueCluster")
    token = fleet.token("us-east")
    agent.await_log("this key is not the one that joined")
    assert agent.probe("/readyz") == 200
    fleet.give_token("us-east", token)
    fleet.assert_runs_a_job()


def test_a_certificate_is_renewed_in_time_and_after_it_has_expired(start_fleet):
    fleet = start_fleet("--agent-certificate-lifetime=3s")
    agent = fleet.worker("us-east")
    agent.await_log("the certificate was renewed")
    agent.stop()
    await_second_after(expiry_of_certificate(agent))
    agent.start()
    fleet.assert_runs_a_job()


def test_the_ca_is_rotated_under_a_running_job(start_fleet):
    fleet = start_fleet("--agent-certificate-lifetime=3s")
    agent = fleet.worker("us-east")
    fleet.start_long_job("long")
    old = shutil.copy(fleet.hub.folder / "ca.crt", fleet.folder / "old.crt")
    assert "no rotation" in fleet.refusal("rotate-ca", "--finish")
    fleet.berthctl("rotate-ca")
    fleet.berthctl("get", "cq", f"--ca-file={old}")
    eventually("the agent has both CAs",
               lambda: json.loads((agent.folder / "identity.json").read_text())["ca.crt"].count("BEGIN") == 2)
    fleet.berthctl("rotate-ca", "--finish")
    assert "not trusted" in fleet.refusal("get", "cq", f"--ca-file={old}")
    assert "no link to the hub" not in agent.log()

    fleet.hub.stop()
    fleet.hub.start()
    fleet.go()
    assert fleet.result("long") == "Complete"
    assert len(fleet.starts("long")) == 1
