"""exec, port-forward, cp and run, from berthctl through the hub and the agent to a real container runtime."""

import hashlib
import json
import os
import re
import termios
from contextlib import ExitStack

import pytest

from . import cloud, manifests, manual
from .cluster import NAMESPACE
from .fleet import TEAM, running_fleet
from .reaching import add_user, allow_exec, running_pods, start_job, typed
from .service_names import service_names
from .waiting import wait_for

SERVER = "mkdir /www; echo hello from $(hostname) >/www/index.html; exec httpd -f -p 8080 -h /www"
SMALL = "--image=busybox", "--cpus=10m"


@pytest.fixture(scope="module")
def closed_fleet(rig):
    """As the manual installs it, with the job `box` running."""
    with running_fleet(rig) as started:
        cloud.add_provisioner(started.manager)
        started.follow(manual.install_steps())
        start_job(started, "box", SERVER, pods=2)
        yield started


@pytest.fixture(scope="module")
def fleet(closed_fleet):
    allow_exec(closed_fleet, "berth-agent")
    return closed_fleet


def berthctl(fleet, *words, text=""):
    return fleet.berthctl("-n", TEAM, *words, text=text)


def shell(fleet, script, job="box"):
    return berthctl(fleet, "exec", job, "--", "sh", "-c", script)


def may_exec(cluster, program):
    return [cluster.run("kubectl", "auth", "can-i", verb, "pods", f"--subresource={part}", "-n", TEAM,
                        f"--as=system:serviceaccount:{NAMESPACE}:{program}").stdout.strip()
            for verb in ("get", "create") for part in ("exec", "portforward")]


def kueue(fleet, kind, name, spec, **metadata):
    fleet.manager.create({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "spec": spec,
                          "metadata": {"name": name} | metadata})


# First, as the others have the worker's admin opt in.
def test_nothing_is_reached_until_the_workers_admin_allows_it(closed_fleet):
    assert may_exec(closed_fleet.worker, "berth-agent") == may_exec(closed_fleet.manager, "berth-hub") == ["no"] * 4
    for words in ["exec", "box", "--", "true"], ["port-forward", "box", ":80"], ["cp", "box:/www", "www"]:
        refused = berthctl(closed_fleet, *words)
        assert refused.code == 4 and "cluster us-east" in refused.stderr and "allowExec" in refused.stderr, refused


def test_a_command_gets_its_words_and_gives_its_output_and_exit_code(fleet):
    words = ["", "a b", "[a,b]", "--pod", "--", "$HOME", "%2F&é"]
    assert berthctl(fleet, "exec", "box", "--", "printf", "<%s>", *words).output() == "".join(f"<{w}>" for w in words)
    for flags in [], ["-i"], ["--no-shell"]:
        ended = berthctl(fleet, "exec", *flags, "box", "--", "sh", "-c", "hostname; echo oh >&2; exit 42")
        assert (ended.code, ended.stdout, ended.stderr) == (42, "box-0\n", "oh\n")
    assert berthctl(fleet, "exec", "box", "--", "no-such-program").code == 127
    direct = ["--hub", f"{cloud.HUB_HOST}:8443", "--token", add_user(fleet.manager, "direct", TEAM, "berth-exec-user")]
    assert berthctl(fleet, *direct, "exec", "box", "--", "hostname").output() == "box-0\n"
    missing = berthctl(fleet, "exec", "--no-shell", "box", "--", "no-such-program")
    assert missing.code == 1 and "not found" in missing.stderr, missing


def test_only_the_jobs_own_pods_are_reached(fleet):
    second = running_pods(fleet.worker, "box", 2)[1]
    assert berthctl(fleet, "exec", "box", "--pod", second, "-c", "main", "--", "hostname").output() == "box-1\n"
    fleet.worker.create(manifests.pod("bystander", TEAM))
    fleet.worker.kubectl("wait", "--for=condition=Ready", "pod/bystander", "-n", TEAM, "--timeout=240s")
    for words in ["exec", "box", "--pod", "bystander", "--", "true"], ["port-forward", "box", ":1", "--pod=bystander"]:
        refused = berthctl(fleet, *words)
        assert refused.code == 1 and 'no running pod "bystander"' in refused.stderr, refused
    assert 'no container "side", but main' in berthctl(fleet, "exec", "box", "-c", "side", "--", "true").stderr
    assert berthctl(fleet, "exec", "nobody", "--", "true").code == 3


