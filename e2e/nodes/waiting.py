"""Waiting for a state."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Most states come within seconds. This is for a machine that is very busy.
PATIENCE = 240


class CommandFailed(Exception):
    pass


def wait_for(what: str, look: Callable[[], T | None], seconds: float = PATIENCE) -> T:
    """Returns the first answer of `look` that is true. A command that fails counts as "not yet"."""
    end = time.monotonic() + seconds
    while True:
        try:
            answer = look()
            if answer:
                return answer
            last = repr(answer)
        except CommandFailed as failure:
            last = str(failure)
        if time.monotonic() > end:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}; the last answer was: {last}")
        time.sleep(0.5)
