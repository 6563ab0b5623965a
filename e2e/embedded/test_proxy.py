"""An agent and berthctl that reach the hub only through a proxy, by a name that only the proxy knows."""

import ssl
import subprocess
from contextlib import closing

import pytest

from rig.local_fleet import NAMESPACE, eventually, run
from rig.proxy import Proxy


@pytest.fixture
def fleet(start_fleet):
    return start_fleet("--advertise=hub.test:8443")


@pytest.fixture
def proxy(cleanup):
    return cleanup.enter_context(closing(Proxy()))


def name_of(fleet):
    return fleet.address.replace("127.0.0.1", "hub.test")


def start_agent(fleet, **variables):
    return fleet.agent("us-east", fleet.token("us-east"), name_of(fleet), variables)


def get_queues(fleet, hub, **variables):
    return run("berthctl", "get", "clusterqueues", "--hub", hub, variables=fleet.variables | variables)


def test_an_agent_joins_runs_a_job_and_sends_its_logs(fleet, proxy):
    start_agent(fleet, HTTPS_PROXY=proxy.url(), NO_PROXY=".example,10.0.0.0/8")
    fleet.await_link("us-east", "True")
    fleet.submit("talker", "echo hello; until [ -e go ]; do sleep 0.05; done")
    before = len(proxy.tunnels)
    logs = ("berthctl", "logs", "talker", "-n", NAMESPACE)
    eventually("the logs come", lambda: run(*logs, variables=fleet.variables).stdout == "hello\n")
    assert len(proxy.tunnels) > before
    assert set(proxy.tunnels) == {name_of(fleet)}
    (fleet.folder / "go").touch()
    assert fleet.result("talker") == "Complete"


def test_a_proxy_that_speaks_tls_must_be_trusted(fleet, cleanup):
    key, certificate = fleet.folder / "proxy.key", fleet.folder / "proxy.crt"
    names = ("-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1")
    files = ("-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate)
    subprocess.run(["openssl", "req", "-x509", *names, *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    proxy = Proxy(tls)
    cleanup.callback(proxy.close)
    refused = get_queues(fleet, name_of(fleet), HTTPS_PROXY=proxy.url("https"))
    assert "the proxy's certificate is not trusted" in refused.stderr
    start_agent(fleet, HTTPS_PROXY=proxy.url("https"), SSL_CERT_FILE=str(certificate))
    fleet.submit("large", "true #" + "x" * 100_000)
    assert fleet.result("large") == "Complete"
    assert set(proxy.tunnels) == {name_of(fleet)}


def test_an_agent_logs_a_refusal_without_the_password(fleet, proxy):
    agent = start_agent(fleet, https_proxy=proxy.url(password="mistaken"))
    agent.await_log(f"through the proxy {proxy.address}: the proxy refused with HTTP 407")
    assert "mistaken" not in agent.log()


def test_berthctl_goes_through_either_kind_but_not_to_loopback(fleet, proxy):
    for scheme in ("http", "socks5"):
        done = get_queues(fleet, name_of(fleet), https_proxy=proxy.url(scheme))
        assert done.returncode == 0, done.stderr
        assert set(proxy.tunnels) == {name_of(fleet)}
        proxy.tunnels.clear()
    assert get_queues(fleet, fleet.address, HTTPS_PROXY=proxy.url()).returncode == 0
    assert proxy.tunnels == []


def test_a_proxy_that_cannot_be_used_is_refused_at_the_start(fleet, proxy):
    agent = ("--backend=process", f"--data-dir={fleet.folder / 'a'}", f"--hub={name_of(fleet)}")
    unfit = {"HTTPS_PROXY": f"ftp://{proxy.address}"}
    for done in (get_queues(fleet, name_of(fleet), **unfit), run("berth-agent", *agent, variables=unfit)):
        assert done.returncode != 0
        assert "HTTPS_PROXY: the proxy must be an http://, https:// or socks5:// one" in done.stderr
