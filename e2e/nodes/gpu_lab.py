"""docs/examples/gpu-lab.yaml on real nodes, whose GPUs are figures in their status."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from . import cloud, manual
from .fleet import Fleet, running_fleet
from .rig import Rig

GPU = "nvidia.com/gpu"


@contextmanager
def running_lab(rig: Rig) -> Iterator[Fleet]:
    """Its worker has one node of eight A100s, and two of eight H100s."""
    with running_fleet(rig) as started:
        cloud.add_provisioner(started.manager)
        steps = manual.install_steps()
        started.follow(steps[:next(i for i, step in enumerate(steps) if "first-fleet.yaml" in step.text)])
        worker = started.worker
        for node, model in (worker.name, "A100"), (worker.add_node(), "H100"), (worker.add_node(), "H100"):
            worker.kubectl("label", "node", node, f"{GPU}.product=NVIDIA-{model}")
            gpus = {"capacity": {GPU: "8"}, "allocatable": {GPU: "8"}}
            worker.kubectl("patch", "node", node, "--subresource=status", "-p", json.dumps({"status": gpus}))
            if model == "H100":
                worker.kubectl("taint", "node", node, f"{GPU}=present:NoSchedule")
        for command in manual.commands_on("docs/nodes.md")[:2]:
            started.follow([command])
        started.wait_for_agent()
        yield started
