"""The script `rig` for Python, with the folder in which an operator's commands run."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .waiting import PATIENCE, CommandFailed

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
REGISTRY = "registry.test:5000"


@dataclass(frozen=True)
class Outcome:
    command: str
    code: int
    stdout: str
    stderr: str

    def __str__(self) -> str:
        return f"`{self.command}` ended with {self.code}:\n{self.stdout}{self.stderr}"

    def output(self) -> str:
        """The standard output of a command that must have succeeded."""
        if self.code != 0:
            raise CommandFailed(str(self))
        return self.stdout


def execute(*command: str | Path, environment: Mapping[str, str] | None = None, folder: Path | None = None,
            text: str = "") -> Outcome:
    done = subprocess.run(command, env=environment, cwd=folder, input=text, capture_output=True, text=True)
    return Outcome(" ".join(map(str, command)), done.returncode, done.stdout, done.stderr)


def why_no_rig() -> str | None:
    """What keeps a rig from running on this machine, if anything does."""
    if os.geteuid() != 0:
        return "real nodes need root, to make namespaces and cgroups"
    trial = execute("unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "--mount-proc", "true")
    if trial.code != 0:
        return f"real nodes need namespaces, which root may not make here: {trial.stderr.strip()}"
    return None


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # It stands in for the checkout, into which some of the manual's commands would write.
        self.desk = folder / "desk"
        self.unpacked = folder / "package"
        self.environment = {
            "RIG": str(folder),
            "PATH": f"{self.unpacked}/usr/bin:{os.environ['PATH']}",
            "HOME": str(folder / "home"),
        }

    def call(self, *arguments: str | Path) -> str:
        return execute(HERE / "rig", *arguments, environment=self.environment, folder=self.folder).output()

    def run(self, *command: str | Path, kubeconfig: Path | None = None, text: str = "") -> Outcome:
        """Runs a command on the lan."""
        environment = self.environment | ({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})
        done = execute(HERE / "rig", "run", "timeout", "--verbose", "--kill-after=10", str(2 * PATIENCE), *command,
                       environment=environment, folder=self.desk, text=text)
        return Outcome(" ".join(map(str, command)), done.code, done.stdout, done.stderr)

    def make_image(self, *arguments: str | Path) -> None:
        execute(HERE / "images", *arguments, environment=self.environment, folder=self.folder).output()

    def supply(self, package: Path) -> None:
        """Fills the registry, and gives the operator the package's berthctl."""
        execute("dpkg-deb", "--extract", package, self.unpacked).output()
        self.make_image("small")
        self.make_image("berth", package)


@contextmanager
def running_rig() -> Iterator[Rig]:
    """`rig up` has a session of its own and reads a pipe from here, so it cleans up even if this process is killed."""
    rig = Rig(Path(tempfile.mkdtemp(prefix="berth-rig-")))
    with subprocess.Popen([HERE / "rig", "up"], env=os.environ | {"RIG": str(rig.folder)}, cwd="/", text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as keeper:
        assert keeper.stdin and keeper.stdout
        try:
            if keeper.stdout.readline() != "up\n":
                raise CommandFailed("`rig up` failed, and has said why on standard error")
            (rig.folder / "home").mkdir()
            shutil.copytree(ROOT / "charts", rig.desk / "charts", symlinks=True)
            shutil.copytree(ROOT / "docs/examples", rig.desk / "docs/examples")
            yield rig
        finally:
            keeper.stdin.close()
            keeper.wait()
    if rig.folder.exists():
        raise CommandFailed(f"the rig has left {rig.folder} behind")
