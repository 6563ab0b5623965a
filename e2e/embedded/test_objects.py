"""berthctl's apply, get and delete."""

import re

from rig.local_fleet import NAMESPACE, eventually, run
from rig.paths import EXAMPLES

FLAVOR = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata:\n  name: spot\n"


def test_apply_creates_configures_and_leaves_unchanged(fleet):
    labelled = FLAVOR + "  labels: {tier: cheap}\n"
    for text, outcome in ((labelled, "created"), (labelled, "unchanged"), (FLAVOR, "configured")):
        assert fleet.berthctl("apply", "-f", "-", given=text) == f"resourceflavor.kueue.x-k8s.io/spot {outcome}\n"
    assert "labels" not in fleet.get("rf", "spot")["metadata"]
    fleet.berthctl("apply", "-f", EXAMPLES / "jobs.yaml")
    again = fleet.berthctl("apply", "-f", EXAMPLES / "jobs.yaml", "-f", EXAMPLES / "manager.yaml")
    assert {line.split()[1] for line in again.splitlines()} == {"unchanged"}


def test_a_refused_file_applies_nothing_and_each_fault_has_its_line(fleet):
    path = fleet.folder / "bad.yaml"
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
    refusal = fleet.refusal("apply", "-f", path)
    assert "bad.yaml:10: spec.queueingStrategi" in refusal
    assert "bad.yaml:20: spec.template.spec.restartPolicy" in refusal
    assert "not found" in fleet.refusal("get", "rf", "spot")
    assert "not found" in fleet.refusal("get", "ns", "new")


def test_input_that_is_no_manifest_is_refused(fleet):
    for given, message in (("", "no objects"), ("a: 'open\n", "stdin:"), ("- 1\n", "stdin:1"), ("\0", "stdin")):
        assert message in fleet.refusal("apply", "-f", "-", given=given)
    assert "missing.yaml" in fleet.refusal("apply", "-f", fleet.folder / "missing.yaml")
    assert 'did you mean "workloads"' in fleet.refusal("get", "worklaods")
    assert "name the jobs" in fleet.refusal("delete", "jobs")
    assert "cannot be empty" in fleet.refusal("delete", "jobs/")


def test_a_job_for_an_unknown_queue_draws_a_warning(fleet):
    text = (EXAMPLES / "jobs.yaml").read_text().replace("queue-name: main", "queue-name: mian")
    done = run("berthctl", "apply", "-f", "-", given=text, variables=fleet.variables)
    assert done.returncode == 0
    assert 'Warning: stdin:3: the job will wait, as namespace research has no LocalQueue "mian"' in done.stderr


def test_get_and_delete(fleet):
    fleet.worker("us-east")
    fleet.assert_runs_a_job("a")
    eventually("the workload has finished", lambda: "Finished" in fleet.berthctl("get", "wl", "-A"))
    head, row = (line.split() for line in fleet.berthctl("get", "workloads", "-A").splitlines())
    assert head == "NAMESPACE NAME QUEUE CLUSTER QUEUE CLUSTER PHASE AGE".split()
    assert row[2:6] == ["main", "research", "us-east", "Finished"]
    assert "QUOTA RESERVED" in fleet.berthctl("get", "kwl", "-n", NAMESPACE, "-o", "wide")
    assert re.search(r"a +Complete +1/1", fleet.berthctl("get", "job/a", "-n", NAMESPACE))
    assert "\nkind: ClusterQueue\n" in fleet.berthctl("get", "ClusterQueue", "research", "-o", "yaml")
    assert fleet.berthctl("get", "jobs,lq", "-A", "-o", "name") == "job.batch/a\nlocalqueue.kueue.x-k8s.io/main\n"
    assert fleet.get("jobs", "-l", "kueue.x-k8s.io/queue-name!=main")["items"] == []

    assert fleet.berthctl("delete", "job", "a", "-n", NAMESPACE) == "job.batch/a deleted\n"
    eventually("the workload has gone", lambda: not fleet.get("workloads")["items"])
    assert "not found" in fleet.refusal("delete", "job", "a", "-n", NAMESPACE)
    fleet.berthctl("delete", "-f", EXAMPLES / "manager.yaml")
    eventually("the queues have gone", lambda: not fleet.get("cq,rf,ac,mkc")["items"])


def test_the_hub_needs_a_token_and_berthctl_the_hubs_ca(fleet, start_fleet):
    assert "does not accept this bearer token" in fleet.refusal("get", "cq", "--token=wrong")
    other = start_fleet()
    assert "not trusted" in fleet.refusal("get", "cq", f"--ca-file={other.hub.folder / 'ca.crt'}")
    del fleet.variables["BERTH_TOKEN"]
    assert "no token" in fleet.refusal("get", "cq")
