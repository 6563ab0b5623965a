"""Names the tests that a run leaves to `./dev test long`."""

from __future__ import annotations

from _pytest.terminal import TerminalReporter


def pytest_terminal_summary(terminalreporter: TerminalReporter) -> None:
    for item in terminalreporter.stats.get("deselected", []):
        if item.get_closest_marker("long") and terminalreporter.config.option.markexpr == "not long":
            terminalreporter.write_line(f"NOT RUN {item.nodeid}: it is part of ./dev test long")
