"""Plays the part of a kubelet that an API server asks for containers' logs."""

from __future__ import annotations

import http.server
import ssl
import threading
import urllib.parse

from rig.cluster import Cluster
from rig.kube import Object, path_of


class LogNode:
    """A Node on loopback whose pods have written the lines that the test gives them."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self._name = cluster, name
        logs: dict[str, list[str]] = {}
        self._logs = logs

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                url = urllib.parse.urlparse(self.path)
                lines = logs[url.path.split("/")[3]]
                last = int(urllib.parse.parse_qs(url.query).get("tailLines", [str(len(lines))])[0])
                first = max(0, len(lines) - last)
                self.send_response(200)
                self.end_headers()
                self.wfile.write("".join(f"{line}\n" for line in lines[first:]).encode())

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.folder / "apiserver.crt", cluster.folder / "apiserver.key")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_address[1]}},
        }
        cluster.api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})

    def host(self, namespace: str, pod: str, lines: list[str]) -> None:
        self._logs[pod] = lines
        binding = {"metadata": {"name": pod}, "target": {"name": self._name}}
        self._cluster.api.request("POST", path_of("Pod", namespace, pod) + "/binding", binding)
        self.set_state(namespace, pod, {"running": {}})

    def set_state(self, namespace: str, pod: str, state: Object) -> None:
        status = {"name": "main", "state": state, "image": "busybox", "imageID": "", "ready": False, "restartCount": 0}
        self._cluster.api.patch("Pod", pod, namespace, {"status": {"containerStatuses": [status]}})
