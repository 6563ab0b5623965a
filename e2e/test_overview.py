"""Watching and steering a fleet: berthctl, the REST API, metrics and kubectl, against an embedded hub."""

import csv
import io
import json
import os
import re
import signal
import ssl
import subprocess
import unittest
import urllib.error
import urllib.request
from pathlib import Path

import jsonschema
import yaml

from local_fleet import BIN, EXAMPLES, NAMESPACE, ROOT, Fleet, eventually, run

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
MONITORING = ROOT / "charts" / "berth-hub" / "monitoring"


def job(name, cpus=1, script=UNTIL_GO, **labels):
    container = {
        "name": "main",
        "image": "busybox",
        "command": ["sh", "-c", script],
        "resources": {"requests": {"cpu": str(cpus)}},
    }
    labels = {f"kueue.x-k8s.io/{key.replace('_', '-')}": value for key, value in labels.items()}
    pod = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [container]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": {"kueue.x-k8s.io/queue-name": "main"} | labels},
    }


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


class WithWorker(unittest.TestCase):
    """The fleet has 5 CPUs, and its one worker 2."""

    hub_flags = ()

    def setUp(self):
        self.fleet = Fleet(*self.hub_flags)
        self.addCleanup(self.fleet.close)
        self.fleet.berthctl("apply", "-f", EXAMPLES / "manager.yaml")
        self.worker = self.fleet.worker("us-east")

    def ctl(self, *words):
        return self.fleet.berthctl(*words, "-n", NAMESPACE)

    def data(self, *words):
        return json.loads(self.ctl(*words, "-o", "json"))

    def attempt(self, *words):
        return run("berthctl", *words, "-n", NAMESPACE, variables=self.fleet.variables)

    def background(self, *command, variables=None):
        """Returns a function that gives all that it has printed so far."""
        path = self.fleet.folder / f"output{len(list(self.fleet.folder.iterdir()))}"
        with path.open("w") as output:
            process = subprocess.Popen(
                command,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={"PATH": os.environ["PATH"]} | (variables or self.fleet.variables),
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, path.read_text

    def submit(self, *arguments, **more):
        manifest = job(*arguments, **more)
        manifest["spec"]["template"]["spec"]["containers"][0]["workingDir"] = str(self.fleet.folder)
        self.fleet.berthctl("apply", "-f", "-", given=json.dumps(manifest))

    def start(self, name, *arguments, **more):
        self.submit(name, *arguments, **more)
        self.ctl("wait", name, "--for=started", "--timeout=60s")

    def await_phase(self, name, phase):
        eventually(f"{name} is {phase}", lambda: f'"phase": "{phase}"' in self.attempt("why", name, "-ojson").stdout)

    def go(self):
        (self.fleet.folder / "go").touch()

    def open(self, path, body=None, token=None):
        context = ssl.create_default_context(cafile=self.fleet.variables["BERTH_CA_FILE"])
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        headers = {"Authorization": "Bearer " + (token or self.fleet.variables["BERTH_TOKEN"])}
        data = None if body is None else json.dumps(body).encode()
        try:
            return opener.open(
                urllib.request.Request(self.fleet.variables["BERTH_HUB"] + path, data, headers), None, 60
            )
        except urllib.error.HTTPError as error:
            return error

    def fetch(self, path, body=None):
        with self.open(path, body) as response:
            return response.status, response.read().decode()


class Jobs(WithWorker):
    def test_why_names_the_holders_and_each_cluster_and_estimates_the_start(self):
        self.start("holder", 2, max_exec_time_seconds="3600")
        self.submit("next", 2)
        self.await_phase("next", "Reserved")
        eventually("the worker has answered", lambda: "held by" in self.ctl("why", "next"))
        text = self.ctl("why", "job/next")
        self.assertRegex(text, r"^Waiting \d+s: needs 2 cpu; holds quota in research, and waits for a cluster\n")
        self.assertRegex(text, r"\n  us-east +0 of 2 default free; held by research/holder \(2\)\n")
        self.assertRegex(text, r"\n  eu-west +not connected")
        self.assertRegex(text, r"\nEstimate: may start in about (59|60)m, by the run limits")

        self.submit("last", 2)
        eventually("it is queued", lambda: "position 1 of 1 in research" in self.attempt("why", "last").stdout)
        workload = self.data("why", "last")["job"]["workload"]
        self.assertEqual(yaml.safe_load(self.ctl("why", workload, "-o", "yaml"))["job"]["name"], "last")
        missing = self.attempt("why", "lats")
        self.assertEqual(missing.returncode, 3)
        self.assertIn('did you mean "last"', missing.stderr)

    def test_a_failure_leaves_its_exit_code_and_last_lines_even_after_a_restart_and_its_deletion(self):
        self.submit("bad", script=r"seq 1 300; printf '\033[31mred\n'; exit 7")
        self.assertEqual(self.attempt("wait", "bad", "--timeout=60s").returncode, 6)
        self.ctl("delete", "job", "bad")
        self.fleet.hub.stop()
        self.fleet.hub.start()
        eventually("it is gone", lambda: self.data("describe", "bad")["job"] is None)
        story = self.data("describe", "bad")
        self.assertEqual(
            [moment["event"] for moment in story["timeline"] if moment["event"] != "Started"], ["Placed", "Failed"]
        )
        self.assertEqual(story["evidence"][0]["pods"][0]["containers"][0]["exitCode"], 7)
        self.assertRegex(
            self.ctl("describe", "bad"), r"Attempt 1 on us-east, at its end:\n.*\n  bad\S+ +main +7 +Error"
        )
        self.assertEqual(self.ctl("logs", "bad").splitlines(), [*map(str, range(102, 301)), r"\x1b[31mred"])
        self.assertEqual(self.ctl("logs", "bad", "--tail=1", "--raw"), "\x1b[31mred\n")
        self.assertIn("nothing was kept of a container", self.attempt("logs", "bad", "-c", "other").stderr)
        self.assertEqual(self.attempt("wait", "bad").returncode, 6)

    def test_logs_are_followed_to_the_end(self):
        self.submit("talker", script=f"echo one; {UNTIL_GO}; echo two")
        follower, printed = self.background(BIN / "berthctl", "logs", "-f", "talker", "-n", NAMESPACE)
        eventually("the first line comes", lambda: "one\n" in printed())
        self.assertEqual(self.ctl("logs", "talker"), "one\n")
        self.go()
        self.assertEqual(follower.wait(60), 0)
        self.assertTrue(printed().endswith("one\ntwo\n"), printed())

    def test_a_follower_fails_when_the_agent_goes_away(self):
        self.start("talker", script=f"echo one; {UNTIL_GO}")
        follower, printed = self.background(BIN / "berthctl", "logs", "-f", "talker", "-n", NAMESPACE)
        eventually("the first line comes", lambda: "one\n" in printed())
        self.worker.stop(signal.SIGKILL)
        self.assertEqual(follower.wait(60), 5)

    def test_nobody_can_submit_in_anothers_name(self):
        manifest = job("later")
        labels = manifest["metadata"].pop("labels")
        manifest["metadata"]["annotations"] = {"berth.dev/submitter": "somebody-else", "note": "\u202egnp.exe"}
        self.fleet.berthctl("apply", "-f", "-", given=json.dumps(manifest))
        self.assertEqual(self.fleet.get("job", "later")["metadata"]["annotations"]["berth.dev/submitter"], "admin")
        for form in ("json", "yaml"):
            self.assertNotIn("\u202e", self.ctl("get", "job", "later", "-o", form))
        manifest["metadata"] |= {"labels": labels, "annotations": {"berth.dev/submitter": "another"}}
        self.assertIn("cannot be changed", self.fleet.refusal("apply", "-f", "-", given=json.dumps(manifest)))

    def test_a_reader_that_stalls_costs_no_memory_and_delays_no_job(self):
        megabytes = 200
        self.start("flood", script=f"yes {'x' * 999} | head -c {megabytes}000000; touch written; {UNTIL_GO}")
        eventually("it has written all", (self.fleet.folder / "written").exists)
        with self.open(f"/berth/v1/namespaces/{NAMESPACE}/jobs/flood/logs") as stalled:
            self.assertEqual(stalled.read(3), b"xxx")
            self.submit("quick", script="true")
            self.ctl("wait", "quick", "--timeout=60s")
            self.assertEqual(3 + sum(map(len, iter(lambda: stalled.read(1 << 20), b""))), megabytes * 10**6)
        for member in (self.fleet.hub, self.worker):
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.process.pid}/status").read_text())
            self.assertLess(int(peak[1]), 100_000)

    def test_stop_resume_priority_and_wait(self):
        self.start("long")
        self.assertEqual(self.attempt("wait", "long", "--timeout=1s").returncode, 7)
        self.assertEqual(self.ctl("stop", "long"), "research/long: Stopped\n")
        self.await_phase("long", "Inactive")
        self.ctl("priority", "long", "urgent")
        eventually("it has the class's value", lambda: self.data("why", "long")["job"]["priority"] == 1000)
        self.ctl("priority", "long", "7")
        eventually("it has the number", lambda: self.data("why", "long")["job"]["priority"] == 7)
        self.ctl("priority", "jobs/long", "urgent")
        eventually("it has the class's value again", lambda: self.data("why", "long")["job"]["priority"] == 1000)
        self.assertIn("urgnet", self.attempt("priority", "long", "urgnet").stderr)
        self.ctl("resume", "long")
        self.await_phase("long", "Running")
        self.go()
        self.assertEqual(self.ctl("wait", "long"), "research/long: Succeeded\n")
        self.assertRegex(self.ctl("describe", "long"), r"(?s)Submitted by: +admin.*Stopped by admin.* 2 +Succeeded")
        self.assertEqual(self.attempt("stop", "long").returncode, 1)
        actions = json.loads(self.fetch("/berth/v1/actions")[1])["items"]
        self.assertEqual([one["action"] for one in actions][:2], ["Resumed", "Set the priority class to urgent"])

    def test_jobs_are_listed_filtered_and_watched(self):
        _, printed = self.background(BIN / "berthctl", "jobs", "-A", "--watch")
        _, objects = self.background(BIN / "berthctl", "get", "jobs", "-A", "--watch")
        self.start("first", 2)
        self.submit("second", 9)
        self.await_phase("second", "Pending")
        _, reasons = self.background(BIN / "berthctl", "why", "first", "-n", NAMESPACE, "--watch")
        self.assertRegex(self.ctl("jobs"), r"^NAME +KIND +QUEUE +PHASE +CLUSTER.*\nfirst +Job +main +Running +us-east")
        self.assertRegex(self.ctl("jobs", "-o", "wide", "--phase=Pending"), r"REASON\nsecond .* admin +1 +cpu=9")
        self.assertEqual([one["name"] for one in self.data("jobs", "--cluster=us-east")["items"]], ["first"])
        self.assertEqual(self.attempt("jobs", "--phase=Runing").returncode, 2)
        eventually("why has begun", lambda: "Running" in reasons())
        self.go()
        eventually("the end is shown", lambda: re.search(r"research +first +Job +main +Succeeded", printed()))
        eventually("the object's end is shown", lambda: re.search(r"research +first +Complete", objects()))
        eventually("why follows", lambda: "Succeeded" in reasons())

    def test_the_shell_completes_commands_flags_and_job_names(self):
        self.start("train-7b")

        def completed(*words):
            script = (
                'eval "$("$0" completion bash)"; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _berthctl; '
                'echo "${COMPREPLY[@]}"'
            )
            return subprocess.run(
                ["bash", "-c", script, BIN / "berthctl", *words],
                env=self.fleet.variables,
                capture_output=True,
                text=True,
                check=True,
            ).stdout.split()

        self.assertEqual(completed("w"), ["why", "wait"])
        self.assertEqual(completed("logs", "--fo"), ["--follow"])
        self.assertEqual(completed("wait", "--for", ""), ["finished", "started"])
        self.assertEqual(completed("-n", NAMESPACE, "why", "tr"), ["train-7b"])