def test_bytes_are_exact_both_ways(fleet):
    data = os.urandom(20 << 20)
    (fleet.manager.rig.desk / "sent").write_bytes(data)
    fleet.type_in(fleet.manager, f"berthctl exec -i box -n {TEAM} -- cat <sent >returned")
    assert (fleet.manager.rig.desk / "returned").read_bytes() == data


def test_a_command_may_leave_an_endless_input_unread(fleet):
    line = f"berthctl exec -i box -n {TEAM} -- sh -c 'head -c 3 | wc -c; sleep 1; exit 9' </dev/zero || echo $?"
    assert fleet.type_in(fleet.manager, line).split() == ["3", "9"]


def test_a_shell_has_the_terminal_with_its_size_and_keys(fleet):
    with typed(fleet, "exec", "-it", "box", "--", "sh", size=(31, 97)) as user:
        user.expect("# ")
        user.type("stty size\n")
        user.expect("31 97")
        user.resize(50, 132)
        user.type("until stty size | grep 132; do sleep 0.1; done\n")
        user.expect("50 132")
        user.type("sh -c 'echo be$((1+1))gun; exec sleep 600'\n")
        user.expect("be2gun")
        user.type("\x03")
        user.expect("# ")
        user.type("echo code $?; exit 7\n")
        user.expect("code 130")
        assert user.exit_code() == 7
        assert termios.tcgetattr(user.keys)[3] & termios.ECHO


@pytest.mark.parametrize("flags", [[], ["-i"]])
def test_signals_reach_the_command(fleet, flags):
    script = "trap 'echo got INT' INT; trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done 2>/dev/null"
    with typed(fleet, "exec", *flags, "box", "--", "sh", "-c", script) as user:
        user.expect("ready")
        if flags:
            user.type("x" * (4 << 20))  # Nobody reads it, and the signals must get past it.
        user.signal("INT")
        user.expect("got INT")
        user.signal("TERM")
        assert user.exit_code() == 9


def test_a_command_is_hung_up_on_when_its_caller_dies(fleet):
    with typed(fleet, "exec", "box", "--", "sh", "-c", "echo I am $$.; exec sleep 600") as user:
        process = user.expect(r"I am (\d+)\.")[1]
        assert shell(fleet, f"test -d /proc/{process}").code == 0
    wait_for("the command to end", lambda: shell(fleet, f"test -d /proc/{process}").code == 1)


def test_a_web_server_is_behind_a_forwarded_port(fleet):
    checksum = shell(fleet, "head -c 20000000 /dev/urandom | tee /www/big | sha256sum").output().split()[0]
    with typed(fleet, "port-forward", "box", ":8080", ":9") as user:
        web, closed = (user.expect(rf"from (127.0.0.1:\d+) to port {port} of pod box-0-")[1] for port in (8080, 9))
        assert fleet.manager.run("curl", "--silent", closed).code == 56  # A reset, and no empty answer.
        user.expect("A connection to port 9 failed: .*connection refused")
        pages = fleet.manager.run("curl", "--silent", "--parallel", "--parallel-immediate", *[web] * 8).output()
        assert pages == "hello from box-0\n" * 8
        assert checksum in fleet.type_in(fleet.manager, f"curl --silent --fail {web}/big | sha256sum")
    assert berthctl(fleet, "describe", "box").output().count("Asked to connect to port 9") == 1


def test_files_and_folders_are_copied_both_ways(fleet):
    desk = fleet.manager.rig.desk
    (desk / "tree/deep").mkdir(parents=True)
    (desk / "tree/deep/-a b").write_bytes(data := os.urandom(10 << 20))
    (desk / "tree/run").write_text("true")
    (desk / "tree/run").chmod(0o755)
    (desk / "tree/link").symlink_to("/etc")
    berthctl(fleet, "cp", "tree", "box:/tmp/renamed").output()
    berthctl(fleet, "cp", "tree/run", "job/box:/tmp/renamed/deep/").output()
    assert hashlib.sha256(data).hexdigest() in shell(fleet, "sha256sum /tmp/renamed/deep/-*").output()
    shell(fleet, "test -x /tmp/renamed/deep/run && chmod u+s /tmp/renamed/run").output()

    (desk / "back/renamed").mkdir(parents=True)
    (desk / "back/renamed/kept").touch()
    berthctl(fleet, "cp", "box:/tmp/renamed", "back").output()
    assert sorted(os.listdir(desk / "back/renamed")) == ["deep", "kept", "link", "run"]
    assert (desk / "back/renamed/deep/-a b").read_bytes() == data
    assert os.readlink(desk / "back/renamed/link") == "/etc"
    assert (desk / "back/renamed/run").stat().st_mode & 0o4100 == 0o100

    shell(fleet, "mkdir /tmp/odd; mkfifo /tmp/odd/pipe").output()
    for words, cause in [(["box:/tmp/absent", "back"], "No such file"),
                         (["box:/tmp/odd", "back"], "odd/pipe is no file"),
                         (["absent", "box:/tmp"], "absent: No such file"), (["tree", "box:/no/such"], "/no")]:
        failed = berthctl(fleet, "cp", *words)
        assert failed.code == 1 and cause in failed.stderr, failed
    assert os.listdir(desk / "back") == ["renamed"]


