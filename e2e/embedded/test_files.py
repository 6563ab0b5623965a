"""Every command that reads files gives the clean file's result for the same file as people save it."""

import functools
import json
import re
import socket
import subprocess

import yaml

from rig.paths import BIN, EXAMPLES

OBJECTS = [one for name in ("manager", "jobs") for one in yaml.safe_load_all((EXAMPLES / f"{name}.yaml").read_text())]
CLEAN = yaml.safe_dump_all(OBJECTS)
CONFIGURATION = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration",
                 "resources": {"excludeResourcePrefixes": ["cpu"]}}


def as_kubectl_prints(item):
    item = json.loads(json.dumps(item))
    item["metadata"] |= {"uid": f"uid-{item['kind']}-{item['metadata']['name']}", "resourceVersion": "7",
                         "generation": 1, "creationTimestamp": "2025-01-31T09:00:00Z",
                         "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {".": {}}}}]}
    if item["kind"] == "Job":
        labels = {"batch.kubernetes.io/controller-uid": item["metadata"]["uid"]}
        item["spec"]["selector"] = {"matchLabels": labels}
        item["spec"]["template"].setdefault("metadata", {}).setdefault("labels", {}).update(labels)
    return item | {"status": {"conditions": []}}


def spellings(objects):
    """The content of one file, by what sets it apart."""
    text = yaml.safe_dump_all(objects)
    as_list = {"apiVersion": "v1", "kind": "List", "items": objects}
    as_json = json.dumps(as_list, indent="\t")
    return {
        "CRLF": text.replace("\n", "\r\n").encode(),
        "BOM": text.encode("utf-8-sig"),
        "joined files with BOMs": b"---\n".join(yaml.safe_dump(one).encode("utf-8-sig") for one in objects),
        "UTF-16": text.replace("\n", "\r\n").encode("utf-16"),
        "UTF-16, big-endian": ("\ufeff" + text).encode("utf-16-be"),
        "comments and empty documents": f"# é\n---\n---\n{text}--- # end\n\n...\n".encode(),
        "merge keys": "---\n".join(f"<<: [&a {json.dumps(one)}, *a]\n" for one in objects).encode(),
        "List": yaml.safe_dump(as_list).encode(),
        "JSON": as_json.encode(),
        "JSON in UTF-16": "\r\n".join(json.dumps(one, indent="\t") for one in objects).encode("utf-16"),
    }


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def berthctl(*words, code=0, env=None, **how):
    done = subprocess.run([BIN / "berthctl", *words], env=env or {}, capture_output=True, timeout=120, **how)
    assert done.returncode == code, done.stderr
    return (done.stderr if code else done.stdout).decode()


def ways_to_give(folder, objects):
    """Pairs of a path, and standard input."""
    for name, content in spellings(objects).items():
        yield write(folder, f"{name}.yaml", content), b""
    yield "-", yaml.safe_dump_all(objects).encode("utf-16")
    for number, one in enumerate(objects):
        write(folder, f"folder/{number:02}.{('yaml', 'YML', 'json')[number % 3]}", json.dumps(one))
    for stray in ("README.md", "._00.yaml", "old.yaml/a.yaml"):
        write(folder, f"folder/{stray}", b"\0\5[")
    yield folder / "folder", b""


def manifests(folder):
    yield from ways_to_give(folder, OBJECTS)
    yield "-", spellings([as_kubectl_prints(one) for one in OBJECTS])["List"]


def test_simulate_and_inspect(folder):
    for command in ("simulate", "inspect"):
        want = berthctl(command, write(folder, "clean.yaml", CLEAN))
        assert "train" in want
        for path, given in manifests(folder):
            assert berthctl(command, path, input=given) == want


def test_apply_and_delete(start_fleet, folder):
    as_admin = functools.partial(berthctl, env=start_fleet(has_queues=False).variables)
    as_admin("apply", "-f", write(folder, "clean.yaml", CLEAN))
    for path, given in manifests(folder):
        assert as_admin("apply", "-f", path, input=given).count(" unchanged") == len(OBJECTS)
    misspelt = CLEAN.replace("restartPolicy:", "restartPolicy: Never\n      nodeselector:")
    refusal = as_admin("apply", "-f", "-", input=misspelt.encode(), code=1)
    assert re.search(r'(?s)stdin:\d+: \S+nodeselector: .* "nodeSelector".*Nothing was applied', refusal)
    assert as_admin("delete", "-f", folder / "UTF-16.yaml").count(" deleted") == len(OBJECTS)


def test_config(folder):
    jobs = write(folder, "clean.yaml", CLEAN)
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"config.yaml": yaml.safe_dump(CONFIGURATION)}}
    for command in ("simulate", "inspect"):
        want = berthctl(command, jobs, "--config", write(folder, "config.yaml", yaml.safe_dump(CONFIGURATION)))
        assert want != berthctl(command, jobs)
        for path, given in (*ways_to_give(folder, [CONFIGURATION]), ("-", yaml.safe_dump(config_map).encode())):
            assert berthctl(command, jobs, f"--config={path}", input=given) == want
        assert "name one" in berthctl(command, jobs, "--config", EXAMPLES, code=1)
        another_kind = yaml.safe_dump(OBJECTS[0]).encode()
        assert "Configuration" in berthctl(command, jobs, "--config", "-", code=1, input=another_kind)


