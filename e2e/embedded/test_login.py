"""A kubeconfig whose exec plugin asks the user to log in."""

import json
import os
import subprocess

from rig.local_fleet import run
from rig.paths import BERTHCTL

#: As a device-code login does, it prompts on standard error. With a terminal it asks for the token.
PLUGIN = r"""
echo "To sign in, enter the code 1234" >&2
case $KUBERNETES_EXEC_INFO in *'"interactive":true'*) read -r TOKEN ;; esac
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$TOKEN"
"""


def kubeconfig(fleet, mode, token):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", PLUGIN],
        "env": [{"name": "TOKEN", "value": token}],
        "interactiveMode": mode,
    }
    cluster = {"server": fleet.variables["BERTH_HUB"], "certificate-authority": fleet.variables["BERTH_CA_FILE"]}
    config = {
        "current-context": "berth",
        "clusters": [{"name": "berth", "cluster": cluster}],
        "users": [{"name": "user", "user": {"exec": plugin}}],
        "contexts": [{"name": "berth", "context": {"cluster": "berth", "user": "user"}}],
    }
    (path := fleet.folder / "kubeconfig").write_text(json.dumps(config))
    return {"KUBECONFIG": str(path), "PATH": os.environ["PATH"]}


def test_the_prompt_is_shown_once_and_piped_input_stays_the_commands(fleet):
    variables = kubeconfig(fleet, "IfAvailable", fleet.variables["BERTH_TOKEN"])
    namespace = json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "piped"}})
    done = run("berthctl", "apply", "-f", "-", given=namespace, variables=variables)
    assert (done.returncode, done.stderr) == (0, "To sign in, enter the code 1234\n") and "piped created" in done.stdout


def test_the_plugin_reads_the_terminal(fleet):
    variables = kubeconfig(fleet, "Always", "")
    assert "is not a user's terminal" in run("berthctl", "queues", variables=variables).stderr
    keyboard, terminal = os.openpty()
    os.write(keyboard, fleet.variables["BERTH_TOKEN"].encode() + b"\n")
    # Only the process group in the foreground of its terminal may read it.
    command = ["setsid", "--ctty", "--wait", BERTHCTL, "queues"]
    done = subprocess.run(command, stdin=terminal, env=variables, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0 and "research" in done.stdout, done.stderr
