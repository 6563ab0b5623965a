"""A newcomer can do what the demo tells them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from .rig import HERE, ROOT, execute
from .waiting import PATIENCE, wait_for

pytestmark = pytest.mark.long


def test_the_commands_that_the_demo_suggests_work(package):
    with subprocess.Popen([HERE / "demo"], env=os.environ | {"BERTH_PACKAGE": str(package)}, stdout=subprocess.PIPE,
                          text=True) as demo:
        try:
            story = ""
            while "Ctrl-C here" not in story:
                line = demo.stdout.readline()
                assert line, story
                story += line
            source, *commands = re.findall(r"^  (\S.*)", story[story.index("are up."):], re.MULTILINE)

            def output_of(command):
                return execute("timeout", str(PATIENCE), "bash", "-ec", f"{source}; {command}", folder=ROOT).output()

            # A person types more slowly than the hub learns of a Job.
            printed = "".join(wait_for(command, lambda: output_of(command)) for command in commands)
        finally:
            demo.terminate()
        assert "The clusters are gone." in demo.stdout.read()
    assert demo.returncode == 0
    assert re.search(r"^hello$", printed, re.MULTILINE)
    assert re.search(r"^berth-agent\s.*deployed", printed, re.MULTILINE)
    assert not Path(source.split()[1]).parent.exists()
