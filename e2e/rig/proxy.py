"""A proxy on loopback that speaks CONNECT and SOCKS 5. Whatever host it is asked for, it dials loopback."""

from __future__ import annotations

import base64
import contextlib
import select
import socket
import ssl
import threading

USER, PASSWORD = "ada", "p@ss"


class Proxy:
    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        #: The HOST:PORT of each tunnel that was opened.
        self.tunnels: list[str] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, scheme: str = "http", password: str = PASSWORD) -> str:
        return f"{scheme}://{USER}:{password.replace('@', '%40')}@{self.address}"

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with contextlib.suppress(OSError), self._tls.wrap_socket(near, server_side=True) if self._tls else near as near:
            is_socks = not self._tls and near.recv(1, socket.MSG_PEEK) == b"\5"
            if not (target := hear_socks(near) if is_socks else hear_connect(near)):
                return
            with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as far:
                self.tunnels.append(target)
                near.sendall(b"\5\0\0\1" + bytes(6) if is_socks else b"HTTP/1.1 200 Connection established\r\n\r\n")
                pump(near, far)


def hear_connect(client: socket.socket) -> str:
    with client.makefile("rb") as lines:
        head = [line.decode().strip() for line in iter(lambda: lines.readline() or b"\r\n", b"\r\n")]
    if f"Proxy-Authorization: Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}" in head:
        return head[0].split()[1]
    client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
    return ""


def hear_socks(client: socket.socket) -> str:
    def take(count: int) -> bytes:
        return client.recv(count, socket.MSG_WAITALL)

    def counted() -> str:
        return take(take(1)[0]).decode()

    take(take(2)[1])
    client.sendall(b"\5\2")
    take(1)
    is_known = (counted(), counted()) == (USER, PASSWORD)
    client.sendall(b"\1\0" if is_known else b"\1\1")
    if not is_known:
        return ""
    host = counted() if take(4)[3] == 3 else socket.inet_ntoa(take(4))
    return f"{host}:{int.from_bytes(take(2), 'big')}"


def pump(near: socket.socket, far: socket.socket) -> None:
    """Both ways in one thread, since a TLS socket cannot be shared. A read takes a whole record of it."""
    while True:
        for source in select.select([near, far], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (far if source is near else near).sendall(data)
