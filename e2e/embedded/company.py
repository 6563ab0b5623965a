"""An embedded hub whose users sign in with a provider, and two teams that each have a namespace."""

from __future__ import annotations

import json
from contextlib import ExitStack, closing
from pathlib import Path

from rig.local_fleet import LocalFleet
from rig.paths import EXAMPLES
from rig.ports import free_address
from rig.provider import Browser, Provider, Terminal

ACCOUNTS = {"ann": {"groups": ["research"]}, "bob": {"groups": ["speech"]}}
SPEECH = [
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "speech"}},
    {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "main", "namespace": "speech"},
     "spec": {"clusterQueue": "research"}},
]


class Company:
    def __init__(self, cleanup: ExitStack) -> None:
        address = free_address()
        self.url = f"https://{address}"
        self.provider = cleanup.enter_context(closing(Provider(self.url)))
        self.provider.steer(accounts=ACCOUNTS)
        self.flags = [f"--external-url={self.url}", f"--oidc-issuer={self.provider.issuer}", "--oidc-client-id=berth",
                      *self.provider.file_flags()]
        self.fleet = cleanup.enter_context(closing(LocalFleet(address=address)))
        self.ca_file = Path(self.fleet.variables["BERTH_CA_FILE"])
        self.fleet.berthctl("apply", "-f", EXAMPLES / "manager.yaml", "-f", "-", given="".join(map(json.dumps, SPEECH)))
        for team in ("research", "speech"):
            self.fleet.berthctl("role", "grant", "user", f"--group=oidc:{team}", "-n", team)
        self.restart()

    def restart(self, *more_flags: str) -> None:
        """With these flags in place of the usual ones of the same names. One without a value is left out."""
        flags = {flag.partition("=")[0]: flag for flag in (*self.flags, *more_flags)}
        self.fleet.hub.process.kill()
        self.fleet.hub.process.wait()
        starts = self.fleet.hub.log().count('"listening"')
        self.fleet.hub.start(*(flag for flag in flags.values() if not flag.endswith("=")))
        self.fleet.hub.await_log('"listening"', starts + 1)

    def browser(self, name: str = "", token: str = "") -> Browser:
        browser = Browser(self.url, self.ca_file, self.provider.certificate, token=token)
        if name:
            answer = browser.sign_in(name)
            assert answer.status == 303, answer.text
        return browser

    def terminal(self, name: str) -> Terminal:
        terminal = Terminal(self.fleet.folder)
        done = terminal.log_in(self.browser(), name, f"--hub={self.url}", f"--ca-file={self.ca_file}")
        assert done.returncode == 0, done.stderr
        return terminal
