"""The fleet benchmark at a small size. Only its own checks count here, and none of its targets."""

import json
import os
import subprocess

from rig.paths import BIN, ROOT


def figures_of(*words):
    done = subprocess.run([ROOT / "e2e/bench/fleet", f"--programs={BIN}", "--agents=3", "--slots=20",
                           "--warm-up=0.5", "--runs=2", *words], capture_output=True, text=True, timeout=900,
                          env=os.environ | {"KUEUE_BIN": ""})
    assert done.returncode in (0, 1), done.stderr
    assert "the stated baseline" in done.stderr
    return {figure["name"]: figure["value"] for figure in json.loads(done.stdout)["figures"]}


def test_every_job_runs_once_and_is_stored_through_overload_and_a_crash():
    figures = figures_of("wide", "overload", "--many-agents=5", "--max-jobs=100", "--seconds=3")
    assert figures["overload with --max-jobs=100: jobs accepted"] == 100


def test_jobs_run_on_workers_that_follow_their_nodes():
    figures = figures_of("nodes", "--many-nodes=30", "--runs=1", "--seconds=2")
    assert "2 workers of 30 nodes: the hub's CPU per job" in figures


def test_varied_jobs_fill_a_fleet_and_each_runs_in_one_place():
    figures = figures_of("busy", "--busy-queues=12", "--busy-backlog=100", "--run-seconds=2", "--runs=1", "--seconds=5")
    assert 0 < figures["100 waiting: GPUs in use"] <= 100


def test_every_command_is_answered_on_a_busy_fleet():
    figures = figures_of("commands", "--busy-queues=4", "--busy-backlog=200", "--run-seconds=3")
    assert figures["200 waiting: berthctl why WAITING"] > 0


def test_a_backlog_answers_questions_and_moves_on_after_a_crash():
    figures = figures_of("rate", "backlog", "steady", "--backlog=3000", "--many-queues=20", "--seconds=12",
                         "--steady-seconds=4", "--steady-rate=50")
    assert figures["3 agents: submitted, run and stored"] == figures["the slowest of 2 runs"]
    assert figures["submitted, run and stored just after"] > 0


def test_the_manuals_tables_are_written_from_a_benchmarks_output(tmp_path):
    page, output = tmp_path / "page.md", tmp_path / "output.json"
    kept = "\n<!-- figures: wide -->\n| not measured |\n"
    page.write_text("<!-- figures: rate -->\n| old |\n" + kept)
    figure = {"scenario": "rate", "name": "run", "value": 1234.56, "unit": "jobs/s"}
    output.write_text(json.dumps({"figures": [figure]}))
    subprocess.run([ROOT / "e2e/bench/tables.py", "--page", page, output], check=True)
    new = "<!-- figures: rate -->\n| figure | measured |\n| --- | --- |\n| run | 1,235 jobs/s |\n"
    assert page.read_text() == new + kept
