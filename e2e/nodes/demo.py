"""Runs Berth as pods on two clusters with real nodes, by following docs/install.md, and leaves them up until Ctrl-C."""

import argparse
import os
import shlex
import shutil
import signal
import sys
import textwrap
from pathlib import Path

from . import cloud, manual
from .fleet import TEAM, Fleet, running_fleet
from .packages import current_package
from .rig import HERE, ROOT, Rig, running_rig, why_no_rig
from .waiting import CommandFailed

GUIDE = """
The clusters {manager} and {worker} are up. To use them, run this as root in another terminal, in {root}:

  source {settings}

kubectl, helm and berthctl then lead to the manager, unless they are given another context:

  berthctl clusters
  berthctl jobs -A
  kubectl create job hello -n {team} --image busybox -- echo hello
  berthctl logs -f hello -n {team}
  kubectl --context {worker} get pods -A
  helm --kube-context {worker} list -A

The clusters reach nothing outside them, so busybox is the only image for jobs, and no browser reaches the dashboard.
Ctrl-C here, or `kill {pid}`, stops them and removes all that they have stored."""


def write_settings(rig: Rig, fleet: Fleet) -> Path:
    """Writes a file for a shell to source. It puts programs on PATH that run the real ones on the lan."""
    kubeconfig = rig.folder / "kubeconfig"
    both = f"{fleet.manager.kubeconfig}:{fleet.worker.kubeconfig}"
    kubeconfig.write_text(rig.run("env", f"KUBECONFIG={both}", "kubectl", "config", "view", "--flatten").output())
    kubeconfig.chmod(0o600)
    wrappers = rig.folder / "bin"
    wrappers.mkdir()
    settings = [f"{name}={value}" for name, value in rig.environment.items()] + [f"KUBECONFIG={kubeconfig}"]
    for program in "kubectl", "helm", "berthctl":
        command = ["env", *settings, str(HERE / "rig"), "run", program]
        (wrappers / program).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (wrappers / program).chmod(0o755)
    (rig.folder / "settings").write_text(f"export PATH={shlex.quote(str(wrappers))}:$PATH\n")
    return rig.folder / "settings"


def install(fleet: Fleet) -> None:
    cloud.add_provisioner(fleet.manager)
    for command in manual.install_steps():
        told = len(fleet.transcript)
        fleet.follow([command])
        for outcome in fleet.transcript[told:]:
            print(f"\n$ {outcome.command}\n{textwrap.indent(outcome.stderr + outcome.stdout, '  ')}", end="")


def run() -> None:
    with running_rig() as rig:
        print("Making the images")
        rig.supply(current_package(rig.folder / "packed"))
        print("Booting the nodes")
        with running_fleet(rig) as fleet:
            install(fleet)
            print(GUIDE.format(manager=fleet.manager.name, worker=fleet.worker.name, root=ROOT, team=TEAM,
                               settings=write_settings(rig, fleet), pid=os.getpid()))
            signal.pause()


def main() -> None:
    argparse.ArgumentParser(prog="./dev demo --nodes", description=__doc__).parse_args()
    if reason := why_no_rig():
        sys.exit(f"demo: {reason}")
    if not shutil.which("helm"):
        sys.exit("demo: the Kubernetes programs are not on PATH; run ./dev demo --nodes")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run()
    except KeyboardInterrupt:
        print("\nThe clusters are gone.")
    except (CommandFailed, TimeoutError) as failure:
        sys.exit(f"demo: {failure}")


if __name__ == "__main__":
    main()
