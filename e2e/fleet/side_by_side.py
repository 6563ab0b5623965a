"""Runs the tests that only need a team of their own several at a time, on one fleet.

They run in threads, since the fleet's stand-ins and its record of pods live in this process. pytest still takes them
one by one, and is given each one's outcome when its turn comes.
"""

from __future__ import annotations

import inspect
import itertools
import re
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pytest

from rig.fleet import Fleet
from rig.team import Team

AT_ONCE = 4
#: Tests make names from their team's, and those may have 63 characters.
LONGEST_TEAM_NAME = 55


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def configuration_of(item: pytest.Item) -> str:
    marker = item.get_closest_marker("configuration")
    return str(parameters_of(item).get("configuration", marker.args[0] if marker else "usual"))


def team_of(item: pytest.Item, fleet: Fleet) -> Team:
    name = "-".join(re.findall("[a-z0-9]+", item.name.removeprefix("test_").lower()))
    return Team(fleet, f"{name[:LONGEST_TEAM_NAME - 9].rstrip('-')}-{zlib.crc32(item.nodeid.encode()):08x}")


def is_side_by_side(item: pytest.Item) -> bool:
    """A test that pytest may skip is not started ahead of its turn."""
    marks = {marker.name for marker in item.iter_markers()}
    return "side_by_side" in marks and not marks & {"skip", "skipif"}


class SideBySide:
    """A pytest plugin. Such a test can take `team` and its parameters, but no other fixture."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._pool = ThreadPoolExecutor(AT_ONCE)
        self._outcomes: dict[pytest.Item, Future[None]] = {}
        self._seconds: dict[pytest.Item, float] = {}

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not is_side_by_side(pyfuncitem):
            return None
        if pyfuncitem not in self._outcomes:
            self._start_from(pyfuncitem)
        self._outcomes[pyfuncitem].result()
        return True

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.when == "call":
            call.duration = self._seconds.get(item, call.duration)

    def _start_from(self, first: pytest.Item) -> None:
        def belongs(item: pytest.Item) -> bool:
            return is_side_by_side(item) and configuration_of(item) == configuration_of(first)

        items = first.session.items
        for item in itertools.takewhile(belongs, items[items.index(first):]):
            self._outcomes[item] = self._pool.submit(self._call, item)

    def _call(self, item: pytest.Item) -> None:
        assert isinstance(item, pytest.Function)
        arguments = parameters_of(item) | {"team": team_of(item, self._fleet)}
        started = time.monotonic()
        try:
            item.function(**{name: arguments[name] for name in inspect.signature(item.function).parameters})
        finally:
            self._seconds[item] = time.monotonic() - started
