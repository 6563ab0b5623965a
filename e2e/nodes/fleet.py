"""A manager and a worker, and an operator who follows the manual on them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from . import manifests
from .cloud import add_load_balancer
from .cluster import Cluster, condition, holds, running_clusters
from .manual import Command
from .rig import Outcome, Rig
from .waiting import wait_for

# The team of docs/examples/first-fleet.yaml that the tests submit as.
TEAM = "vision"


class Fleet:
    def __init__(self, manager: Cluster, worker: Cluster) -> None:
        self.manager = manager
        self.worker = worker
        self.transcript: list[Outcome] = []
        # What the operator's shell has exported so far.
        self.exports = manager.disk(manager.name) / "exports"
        self.exports.touch()

    def type_in(self, cluster: Cluster, line: str) -> str:
        """Runs a line in the operator's shell. It must succeed."""
        script = f"source {self.exports}\n{line}\nexport -p | sed -E '/ (KUBECONFIG|PWD|OLDPWD)=/d' >{self.exports}"
        done = cluster.run("bash", "-e", "-o", "pipefail", "-c", script)
        self.transcript.append(Outcome(line, done.code, done.stdout, done.stderr))
        return self.transcript[-1].output()

    def follow(self, commands: list[Command]) -> None:
        """Runs each command once, on the manager, and waits for its effect as a person would."""
        for command in commands:
            line = command.filled_in()
            printed = self.type_in(self.manager, line)
            if re.match(r"helm (install|upgrade) ", line):
                self.wait_for_hub(is_embedded="home=embedded" in line)
            elif line.startswith("berthctl join-token "):
                self.type_in(self.worker, printed.strip())
                self.wait_for_agent()
            elif line.startswith("kubectl apply "):
                self.wait_for_queues()

    def outcomes(self, beginning: str) -> list[Outcome]:
        found = [each for each in self.transcript if each.command.startswith(beginning)]
        assert found, f"no command that was run begins with `{beginning}`"
        return found

    def berthctl(self, *arguments: str, text: str = "") -> Outcome:
        return self.manager.run("bash", "-c", f'source {self.exports} && exec berthctl "$@"', "berthctl", *arguments,
                                text=text)

    def wait_for_hub(self, is_embedded: bool = False) -> None:
        self.manager.wait_for_rollout("berth-hub")
        wait_for("the hub's address to answer",
                 lambda: self.manager.run("timeout", "3", "bash", "-c", ": <>/dev/tcp/berth.test/8443").code == 0)
        if not is_embedded:
            wait_for_webhooks(self.manager)
            wait_for("the hub to answer through the API server", lambda: self.berthctl("clusters").code == 0)

    def wait_for_agent(self) -> None:
        self.worker.wait_for_rollout("berth-agent")
        wait_for_webhooks(self.worker)
        wait_for("the worker to be connected",
                 lambda: re.search(rf"^{self.worker.name} +Connected ", self.berthctl("clusters").output(), re.M))

    def wait_for_queues(self) -> None:
        def are_settled() -> bool:
            items = self.manager.items("clusterqueues,localqueues,jobs,workloads", "--all-namespaces")
            kinds = [each["kind"] for each in items]
            return (kinds.count("Job") == kinds.count("Workload")
                    and all(holds(each, "Active") for each in items if each["kind"].endswith("Queue")))

        wait_for("the queues to be active, and each Job to have its Workload", are_settled)

    def wait_for_success(self, name: str) -> None:
        def has_ended() -> bool:
            job = self.manager.get(f"job/{name}", "-n", TEAM)
            assert not holds(job, "Failed"), condition(job, "Failed")
            return holds(job, "Complete")

        wait_for(f"the Job {name} to complete on the manager", has_ended)

    def run_job(self, name: str) -> None:
        """Submits a Job on the manager, and sees that it runs on the worker and that its output comes back."""
        self.manager.create(manifests.job(name, TEAM, 'echo "$(hostname) is at $(hostname -i)"'))
        self.wait_for_success(name)
        # The address of a pod says on which node it is.
        line = rf"{name}-\w+ is at 10\.100\.[2-9]\d\.\d+"
        wait_for(f"the output of {name}", lambda: re.search(line, self.berthctl("logs", name, "-n", TEAM).output()))


def webhooks_answer(cluster: Cluster) -> bool:
    """A queued Job passes both webhooks, and comes out suspended."""
    outcome = cluster.try_to_create(manifests.job("trial", "default", queue="trial"), dry_run=True)
    return bool(json.loads(outcome.output())["spec"]["suspend"])


def wait_for_webhooks(cluster: Cluster) -> None:
    wait_for(f"the webhooks of {cluster.name} to answer", lambda: webhooks_answer(cluster))


@contextmanager
def running_fleet(rig: Rig) -> Iterator[Fleet]:
    """Two fresh clusters without Berth. The manager has a load balancer, and no storage yet."""
    with running_clusters(rig, "manager", "us-east") as (manager, worker):
        add_load_balancer(manager)
        yield Fleet(manager, worker)
