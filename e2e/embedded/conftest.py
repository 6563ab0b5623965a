"""Each test has programs and folders of its own, so that pytest-xdist can run several at a time."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from embedded.admin import Admin
from embedded.company import Company
from rig.local_fleet import LocalFleet
from rig.paths import EXAMPLES
from rig.postgres import Postgres


@pytest.fixture
def cleanup() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def folder(cleanup: ExitStack) -> Path:
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="berth-")))


@pytest.fixture
def postgres(cleanup: ExitStack) -> Postgres:
    return cleanup.enter_context(closing(Postgres()))


@pytest.fixture
def start_fleet(cleanup: ExitStack) -> Callable[..., LocalFleet]:
    def start(*hub_flags: str, has_queues: bool = True) -> LocalFleet:
        fleet = cleanup.enter_context(closing(LocalFleet(*hub_flags)))
        if has_queues:
            fleet.berthctl("apply", "-f", EXAMPLES / "manager.yaml")
        return fleet

    return start


@pytest.fixture
def fleet(start_fleet: Callable[..., LocalFleet]) -> LocalFleet:
    """A hub with the queues of docs/examples/manager.yaml, and no agent yet."""
    return start_fleet()


@pytest.fixture
def admin(fleet: LocalFleet, cleanup: ExitStack) -> Admin:
    return Admin(fleet, cleanup)


@pytest.fixture
def company(cleanup: ExitStack) -> Company:
    return Company(cleanup)
