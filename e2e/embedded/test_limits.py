"""What a real hub answers past its limits, and that it serves on. docs/limits.md lists them."""

import http.client
import json
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from rig.local_fleet import NAMESPACE, eventually

FLAVORS = "/apis/kueue.x-k8s.io/v1beta2/resourceflavors"
JOBS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
WORKLOADS = f"/apis/kueue.x-k8s.io/v1beta2/namespaces/{NAMESPACE}/workloads"


def ask(fleet, method, body=None, token=None, path=FLAVORS, **headers):
    tls = ssl.create_default_context(cafile=fleet.variables["BERTH_CA_FILE"])
    headers["Authorization"] = "Bearer " + (token or fleet.variables["BERTH_TOKEN"])
    with closing(http.client.HTTPSConnection(fleet.address, context=tls, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        answer = connection.getresponse()
        return f"{answer.status} {answer.getheader('Retry-After', '-')} {answer.read().decode()}"


def test_tls_settings_bind_the_server(start_fleet, folder):
    def handshake(fleet, newest, ciphers="DEFAULT", curve=None):
        tls = ssl.create_default_context(cafile=fleet.variables["BERTH_CA_FILE"])
        tls.maximum_version = newest
        tls.set_ciphers(ciphers)
        if newest == ssl.TLSVersion.TLSv1_3:
            tls.set_ecdh_curve(curve)
        with closing(http.client.HTTPSConnection(fleet.address, context=tls, timeout=60)) as connection:
            try:
                connection.connect()
            except (ssl.SSLError, ConnectionError):
                return "refused"
            return connection.sock.version()

    config = folder / "tls.yaml"
    config.write_text("tls: {cipherSuites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384], curvePreferences: [23, 24]}")
    fleet = start_fleet(f"--config={config}", has_queues=False)
    assert handshake(fleet, ssl.TLSVersion.TLSv1_2, "ECDHE-ECDSA-AES256-GCM-SHA384") == "TLSv1.2"
    assert handshake(fleet, ssl.TLSVersion.TLSv1_2, "ECDHE-ECDSA-AES128-GCM-SHA256") == "refused"
    assert handshake(fleet, ssl.TLSVersion.TLSv1_3, curve="secp384r1") == "TLSv1.3"
    assert handshake(fleet, ssl.TLSVersion.TLSv1_3, curve="secp521r1") == "refused"
    fleet.hub.stop()
    config.write_text("tls: {minVersion: VersionTLS13}")
    fleet.hub.start()
    assert handshake(fleet, ssl.TLSVersion.TLSv1_2) == "refused"
    assert handshake(fleet, ssl.TLSVersion.TLSv1_3, curve="secp521r1") == "TLSv1.3"


def test_sizes_and_nesting(start_fleet):
    fleet = start_fleet(has_queues=False)
    large = {"metadata": {"name": "a"}, "spec": {"nodeLabels": {f"k{n}": "v" * 60 for n in range(50_000)}}}
    assert re.search("^413 .*over 8388608 bytes", ask(fleet, "POST", **{"Content-Length": str(1 << 40)}))
    assert re.search("^413 ", ask(fleet, "POST", json.dumps(large)))
    assert re.search("^400 .*nested", ask(fleet, "POST", "[" * 1_000_000))
    assert re.search("^431 .*over 65536 bytes", ask(fleet, "GET", Padding="x" * 70_000))
    assert re.search("^200 ", ask(fleet, "GET", Padding="x" * 60_000))


def cap_memory(member, mebibytes):
    member.stop()
    member.prefix = ["prlimit", f"--data={mebibytes << 20}", "--core=0"]
    member.start()


def job_text(name, containers, **pod):
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": containers, **pod}}}
    metadata = {"name": name, "labels": {"kueue.x-k8s.io/queue-name": "main"}}
    return json.dumps({"metadata": metadata, "spec": spec}, separators=(",", ":"))


def test_a_million_faults_are_refused_briefly_under_a_cap_on_memory(fleet):
    cap_memory(fleet.hub, 1024)
    container = {"name": "main", "image": "busybox"}
    many = [{}] * 1_000_000
    workload = json.dumps({"metadata": {"name": "a"}, "spec": {"podSets": many}}, separators=(",", ":"))
    for path, body, fault in (
        (JOBS, job_text("a", many), "containers[0].image: is required"),
        (JOBS, job_text("a", [container], tolerations=[1] * 500_000), "tolerations"),
        (JOBS, job_text("a", [container], tolerations=many), "has too many items"),
        (WORKLOADS, workload, "spec.podSets: has too many items"),
    ):
        status, _, text = ask(fleet, "POST", body, path=path).split(" ", 2)
        assert status == "422" and fault in json.loads(text)["message"]
        assert 0 < len(json.loads(text)["details"]["causes"]) <= 100


def test_the_largest_job_that_is_taken_runs_to_its_end_under_a_cap_on_memory(fleet):
    cap_memory(fleet.hub, 1024)
    fleet.worker("us-east")

    def submit(name, size):
        container = {"name": "main", "image": "busybox", "command": ["true"], "resources": {"requests": {"cpu": "1"}}}
        return ask(fleet, "POST", job_text(name, [container | {"terminationMessagePath": "x" * size}]), path=JOBS)

    refusal = re.search(r"^422 .*the job has (\d+) bytes, and may have (\d+)", submit("over", 3_100_000))
    assert refusal
    assert submit("most", 3_100_000 - int(refusal[1]) + int(refusal[2])).startswith("201")
    assert fleet.result("most") == "Complete"
    fleet.assert_runs_a_job()


def test_a_token_past_its_rate_waits_alone_and_berthctl_keeps_trying(start_fleet):
    fleet = start_fleet("--max-request-rate=2", has_queues=False)
    refusal = eventually("a request is refused", lambda: re.match("429.*", ask(fleet, "GET")))
    assert re.search("^429 1 .*over the limit of 2 requests a second for one token", refusal[0])
    assert re.search("^401 ", ask(fleet, "GET", token="another"))
    # These take more rounds than berthctl gives a request that gets nowhere.
    flavors = [
        {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": f"f{n}"}}
        for n in range(22)
    ]
    flavors[-1]["spec"] = {"nodeLables": {}}
    complaint = fleet.refusal("apply", "-f", "-", given="".join(map(json.dumps, flavors)))
    assert 'did you mean "nodeLabels"' in complaint
    assert "over the limit" not in complaint


def test_the_hub_raises_its_limit_on_open_files(start_fleet):
    fleet = start_fleet(has_queues=False)
    hub = fleet.hub
    hub.stop()
    hub.prefix = ["prlimit", "--nofile=100:1000"]
    hub.start()
    assert re.search(r"Max open files +1000 +1000", Path(f"/proc/{hub.process.pid}/limits").read_text())


def test_a_full_hub_turns_jobs_away_and_berthctl_waits_for_room(start_fleet):
    fleet = start_fleet("--max-jobs=2")
    for name in ("a", "b"):
        fleet.submit(name)
    context = ssl.create_default_context(cafile=fleet.variables["BERTH_CA_FILE"])
    with closing(http.client.HTTPSConnection(fleet.address, context=context, timeout=60)) as connection:
        connection.request("POST", JOBS, "{}", {"Authorization": f"Bearer {fleet.variables['BERTH_TOKEN']}"})
        answer = connection.getresponse()
        assert (answer.status, answer.getheader("Retry-After")) == (429, "1")
        assert "--max-jobs" in json.load(answer)["message"]
    with ThreadPoolExecutor() as pool:
        third = pool.submit(fleet.submit, "c")
        fleet.berthctl("delete", "job", "a", "-n", NAMESPACE)
        third.result()
    assert [job["metadata"]["name"] for job in fleet.get("jobs")["items"]] == ["b", "c"]
