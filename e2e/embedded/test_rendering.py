"""What the charts render for the places where they are installed. No cluster is asked."""

import json
import subprocess

import pytest
import yaml

from rig.commands import WITH_IMAGE
from rig.paths import CHARTS

each_chart = pytest.mark.parametrize("chart", ["berth-hub", "berth-agent"])


def helm_template(chart, *flags):
    return subprocess.run(["helm", "template", "x", CHARTS / chart, *flags], capture_output=True, text=True)


def render(chart, *flags):
    """By kind and name."""
    done = helm_template(chart, WITH_IMAGE, "--set=crds.install=false", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(done.stdout) if one}


def pod_of(objects, name):
    return objects["Deployment", name]["spec"]["template"]["spec"]


def test_sign_in_and_the_ingress():
    values = "--set=oidc.issuer=https://login.example.com,oidc.clientID=berth,oidc.clientSecret=s,oidc.caConfigMap=c"
    for flag, why in ((values, "needs externalURL"), ("--set=ingress.enabled=true", "needs an externalURL")):
        assert why in helm_template("berth-hub", WITH_IMAGE, flag).stderr
    objects = render("berth-hub", values, "--set=externalURL=https://berth.example.com:444/,ingress.enabled=true")
    [hub] = pod_of(objects, "berth-hub")["containers"]
    flags = dict(flag.partition("=")[::2] for flag in hub["args"])
    assert flags["--oidc-groups-prefix"] == "oidc:" and "--oidc-impersonate" not in flags
    folders = {mount["mountPath"] for mount in hub["volumeMounts"]}
    assert {flags[f"--oidc-{name}-file"].rpartition("/")[0] for name in ("ca", "client-secret")} <= folders
    [rule] = objects["Ingress", "berth-hub"]["spec"]["rules"]
    service = objects["Service", rule["http"]["paths"][0]["backend"]["service"]["name"]]
    assert (rule["host"], service["spec"]["ports"][0]["targetPort"]) == ("berth.example.com", "agents")


@each_chart
def test_there_is_no_install_without_an_image(chart):
    done = helm_template(chart)
    assert done.returncode == 1 and "--set image.repository=" in done.stderr


@each_chart
def test_openshift_assigns_the_ids(chart):
    for flags, ids in (
        ([], {"runAsUser": 65532, "runAsGroup": 65532, "fsGroup": 65532}),
        (["--api-versions=security.openshift.io/v1"], {}),
        (["--set=podSecurityContext.runAsUser=7,podSecurityContext.fsGroup=null"],
         {"runAsUser": 7, "runAsGroup": 65532}),
    ):
        objects = render(chart, *flags)
        for name in (chart, f"{chart}-watchdog"):
            context = pod_of(objects, name)["securityContext"]
            assert context == ids | {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}


@each_chart
def test_aks_is_told_to_leave_the_selectors_and_gke_gets_its_quota(chart):
    objects = render(chart)
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        assert objects[kind, chart]["metadata"]["annotations"] == {"admissions.enforcer/disabled": "true"}
    quota = "ResourceQuota", f"{chart}-critical-pods"
    assert quota not in objects
    [scope] = render(chart, "--kube-version=1.33.5-gke.1080000")[quota]["spec"]["scopeSelector"]["matchExpressions"]
    assert scope["values"] == [pod_of(objects, chart)["priorityClassName"]] == ["system-cluster-critical"]


def test_only_a_pod_without_a_volume_rolls_and_leaves_a_silent_node():
    for chart, flags, strategy, seconds in (
        ("berth-agent", [], "RollingUpdate", [0, 0]),
        ("berth-agent", ["--set=config.leaderElection.leaderElect=false"], "Recreate", [0, 0]),
        ("berth-agent", ["--set=tolerations[0].key=node.kubernetes.io/not-ready"], "RollingUpdate", [None, 0]),
        ("berth-hub", [], "Recreate", []),
        ("berth-hub", ["--set=postgres.secret=db"], "RollingUpdate", [0, 0]),
        ("berth-hub", ["--set=postgres.secret=db,home=embedded"], "Recreate", []),
    ):
        objects = render(chart, *flags)
        assert objects["Deployment", chart]["spec"]["strategy"]["type"] == strategy, flags
        assert [one.get("tolerationSeconds") for one in pod_of(objects, chart).get("tolerations", [])] == seconds, flags


def test_an_embedded_hubs_memory_follows_max_jobs():
    for values, requests in (
        ("home=kubernetes", {"cpu": "100m", "memory": "256Mi"}),
        ("home=embedded", {"cpu": "100m", "memory": "888Mi"}),
        ("home=embedded,maxJobs=1000000", {"cpu": "100m", "memory": "2353Mi"}),
        ("home=embedded,resources.requests.memory=1Gi", {"cpu": "100m", "memory": "1Gi"}),
        ("home=embedded,resources.limits.memory=512Mi", {"cpu": "100m"}),
    ):
        [container] = pod_of(render("berth-hub", f"--set={values}"), "berth-hub")["containers"]
        assert container["resources"]["requests"] == requests, values


@each_chart
def test_the_alert_fires_when_the_pod_is_down_or_absent(chart, folder):
    rules = render(chart, "--set=monitoring.alerts=true")["PrometheusRule", chart]["spec"]
    (folder / "rules.yaml").write_text(json.dumps(rules))
    [rule] = [one for one in rules["groups"][0]["rules"] if one["alert"] == "BerthDown"]
    alert = {
        "exp_labels": {"severity": "critical", "job": chart},
        "exp_annotations": rule["annotations"] | {"summary": f"{chart} does not answer"},
    }
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": f'up{{job="{job}"}}', "values": f"{value}+0x10"}],
            "alert_rule_test": [{"eval_time": "8m", "alertname": "BerthDown", "exp_alerts": alerts}],
        }
        for job, value, alerts in ((chart, 1, []), (chart, 0, [alert]), ("another", 1, [alert]))
    ]
    (folder / "test.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": tests}))
    done = subprocess.run(["promtool", "test", "rules", "test.yaml"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
