"""Ports on loopback for servers that start later, or more than once."""

from __future__ import annotations

import secrets
import socket

_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that no test in any process is given again while this process lives.

    It is below the ephemeral range, so that no outgoing connection takes it while its server is down.
    """
    while True:
        port, claim = 10000 + secrets.randbelow(20000), socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0berth-test-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port


def free_address() -> str:
    return f"127.0.0.1:{free_port()}"
