#!/usr/bin/env python3
"""Runs parts of the tests, prints each one's output in one piece, and ends with a summary.

The fleet mostly waits, so it runs beside the other parts, which run one after another. Each part's output is also left
in build/test-logs.
"""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOGS = ROOT / "build" / "test-logs"
BESIDE_THE_OTHERS = "fleet"
NOT_RUN = re.compile(r"^SKIPPED\b.*", re.MULTILINE)


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Part:
    """Starts at once."""

    def __init__(self, name: str) -> None:
        self.name, self._log = name, LOGS / f"{name}.log"
        self._started, self._has_ended = time.monotonic(), threading.Event()
        self._seconds = self._cpu_seconds = 0.0
        self._is_apart = name == BESIDE_THE_OTHERS  # The others keep the terminal, where sudo asks for a password.
        with self._log.open("wb") as log:
            command = [str(ROOT / ".ci" / "part"), name]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=self._is_apart)
        threading.Thread(target=self._await_end, daemon=True).start()

    def _await_end(self) -> None:
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        self._seconds, self._cpu_seconds = time.monotonic() - self._started, usage.ru_utime + usage.ru_stime
        self._has_ended.set()

    def show(self) -> None:
        """Prints all that the part has written and goes on to write, until it ends."""
        print(f"\n=== {self.name}", flush=True)
        with self._log.open("rb") as log:
            is_over = False
            while not is_over:
                is_over = self._has_ended.wait(0.2)
                sys.stdout.buffer.write(log.read())
                sys.stdout.buffer.flush()
        print(f"=== {self.name} took {clock(self._seconds)}", flush=True)

    def stop(self, is_from_terminal: bool) -> None:
        """A part is interrupted only once, as a second signal would cut its cleaning up short."""
        with contextlib.suppress(ProcessLookupError):
            if not self._has_ended.is_set() and (self._is_apart or not is_from_terminal):
                os.kill(self._process.pid, signal.SIGINT)
            self._has_ended.wait()
            if self._is_apart:
                os.killpg(self._process.pid, signal.SIGKILL)

    def has_passed(self) -> bool:
        return self._process.returncode == 0

    def summary(self) -> str:
        verdict = "passed" if self.has_passed() else "FAILED"
        line = f"{self.name:14}{verdict}{clock(self._seconds):>8}{clock(self._cpu_seconds):>8}"
        return "\n    ".join([line, *NOT_RUN.findall(self._log.read_text(errors="replace"))])


def main(names: list[str]) -> int:
    LOGS.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    parts: list[Part] = []
    beside = [Part(BESIDE_THE_OTHERS)] if BESIDE_THE_OTHERS in names else []
    try:
        for name in names:
            if name != BESIDE_THE_OTHERS:
                parts.append(Part(name))
                parts[-1].show()
        for part in beside:
            part.show()
    except (KeyboardInterrupt, SystemExit) as cause:
        for part in parts + beside:
            part.stop(isinstance(cause, KeyboardInterrupt))
        return 130
    parts += beside
    print(f"\n{'part':20}{'time':>8}{'CPU':>8}", *(part.summary() for part in parts), sep="\n")
    print(f"{'in all':20}{clock(time.monotonic() - started):>8}")
    return 0 if all(part.has_passed() for part in parts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
