"""`berthctl demo`, which is what a newcomer runs first."""

import shutil
import signal
import subprocess
from pathlib import Path

from rig.local_fleet import eventually, is_alive, run
from rig.paths import BERTHCTL, BIN, EXAMPLES, ROOT


def test_the_demo_completes_every_job_once():
    done = subprocess.run([BERTHCTL, "demo"], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "All 12 jobs completed exactly once" in done.stdout


def test_the_demo_fails_when_a_job_does(folder):
    examples = shutil.copytree(EXAMPLES, folder / "examples")
    jobs = examples / "jobs.yaml"
    text = jobs.read_text().replace('value: "2"', 'value: "0"')
    jobs.write_text(text.replace("command: [echo, fetching the figures]", "args: [nothing]"))
    done = run("berthctl", "demo", f"--examples={examples}")
    assert done.returncode == 1
    assert "1 of 12 jobs did not complete exactly once" in done.stderr


def test_the_demo_leaves_no_process_behind_however_it_ends(folder):
    for how in (signal.SIGINT, signal.SIGKILL):
        command = [BIN / "berthctl", "demo", "--keep", f"--examples={EXAMPLES}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                              env={"TMPDIR": str(folder), "PATH": "/usr/bin:/bin"}) as demo:
            awaited = "placed on" if how == signal.SIGKILL else "Logs are in"
            assert any(awaited in line for line in demo.stdout)
            children = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text().split()
            demo.send_signal(how)
        assert demo.returncode == (0 if how == signal.SIGINT else -signal.SIGKILL)
        assert len(children) == 4
        eventually("its children have ended", lambda: not any(is_alive(int(pid)) for pid in children))
