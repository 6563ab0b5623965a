"""One fleet for each pytest process, and the order in which the tests get it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from fleet.configurations import CONFIGURATIONS
from fleet.side_by_side import SideBySide, configuration_of, is_side_by_side, team_of
from rig.fleet import Fleet
from rig.paths import LAUNCHER
from rig.team import Team

HERE = Path(__file__).parent


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("configuration")
    if marker and len(marker.args) > 1:
        metafunc.parametrize("configuration", marker.args)


def pytest_itemcollected(item: pytest.Item) -> None:
    """With two pytest-xdist processes, one fleet keeps the usual Configuration, and the other goes through the rest."""
    item.add_marker(pytest.mark.xdist_group("usual" if configuration_of(item) == "usual" else "changing"))


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    def turn(item: pytest.Item) -> tuple[int, bool, bool]:
        is_first = item.get_closest_marker("first") is not None
        return list(CONFIGURATIONS).index(configuration_of(item)), not is_first, not is_side_by_side(item)

    ours = sorted((item for item in items if item.path.is_relative_to(HERE)), key=turn)
    items[:] = [item for item in items if item not in ours] + ours


@pytest.fixture
def configuration(request: pytest.FixtureRequest) -> str:
    return configuration_of(request.node)


@pytest.fixture(scope="session")
def fleet(request: pytest.FixtureRequest) -> Fleet:
    """A manager and two workers. Their logs are kept if a test fails."""
    fleet = Fleet(LAUNCHER, Path(tempfile.mkdtemp(prefix="fleet-")), 2, {}, is_durable=False)
    side_by_side = SideBySide(fleet)
    request.config.pluginmanager.register(side_by_side)

    def stop() -> None:
        side_by_side.close()
        fleet.stop()
        if not request.session.testsfailed:
            shutil.rmtree(fleet.folder)

    request.addfinalizer(stop)
    fleet.start()
    return fleet


@pytest.fixture
def team(request: pytest.FixtureRequest, fleet: Fleet, configuration: str) -> Iterator[Team]:
    """A tenant of its own for the test, on a sound fleet that has the test's Configuration."""
    print(f"The fleet's logs are in {fleet.folder}")
    fleet.configure(CONFIGURATIONS[configuration])
    yield team_of(request.node, fleet)
    fleet.require_alive()
