"""The node under the hub or the agent loses its power."""

import time

import pytest

from . import cloud, manual, outage
from .cluster import NAMESPACE, holds
from .fleet import wait_for_webhooks
from .waiting import wait_for

pytestmark = pytest.mark.long


def install_on_second_node(fleet, cluster):
    """Installs the fleet, with all of Berth's pods of that cluster on a node that has no control plane."""
    node = cluster.add_node()
    cloud.add_provisioner(fleet.manager)
    cluster.kubectl("cordon", cluster.name)
    fleet.follow(manual.install_steps())
    assert {pod["spec"]["nodeName"] for pod in cluster.items("pods", "-n", NAMESPACE)} == {node}
    cluster.kubectl("uncordon", cluster.name)
    return node


def test_the_agent_is_replaced_within_a_minute_of_its_nodes_death(fresh_fleet):
    worker = fresh_fleet.worker
    node = install_on_second_node(fresh_fleet, worker)

    def ready_agents():
        return {pod["metadata"]["uid"] for pod in worker.pods_of("berth-agent")
                if pod["spec"].get("nodeName") == worker.name and holds(pod, "Ready")}

    death = time.monotonic()
    worker.rig.call("halt", node)
    replacement = wait_for("another agent", ready_agents)
    assert time.monotonic() - death < 60
    wait_for_webhooks(worker)
    fresh_fleet.run_job("after-the-death")

    # The old pod stays Terminating for as long as its node is away, and must not hold an upgrade up.
    assert len(worker.pods_of("berth-agent")) == 2
    worker.run("helm", "upgrade", "berth-agent", "charts/berth-agent", "-n", NAMESPACE, "--reuse-values",
               "--set", "logLevel=debug").output()
    wait_for("the upgraded agent", lambda: ready_agents() - replacement)
    fresh_fleet.run_job("after-the-upgrade")


def test_namespaces_can_be_deleted_while_the_hubs_node_is_dead(fresh_fleet):
    manager = fresh_fleet.manager
    node = install_on_second_node(fresh_fleet, manager)
    assert manager.api_services()
    manager.rig.call("halt", node)
    wait_for("the API server to miss the hub",
             lambda: not any(holds(each, "Available") for each in manager.api_services()))

    outage.assert_namespace_can_be_deleted(manager)
    outage.assert_unqueued_work_runs(manager, "default")
    # The hub's volume is on the dead node, so it has been down throughout.
    assert not any(holds(pod, "Ready") for pod in manager.pods_of("berth-hub"))
