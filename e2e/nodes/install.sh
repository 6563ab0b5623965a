# shellcheck shell=bash
# Installing what the real nodes need. Sourced after .ci/install.sh.

# Whatever would start a service, such as containerd, goes into the nodes' own disk and not onto this machine.
# Without root the rig cannot run, so nothing is installed, and the tests say why they are skipped.
need_node_tools() {
  ((EUID == 0)) || return 0
  need_packages mmdebstrap iproute2 procps python3-pytest python3-kubernetes dpkg-dev file
  need_kube_programs etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubeadm kubectl helm
  "$(dirname "${BASH_SOURCE[0]}")/trees" >/dev/null
}