def test_each_takes_its_right_in_the_jobs_namespace_and_is_recorded(fleet):
    member = add_user(fleet.manager, "member", TEAM, "berth-batch-user", "berth-exec-user")
    submitter = add_user(fleet.manager, "submitter", TEAM, "berth-batch-user")
    stranger = add_user(fleet.manager, "stranger", "default", "berth-batch-user", "berth-exec-user")
    commands = {"exec": ["exec", "box", "--", "id"], "portforward": ["port-forward", "box", ":8080"]}
    for token in submitter, stranger:
        for right, words in [*commands.items(), ("exec", ["cp", "box:/www", "stolen"])]:
            refused = berthctl(fleet, "--token", token, *words)
            assert refused.code == 4, refused
            assert f'may not create pods/{right} in namespace "{TEAM}"' in refused.stderr
    berthctl(fleet, "--token", member, *commands["exec"]).output()
    berthctl(fleet, "--token", member, "cp", "box:/www/index.html", "page").output()
    with typed(fleet, "--token", member, *commands["portforward"]) as user:
        web = user.expect(r"from (\S+) to")[1]
        fleet.manager.run("curl", "--silent", "--fail", web, web, web).output()
    route = "/apis/api.berth.dev/v1/hubs/berth/proxy/berth/v1/actions"
    actions = json.loads(fleet.manager.kubectl("get", "--raw", route))
    by_accounts = [(each["user"].split(":")[-1], each["action"], each["target"]) for each in actions["items"]
                   if each["user"].endswith((":member", ":submitter", ":stranger"))]
    first = running_pods(fleet.worker, "box", 2)[0]
    done = (f"Asked to connect to port 8080, in pod {first}", "Asked to copy from /www/index.html",
            'Asked to run ["id"]')
    assert sorted(by_accounts) == [("member", action, f"{TEAM}/box") for action in done]


def test_a_pod_and_a_job_on_the_manager_name_the_commands_that_reach_them(fleet):
    notebook = manifests.pod("notebook", TEAM)
    notebook["metadata"]["labels"] = {manifests.QUEUE_LABEL: "default"}
    fleet.manager.create(notebook)
    berthctl(fleet, "wait", "notebook", "--for", "started", "--timeout", "240s").output()
    for kind, name in ("pod", "notebook"), ("job", "box"):
        described = fleet.manager.kubectl("describe", kind, name, "-n", TEAM)
        assert f"berth.dev/use: berthctl logs|exec|port-forward {name} -n {TEAM}" in described
    for words in ["exec", "notebook", "--", "true"], ["port-forward", "notebook", ":80"]:
        assert fleet.manager.run("kubectl", "-n", TEAM, *words).code != 0
    assert "use berthctl logs" in fleet.manager.run("kubectl", "logs", "notebook", "-n", TEAM).stderr
    assert fleet.worker.run("kubectl", "logs", "notebook", "-n", TEAM).stderr == ""
    assert shell(fleet, "hostname", "notebook").output() == "notebook\n"