class WholeFleet(WithWorker):
    def test_clusters_and_queues_show_use_and_backlog_as_the_objects_do(self):
        self.start("one")
        self.submit("too-large", 9)
        eventually("use is reported", lambda: "cpu 1/2" in self.ctl("clusters"))
        self.assertRegex(self.ctl("clusters"), r"us-east +Connected +\S+ +1 +1 +0 +cpu 1/2, memory 0/4Gi")
        self.assertRegex(self.ctl("clusters", "-o", "wide"), r"eu-west +NotJoined(?s:.*)default +cpu +1 +2\n")
        eventually("the object has it", lambda: re.search(r"us-east +True +1 +0 +cpu 1/2", self.ctl("get", "mkc")))
        self.assertRegex(self.ctl("queues"), r"research +ClusterQueue +Active +1 +1 +cpu 1/5, memory 0/10Gi")

    def test_usage_counts_what_preemption_has_cost_and_survives_a_restart(self):
        patch = {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}
        queue = self.fleet.get("cq", "research")
        queue["spec"] |= patch["spec"]
        queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 2
        del queue["metadata"]["resourceVersion"]
        self.fleet.berthctl("apply", "-f", "-", given=json.dumps(queue))
        self.start("victim", 2)
        self.start("urgent", 2, priority_class="urgent")
        self.ctl("stop", "victim")
        self.go()
        self.ctl("wait", "urgent")
        [before] = self.data("usage", "--since=1h", "--by=queue,namespace,user,cluster,flavor")["items"]
        self.assertLessEqual(
            {
                "queue": "research",
                "namespace": NAMESPACE,
                "user": "admin",
                "cluster": "us-east",
                "flavor": "default",
                "resource": "cpu",
            }.items(),
            before.items(),
        )
        self.assertTrue(0 < before["lostHours"] < before["hours"], before)
        self.fleet.hub.stop()
        self.fleet.hub.start()
        [row] = csv.DictReader(io.StringIO(self.ctl("usage", "--by=user", "-o", "csv")))
        self.assertAlmostEqual(float(row["hours"]), before["hours"], places=5)
        self.assertRegex(self.ctl("usage"), r"NAMESPACE +RESOURCE +HOURS +LOST TO PREEMPTION\nresearch +cpu")
        self.assertIn('did you mean "user"', self.attempt("usage", "--by=usr").stderr)

    def test_a_snapshot_is_simulated_with_its_running_jobs_in_place(self):
        self.start("running", 2)
        self.submit("reserved", 2)
        self.await_phase("reserved", "Reserved")
        self.submit("waiting", 2, priority_class="urgent")
        self.await_phase("waiting", "Pending")
        snapshot = self.fleet.folder / "snapshot.yaml"
        snapshot.write_text(self.ctl("snapshot"))
        table = self.ctl("simulate", snapshot)
        self.assertRegex(table, r"job-running\S+ +research +0 +Admitted")
        self.assertRegex(table, r"job-waiting\S+ +research +1000 +Pending")

    def test_doctor_names_each_fix(self):
        self.fleet.berthctl(
            "apply",
            "-f",
            "-",
            given=json.dumps(
                {
                    "apiVersion": "kueue.x-k8s.io/v1beta2",
                    "kind": "LocalQueue",
                    "spec": {"clusterQueue": "nowhere"},
                    "metadata": {"name": "stray", "namespace": NAMESPACE},
                }
            ),
        )
        done = self.attempt("doctor")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"error .*stray.*nowhere.*\n +Fix: ")
        self.assertRegex(done.stdout, r"eu-west.*\n +Fix: .*join-token eu-west")
        self.fleet.hub.stop(signal.SIGKILL)
        self.assertEqual(self.attempt("doctor").returncode, 5)
        self.assertEqual(self.attempt("jobs").returncode, 5)


