"""berth-hub, berth-agent and berthctl as their users meet them, without Kubernetes."""

import http.client
import json
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from local_fleet import BIN, EXAMPLES, NAMESPACE, Fleet, condition, eventually, is_alive, run

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
FLAVOR = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata:\n  name: spot\n"


class WithFleet(unittest.TestCase):
    def setUp(self):
        self.fleet = self.start_fleet()

    def start_fleet(self, *hub_flags):
        fleet = Fleet(*hub_flags)
        self.addCleanup(fleet.close)
        fleet.berthctl("apply", "-f", EXAMPLES / "manager.yaml")
        return fleet

    def assert_runs_a_job(self, name="probe"):
        self.fleet.submit(name)
        self.assertEqual(self.fleet.result(name), "Complete")

    def start_long_job(self, name):
        self.fleet.submit(name, UNTIL_GO)
        return eventually(f"{name} has started", lambda: self.fleet.starts(name))[0]

    def go(self):
        (self.fleet.folder / "go").touch()


class Overload(WithFleet):
    def setUp(self):
        self.fleet = self.start_fleet("--max-jobs=2")

    def test_a_full_hub_turns_jobs_away_and_berthctl_waits_for_room(self):
        for name in ("a", "b"):
            self.fleet.submit(name)
        path = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
        context = ssl.create_default_context(cafile=self.fleet.variables["BERTH_CA_FILE"])
        with closing(http.client.HTTPSConnection(self.fleet.address, context=context, timeout=60)) as connection:
            connection.request("POST", path, "{}", {"Authorization": f"Bearer {self.fleet.variables['BERTH_TOKEN']}"})
            answer = connection.getresponse()
            self.assertEqual((answer.status, answer.getheader("Retry-After")), (429, "1"))
            self.assertIn("--max-jobs", json.load(answer)["message"])
        with ThreadPoolExecutor() as pool:
            third = pool.submit(self.fleet.submit, "c")
            self.fleet.berthctl("delete", "job", "a", "-n", NAMESPACE)
            third.result()
        self.assertEqual([job["metadata"]["name"] for job in self.fleet.get("jobs")["items"]], ["b", "c"])


