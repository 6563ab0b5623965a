"""berthctl run. e2e/nodes/test_reaching.py has the ranks' addresses and interactive jobs."""

from __future__ import annotations

import json
import signal
from typing import Any

from embedded.admin import Admin
from rig.local_fleet import NAMESPACE, LocalFleet, eventually, run
from rig.paths import BERTHCTL

MAIN = ["--image", "busybox", "--queue", "main"]


def test_a_dry_run_needs_no_hub_and_is_charged_as_asked() -> None:
    words = ["run", "big", "--nodes=4", "--gpus=8", "--memory=64Gi", "--time=12h", "--image=torch", "--dry-run"]
    printed = run("berthctl", *words, "-o", "yaml", "--", "torchrun", "train.py")
    assert printed.returncode == 0, printed.stderr
    [workload] = json.loads(run("berthctl", "inspect", "-", "-ojson", given=printed.stdout).stdout)["workloads"]
    [pods] = workload["podSets"]
    assert (workload["queue"], pods["count"]) == ("default", 4)
    assert pods["requests"] == {"cpu": 4000, "memory": 256 << 30, "nvidia.com/gpu": 32}
    job = json.loads(run("berthctl", *words, "-o", "json").stdout)
    assert job["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] == "43200"
    assert job["spec"]["completionMode"] == "Indexed"


def test_bad_flags_are_named() -> None:
    for words, cause in [
        (["Big", "--image=a"], 'the name "Big" must be at most 61 lower-case letters'),
        (["a" * 61, "--image=a", "--nodes=11"], "must be at most 60"),
        (["--image=a"], "name the job"),
        (["a"], "--image is required"),
        (["a", "--image=a", "--nodes=0"], '--nodes: "0" is not a whole number from 1 to 1024'),
        (["a", "--image=a", "--gpus=half"], '--gpus: "half"'),
        (["a", "--image=a", "--memory=64"], "write a unit"),
        (["a", "--image=a", "--cpus=many"], '--cpus: "many"'),
        (["a", "--image=a", "-e", "DEBUG"], '--env: "DEBUG" is not KEY=VALUE'),
        (["a", "--image=a", "-l", "a=b c"], '--label: "a=b c"'),
        (["a", "--image=a", "--time=soon"], "--time"),
        (["a", "--image=a", "--time=12:00"], "such as 12:00:00"),
        (["a", "--image=a", "--time=0:00:00"], "--time: must be above zero"),
        (["a", "--image=a", "--time=1--2"], "--time"),
        (["a", "--image=a", "--after", ""], "--after: is empty"),
        (["a", "--image=a", "python", "train.py"], "after `--`"),
    ]:
        outcome = run("berthctl", "run", "--dry-run", *words)
        assert (outcome.returncode, cause in outcome.stderr) == (2, True), (words, outcome.stderr)


def test_slurms_times_and_several_parents_are_taken() -> None:
    def metadata(*flags: str) -> Any:
        return json.loads(run("berthctl", "run", "a", "--image=a", "--dry-run", "-ojson", *flags).stdout)["metadata"]

    for text, seconds in {"12:00:30": 43230, "1-00:00:00": 86400, "1-2": 93600, "0-0:5": 300, "90m": 5400}.items():
        assert metadata("--time", text)["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] == str(seconds)
    assert metadata("--after", "b", "--after", "ended: x=y")["annotations"] == {"berth.dev/after": "b; ended: x=y"}


def test_each_rank_gets_its_variables_and_the_words_as_they_were_typed(admin: Admin, fleet: LocalFleet) -> None:
    script = 'echo "$PET_NODE_RANK/$PET_NNODES $PET_MASTER_ADDR:$PET_MASTER_PORT $NODE_ADDRS $NOTE $*"'
    flags = ["--nodes=2", "--cpus=100m", "-e", "NOTE=$(NNODES)", "-e", "MASTER_PORT=1234", "-n", NAMESPACE]
    words = ["run", "pair", *MAIN, *flags, "--", "sh", "-c", script, "sh", "$$", "$$$(HOME)", "[a,b]"]
    assert fleet.berthctl(*words) == "job.batch/pair created\n"
    admin.ctl("wait", "pair", "--timeout=60s")
    rest = "pair-0.berth-ranks:1234 pair-0.berth-ranks,pair-1.berth-ranks $(NNODES) $$ $$$(HOME) [a,b]"
    lines = sorted(line.split("] ", 1)[1] for line in admin.ctl("logs", "pair").splitlines())
    assert lines == [f"0/2 {rest}", f"1/2 {rest}"]
    again = admin.attempt("run", "pair", *MAIN)
    assert again.returncode == 1 and "already exists" in again.stderr


def test_a_model_is_looked_up_in_the_queues_flavors(admin: Admin, fleet: LocalFleet) -> None:
    def kueue(kind: str, name: str, spec: object) -> str:
        metadata = {"name": name} | ({"namespace": NAMESPACE} if kind == "LocalQueue" else {})
        return json.dumps({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": metadata, "spec": spec})

    labels = {"example.com/gpu": "NVIDIA-H100-80GB"}
    flavors = [{"name": "fast", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": 8}]}]
    groups = [{"coveredResources": ["nvidia.com/gpu"], "flavors": flavors}]
    objects = [kueue("ResourceFlavor", "fast", {"nodeLabels": labels}),
               kueue("ClusterQueue", "gpus", {"resourceGroups": groups}),
               kueue("LocalQueue", "default", {"clusterQueue": "gpus"})]
    fleet.berthctl("apply", "-f", "-", given="\n".join(objects))
    words = ["run", "a", "--image=a", "--gpus=1", "--dry-run", "--gpu-model"]
    eventually("the hub knows the flavor", lambda: admin.attempt(*words, "h100").returncode == 0)
    assert admin.data(*words, "h100")["spec"]["template"]["spec"]["nodeSelector"] == labels
    assert 'the queue has no "a100", but fast' in admin.attempt(*words, "a100").stderr
    assert admin.data("queues")["accelerators"] == [
        {"cluster": "", "flavor": "fast", "resource": "nvidia.com/gpu", "free": 8, "total": 8, "queues": ["gpus"]}]
    assert json.loads(fleet.berthctl("queues", "-n", "default", "-ojson"))["accelerators"] == []


def test_an_interactive_job_says_why_it_waits_and_goes_with_its_user(admin: Admin) -> None:
    admin.start("holder", 2)
    process, output = admin.background(BERTHCTL, "run", "shell", "-i", *MAIN, "--cpus=2", "-n", NAMESPACE)
    eventually("it names the job in its way", lambda: "holder" in output())
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 143
    assert output().endswith("job.batch/shell deleted\n")
    eventually("the job is gone", lambda: "shell" not in admin.ctl("jobs"))


def test_a_chain_needs_no_yaml(admin: Admin) -> None:
    small = [*MAIN, "--cpus=100m"]
    admin.ctl("run", "second", *small, "--after", "failed: first", "--same-cluster-as", "first", "--", "true")
    assert "first" in admin.ctl("why", "second")
    admin.ctl("run", "first", *small, "--", "false")
    assert admin.ctl("wait", "second", "--timeout=60s") == "research/second: Succeeded\n"
    refused = admin.attempt("run", "third", *small, "--after", "finished: first")
    assert refused.returncode != 0 and "berth.dev/after" in refused.stderr
    assert 'no job with "sweeep=lr" yet' in admin.attempt("run", "report", *small, "--after", "sweeep=lr").stderr


def test_waiting_ends_with_a_job_that_reaches_its_run_limit(admin: Admin) -> None:
    admin.ctl("run", "slow", *MAIN, "--time=1s", "-l", "lot=slow", "--", "sleep", "600")
    for choice in ["slow"], ["-l", "lot=slow"]:
        waited = admin.attempt("wait", *choice, "--timeout=60s")
        assert (waited.returncode, waited.stdout) == (6, "research/slow: Inactive\n"), waited.stderr
    assert "slow" in admin.ctl("jobs", "--phase=Succeeded,Failed,Inactive")
