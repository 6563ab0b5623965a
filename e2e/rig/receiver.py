"""A webhook's receiver on loopback, which keeps what it is sent and checks signatures as Standard Webhooks says."""

from __future__ import annotations

import base64
import hmac
import json
import secrets
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from rig.ports import free_port
from rig.waiting import eventually

Answer = tuple[int, dict[str, str]]


def new_key() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


@dataclass
class Post:
    path: str
    headers: dict[str, str]
    body: bytes
    #: By `time.monotonic`.
    at: float
    #: Zero until it is answered.
    status: int = 0

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def is_signed_with(self, key: str) -> bool:
        content = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + self.body
        digest = hmac.digest(base64.b64decode(key.removeprefix("whsec_")), content, "sha256")
        return f"v1,{base64.b64encode(digest).decode()}" in self.headers["webhook-signature"].split(" ")


class Receiver:
    """Its port refuses connections until `open`."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.key = new_key()
        self.posts: list[Post] = []
        self.answer: Callable[[Post], Answer] = lambda post: (200, {})
        self._tls: ssl.SSLContext | None = None
        self._server: ThreadingHTTPServer | None = None

    def use_tls(self, folder: Path) -> str:
        """Gives its certificate, which it has signed itself."""
        certificate, key = folder / "receiver.crt", folder / "receiver.key"
        subject = ["-subj", "/CN=receiver", "-addext", "subjectAltName=IP:127.0.0.1"]
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
        subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(certificate, key)
        self.url = f"https://127.0.0.1:{self.port}"
        return certificate.read_text()

    def open(self) -> None:
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                post = Post(self.path, headers, body, time.monotonic())
                receiver.posts.append(post)
                post.status, more = receiver.answer(post)
                self.send_response(post.status)
                for name, value in (more | {"Content-Length": "0"}).items():
                    self.send_header(name, value)
                self.end_headers()

            do_GET = do_POST

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def messages(self) -> list[Any]:
        """Those that it has taken, each ID once."""
        return list({post.headers["webhook-id"]: post.json for post in list(self.posts) if post.status == 200}.values())

    def events(self) -> list[tuple[str, str]]:
        """The type and the job's name."""
        return [(message["type"], job["name"]) for message in self.messages() for job in message["data"]["jobs"]]

    def await_event(self, kind: str, name: str) -> dict[str, str]:
        """Gives what is said of the job."""

        def find() -> dict[str, str] | None:
            jobs = (job for message in self.messages() if message["type"] == kind for job in message["data"]["jobs"])
            return next((job for job in jobs if job["name"] == name), None)

        return eventually(f"the receiver has {kind} of {name}", find, 90)
