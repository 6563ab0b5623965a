"""The programs' versions, and what they say about bad flags."""

import re

from rig.local_fleet import run
from rig.paths import BIN, EXAMPLES


def test_each_program_tells_its_version():
    for program in {"berth-hub", "berth-agent", "berthctl"} | {path.name for path in BIN.glob("berth-*")}:
        assert re.search(rf"^{program} \d+\.\d+\.\d+\n$", run(program, "--version").stdout)


def test_bad_flags_and_files_are_named(folder):
    config = folder / "config.yaml"
    config.write_text("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nmultiKeue: {}\n")
    (folder / "tls.yaml").write_text("tls: {cipherSuites: [TLS_ROT13]}")
    local = (f"--data-dir={folder / 'data'}", "--health-address=127.0.0.1:0")
    hub = ("berth-hub", "--home=embedded", "--listen=127.0.0.1:0", *local)
    agent = ("berth-agent", "--backend=process", *local)
    for command, message in (
        (("berth-hub", "--home=cloud"), '"cloud" is not one of kubernetes, embedded'),
        (("berth-hub", "--home=embedded"), "--data-dir is required"),
        (("berth-hub", *local), "/no/such/kubeconfig"),
        ((*hub, "--max-jobs=0"), "--max-jobs must be a whole number from 1"),
        ((*hub, "--colour"), 'unknown argument "--colour"'),
        ((*hub, "--advertise=nowhere"), "--advertise"),
        ((*hub, f"--config={config}"), "config.yaml:3: multiKeue"),
        ((*hub, f"--config={folder / 'tls.yaml'}"), 'tls.yaml: tls.cipherSuites: "TLS_ROT13"'),
        ((*hub, "--feature-gates=Nope=true"), "Nope"),
        ((*hub, f"--tls-dir={folder}"), "tls.crt"),
        ((*hub, f"--trust-agent-ca={config}"), "config.yaml"),
        (("berth-agent", "--backend=process"), "needs --data-dir"),
        ((*agent, "--allow-kind=Job"), "batch/job"),
        ((*agent, f"--manifests={EXAMPLES / 'jobs.yaml'}"), "jobs.yaml:3: --manifests takes namespaces and queues"),
        (("berthctl",), "subcommand"),
        (("berthctl", "gte"), 'unknown argument "gte"'),
        (("berthctl", "get", "jobs"), "BERTH_HUB"),
        (("berthctl", "demo", f"--examples={folder}"), "manager.yaml"),
    ):
        done = run(*command)
        assert done.returncode in (1, 2)
        assert message in done.stderr
