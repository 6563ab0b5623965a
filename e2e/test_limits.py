"""What a real hub answers past its limits, and that it serves on. docs/limits.md lists them."""

import http.client
import json
import re
import ssl
import unittest
from contextlib import closing
from pathlib import Path

from local_fleet import Fleet, eventually

FLAVORS = "/apis/kueue.x-k8s.io/v1beta2/resourceflavors"


class Limits(unittest.TestCase):
    def start(self, *flags):
        self.fleet = Fleet(*flags)
        self.addCleanup(self.fleet.close)

    def ask(self, method, body=None, token=None, **headers):
        tls = ssl.create_default_context(cafile=self.fleet.variables["BERTH_CA_FILE"])
        headers["Authorization"] = "Bearer " + (token or self.fleet.variables["BERTH_TOKEN"])
        with closing(http.client.HTTPSConnection(self.fleet.address, context=tls, timeout=60)) as connection:
            connection.request(method, FLAVORS, body, headers)
            answer = connection.getresponse()
            return f"{answer.status} {answer.getheader('Retry-After', '-')} {answer.read().decode()}"

    def test_sizes_and_nesting(self):
        self.start()
        large = {"metadata": {"name": "a"}, "spec": {"nodeLabels": {f"k{n}": "v" * 60 for n in range(50_000)}}}
        self.assertRegex(self.ask("POST", **{"Content-Length": str(1 << 40)}), "^413 .*over 8388608 bytes")
        self.assertRegex(self.ask("POST", json.dumps(large)), "^413 ")
        self.assertRegex(self.ask("POST", "[" * 1_000_000), "^400 .*nested")
        self.assertRegex(self.ask("GET", Padding="x" * 70_000), "^431 .*over 65536 bytes")
        self.assertRegex(self.ask("GET", Padding="x" * 60_000), "^200 ")

    def test_a_token_past_its_rate_waits_alone_and_berthctl_keeps_trying(self):
        self.start("--max-request-rate=2")
        refusal = eventually("a request is refused", lambda: re.match("429.*", self.ask("GET")))
        self.assertRegex(refusal[0], "^429 1 .*over the limit of 2 requests a second for one token")
        self.assertRegex(self.ask("GET", token="another"), "^401 ")
        # These take more rounds than berthctl gives a request that gets nowhere.
        flavors = [
            {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": f"f{n}"}}
            for n in range(22)
        ]
        flavors[-1]["spec"] = {"nodeLables": {}}
        complaint = self.fleet.refusal("apply", "-f", "-", given="".join(map(json.dumps, flavors)))
        self.assertIn('did you mean "nodeLabels"', complaint)
        self.assertNotIn("over the limit", complaint)

    def test_the_hub_raises_its_limit_on_open_files(self):
        self.start()
        hub = self.fleet.hub
        hub.stop()
        hub.prefix = ["prlimit", "--nofile=100:1000"]
        hub.start()
        self.assertRegex(Path(f"/proc/{hub.process.pid}/limits").read_text(), r"Max open files +1000 +1000")
