"""berthctl behind an API server, which answers 404 for the hub's routes while the hub restarts."""

import json
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rig.local_fleet import NAMESPACE, eventually, run
from rig.paths import BERTHCTL

STATUS = {"kind": "Status", "code": 404, "message": "the server could not find the requested resource"}
# More than berthctl's tries for one request.
REFUSALS = 12


class Front(BaseHTTPRequestHandler):
    """Passes GETs on to the hub, unless its server has a `refusal`. A path's first part names the client."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        _, client, path = self.path.split("/", 2)
        if refusal := self.server.refusal:
            self.server.refused.append(client)
            self.send_response(404)
            self.send_header("Content-Length", str(len(refusal)))
            self.end_headers()
            self.wfile.write(refusal.encode())
            return
        with suppress(OSError), self.server.admin.open("/" + path) as answer:
            self.send_response(answer.status)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            while block := answer.read1():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(block), block))
            self.wfile.write(b"0\r\n\r\n")
            self.server.served.append(client)

    def log_message(self, *_):
        pass


@pytest.fixture
def front(admin, folder, cleanup):
    key, certificate = folder / "front.key", folder / "front.crt"
    subprocess.run(["openssl", "req", "-x509", "-subj", "/CN=front", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Front))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.admin, server.refusal, server.refused, server.served = admin, "", [], []
    server.flags = lambda client: [f"--hub=https://127.0.0.1:{server.server_port}/{client}", f"--ca-file={certificate}",
                                   "-n", NAMESPACE]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    return server


@pytest.mark.parametrize("refusal", ["404 page not found\n", json.dumps(STATUS)], ids=["text", "status"])
def test_waiting_goes_on_and_no_job_is_taken_for_missing(admin, fleet, front, refusal):
    admin.start("holder", 2)
    admin.submit("train", 2, script="echo trained")
    admin.await_phase("train", "Reserved")
    assert run("berthctl", "why", "typo", *front.flags("typo"), variables=fleet.variables).returncode == 3
    commands = {"one": ["wait", "train"], "many": ["wait", "--queue=main"], "logs": ["logs", "-f", "train"],
                "watch": ["why", "train", "--watch"]}
    waiters = {name: admin.background(BERTHCTL, *words, *front.flags(name)) for name, words in commands.items()}
    eventually("each has heard from the hub", lambda: set(commands) <= set(front.served))

    front.refusal = refusal
    assert run("berthctl", "why", "train", *front.flags("once"), variables=fleet.variables).returncode == 5
    eventually("each has tried on", lambda: all(front.refused.count(name) >= REFUSALS for name in commands))
    front.refusal = ""
    fleet.go()
    for name, last in {"one": "train: Succeeded", "many": "train: Succeeded", "logs": "trained"}.items():
        process, output = waiters[name]
        assert process.wait(60) == 0 and last in output(), output()
    eventually("the watch shows the end", lambda: "Succeeded" in waiters["watch"][1]())
