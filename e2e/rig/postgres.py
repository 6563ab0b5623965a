"""A real PostgreSQL for a test, on loopback."""

from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from pathlib import Path

from rig.paths import ROOT
from rig.ports import free_port


class Postgres:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="berth-postgres-")
        self.port = free_port()
        self.url = f"postgresql://berth:secret@127.0.0.1:{self.port}/postgres?sslmode=disable&gssencmode=disable"
        self.start()

    def start(self) -> None:
        log = Path(self._folder.name) / "log"
        with log.open("w") as output:
            command = [str(ROOT / "e2e" / "postgres"), self._folder.name, str(self.port)]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        while "ready to accept connections" not in log.read_text():
            assert self._process.poll() is None, log.read_text()
            time.sleep(0.05)

    def crash(self) -> None:
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def close(self) -> None:
        self.crash()
        self._folder.cleanup()