def test_the_programs_read_their_configuration_likewise(folder):
    for program in ("berth-hub", "berth-agent"):
        for path, given in ways_to_give(folder, [CONFIGURATION | {"multiKeue": {}}]):
            command = [BIN / program, f"--config={path}", f"--data-dir={folder / 'data'}",
                       "--home=embedded" if program == "berth-hub" else "--backend=process",
                       "--health-address=127.0.0.1:0"]
            done = subprocess.run(command, input=given, env={}, capture_output=True, timeout=60)
            assert re.search(r":\d+: multiKeue: unknown field; did you mean", done.stderr.decode())


def test_a_kubeconfig(folder):
    kubeconfig = {"apiVersion": "v1", "kind": "Config", "current-context": "a",
                  "contexts": [{"name": "a", "context": {"cluster": "départ"}}]}
    for name, content in spellings([kubeconfig]).items():
        refusal = berthctl("get", "jobs", "--kubeconfig", write(folder, "config", content), code=1)
        assert 'there is no cluster "départ"' in refusal


def test_standard_input_may_be_a_socket():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(CLEAN.encode())
        ours.shutdown(socket.SHUT_WR)
        assert "train" in berthctl("inspect", "-", stdin=theirs)


def test_a_fault_has_its_file_line_field_and_value(folder):
    cases = (
        ("ClusterQueue", "spec", {"cohortNmae": "a"}, 'spec.cohortNmae: unknown field; did you mean "cohortName"'),
        ("ClusterQueue", "spec", {"queueingStrategy": "strictfifo"}, '"strictfifo"; did you mean "StrictFIFO"'),
        ("Job", "spec", {"paralelism": 2}, 'spec.paralelism: unknown field; did you mean "parallelism"'),
        ("Job", "spec", {"parallelism": -27}, "-27"),
        ("Job", "spec.template.spec", {"overhead": {"memory": "8GB"}},
         '"8GB" is not a quantity: did you mean 8G or 8Gi'),
        ("Job", "metadata", {"lables": "a"}, 'metadata.lables: unknown field; did you mean "labels"'),
    )
    for kind, steps, change, message in cases:
        objects = json.loads(json.dumps(OBJECTS))
        place = next(one for one in objects if one["kind"] == kind)
        for step in steps.split("."):
            place = place[step]
        place.update(change)
        word = "8GB" if "overhead" in change else "-27" if "parallelism" in change else next(iter(change))
        for text in (yaml.safe_dump_all(objects), json.dumps({"kind": "List", "items": objects}, indent=2)):
            line = text[:text.index(word)].count("\n") + 1
            for command in ("simulate", "inspect"):
                refusal = berthctl(command, write(folder, "bad.yaml", text.encode("utf-16")), code=1)
                assert f"bad.yaml:{line}: " in refusal
                assert message in refusal


def test_a_file_past_the_limit_is_not_read(folder):
    with write(folder, "vast.yaml", "").open("wb") as file:
        file.truncate(2 << 30)
    assert "over 1073741824 bytes" in berthctl("inspect", folder / "vast.yaml", code=1)
