"""An agent and berthctl that reach the hub only through a proxy, by a name that only the proxy knows."""

import ssl
import subprocess
import unittest

from local_fleet import EXAMPLES, NAMESPACE, Fleet, eventually, run
from proxy import Proxy


class BehindAProxy(unittest.TestCase):
    def setUp(self):
        self.proxy = Proxy()
        self.addCleanup(self.proxy.close)
        self.fleet = Fleet("--advertise=hub.test:8443")
        self.addCleanup(self.fleet.close)
        self.fleet.berthctl("apply", "-f", EXAMPLES / "manager.yaml")
        self.hub = self.fleet.address.replace("127.0.0.1", "hub.test")

    def agent(self, **variables):
        return self.fleet.agent("us-east", self.fleet.token("us-east"), self.hub, variables)

    def get_queues(self, hub, **variables):
        return run("berthctl", "get", "clusterqueues", "--hub", hub, variables=self.fleet.variables | variables)

    def test_an_agent_joins_runs_a_job_and_sends_its_logs(self):
        self.agent(HTTPS_PROXY=self.proxy.url(), NO_PROXY=".example,10.0.0.0/8")
        self.fleet.await_link("us-east", "True")
        self.fleet.submit("talker", "echo hello; until [ -e go ]; do sleep 0.05; done")
        before = len(self.proxy.tunnels)
        logs = ("berthctl", "logs", "talker", "-n", NAMESPACE)
        eventually("the logs come", lambda: run(*logs, variables=self.fleet.variables).stdout == "hello\n")
        self.assertGreater(len(self.proxy.tunnels), before)
        self.assertEqual(set(self.proxy.tunnels), {self.hub})
        (self.fleet.folder / "go").touch()
        self.assertEqual(self.fleet.result("talker"), "Complete")

    def test_a_proxy_that_speaks_tls_must_be_trusted(self):
        key, certificate = self.fleet.folder / "proxy.key", self.fleet.folder / "proxy.crt"
        names = ("-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1")
        files = ("-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate)
        subprocess.run(["openssl", "req", "-x509", *names, *files], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        proxy = Proxy(tls)
        self.addCleanup(proxy.close)
        refused = self.get_queues(self.hub, HTTPS_PROXY=proxy.url("https"))
        self.assertIn("the proxy's certificate is not trusted", refused.stderr)
        self.agent(HTTPS_PROXY=proxy.url("https"), SSL_CERT_FILE=str(certificate))
        self.fleet.submit("large", "true #" + "x" * 100_000)
        self.assertEqual(self.fleet.result("large"), "Complete")
        self.assertEqual(set(proxy.tunnels), {self.hub})

    def test_an_agent_logs_a_refusal_without_the_password(self):
        agent = self.agent(https_proxy=self.proxy.url(password="mistaken"))
        agent.await_log(f"through the proxy {self.proxy.address}: the proxy refused with HTTP 407")
        self.assertNotIn("mistaken", agent.log())

    def test_berthctl_goes_through_either_kind_but_not_to_loopback(self):
        for scheme in ("http", "socks5"):
            done = self.get_queues(self.hub, https_proxy=self.proxy.url(scheme))
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertEqual(set(self.proxy.tunnels), {self.hub})
            self.proxy.tunnels.clear()
        self.assertEqual(self.get_queues(self.fleet.address, HTTPS_PROXY=self.proxy.url()).returncode, 0)
        self.assertEqual(self.proxy.tunnels, [])

    def test_a_proxy_that_cannot_be_used_is_refused_at_the_start(self):
        agent = ("--backend=process", f"--data-dir={self.fleet.folder / 'a'}", f"--hub={self.hub}")
        unfit = {"HTTPS_PROXY": f"ftp://{self.proxy.address}"}
        for done in (self.get_queues(self.hub, **unfit), run("berth-agent", *agent, variables=unfit)):
            self.assertNotEqual(done.returncode, 0)
            self.assertIn("HTTPS_PROXY: the proxy must be an http://, https:// or socks5:// one", done.stderr)
