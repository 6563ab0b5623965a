"""docs/researchers.md, typed in by a user who has nothing but a team's roles on the manager."""

import json
import re
import shlex

import pytest
import yaml

from . import manual
from .gpu_lab import running_lab
from .reaching import add_user, allow_exec, typed
from .rig import ROOT
from .waiting import CommandFailed, wait_for

TEAM = "language"
# These change nothing, so they are repeated until the hub has caught up.
QUESTIONS = "berthctl jobs", "berthctl why ", "berthctl logs "
READ_ONLY = "jobs", "why", "wait", "logs", "describe", "usage", "queues", "clusters", "calendar", "nodes"
PAGE = ROOT / "docs/researchers.md"


@pytest.fixture(scope="module")
def fleet(rig):
    with running_lab(rig) as started:
        allow_exec(started, "berth-agent")
        yield started


@pytest.fixture(scope="module")
def kubeconfig(fleet):
    config = json.loads(fleet.manager.kubectl("config", "view", "--raw", "--flatten", "--minify", "--output=json"))
    config["users"][0]["user"] = {
        "token": add_user(fleet.manager, "researcher", TEAM, "berth-batch-user", "berth-exec-user")}
    config["contexts"][0]["context"]["namespace"] = TEAM
    path = fleet.manager.rig.desk / "researcher.kubeconfig"
    path.write_text(json.dumps(config))
    return path


def gist(text):
    """Its lines in any order, without times and the endings of generated names."""
    text = re.sub(r"(train-\d|from-python)-[a-z0-9]{5}\b", r"\1", text)
    text = re.sub(r"\b(\d+[dhms])+\b|\b\d{4}-\d\d-\d\d[T ][\d:]+Z?", "TIME", text)
    return sorted(" ".join(line.split()) for line in text.splitlines())


def converse(fleet, kubeconfig, command):
    """For a command that goes on until its user ends it."""
    words = shlex.split(command.text)[1:]
    with typed(fleet, *words, size=(24, 100), kubeconfig=kubeconfig) as user:
        for line in command.shown.splitlines():
            user.expect(re.escape(line.split(" of pod ")[0]))
        if words[0] == "port-forward":
            assert fleet.manager.run("curl", "--silent", f"127.0.0.1:{words[-1]}/score").output() == "0.93\n"
        else:
            user.type("exit\n")
            assert user.exit_code() == 0


def test_every_command_gives_the_output_that_is_shown(fleet, kubeconfig):
    def output_of(line):
        # Debian's interpreter is the one that has the Kubernetes client.
        line = re.sub("^python3", "/usr/bin/python3", line)
        return fleet.manager.rig.run("bash", "-e", "-c", line, kubeconfig=kubeconfig).output()

    def check(command):
        if gist(output := output_of(command.text)) != gist(command.shown):
            raise CommandFailed(f"`{command.text}` printed:\n{output}")
        return True

    commands = manual.commands_on("docs/researchers.md")
    assert len(commands) > 15
    for command in commands:
        if " -it " in command.text or " port-forward " in command.text:
            converse(fleet, kubeconfig, command)
        elif command.text.startswith(QUESTIONS):
            wait_for(f"`{command.text}` to say what is shown", lambda: check(command))
        else:
            check(command)


def test_the_slurm_table_names_only_questions_that_a_team_may_ask(fleet, kubeconfig):
    def berthctl(*words):
        return fleet.manager.rig.run("berthctl", *words, kubeconfig=kubeconfig).output()

    berthctl("run", "probe", "--image=busybox", "--time=0:10:00", "--", "echo", "probed")
    berthctl("wait", "probe")
    wait_for("its lines to be kept", lambda: berthctl("logs", "probe", "--pod=0") == "probed\n")
    assert "probe" in berthctl("jobs", "--user=me")
    fillings = {"NAME": "probe", "USER": "me", "DATE": "1d"}
    commands = [text.split() for text in re.findall(r"`berthctl ([^`]+)`", PAGE.read_text().split("## From Slurm")[1])]
    questions = [words for words in commands if words[0] in READ_ONLY]
    assert len(questions) > 8
    for words in questions:
        assert berthctl(*(fillings.get(word, word) for word in words)), words


def test_a_team_sees_the_free_gpus_and_that_its_job_waits(fleet, kubeconfig):
    def output_of(*words):
        return fleet.manager.rig.run(*words, kubeconfig=kubeconfig).output()

    output_of("kubectl", "delete", "jobs", "--all")
    for name in "holder", "waiter":
        output_of("berthctl", "run", name, "--nodes=2", "--gpus=8", "--gpu-model=h100", "--time=1h", "--image=busybox",
                  "--", "sleep", "3600")
    shown = re.search(r"```text\n(MODEL.*?)```", PAGE.read_text(), re.DOTALL)[1]
    wait_for("the table that is shown", lambda: gist(output_of("berthctl", "queues").split("\n\n")[1]) == gist(shown))
    wait_for("kubectl to show it", lambda: "Suspended" in output_of("kubectl", "get", "job", "waiter"))
    output_of("berthctl", "delete", "job", "holder")
    output_of("berthctl", "wait", "waiter", "--for=started", "--timeout=2m")
    assert "Running" in output_of("kubectl", "get", "job", "waiter")
    output_of("berthctl", "delete", "job", "waiter")


def test_the_job_of_the_argo_workflow_meets_its_condition(fleet, kubeconfig):
    workflow = yaml.safe_load((ROOT / "docs/examples/argo-workflow.yaml").read_text())
    step = workflow["spec"]["templates"][0]["resource"]
    name = fleet.manager.rig.run("kubectl", step["action"], "--filename=-", "--output=name", kubeconfig=kubeconfig,
                                 text=step["manifest"]).output().strip()
    assert step["successCondition"] == "status.succeeded > 0"
    wait_for("the Job to succeed", lambda: fleet.manager.get(name, "-n", TEAM)["status"].get("succeeded"))