def test_two_ranks_reach_each_other(fleet):
    script = """mkdir /www; echo "rank $PET_NODE_RANK of $PET_NNODES" >/www/index.html
        httpd -p $PET_MASTER_PORT -h /www
        if [ $NODE_RANK = 0 ]; then other=${NODE_ADDRS#*,}; else other=$PET_MASTER_ADDR; fi
        until wget -q -O /tmp/heard http://$other:$MASTER_PORT 2>/dev/null; do sleep 0.2; done
        echo "$NODE_RANK heard $(cat /tmp/heard)"; exec sleep inf"""
    with service_names(fleet.worker):
        berthctl(fleet, "run", "pair", "--nodes=2", *SMALL, "--time=1h", "--", "sh", "-c", script).output()
        for line in "0 heard rank 1 of 2", "1 heard rank 0 of 2":
            wait_for(line, lambda: line in berthctl(fleet, "logs", "pair").output())
    assert fleet.worker.run("kubectl", "auth", "can-i", "create", "services", "-n", TEAM,
                            f"--as=system:serviceaccount:{NAMESPACE}:berth-agent").stdout == "no\n"


def test_an_interactive_job_lasts_as_long_as_its_shell(fleet):
    with typed(fleet, "run", "desk", "-it", *SMALL, size=(24, 80)) as user:
        user.expect("/ # ")
        user.type("echo $(hostname) is rank $NODE_RANK; exit 3\n")
        user.expect("desk-0 is rank 0")
        user.expect("job.batch/desk deleted")
        assert user.exit_code() == 3
    wait_for("its pod to go", lambda: not fleet.worker.pods_of_job("desk", TEAM))


def test_run_takes_the_rights_to_submit_and_to_attach(fleet):
    outsider = add_user(fleet.manager, "outsider", "default", "berth-batch-user", "berth-exec-user")
    for flags in [], ["--gpus=1", "--gpu-model=h100"]:
        refused = berthctl(fleet, "--token", outsider, "run", "theirs", *SMALL, *flags)
        assert refused.code == 4 and TEAM in refused.stderr, refused
    novice = add_user(fleet.manager, "novice", TEAM, "berth-batch-user")
    refused = berthctl(fleet, "--token", novice, "run", "theirs", "-i", "--image=busybox", "--cpus=1000")
    assert refused.code == 4 and "pods/exec" in refused.stderr and "created" not in refused.stderr, refused


def test_many_jobs_of_any_kind_are_chosen_within_the_users_rights(fleet):
    pod = manifests.pod("lot-pod", TEAM)
    pod["metadata"]["labels"] = {manifests.QUEUE_LABEL: "default", "lot": "1"}
    fleet.manager.create(pod)
    berthctl(fleet, "run", "lot-job", "-l", "lot=1", *SMALL, "--", "true").output()
    wait_for("both to be listed", lambda: berthctl(fleet, "jobs", "-l", "lot=1").output().count("lot-") == 2)
    intruder = add_user(fleet.manager, "intruder", "default", "berth-batch-user", "berth-pod-editor")
    for words in ["jobs"], ["stop"], ["resume"], ["priority", "high"], ["wait"], ["delete"]:
        refused = berthctl(fleet, "--token", intruder, *words, "-l", "lot=1")
        assert refused.code != 0 and f'may not list workloads in namespace "{TEAM}"' in refused.stderr, refused
    tidier = add_user(fleet.manager, "tidier", TEAM, "berth-batch-user")
    partial = berthctl(fleet, "--token", tidier, "delete", "-l", "lot=1")
    assert (partial.code, partial.stdout) == (1, f"{TEAM}/lot-job: Deleted\n"), partial
    assert 'cannot delete resource "pods"' in partial.stderr
    assert f"{TEAM}/lot-pod: Deleted" in berthctl(fleet, "delete", "-l", "lot=1").output()
    wait_for("both to go", lambda: not fleet.manager.items("jobs,pods", "-n", TEAM, "-l", "lot=1"))


def test_a_stream_whose_kubelet_dies_ends_with_an_error(fleet):
    """Here the API server tells a client whose input can be closed that its command has succeeded."""
    with ExitStack() as stack:
        users = [stack.enter_context(typed(fleet, "exec", *flags, "box", "--", "sh", "-c", "echo ready; sleep 600"))
                 for flags in ([], ["-i"])]
        for user in users:
            user.expect("ready")
        fleet.worker.rig.call("in", fleet.worker.name, "busybox", "killall", "-KILL", "kubelet")
        for user in users:
            user.expect("the stream from pod box-0-.* broke off")
            assert user.exit_code() == 5
    wait_for("the kubelet to be back", lambda: shell(fleet, "true").code == 0)


@pytest.mark.long
def test_a_user_has_at_most_64_streams(fleet):
    with ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(typed(fleet, "exec", "box", "--", "sh", "-c", "echo ready; sleep 600")).expect("ready")
        refused = shell(fleet, "true")
        assert refused.code == 5 and "64 streams into pods are open, which is the limit for one user" in refused.stderr
    wait_for("room for another", lambda: shell(fleet, "true").code == 0)


