"""Waiting for a state, and seeing that one lasts."""

from __future__ import annotations

import datetime
import http.client
import time
from collections.abc import Callable
from typing import TypeVar

from rig.kube import ApiError

T = TypeVar("T")


def eventually(what: str, probe: Callable[[], T | None], seconds: float = 30) -> T:
    """Returns the probe's first truthy value; an API that is not up yet counts as 'not yet'."""
    deadline, last = time.monotonic() + seconds, ""
    while time.monotonic() < deadline:
        try:
            if value := probe():
                return value
        except (ApiError, OSError, http.client.HTTPException) as error:
            last = f" (last error: {error})"
        time.sleep(0.1)
    raise AssertionError(f"not within {seconds:g} s: {what}{last}")


def until(what: str, probe: Callable[[], object], seconds: float = 30) -> None:
    """Like eventually, for a probe whose value is of no use."""
    eventually(what, lambda: bool(probe()), seconds)


def consistently(what: str, probe: Callable[[], object], seconds: float = 4) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert probe(), f"stopped being true: {what}"
        time.sleep(0.1)


def await_second_after(timestamp: str) -> None:
    """The API's times count in whole seconds."""
    moment = datetime.datetime.fromisoformat(timestamp).timestamp()
    until(f"{timestamp} is over", lambda: time.time() >= moment + 1)
