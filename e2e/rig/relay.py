"""A link that a test can cut or freeze."""

from __future__ import annotations

import contextlib
import socket
import threading

from rig.ports import free_port


class Relay:
    """Forwards a loopback port to another; cut, it closes connections; frozen, it holds their bytes."""

    def __init__(self, target: int) -> None:
        self.port, self._target, self._is_cut = free_port(), target, False
        self._open: list[socket.socket] = []
        self.flowing = threading.Event()
        self.flowing.set()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def set_cut(self, is_cut: bool) -> None:
        self._is_cut = is_cut
        while is_cut and self._open:
            with contextlib.suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while True:
            near, _ = self._listener.accept()
            far = socket.socket()
            if self._is_cut or far.connect_ex(("127.0.0.1", self._target)) != 0:
                near.close()
                far.close()
                continue
            for source, sink in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._open.append(source)
                threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                sink.sendall(data)
        self.flowing.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
