"""A rig runs beside another, and leaves the machine as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from .cluster import running_clusters
from .rig import HERE
from .waiting import wait_for

OWNER = """
import signal
from nodes.cluster import running_clusters
from nodes.rig import running_rig
with running_rig() as rig, running_clusters(rig, "manager"):
    print(rig.folder, flush=True)
    signal.pause()
"""

# Those that a kubelet or kube-proxy would write if it could.
SETTINGS = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops", "kernel/hostname",
            "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes", "net/ipv4/ip_forward",
            "net/ipv4/conf/all/route_localnet"]


def settings():
    return {name: Path("/proc/sys", name).read_text() for name in SETTINGS}


# Taken when the tests are collected, which is before any rig runs.
SETTINGS_BEFORE = settings() if sys.platform == "linux" else None


@pytest.mark.parametrize("how", [signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.long)],
                         ids=lambda how: how.name)
def test_a_rig_beside_another_goes_with_its_owner(rig, how):
    with subprocess.Popen([sys.executable, "-B", "-c", OWNER], cwd=HERE.parent, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as owner:
        try:
            # Both rigs have a node of the same name and address.
            with running_clusters(rig, "manager") as (cluster,):
                folder = Path(owner.stdout.readline().strip())
                cgroups = [Path(line) for line in (folder / "cgroups").read_text().splitlines()]
                lan = Path("/proc", (folder / "hosts/lan/pid").read_text().split()[0])
                assert cgroups and all((each / "manager").is_dir() for each in cgroups) and lan.exists()
                assert str(folder) not in Path("/proc/self/mountinfo").read_text()

                os.killpg(owner.pid, how)
                wait_for("the other rig's folder to go", lambda: not folder.exists())
                assert [each for each in [*cgroups, lan] if each.exists()] == []
                assert cluster.kubectl("get", "--raw", "/api/v1/nodes/manager/proxy/healthz") == "ok"
        finally:
            owner.kill()
    assert settings() == SETTINGS_BEFORE
