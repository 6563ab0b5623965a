"""Every route of the hub against every role. Both homes are held to this one table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jsonschema  # type: ignore[import]

from rig.paths import ROOT
from rig.provider import Browser

#: From the least rights to the most. The first three have no role in the team's namespace; `neighbour` is the admin of
#: another. `auditor` is a viewer of all namespaces, and `owner` has every right.
CALLERS = ("anonymous", "stranger", "neighbour", "auditor", "viewer", "user", "admin", "owner")
ANYBODY = frozenset(CALLERS)
KNOWN = ANYBODY - {"anonymous"}
OWNER = frozenset({"owner"})
ADMINS = OWNER | {"admin"}
USERS = ADMINS | {"user"}
READERS = USERS | {"viewer", "auditor"}
FLEET_READERS = OWNER | {"auditor"}

JOB = "/berth/v1/namespaces/{namespace}/jobs/{name}"
WEBSOCKET = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13",
             "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}


@dataclass
class Case:
    """A request that those callers may make, and the status that they then get."""

    allowed: frozenset[str]
    status: int = 200
    query: str = ""
    body: Any = None


def cases(namespace: str) -> dict[str, list[Case]]:
    """The job waits in its queue. Requests that would spoil the next ones name something that is not there."""
    scoped = [Case(KNOWN), Case(READERS, query=f"namespace={namespace}")]
    binding = {"role": "viewer", "group": "oidc:nobody"}

    def by_reach(status: int, **body: object) -> list[Case]:
        return [Case(ADMINS, status, body=body | {"namespace": namespace}),
                Case(OWNER, status, body=body | {"namespace": ""})]

    return {
        "/berth/v1/whoami": [Case(KNOWN)],
        "/berth/v1/openapi.json": [Case(KNOWN)],
        "/berth/v1/jobs": scoped,
        "/berth/v1/changes": scoped,
        "/berth/v1/usage": scoped,
        "/berth/v1/budgets": scoped,
        "/berth/v1/prices": scoped,
        "/berth/v1/namespaces/{namespace}/priorities": [Case(READERS)],
        "/berth/v1/queues": scoped,
        JOB: [Case(READERS)],
        f"{JOB}/why": [Case(READERS)],
        f"{JOB}/manifests": [Case(READERS)],
        f"{JOB}/logs": [Case(READERS, 409)],
        f"{JOB}/exec": [Case(USERS, 409, "command=%5B%22true%22%5D")],
        f"{JOB}/portforward": [Case(USERS, 409, "port=80")],
        f"{JOB}/copy": [Case(USERS, 409, "from=/etc")],
        f"{JOB}/stop": [Case(USERS)],
        f"{JOB}/resume": [Case(USERS)],
        f"{JOB}/priority": [Case(USERS, 422, body={"priorityClass": "missing"}), Case(ADMINS, body={"value": 1})],
        "/berth/v1/namespaces/{namespace}/gpu-models": [Case(READERS)],
        "/berth/v1/restored-jobs/resume": [Case(OWNER, 409)],
        "/berth/v1/clusters": [Case(FLEET_READERS)],
        "/berth/v1/clusters/{name}/nodes": [Case(FLEET_READERS, 404)],
        "/berth/v1/clusters/{name}/maintenance": [Case(OWNER, 404, body={"action": "cordon"})],
        "/berth/v1/calendar": [Case(FLEET_READERS)],
        "/berth/v1/queues/{name}/stop-policy": [Case(OWNER, 404, body={"stopPolicy": "Hold"})],
        "/berth/v1/trends": [Case(FLEET_READERS)],
        "/berth/v1/actions": [Case(FLEET_READERS)],
        "/berth/v1/snapshot": [Case(FLEET_READERS)],
        "/berth/v1/doctor": [Case(FLEET_READERS)],
        "/berth/v1/backup": [Case(OWNER)],
        "/berth/v1/restore": [Case(OWNER, 409, "upload=missing")],
        "/berth/v1/join-tokens": [Case(OWNER, 400, body={"cluster": "missing", "ttl": "0s"})],
        "/berth/v1/ca/finish-rotation": [Case(OWNER, 409)],
        "/berth/v1/ca/rotate": [Case(OWNER)],
        "/berth/v1/sign-in": [Case(ANYBODY)],
        "/berth/v1/sign-in/start": [Case(ANYBODY, 303)],
        "/berth/v1/sign-in/callback": [Case(ANYBODY, 401, "code=a&state=b")],
        "/berth/v1/sign-in/device": [Case(ANYBODY)],
        "/berth/v1/sign-in/device/token": [Case(ANYBODY, 400)],
        "/berth/v1/sessions/revoke": [Case(OWNER, 404, body={"user": "oidc:nobody"})],
        "/berth/v1/roles": [Case(KNOWN)],
        "/berth/v1/roles/grant": by_reach(200, **binding),
        "/berth/v1/roles/revoke": by_reach(404, **binding | {"role": "user"}),
        "/berth/v1/tokens": [Case(KNOWN)],
        "/berth/v1/tokens/create": by_reach(200, name="of-CALLER", role="admin"),
        "/berth/v1/tokens/revoke": by_reach(200, name="of-CALLER"),
        # No user's credential counts at the agents' routes.
        "/berth/v1/join": [Case(ANYBODY, 401)],
        "/berth/v1/renew": [Case(ANYBODY, 400)],
        "/berth/v1/sign-out": [Case(ANYBODY)],
    }


def object_cases(namespace: str, job: str) -> Iterator[tuple[str, str, frozenset[str]]]:
    """A method and a path, and who is not refused. Writes are dry runs."""
    kueue = "/apis/kueue.x-k8s.io/v1beta2"
    for group, plural, name, writers in (("/apis/batch/v1", "jobs", job, USERS), (kueue, "workloads", "x", ADMINS),
                                         (kueue, "localqueues", "x", ADMINS), ("/api/v1", "events", "x", OWNER),
                                         ("/apis/berth.dev/v1", "notificationrules", "x", USERS)):
        collection = f"{group}/namespaces/{namespace}/{plural}"
        for path in (collection, f"{collection}?watch=true", f"{collection}/{name}"):
            yield "GET", path, READERS
        yield "GET", f"{group}/{plural}", FLEET_READERS
        yield "POST", f"{collection}?dryRun=All", writers
        for method in ("PUT", "PATCH", "DELETE"):
            yield method, f"{collection}/{name}?dryRun=All", writers
        if plural != "events":
            yield "PATCH", f"{collection}/{name}/status?dryRun=All", OWNER
    for collection in (f"{kueue}/clusterqueues", f"{kueue}/multikueueclusters", f"{kueue}/workloadpriorityclasses",
                       "/api/v1/namespaces", "/apis/berth.dev/v1/budgets", "/apis/berth.dev/v1/pricelists",
                       "/apis/berth.dev/v1/notificationdestinations"):
        yield "GET", collection, FLEET_READERS
        yield "POST", f"{collection}?dryRun=All", OWNER
        for method in ("PUT", "PATCH", "DELETE"):
            yield method, f"{collection}/{namespace}?dryRun=All", OWNER
    yield "POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", OWNER
    yield "GET", "/metrics", FLEET_READERS


def served_paths() -> set[str]:
    """As the sources spell them, but for the agents' websockets, which go by certificates."""
    folders = ("hub/rest", "hub/access", "hub/sign_in")
    files = [ROOT / "common/runtime/joining.h", *(path for one in folders for path in (ROOT / one).glob("*.[ch]*"))]
    return {found for path in files if not path.name.endswith("_test.cpp")
            for found in re.findall(r'"(/berth/v1/[^"]+)"', path.read_text())}


