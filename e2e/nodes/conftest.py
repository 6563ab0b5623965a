"""One rig serves all tests, in one process. Each file, or each long test, boots clusters of its own in it."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from .cluster import RUNNING
from .fleet import Fleet, running_fleet
from .packages import current_package
from .rig import Rig, running_rig, why_no_rig

pytest.register_assert_rewrite(f"{__package__}.outage")


@pytest.fixture(scope="session")
def privileges() -> None:
    if reason := why_no_rig():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def package(privileges: None, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return current_package(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def rig(package: Path) -> Iterator[Rig]:
    with running_rig() as started:
        started.supply(package)
        yield started


@pytest.fixture
def fresh_fleet(rig: Rig) -> Iterator[Fleet]:
    with running_fleet(rig) as started:
        yield started


def pytest_exception_interact(report: pytest.TestReport) -> None:
    """Adds the state of a failed test's clusters to its report, since they are gone afterwards."""
    report.sections += [(cluster.name, cluster.describe()) for cluster in RUNNING]