class CommandLines(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="berth-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_each_program_tells_its_version(self):
        for program in {"berth-hub", "berth-agent", "berthctl"} | {path.name for path in BIN.glob("berth-*")}:
            self.assertRegex(run(program, "--version").stdout, rf"^{program} \d+\.\d+\.\d+\n$")

    def test_bad_flags_and_files_are_named(self):
        config = self.folder / "config.yaml"
        config.write_text("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nmultiKeue: {}\n")
        local = (f"--data-dir={self.folder / 'data'}", "--health-address=127.0.0.1:0")
        hub = ("berth-hub", "--home=embedded", "--listen=127.0.0.1:0", *local)
        agent = ("berth-agent", "--backend=process", *local)
        for command, message in (
            (("berth-hub", "--home=cloud"), '"cloud" is not one of kubernetes, embedded'),
            (("berth-hub", "--home=embedded"), "--data-dir is required"),
            (("berth-hub", *local), "/no/such/kubeconfig"),
            ((*hub, "--max-jobs=0"), "--max-jobs must be a whole number from 1"),
            ((*hub, "--colour"), 'unknown argument "--colour"'),
            ((*hub, "--advertise=nowhere"), "--advertise"),
            ((*hub, f"--config={config}"), "config.yaml:3: multiKeue"),
            ((*hub, "--feature-gates=Nope=true"), "Nope"),
            ((*hub, f"--tls-dir={self.folder}"), "tls.crt"),
            ((*hub, f"--trust-agent-ca={config}"), "config.yaml"),
            (("berth-agent", "--backend=process"), "needs --data-dir"),
            ((*agent, "--allow-kind=Job"), "batch/job"),
            ((*agent, f"--manifests={EXAMPLES / 'jobs.yaml'}"), "jobs.yaml:3: --manifests takes namespaces and queues"),
            (("berthctl",), "subcommand"),
            (("berthctl", "gte"), 'unknown argument "gte"'),
            (("berthctl", "get", "jobs"), "BERTH_HUB"),
            (("berthctl", "demo", f"--examples={self.folder}"), "manager.yaml"),
        ):
            with self.subTest(command=command):
                done = run(*command)
                self.assertIn(done.returncode, (1, 2))
                self.assertIn(message, done.stderr)

    def test_the_demo_fails_when_a_job_does(self):
        examples = shutil.copytree(EXAMPLES, self.folder / "examples")
        jobs = examples / "jobs.yaml"
        text = jobs.read_text().replace('value: "2"', 'value: "0"')
        jobs.write_text(text.replace("command: [echo, fetching the figures]", "args: [nothing]"))
        done = run("berthctl", "demo", f"--examples={examples}")
        self.assertEqual(done.returncode, 1)
        self.assertIn("1 of 12 jobs did not complete exactly once", done.stderr)

    def test_the_demo_leaves_no_process_behind_however_it_ends(self):
        for how in (signal.SIGINT, signal.SIGKILL):
            command = [BIN / "berthctl", "demo", "--keep", f"--examples={EXAMPLES}"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                                  env={"TMPDIR": str(self.folder), "PATH": "/usr/bin:/bin"}) as demo:
                awaited = "placed on" if how == signal.SIGKILL else "Logs are in"
                self.assertTrue(any(awaited in line for line in demo.stdout))
                children = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text().split()
                demo.send_signal(how)
            self.assertEqual(demo.returncode, 0 if how == signal.SIGINT else -signal.SIGKILL)
            self.assertEqual(len(children), 4)
            eventually("its children have ended", lambda: not any(is_alive(int(pid)) for pid in children))


class Objects(WithFleet):
    def test_apply_creates_configures_and_leaves_unchanged(self):
        labelled = FLAVOR + "  labels: {tier: cheap}\n"
        for text, outcome in ((labelled, "created"), (labelled, "unchanged"), (FLAVOR, "configured")):
            self.assertEqual(self.fleet.berthctl("apply", "-f", "-", given=text),
                             f"resourceflavor.kueue.x-k8s.io/spot {outcome}\n")
        self.assertNotIn("labels", self.fleet.get("rf", "spot")["metadata"])
        self.fleet.berthctl("apply", "-f", EXAMPLES / "jobs.yaml")
        again = self.fleet.berthctl("apply", "-f", EXAMPLES / "jobs.yaml", "-f", EXAMPLES / "manager.yaml")
        self.assertEqual({line.split()[1] for line in again.splitlines()}, {"unchanged"})

    def test_a_refused_file_applies_nothing_and_each_fault_has_its_line(self):
        path = self.fleet.folder / "bad.yaml"
        path.write_text(FLAVOR + """---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: q}
spec:
  queueingStrategi: StrictFIFO
---
{apiVersion: v1, kind: Namespace, metadata: {name: new}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: j, namespace: new}
spec:
  template:
    spec:
      restartPolicy: Always
      containers: [{name: main, image: busybox}]
""")
        refusal = self.fleet.refusal("apply", "-f", path)
        self.assertIn("bad.yaml:10: spec.queueingStrategi", refusal)
        self.assertIn("bad.yaml:20: spec.template.spec.restartPolicy", refusal)
        self.assertIn("not found", self.fleet.refusal("get", "rf", "spot"))
        self.assertIn("not found", self.fleet.refusal("get", "ns", "new"))

    def test_input_that_is_no_manifest_is_refused(self):
        for given, message in (("", "no objects"), ("a: 'open\n", "stdin:"), ("- 1\n", "stdin:1"), ("\0", "stdin")):
            self.assertIn(message, self.fleet.refusal("apply", "-f", "-", given=given))
        self.assertIn("missing.yaml", self.fleet.refusal("apply", "-f", self.fleet.folder / "missing.yaml"))
        self.assertIn('did you mean "workloads"', self.fleet.refusal("get", "worklaods"))
        self.assertIn("name the jobs", self.fleet.refusal("delete", "jobs"))
        self.assertIn("cannot be empty", self.fleet.refusal("delete", "jobs/"))

    def test_a_job_for_an_unknown_queue_draws_a_warning(self):
        text = (EXAMPLES / "jobs.yaml").read_text().replace("queue-name: main", "queue-name: mian")
        done = run("berthctl", "apply", "-f", "-", given=text, variables=self.fleet.variables)
        self.assertEqual(done.returncode, 0)
        self.assertIn('Warning: stdin:3: the job will wait, as namespace research has no LocalQueue "mian"',
                      done.stderr)

    def test_get_and_delete(self):
        fleet = self.fleet
        fleet.worker("us-east")
        self.assert_runs_a_job("a")
        eventually("the workload has finished", lambda: "Finished" in fleet.berthctl("get", "wl", "-A"))
        head, row = (line.split() for line in fleet.berthctl("get", "workloads", "-A").splitlines())
        self.assertEqual(head, "NAMESPACE NAME QUEUE CLUSTER QUEUE CLUSTER PHASE AGE".split())
        self.assertEqual(row[2:6], ["main", "research", "us-east", "Finished"])
        self.assertIn("QUOTA RESERVED", fleet.berthctl("get", "kwl", "-n", NAMESPACE, "-o", "wide"))
        self.assertRegex(fleet.berthctl("get", "job/a", "-n", NAMESPACE), r"a +Complete +1/1")
        self.assertIn("\nkind: ClusterQueue\n", fleet.berthctl("get", "ClusterQueue", "research", "-o", "yaml"))
        self.assertEqual(fleet.berthctl("get", "jobs,lq", "-A", "-o", "name"),
                         "job.batch/a\nlocalqueue.kueue.x-k8s.io/main\n")
        self.assertEqual(fleet.get("jobs", "-l", "kueue.x-k8s.io/queue-name!=main")["items"], [])

        self.assertEqual(fleet.berthctl("delete", "job", "a", "-n", NAMESPACE), "job.batch/a deleted\n")
        eventually("the workload has gone", lambda: not fleet.get("workloads")["items"])
        self.assertIn("not found", fleet.refusal("delete", "job", "a", "-n", NAMESPACE))
        fleet.berthctl("delete", "-f", EXAMPLES / "manager.yaml")
        eventually("the queues have gone", lambda: not fleet.get("cq,rf,ac,mkc")["items"])

    def test_the_hub_needs_a_token_and_berthctl_the_hubs_ca(self):
        self.assertIn("does not accept this bearer token", self.fleet.refusal("get", "cq", "--token=wrong"))
        other = self.start_fleet()
        self.assertIn("not trusted", self.fleet.refusal("get", "cq", f"--ca-file={other.hub.folder / 'ca.crt'}"))
        del self.fleet.variables["BERTH_TOKEN"]
        self.assertIn("no token", self.fleet.refusal("get", "cq"))


class Identities(WithFleet):
    def test_an_agent_is_ready_without_a_token_and_joins_when_one_comes(self):
        agent = self.fleet.agent("us-east")
        agent.await_log("waiting for a join token")
        self.fleet.give_token("us-east", self.fleet.token("us-east"))
        self.assert_runs_a_job()

    def test_bad_tokens_are_refused_with_the_reason_and_harm_nobody(self):
        fleet = self.fleet
        used = fleet.token("us-east")
        first = fleet.agent("us-east", used)
        fleet.await_link("us-east", "True")
        expired = fleet.token("eu-west", "--ttl=1ms")
        time.sleep(1.1)  # A token lasts until the next whole second.
        second = fleet.agent("second")
        for token, reason in ((used, "the join token has been used"),
                              (expired, "the join token expired"),
                              (self.start_fleet().token("eu-west"), "not from the pinned authority"),
                              (fleet.token("eu-west")[:-4] + "AAAA", "has been altered"),
                              ("nonsense", "the join token is malformed")):
            fleet.give_token("second", token)
            second.await_log(reason)
        self.assert_runs_a_job()
        self.assertNotIn("no link to the hub", first.log())

    def test_a_second_agent_with_the_same_identity_is_turned_away(self):
        first = self.fleet.worker("us-east")
        first.stop()
        shutil.copytree(first.folder, self.fleet.folder / "twin")
        first.start()
        first.await_log("connected to the hub", 2)
        twin = self.fleet.agent("twin")
        self.fleet.hub.await_log("another agent is connected", 3)
        self.assertEqual(twin.log().count("another agent is connected as cluster"), 1)
        self.assert_runs_a_job()
        self.assertFalse((twin.folder / "jobs").exists())

    def test_an_identity_from_another_cluster_is_not_used(self):
        first = self.fleet.worker("us-east")
        (self.fleet.folder / "other").mkdir()
        shutil.copy(first.folder / "identity.json", self.fleet.folder / "other")
        self.fleet.agent("other").await_log("it was made for another cluster")

    def test_a_new_token_hands_the_cluster_to_another_agent(self):
        first = self.fleet.worker("us-east")
        second = self.fleet.agent("second", self.fleet.token("us-east"))
        first.await_log("this key is not the one that joined")
        second.await_log("connected to the hub")
        self.assert_runs_a_job()

    def test_deleting_the_cluster_shuts_its_agent_out_until_it_has_a_new_token(self):
        agent = self.fleet.worker("us-east")
        self.fleet.berthctl("delete", "mkc", "us-east")
        agent.await_log("there is no MultiKueueCluster")
        token = self.fleet.token("us-east")
        agent.await_log("this key is not the one that joined")
        self.assertEqual(agent.probe("/readyz"), 200)
        self.fleet.give_token("us-east", token)
        self.assert_runs_a_job()

    def test_a_certificate_is_renewed_in_time_and_after_it_has_expired(self):
        self.fleet = self.start_fleet("--agent-certificate-lifetime=3s")
        agent = self.fleet.worker("us-east")
        agent.await_log("the certificate was renewed")
        agent.stop()
        time.sleep(3.1)
        agent.start()
        self.assert_runs_a_job()

    def test_the_ca_is_rotated_under_a_running_job(self):
        self.fleet = fleet = self.start_fleet("--agent-certificate-lifetime=3s")
        agent = fleet.worker("us-east")
        self.start_long_job("long")
        old = shutil.copy(fleet.hub.folder / "ca.crt", fleet.folder / "old.crt")
        self.assertIn("no rotation", fleet.refusal("rotate-ca", "--finish"))
        fleet.berthctl("rotate-ca")
        fleet.berthctl("get", "cq", f"--ca-file={old}")
        eventually("the agent has both CAs",
                   lambda: json.loads((agent.folder / "identity.json").read_text())["ca.crt"].count("BEGIN") == 2)
        fleet.berthctl("rotate-ca", "--finish")
        self.assertIn("not trusted", fleet.refusal("get", "cq", f"--ca-file={old}"))
        self.assertNotIn("no link to the hub", agent.log())

        fleet.hub.stop()
        fleet.hub.start()
        self.go()
        self.assertEqual(fleet.result("long"), "Complete")
        self.assertEqual(len(fleet.starts("long")), 1)


class Outages(WithFleet):
    def test_killing_the_hub_loses_no_job_and_restarts_none(self):
        fleet = self.fleet
        fleet.worker("us-east")
        running = [self.start_long_job(name) for name in "ab"]
        fleet.submit("c")
        fleet.hub.stop(signal.SIGKILL)
        self.assertTrue(all(is_alive(pid) for pid in running))
        self.go()
        eventually("the jobs end without the hub", lambda: not any(is_alive(pid) for pid in running))
        fleet.hub.start()
        self.assertEqual([(fleet.result(name), len(fleet.starts(name))) for name in "abc"], [("Complete", 1)] * 3)

    def test_processes_die_with_a_killed_agent_and_are_started_again_without_a_failure(self):
        fleet = self.fleet
        agent = fleet.worker("us-east")
        self.assert_runs_a_job("done")
        pid = self.start_long_job("long")
        agent.stop(signal.SIGKILL)
        eventually("the process has died", lambda: not is_alive(pid))
        agent.start()
        eventually("it has started again", lambda: len(fleet.starts("long")) == 2)
        self.go()
        self.assertEqual(fleet.result("long"), "Complete")
        self.assertNotIn("failed", fleet.get("job", "long")["status"])
        self.assertEqual([len(fleet.starts(name)) for name in ("done", "long")], [1, 2])

    def test_sigterm_stops_both_cleanly(self):
        fleet = self.fleet
        agent = fleet.worker("us-east")
        fleet.submit("long", f"trap 'touch asked; exit 1' TERM; touch ready; {UNTIL_GO}")
        eventually("the job is ready", (fleet.folder / "ready").exists)
        self.assertEqual(agent.stop(), 0)
        self.assertTrue((fleet.folder / "asked").exists())
        fleet.await_link("us-east", "False")
        self.assertIn("the agent is stopping", condition(fleet.get("mkc", "us-east"), "Active")["message"])

        agent.start()
        fleet.await_link("us-east", "True")
        self.assertEqual(fleet.hub.stop(signal.SIGINT), 0)
        agent.await_log("the hub is stopping")
        self.assertEqual((agent.probe("/healthz"), agent.probe("/readyz")), (200, 200))
        fleet.hub.start()
        self.go()
        self.assertEqual(fleet.result("long"), "Complete")
        for line in (fleet.hub.log() + agent.log()).splitlines():
            self.assertLessEqual({"time", "level", "message"}, json.loads(line).keys())

    def test_deleting_a_job_ends_its_process_and_a_failure_is_mirrored(self):
        fleet = self.fleet
        fleet.worker("us-east")
        pid = self.start_long_job("long")
        fleet.berthctl("delete", "job", "long", "-n", NAMESPACE)
        eventually("the process has ended", lambda: not is_alive(pid))
        eventually("the job has gone", lambda: not fleet.get("jobs,workloads")["items"])
        fleet.submit("bad", "exit 7")
        self.assertEqual(fleet.result("bad"), "Failed")
        self.assertIn("exited with code 7", condition(fleet.get("job", "bad"), "Failed")["message"])

    def test_a_second_hub_cannot_share_the_folder_or_the_port(self):
        flags = ("--home=embedded", "--health-address=127.0.0.1:0")
        for folder, address, message in ((self.fleet.hub.folder, "127.0.0.1:0", "berth.db"),
                                         (self.fleet.folder / "other", self.fleet.address, "--listen")):
            done = run("berth-hub", *flags, f"--data-dir={folder}", f"--listen={address}")
            self.assertEqual(done.returncode, 1)
            self.assertIn(message, done.stderr)
        self.fleet.get("cq")


if __name__ == "__main__":
    unittest.main()
