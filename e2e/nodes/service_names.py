"""Stands in for a cluster's DNS, as far as the pods of headless Services go."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .cluster import Cluster
from .waiting import CommandFailed


def records(cluster: Cluster) -> str:
    """As in Kubernetes, each ready endpoint with a hostname is HOSTNAME.SERVICE.NAMESPACE.svc."""
    lines = []
    for each in cluster.items("endpointslices", "--all-namespaces", "--selector=service.kubernetes.io/headless"):
        domain = f"{each['metadata']['labels']['kubernetes.io/service-name']}.{each['metadata']['namespace']}"
        lines += [f"{endpoint['addresses'][0]} {endpoint['hostname']}.{domain}.svc.cluster.local\n"
                  for endpoint in each.get("endpoints") or []
                  if endpoint["conditions"].get("ready") and "hostname" in endpoint]
    return "".join(lines)


@contextmanager
def service_names(cluster: Cluster) -> Iterator[None]:
    """Meanwhile the lan's DNS has that cluster's names."""
    file = cluster.disk("lan") / "names" / cluster.name
    is_over = threading.Event()

    def follow() -> None:
        while not is_over.wait(0.5):
            with suppress(CommandFailed):
                file.write_text(records(cluster))

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
        file.write_text("")