def faults(callers: dict[str, Browser], namespace: str, job: str, is_embedded: bool) -> Iterator[str]:
    """It leaves the CA in rotation, and everybody signed out."""
    assert tuple(callers) == CALLERS
    document = callers["owner"].call("/berth/v1/openapi.json").data
    table = cases(namespace)
    assert set(table) == set(document["paths"]) | served_paths(), "each route needs a row in this table"

    def refusal(caller: str) -> int:
        return 401 if caller == "anonymous" else 403

    for method, path, allowed in object_cases(namespace, job):
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        for caller, browser in callers.items():
            body = None if method in ("GET", "DELETE") else "{}"
            with browser.open(method, path, body, browser.headers() | {"Content-Type": media}) as response:
                is_let_in = response.status not in (401, 403) and response.status < 500
                if not (is_let_in if caller in allowed else response.status == refusal(caller)):
                    yield f"{method} {path}: {caller} gets {response.status}"

    for pattern, rows in table.items():
        item = document["paths"].get(pattern, {"post": {"responses": {}}})
        [method] = set(item) - {"parameters"}
        responses = item[method]["responses"]
        is_absent = not is_embedded and "embedded" in item[method].get("tags", [])
        path = pattern.format(namespace=namespace, name=job if pattern.startswith(JOB) else "missing")
        for case, (caller, browser) in ((case, pair) for case in rows for pair in callers.items()):
            body = json.dumps(case.body or {}).replace("CALLER", caller) if method == "post" else None
            wanted = case.status if caller in case.allowed else refusal(caller)
            wanted = 404 if is_absent and caller in KNOWN else wanted
            headers = browser.headers() | (WEBSOCKET if "101" in responses else {})
            with browser.open(method.upper(), f"{path}?{case.query}", body, headers) as response:
                if response.status != wanted:
                    detail = response.read(300) if response.status >= 400 else b""
                    yield f"{pattern} {case.query}{body or ''}: {caller} gets {response.status} {detail!r}"
                elif wanted == 200 and "access" in item[method].get("tags", []):
                    schema = responses["200"]["content"]["application/json"]["schema"]
                    jsonschema.validate(json.load(response), schema | {"components": document["components"]})
                elif wanted == 200 and pattern == "/berth/v1/backup":
                    response.read()
