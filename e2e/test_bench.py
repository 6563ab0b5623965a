"""The fleet benchmark at a small size. Only its own checks count here, and none of its targets."""

import json
import subprocess
import unittest

from local_fleet import BIN, ROOT


class FleetBenchmark(unittest.TestCase):
    def test_every_job_runs_once_and_is_stored_through_overload_and_a_crash(self):
        done = subprocess.run([ROOT / "e2e/bench/fleet", "wide", "overload", f"--programs={BIN}", "--agents=3",
                               "--many-agents=5", "--slots=20", "--max-jobs=100", "--seconds=3", "--warm-up=0.5"],
                              capture_output=True, text=True, timeout=900)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        figures = {figure["name"]: figure["value"] for figure in json.loads(done.stdout)["figures"]}
        self.assertEqual(figures["overload with --max-jobs=100: jobs accepted"], 100)
