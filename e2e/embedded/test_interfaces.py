"""The REST API, metrics and kubectl, against an embedded hub."""

import json
import os
import re
import subprocess

import jsonschema

from embedded.admin import job
from rig.local_fleet import NAMESPACE, eventually
from rig.paths import BIN, CHARTS, ROOT

MONITORING = CHARTS / "berth-hub" / "monitoring"


def strict(schema):
    """OpenAPI's dialect as JSON Schema, in which a field that the document does not have is a fault."""
    if isinstance(schema, list):
        return [strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    made = {key: strict(value) for key, value in schema.items()}
    if made.get("type") == "object" and "properties" in made:
        made.setdefault("additionalProperties", False)
    return {"anyOf": [{"type": "null"}, made]} if made.pop("nullable", False) else made


def test_the_server_answers_every_operation_as_its_openapi_document_says(admin):
    admin.submit("failed", script="exit 3")
    admin.attempt("wait", "failed")
    admin.start("holder", 2, max_exec_time_seconds="600")
    admin.submit("waiter", 2)
    admin.await_phase("waiter", "Reserved")
    document = json.loads(admin.fetch("/berth/v1/openapi.json")[1])
    bodies = {
        "priority": {"value": 1},
        "stop-policy": {"stopPolicy": "None"},
        "join-tokens": {"cluster": "lab"},
        "maintenance": {"action": "uncordon"},
    }

    def hold(schema, text):
        jsonschema.validate(json.loads(text), strict(schema | {"components": document["components"]}))

    failure = document["components"]["responses"]["Failure"]["content"]["application/json"]["schema"]
    for pattern, item in document["paths"].items():
        if pattern.startswith("/berth/v1/restore"):
            continue  # A restore would start the hub over. test_backups.py has it, and the jobs that it holds.
        [method] = set(item) - {"parameters"}
        if "access" in item[method].get("tags", []):
            continue  # These need a provider. rig/routes.py has them.
        body = bodies.get(pattern.rsplit("/")[-1], {}) if method == "post" else None
        names = {"queues": ["research"], "clusters": ["us-east"]}.get(pattern.split("/")[3])
        names = names or (["waiter"] if body is not None else ["failed", "holder"])
        for name in names + (["waiter"] if pattern.endswith("/why") else []):
            path = pattern.format(namespace=NAMESPACE, name=name)
            with admin.open(path, body) as response:
                if "101" in item[method]["responses"]:
                    assert response.status == 426  # e2e/nodes has the websockets.
                    hold(failure, response.read())
                    continue
                assert response.status == 200
                media = response.headers.get_content_type()
                schema = item[method]["responses"]["200"]["content"][media]["schema"]
                if "json" in media:
                    hold(schema, response.readline() if media.endswith("ndjson") else response.read())
        with admin.open(path, body, token="wrong") as response:
            assert response.status == 401
            hold(failure, response.read())
        assert admin.fetch(path, None if method == "post" else {})[0] == 405
    source = (ROOT / "hub" / "rest" / "fleet_api.cpp").read_text()
    assert set(re.findall(r'"(/berth/v1/[^"]+)"', source)) <= set(document["paths"])


def test_pages_and_bad_parameters(admin):
    for number in range(5):
        admin.submit(f"job{number}", 9)
    admin.await_phase("job4", "Pending")
    page = json.loads(admin.fetch("/berth/v1/jobs?sort=name&order=asc&limit=2&offset=2")[1])
    assert ([one["name"] for one in page["items"]], page["total"]) == (["job2", "job3"], 5)
    for query in ("jobs?limit=-1", "jobs?limit=2000000000", "jobs?sort=colour", "usage?since=yesterday"):
        status, text = admin.fetch("/berth/v1/" + query)
        assert (status, json.loads(text)["reason"]) == (400, "BadRequest"), query


def test_metrics_pass_promtool_and_have_what_the_rules_and_the_grafana_dashboard_use(fleet, admin):
    budget = {"apiVersion": "berth.dev/v1", "kind": "Budget", "metadata": {"name": "lab"}}
    fleet.berthctl("apply", "-f", "-", given=json.dumps(budget | {"spec": {"user": "admin", "gpuHours": 1}}))
    admin.submit("done", script="true")
    admin.ctl("wait", "done")
    admin.start("stopped")
    admin.ctl("stop", "stopped")
    admin.await_phase("stopped", "Inactive")
    of_hub, of_agent = admin.fetch("/metrics")[1], admin.worker.metrics()
    for text in (of_hub, of_agent):
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert re.search(r'\nkueue_admitted_workloads_total\{cluster_queue="research",priority_class="".*} 2\n', of_hub)
    assert re.search(r'\nkueue_evicted_workloads_total\{[^}]*reason="Deactivated".*} 1\n', of_hub)
    assert re.search(r'\nmultikueue_workloads_dispatched_total\{cluster="us-east".*} 2\n', of_hub)
    subprocess.run(["promtool", "check", "rules", MONITORING / "alerts.yaml"], check=True, capture_output=True)
    used = re.findall(
        r"\b(?:multikueue|kueue|berth)_\w+", "".join(path.read_text() for path in MONITORING.iterdir())
    )
    # These take minutes and nodes, so the stories Starting.AJobThatHoldsIdleQuotaHasAMetric and
    # NodesDecide.GpusThatIdleWhileAJobWaitsAreReported have them.
    later = {"berth_idle_workload_resource", "berth_idle_accelerators"}
    assert set(used) - set(re.findall(r"^\w+", of_hub + of_agent, re.MULTILINE)) == later


def test_the_metrics_of_many_queues_come_whole(fleet, admin):
    queue = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "spec": {"namespaceSelector": {}}}
    items = [queue | {"metadata": {"name": f"queue-{number:0>200}"}} for number in range(300)]
    fleet.berthctl("apply", "-f", "-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    eventually("all have metrics", lambda: admin.fetch("/metrics")[1].count("\nkueue_cluster_queue_info{") > 300)
    with admin.open("/metrics") as response:
        assert response.headers["Transfer-Encoding"] == "chunked"
        text = response.read().decode()
    assert len(re.findall(r'\nkueue_pending_workloads\{cluster_queue="queue-', text)) == 2 * 300
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_kubectl_and_its_plugin_work_against_the_embedded_home(fleet, admin):
    settings = fleet.variables
    config = fleet.folder / "kubeconfig"
    config.write_text(
        json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "berth",
                "clusters": [
                    {
                        "name": "berth",
                        "cluster": {
                            "server": settings["BERTH_HUB"],
                            "certificate-authority": settings["BERTH_CA_FILE"],
                        },
                    }
                ],
                "users": [{"name": "admin", "user": {"token": settings["BERTH_TOKEN"]}}],
                "contexts": [
                    {"name": "berth", "context": {"cluster": "berth", "user": "admin", "namespace": NAMESPACE}}
                ],
            }
        )
    )
    variables = {
        "KUBECONFIG": str(config),
        "HOME": str(fleet.folder),
        "PATH": f"{BIN.resolve()}{os.pathsep}{os.environ['PATH']}",
    }

    def kubectl(*words, given=None):
        done = subprocess.run(
            ["kubectl", *words],
            env=variables,
            capture_output=True,
            text=True,
            timeout=60,
            input=json.dumps(given) if given else None,
        )
        assert (done.returncode, done.stderr) == (0, ""), words
        return done.stdout

    _, watched = admin.background("kubectl", "get", "workloads", "--watch", variables=variables)
    manifest = job("by-kubectl", script="sleep 600")
    assert kubectl("apply", "-f", "-", given=manifest) == "job.batch/by-kubectl created\n"
    eventually("the watch shows it", lambda: re.search(r"job-by-kubectl\S+ +main +research +us-east", watched()))
    manifest["metadata"]["labels"]["team"] = "vision"
    assert kubectl("apply", "-f", "-", given=manifest) == "job.batch/by-kubectl configured\n"
    eventually("it runs", lambda: re.search(r"by-kubectl +Running +0/1", kubectl("get", "jobs", "-l", "team")))
    assert re.search(r"(?s)team=vision.*Events:.*Started", kubectl("describe", "job", "by-kubectl"))
    assert re.search(r"Nominal Quota: +5", kubectl("describe", "cq", "research"))
    eventually("so does its pod", lambda: re.search(r"^Running \d+s on us-east", kubectl("berth", "why", "by-kubectl")))
    kubectl(
        "patch",
        "cq",
        "research",
        "--type=json",
        "-p",
        '[{"op": "add", "path": "/spec/stopPolicy", "value": "Hold"}]',
    )
    kubectl("create", "-f", "-", given=job("second"))
    kubectl("create", "namespace", "vision")
    kubectl("create", "job", "third", "--image=busybox", "--", "sh", "-c", "true")
    assert fleet.get("job", "third")["spec"]["template"]["spec"]["containers"][0]["command"] == ["sh", "-c", "true"]
    assert re.search(r"vision +Active", kubectl("get", "ns"))
    kubectl("delete", "job", "by-kubectl", "second", "third")
    assert kubectl("get", "jobs", "-o", "name") == ""