@pytest.mark.long
def test_a_reader_and_a_command_may_pause_for_longer_than_any_timeout(fleet):
    count = 100 << 20
    reading = f"berthctl exec box -n {TEAM} -- head -c {count} /dev/zero | (sleep 75; wc -c)"
    writing = f"head -c {count} /dev/zero | berthctl exec -i box -n {TEAM} -- sh -c 'sleep 75; wc -c'"
    assert fleet.type_in(fleet.manager, f"{reading} & {writing}; wait $!").split() == [str(count)] * 2


@pytest.mark.long
def test_an_interactive_job_ends_when_berthctl_is_killed(fleet):
    with typed(fleet, "run", "left", "-it", "--nodes=2", *SMALL, size=(24, 80)) as user:
        user.expect("/ # ")
    assert berthctl(fleet, "wait", "left", "--timeout=240s").code == 6
    assert "berthctl run has gone without ending this job" in berthctl(fleet, "logs", "left").output()


@pytest.mark.long
def test_a_stream_with_stuck_input_ends_with_its_job(fleet):
    start_job(fleet, "doomed")
    with typed(fleet, "exec", "-i", "doomed", "--", "sh", "-c", "echo ready; exec sleep 600") as user:
        user.expect("ready")
        user.type("x" * (4 << 20))
        berthctl(fleet, "delete", "job", "doomed").output()
        assert user.exit_code() != 0


@pytest.mark.long
def test_a_forward_ends_with_its_job(fleet):
    start_job(fleet, "brief", SERVER)
    with typed(fleet, "port-forward", "brief", ":8080") as user:
        web = user.expect(r"from (\S+) to")[1]
        berthctl(fleet, "stop", "brief").output()
        wait_for("the job to stop", lambda: re.search(r"^brief .* Inactive ", berthctl(fleet, "jobs").output(), re.M))
        assert fleet.manager.run("curl", "--silent", web).code != 0
        user.expect("berthctl: the job is Inactive")
        assert user.exit_code() == 1


@pytest.mark.long
def test_the_hub_itself_reaches_the_managers_jobs_once_its_admin_allows_it(fleet):
    groups = [{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "default", "resources": [
        {"name": "cpu", "nominalQuota": 1}, {"name": "memory", "nominalQuota": "1Gi"}]}]}]
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "home"}
    kueue(fleet, "MultiKueueCluster", "home", {"clusterSource": {"manager": {"localQueue": "here"}}})
    kueue(fleet, "MultiKueueConfig", "home", {"clusters": ["home"]})
    kueue(fleet, "AdmissionCheck", "home", {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters})
    for name, more in ("here", {}), ("home", {"admissionChecksStrategy": {"admissionChecks": [{"name": "home"}]}}):
        kueue(fleet, "ClusterQueue", name, {"namespaceSelector": {}, "resourceGroups": groups} | more)
        kueue(fleet, "LocalQueue", name, {"clusterQueue": name}, namespace=TEAM)
    fleet.manager.kubectl("wait", "--for=condition=Active", "localqueues", "--all", "-n", TEAM, "--timeout=240s")
    jobs = {"local": "here", "hosted": "home"}
    for name, queue in jobs.items():
        fleet.manager.create(manifests.job(name, TEAM, SERVER, queue=queue))
        berthctl(fleet, "wait", name, "--for", "started", "--timeout", "240s").output()
        refused = shell(fleet, "true", name)
        assert refused.code == 4 and "the hub's chart value allowExec" in refused.stderr, refused
    assert "berth.dev/use" not in fleet.manager.get("job/local", "-n", TEAM)["metadata"]["annotations"]

    with typed(fleet, "exec", "box", "--", "sh", "-c", "echo ready; sleep 600") as user:
        user.expect("ready")
        allow_exec(fleet, "berth-hub")
        user.expect("the stream broke off")
        assert user.exit_code() == 5
    for name in jobs:
        assert wait_for(f"a command in {name}", lambda: shell(fleet, "hostname", name).output()).startswith(name)
        with typed(fleet, "port-forward", name, ":8080") as user:
            web = user.expect(r"from (\S+) to")[1]
            assert f"hello from {name}" in fleet.manager.run("curl", "--silent", web).output()
