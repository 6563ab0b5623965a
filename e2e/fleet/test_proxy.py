"""Proxies on the way to a real API server, and in the charts."""

from __future__ import annotations

import contextlib
import json

import pytest

from rig.commands import WITH_IMAGE, run
from rig.paths import BERTHCTL, CHARTS
from rig.proxy import Proxy
from rig.team import Team

pytestmark = pytest.mark.side_by_side


def test_a_kubeconfigs_proxy_leads_to_the_api_server(team: Team) -> None:
    manager = team.fleet.manager
    config = json.loads(manager.kubeconfig.read_text())
    path = manager.folder / f"{team.name}.kubeconfig"
    for scheme in ("http", "socks5"):
        with contextlib.closing(Proxy()) as proxy:
            config["clusters"][0]["cluster"]["proxy-url"] = proxy.url(scheme)
            path.write_text(json.dumps(config))
            assert "default" in run(manager, BERTHCTL, "get", "resourceflavors", "--kubeconfig", path)
            assert set(proxy.tunnels) == {f"127.0.0.1:{manager.port}"}, proxy.tunnels


def test_the_charts_pass_a_proxy_on(team: Team) -> None:
    def variables(chart: str, values: str) -> dict[str, object]:
        manager, template = team.fleet.manager, f"--show-only=templates/{chart.removeprefix('berth-')}.yaml"
        printed = run(manager, "helm", "template", CHARTS / chart, template, WITH_IMAGE, f"--set={values}")
        text = printed.partition("level=INFO")[0]
        only_env = "--output=jsonpath={.spec.template.spec.containers[0].env}"
        env = run(manager, "kubectl", "create", "--dry-run=server", only_env, "-f", "-", given=text)
        found = [one for one in json.loads(env) if "PROXY" in one["name"]]
        return {one["name"]: one.get("value") or one["valueFrom"]["secretKeyRef"] for one in found}

    assert variables("berth-agent", "") == {}
    assert variables("berth-agent", "proxy.secret=gate") == {"HTTPS_PROXY": {"name": "gate", "key": "url"}}
    assert variables("berth-hub", "proxy.url=http://gate.test:3128,proxy.noProxy={.test,10.0.0.0/8}") == {
        "HTTPS_PROXY": "http://gate.test:3128",
        "NO_PROXY": ".test,10.0.0.0/8",
    }
