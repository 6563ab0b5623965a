"""Skips the long tests unless `-m long` asks for them, so that a run names what it has left out."""

from __future__ import annotations

import pytest


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for item in items:
        if item.get_closest_marker("long") and "long" not in config.option.markexpr:
            item.add_marker(pytest.mark.skip(f"{item.name} is part of ./dev test long"))
