"""A minimal Kubernetes API client: enough to drive and observe a cluster from outside."""

from __future__ import annotations

import http.client
import json
import re
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any

Object = dict[str, Any]

KUEUE = "kueue.x-k8s.io/v1beta2"
KUEUE_RESOURCES = (
    "admissionchecks clusterqueues cohorts localqueues multikueueclusters multikueueconfigs provisioningrequestconfigs "
    "resourceflavors topologies workloadpriorityclasses workloads"
).split()
API_VERSION = {  # any other kind is Kueue's
    **dict.fromkeys(["Event", "LimitRange", "Namespace", "Node", "Pod", "PodTemplate"], "v1"),
    **dict.fromkeys(["ConfigMap", "PersistentVolumeClaim", "Secret", "ServiceAccount"], "v1"),
    **dict.fromkeys(["Deployment", "StatefulSet"], "apps/v1"),
    **dict.fromkeys(["DeviceClass", "ResourceClaimTemplate"], "resource.k8s.io/v1"),
    **dict.fromkeys(["CapacityReservation", "NotificationDestination", "NotificationRule", "PriceList", "Budget"],
                    "berth.dev/v1"),
    "ClusterProfile": "multicluster.x-k8s.io/v1alpha1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Job": "batch/v1",
    "Lease": "coordination.k8s.io/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "ProvisioningRequest": "autoscaling.x-k8s.io/v1",
    "RuntimeClass": "node.k8s.io/v1",
    **dict.fromkeys(
        ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"], "admissionregistration.k8s.io/v1"
    ),
}


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body[:400]}")
        self.status = status
        self.body = body


def path_of(kind: str, namespace: str = "", name: str = "", api_version: str = "") -> str:
    version = api_version or API_VERSION.get(kind, KUEUE)
    parts = ["/apis" if "/" in version else "/api", version]
    if namespace:
        parts += ["namespaces", namespace]
    parts.append(re.sub("ys$", "ies", kind.lower() + ("es" if kind.endswith("s") else "s")))
    return "/".join(parts + ([name] if name else []))


def condition(obj: Object | None, kind: str) -> bool:
    conditions = (obj or {}).get("status", {}).get("conditions", [])
    return any(c["type"] == kind and c["status"] == "True" for c in conditions)


class Client:
    def __init__(self, port: int, token: str, ca_file: str) -> None:
        self._port, self._token = port, token
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._local = threading.local()

    def forget_connections(self) -> None:
        self._local = threading.local()

    def _connect(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)

    def request(
        self, method: str, path: str, body: Object | None = None, accept: str = "application/json", patch: str = "merge"
    ) -> Any:
        media = f"application/{patch}-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": media, "Accept": accept}
        if getattr(self._local, "used", 0) < time.monotonic() - 30:  # the server drops idle connections
            self._local.connection = self._connect(60)
        self._local.used = 0
        self._local.connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = self._local.connection.getresponse()
        text = reply.read().decode()
        self._local.used = time.monotonic()
        if reply.status >= 300:
            raise ApiError(reply.status, text)
        return json.loads(text) if text.startswith("{") else text

    def create(self, obj: Object) -> Object:
        namespace = obj["metadata"].get("namespace", "")
        return dict(self.request("POST", path_of(obj["kind"], namespace, api_version=obj["apiVersion"]), obj))

    def get(self, kind: str, name: str, namespace: str = "") -> Object | None:
        try:
            return dict(self.request("GET", path_of(kind, namespace, name)))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def items(self, kind: str, namespace: str = "") -> list[Object]:
        return list(self.request("GET", path_of(kind, namespace))["items"])

    def patch(self, kind: str, name: str, namespace: str, change: Object) -> None:
        self.request("PATCH", path_of(kind, namespace, name) + ("/status" if "status" in change else ""), change)

    def delete(self, kind: str, name: str, namespace: str = "") -> None:
        self.request("DELETE", path_of(kind, namespace, name), {"propagationPolicy": "Background"})

    def watch(self, kind: str, on_event: Callable[[str, Object], None]) -> None:
        """Feeds every change to on_event from a background thread, until the server goes away."""

        def follow() -> None:
            try:
                while True:  # a fresh watch replays the current state, so handlers are idempotent
                    connection = self._connect(None)
                    connection.request(
                        "GET", path_of(kind) + "?watch=true", headers={"Authorization": f"Bearer {self._token}"}
                    )
                    for line in connection.getresponse():
                        event = json.loads(line)
                        if event.get("type") in ("ADDED", "MODIFIED", "DELETED"):
                            on_event(event["type"], event["object"])
                    time.sleep(0.1)
            except (OSError, http.client.HTTPException, ValueError):
                return

        threading.Thread(target=follow, daemon=True).start()
