"""The OpenID Connect provider of e2e/provider, and people who sign in to a hub with it."""

from __future__ import annotations

import html
import http.client
import json
import os
import re
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from rig.paths import BERTHCTL, ROOT

SESSION_COOKIE = "__Host-berth-session"
CALLBACK = "/berth/v1/sign-in/callback"
#: What the dashboard's scripts send along with the cookie.
FROM_DASHBOARD = {"Berth-Request": "test"}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def data(self) -> Any:
        return json.loads(self.text)


def assert_breaks_off(stream: http.client.HTTPResponse) -> None:
    with stream:
        try:
            stream.read()
        except (http.client.IncompleteRead, ConnectionError):
            return
    raise AssertionError("the stream has come to its own end")


class Browser:
    """Keeps cookies, and follows no redirect unless it is told to."""

    def __init__(self, hub: str, *authorities: Path, token: str = "") -> None:
        self.hub, self.token = hub, token
        self.cookies: dict[str, dict[str, str]] = {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for path in authorities:
            self._tls.load_verify_locations(path)

    def open(self, method: str, address: str, body: str | None = None,
             headers: dict[str, str] | None = None) -> http.client.HTTPResponse:
        url = urlsplit(urljoin(self.hub, address))
        assert url.hostname == "127.0.0.1", address
        jar = self.cookies.setdefault(url.netloc, {})
        own = {"Cookie": "; ".join(f"{name}={value}" for name, value in jar.items())} if jar else {}
        connection = http.client.HTTPSConnection(url.netloc, context=self._tls, timeout=60)
        connection.request(method, url.path + (f"?{url.query}" if url.query else ""), body,
                           {"Connection": "close"} | own | (headers or {}))
        response = connection.getresponse()
        for line in response.headers.get_all("Set-Cookie", []):
            name, _, value = line.partition(";")[0].partition("=")
            jar[name] = value
        for name in [name for name, value in jar.items() if not value]:
            del jar[name]
        return response

    def send(self, method: str, address: str, body: str | None = None, headers: dict[str, str] | None = None) -> Answer:
        with self.open(method, address, body, headers) as response:
            return Answer(response.status, response.headers, response.read().decode())

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else FROM_DASHBOARD

    def call(self, path: str, body: object = None) -> Answer:
        """To the hub's API, as the dashboard or a program does."""
        headers = self.headers() | {"Content-Type": "application/json"}
        return self.send("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)

    def stream(self, path: str) -> http.client.HTTPResponse:
        response = self.open("GET", path, None, self.headers())
        assert response.status == 200, response.read()
        return response

    @property
    def session(self) -> str:
        return self.cookies.get(urlsplit(self.hub).netloc, {}).get(SESSION_COOKIE, "")

    def pass_provider(self, address: str, name: str) -> str:
        """Fills in the provider's forms. Gives the address to which it sends the browser back, if it does."""
        answer = self.send("GET", address)
        for _ in range(12):
            if "Location" in answer.headers:
                address = urljoin(address, answer.headers["Location"])
                if address.startswith(self.hub):
                    return address
                answer = self.send("GET", address)
            elif "<form" in answer.text and "op.deviceInputForm" not in answer.text:
                fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', answer.text)) | {"name": name}
                address = urljoin(address, html.unescape("".join(re.findall(r'action="([^"]+)"', answer.text))))
                answer = self.send("POST", address, urlencode(fields),
                                   {"Content-Type": "application/x-www-form-urlencoded"})
            else:
                return ""
        raise AssertionError(f"the provider goes round in circles at {address}")

    def begin(self) -> str:
        """Gives the provider's address for a new sign-in."""
        answer = self.send("GET", "/berth/v1/sign-in/start")
        assert answer.status == 303, answer.text
        return str(answer.headers["Location"])

    def sign_in(self, name: str) -> Answer:
        return self.send("GET", self.pass_provider(self.begin(), name))


class Terminal:
    """berthctl with a home folder of its own, and no other settings."""

    def __init__(self, folder: Path) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="home-", dir=folder))
        self.file = self.home / ".config/berth/login.json"
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.home)}

    def attempt(self, *words: str | Path, given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run([BERTHCTL, *words], input=given, env=self.variables, capture_output=True, text=True,
                              timeout=120)

    def berthctl(self, *words: str | Path, given: str = "") -> str:
        done = self.attempt(*words, given=given)
        assert done.returncode == 0, f"{words}: {done.stderr}"
        return done.stdout

    def log_in(self, browser: Browser, name: str, *flags: str | Path) -> subprocess.CompletedProcess[str]:
        with subprocess.Popen([BERTHCTL, "login", *flags], env=self.variables, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr
                prompt = process.stderr.readline()
                for address in re.findall(r"open (https://\S+) and confirm the code \S+", prompt):
                    browser.pass_provider(address, name)
                output, errors = process.communicate(timeout=60)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, output, prompt + errors)

    @property
    def token(self) -> str:
        return str(json.loads(self.file.read_text())["token"])


class Provider:
    def __init__(self, *hubs: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="berth-")
        self.folder = Path(self._folder.name)
        self.certificate = self.folder / "provider.crt"
        command = ["node", str(ROOT / "e2e/provider/server.mjs"), self._folder.name, *(hub + CALLBACK for hub in hubs)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        self.issuer = self._process.stdout.readline().strip()
        assert self.issuer.startswith("https://"), "the provider has not started"

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._folder.cleanup()

    def steer(self, **changes: object) -> Any:
        """server.mjs lists the settings."""
        return Browser(self.issuer, self.certificate).call("/control", changes).data

    def file_flags(self) -> list[str]:
        return [f"--oidc-ca-file={self.certificate}", f"--oidc-client-secret-file={self.folder / 'client.secret'}"]
