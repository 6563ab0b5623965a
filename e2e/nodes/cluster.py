"""One cluster of the rig, as its operator sees it."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .rig import HERE, Outcome, Rig
from .waiting import wait_for

Object = dict[str, Any]

NAMESPACE = "berth-system"

# The clusters that are up, for the report on a test that fails.
RUNNING: list["Cluster"] = []


def condition(item: Object, kind: str) -> Object:
    found: list[Object] = [each for each in item.get("status", {}).get("conditions") or [] if each["type"] == kind]
    return found[0] if found else {}


def holds(item: Object, kind: str) -> bool:
    return condition(item, kind).get("status") == "True"


class Cluster:
    """Its first node has the cluster's name, and runs the control plane."""

    def __init__(self, rig: Rig, name: str, number: int) -> None:
        self.rig = rig
        self.name = name
        self.number = number
        self.kubeconfig = rig.folder / f"{name}.kubeconfig"
        self.nodes: list[str] = []
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}

    def disk(self, node: str) -> Path:
        return self.rig.folder / "hosts" / node

    def boot(self, node: str) -> None:
        self.nodes.append(node)
        self.rig.call("boot", node, str(self.number + len(self.nodes) - 1), self.name)

    def wait_for_node(self, node: str) -> None:
        try:
            wait_for(f"{node} to boot", (self.disk(node) / "var/started").exists)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{(self.disk(node) / 'console.log').read_text()}") from None
        admin = (self.disk(self.name) / "kubernetes/admin.conf").read_text()
        self.kubeconfig.write_text(admin.replace("kubernetes-admin@", "").replace("kubernetes-admin", self.name))
        self.wait_for_account("default")

        def takes_pods() -> bool:
            item = self.get(f"node/{node}")
            return holds(item, "Ready") and not item["spec"].get("taints")

        wait_for(f"{node} to take pods", takes_pods)

    def add_node(self) -> str:
        node = f"{self.name}-{len(self.nodes) + 1}"
        self.boot(node)
        self.wait_for_node(node)
        return node

    def start_daemon(self, name: str, script: str) -> None:
        """Runs a script on the first node, as the cluster's administrator, for as long as that node is up."""
        with (self.disk(self.name) / f"var/log/{name}.log").open("w") as log:
            self.daemons[name] = subprocess.Popen(
                [HERE / "rig", "in", self.name, "env", "KUBECONFIG=/etc/kubernetes/admin.conf", "HOME=/root",
                 "bash", "-c", script],
                env=self.rig.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def remove(self) -> None:
        for node in self.nodes:
            self.rig.call("remove", node)
        for daemon in self.daemons.values():
            daemon.wait()

    def log(self, program: str) -> str:
        return (self.disk(self.name) / f"var/log/{program}.log").read_text(errors="replace")

    def run(self, *command: str | Path, text: str = "") -> Outcome:
        return self.rig.run(*command, kubeconfig=self.kubeconfig, text=text)

    def kubectl(self, *arguments: str, text: str = "") -> str:
        return self.run("kubectl", *arguments, text=text).output()

    def get(self, *arguments: str) -> Object:
        item: Object = json.loads(self.kubectl("get", "--output=json", *arguments))
        return item

    def items(self, *arguments: str) -> list[Object]:
        items: list[Object] = self.get(*arguments)["items"]
        return items

    def try_to_create(self, *items: Object, dry_run: bool = False) -> Outcome:
        return self.run("kubectl", "create", "--validate=false", "--filename=-", "--output=json",
                        f"--dry-run={'server' if dry_run else 'none'}", text="\n".join(map(json.dumps, items)))

    def create(self, *items: Object) -> None:
        self.try_to_create(*items).output()

    def wait_for_account(self, namespace: str) -> None:
        """No pod can be made in a namespace until it has its default ServiceAccount."""
        wait_for(f"the account of {namespace}", lambda: self.get("serviceaccount/default", "-n", namespace))

    def pods_of(self, program: str) -> list[Object]:
        return self.items("pods", "-n", NAMESPACE, "--selector", f"app.kubernetes.io/name={program}")

    def pods_of_job(self, name: str, namespace: str) -> list[Object]:
        return self.items("pods", "-n", namespace, "--selector", f"batch.kubernetes.io/job-name={name}")

    def wait_for_rollout(self, program: str) -> None:
        self.kubectl("rollout", "status", "-n", NAMESPACE, f"deployment/{program}")

    def api_services(self) -> list[Object]:
        """Those that lead to Berth."""
        return [each for each in self.items("apiservices")
                if (each["spec"].get("service") or {}).get("namespace") == NAMESPACE]

    def describe(self) -> str:
        """What helps to understand a failure."""
        commands = [["get", "nodes,pods,jobs,persistentvolumeclaims", "--all-namespaces", "--output=wide"],
                    ["get", "events", "--all-namespaces", "--field-selector=type=Warning"],
                    ["logs", "-n", NAMESPACE, "--selector=app.kubernetes.io/part-of=berth", "--prefix", "--tail=40",
                     "--ignore-errors"]]
        answers = [str(self.run("kubectl", "--request-timeout=20s", *command)) for command in commands]
        return "\n".join(answers + [f"The {name}'s log:\n{self.log(name)[-2000:]}" for name in self.daemons])


@contextmanager
def running_clusters(rig: Rig, *names: str) -> Iterator[list[Cluster]]:
    """Fresh clusters of one node each. The first is on node 11, to which the name berth.test leads."""
    clusters = [Cluster(rig, name, 11 + 10 * index) for index, name in enumerate(names)]
    try:
        for cluster in clusters:
            cluster.boot(cluster.name)
        for cluster in clusters:
            cluster.wait_for_node(cluster.name)
        RUNNING[:] = clusters
        yield clusters
    finally:
        RUNNING.clear()
        for cluster in clusters:
            cluster.remove()