class ShortRetention(WithWorker):
    hub_flags = ("--history-retention=3s", "--log-level=debug")

    def test_history_and_usage_go_when_their_time_is_up(self):
        self.start("brief")
        self.assertTrue(self.data("usage")["items"])
        self.fleet.hub.await_log('"clusterQueue":"research","used":"default/cpu 1 of 5')
        self.go()
        self.ctl("wait", "brief")
        eventually("its usage is gone", lambda: not self.data("usage")["items"])
        eventually("its evidence is gone", lambda: not self.data("describe", "brief")["evidence"])


class Interfaces(WithWorker):
    def test_the_server_answers_every_operation_as_its_openapi_document_says(self):
        self.submit("failed", script="exit 3")
        self.attempt("wait", "failed")
        self.start("holder", 2, max_exec_time_seconds="600")
        self.submit("waiter", 2)
        self.await_phase("waiter", "Reserved")
        document = json.loads(self.fetch("/berth/v1/openapi.json")[1])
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
            if pattern.endswith("/restore"):
                continue  # It would start the hub over. test_stores.py has it.
            [method] = set(item) - {"parameters"}
            body = bodies.get(pattern.rsplit("/")[-1], {}) if method == "post" else None
            names = {"queues": ["research"], "clusters": ["us-east"]}.get(pattern.split("/")[3])
            names = names or (["waiter"] if body is not None else ["failed", "holder"])
            for name in names + (["waiter"] if pattern.endswith("/why") else []):
                path = pattern.format(namespace=NAMESPACE, name=name)
                with self.subTest(path=path), self.open(path, body) as response:
                    self.assertEqual(response.status, 200)
                    media = response.headers.get_content_type()
                    schema = item[method]["responses"]["200"]["content"][media]["schema"]
                    if "json" in media:
                        hold(schema, response.readline() if media.endswith("ndjson") else response.read())
            with self.subTest(path=pattern), self.open(path, body, token="wrong") as response:
                self.assertEqual(response.status, 401)
                hold(failure, response.read())
            self.assertEqual(self.fetch(path, None if method == "post" else {})[0], 405)
        source = (ROOT / "hub" / "rest" / "fleet_api.cpp").read_text()
        self.assertLessEqual(set(re.findall(r'"(/berth/v1/[^"]+)"', source)), set(document["paths"]))

    def test_pages_and_bad_parameters(self):
        for number in range(5):
            self.submit(f"job{number}", 9)
        self.await_phase("job4", "Pending")
        page = json.loads(self.fetch("/berth/v1/jobs?sort=name&order=asc&limit=2&offset=2")[1])
        self.assertEqual(([one["name"] for one in page["items"]], page["total"]), (["job2", "job3"], 5))
        for query in ("jobs?limit=-1", "jobs?limit=2000000000", "jobs?sort=colour", "usage?since=yesterday"):
            status, text = self.fetch("/berth/v1/" + query)
            self.assertEqual((status, json.loads(text)["reason"]), (400, "BadRequest"), query)

    def test_metrics_pass_promtool_and_have_what_the_rules_and_the_grafana_dashboard_use(self):
        self.submit("done", script="true")
        self.ctl("wait", "done")
        self.start("stopped")
        self.ctl("stop", "stopped")
        self.await_phase("stopped", "Inactive")
        of_hub, of_agent = self.fetch("/metrics")[1], self.worker.metrics()
        for text in (of_hub, of_agent):
            done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
            self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
        self.assertRegex(of_hub, r'\nkueue_admitted_workloads_total\{cluster_queue="research",priority_class="".*} 2\n')
        self.assertRegex(of_hub, r'\nkueue_evicted_workloads_total\{[^}]*reason="Deactivated".*} 1\n')
        self.assertRegex(of_hub, r'\nmultikueue_workloads_dispatched_total\{cluster="us-east".*} 2\n')
        subprocess.run(["promtool", "check", "rules", MONITORING / "alerts.yaml"], check=True, capture_output=True)
        used = re.findall(
            r"\b(?:multikueue|kueue|berth)_\w+", "".join(path.read_text() for path in MONITORING.iterdir())
        )
        self.assertLessEqual(set(used), set(re.findall(r"^\w+", of_hub + of_agent, re.MULTILINE)))

    def test_the_metrics_of_many_queues_come_whole(self):
        queue = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "spec": {"namespaceSelector": {}}}
        items = [queue | {"metadata": {"name": f"queue-{number:0>200}"}} for number in range(300)]
        self.fleet.berthctl("apply", "-f", "-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        eventually("all have metrics", lambda: self.fetch("/metrics")[1].count("\nkueue_cluster_queue_info{") > 300)
        with self.open("/metrics") as response:
            self.assertEqual(response.headers["Transfer-Encoding"], "chunked")
            text = response.read().decode()
        self.assertEqual(len(re.findall(r'\nkueue_pending_workloads\{cluster_queue="queue-', text)), 2 * 300)
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))

    def test_kubectl_and_its_plugin_work_against_the_embedded_home(self):
        settings = self.fleet.variables
        config = self.fleet.folder / "kubeconfig"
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
            "HOME": str(self.fleet.folder),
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
            self.assertEqual((done.returncode, done.stderr), (0, ""), words)
            return done.stdout

        _, watched = self.background("kubectl", "get", "workloads", "--watch", variables=variables)
        manifest = job("by-kubectl", script="sleep 600")
        self.assertEqual(kubectl("apply", "-f", "-", given=manifest), "job.batch/by-kubectl created\n")
        eventually("the watch shows it", lambda: re.search(r"job-by-kubectl\S+ +main +research +us-east", watched()))
        manifest["metadata"]["labels"]["team"] = "vision"
        self.assertEqual(kubectl("apply", "-f", "-", given=manifest), "job.batch/by-kubectl configured\n")
        eventually("it runs", lambda: re.search(r"by-kubectl +Running +0/1", kubectl("get", "jobs", "-l", "team")))
        self.assertRegex(kubectl("describe", "job", "by-kubectl"), r"(?s)team=vision.*Events:.*Started")
        self.assertRegex(kubectl("describe", "cq", "research"), r"Nominal Quota: +5")
        self.assertRegex(kubectl("berth", "why", "by-kubectl"), r"^Running \d+s on us-east")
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
        self.assertEqual(
            self.fleet.get("job", "third")["spec"]["template"]["spec"]["containers"][0]["command"], ["sh", "-c", "true"]
        )
        self.assertRegex(kubectl("get", "ns"), r"vision +Active")
        kubectl("delete", "job", "by-kubectl", "second", "third")
        self.assertEqual(kubectl("get", "jobs", "-o", "name"), "")
