# shellcheck shell=bash
# Installing what ./dev needs, on Debian and Ubuntu. Sourced by it.

kube_folder=${XDG_CACHE_HOME:-$HOME/.cache}/berth/kube
kubernetes_version=1.34.3
etcd_version=3.6.5
helm_version=3.19.0
actionlint_version=1.7.7

die() {
  echo "dev: $*" >&2
  exit 1
}

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@"; }

update_package_lists() {
  [[ -n ${has_package_lists:-} ]] || apt_get update
  has_package_lists=yes
}

need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: this is not Debian or Ubuntu, so these are taken to be installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  update_package_lists
  apt_get install --no-install-recommends "${missing[@]}"
}

need_build_packages() {
  need_packages clang-19 cmake ninja-build ccache mold python3 libssl-dev libsqlite3-dev libyaml-dev libfmt-dev \
    libcli11-dev nlohmann-json3-dev libgtest-dev libgmock-dev librapidcheck-dev libprotozero-dev \
    libsimdjson-dev liblz4-dev libmimalloc-dev libpq-dev zlib1g-dev rapidjson-dev libutfcpp-dev libcctz-dev tzdata
  need_packages libcjose-dev libmd-dev
  # Node.js often comes from elsewhere, with npm inside and in conflict with Debian's.
  [[ -z $(missing_programs node npm) ]] || need_packages nodejs npm
  # Debian 12's default Boost is too old, and later releases have a newer one by default.
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    need_packages libboost1.81-dev libboost-url1.81-dev
  else
    need_packages libboost-dev libboost-url-dev
  fi
}

# The tests start servers of their own. Left to itself, Debian's package would create a cluster and start it.
need_postgresql() {
  if ! command -v apt-get >/dev/null || is_installed postgresql; then return; fi
  local setting=/etc/postgresql-common/createcluster.d/berth.conf
  as_root mkdir -p "${setting%/*}"
  echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
  need_packages postgresql
  as_root rm "$setting"
}

# Sets python to an interpreter that has the tests' modules. Debian's are for its own, which need not be first on PATH.
need_pytest() {
  need_packages python3-pytest python3-pytest-xdist python3-jsonschema python3-yaml
  python=python3
  python3 -c 'import jsonschema, pytest, xdist, yaml' 2>/dev/null || python=/usr/bin/python3
}

exec_pytest() { PYTHONDONTWRITEBYTECODE=1 exec "$python" -m pytest "$@"; }

# The dashboard's linters and browser driver. The build installs its own, smaller set in the build folder.
need_dashboard_tools() {
  [[ hub/dashboard/node_modules/.package-lock.json -nt hub/dashboard/package-lock.json ]] ||
    (cd hub/dashboard && npm ci --include=dev --loglevel=error)
}

# The OpenID Connect provider with which the tests sign in.
need_provider() {
  need_packages openssl
  [[ e2e/provider/node_modules/.package-lock.json -nt e2e/provider/package-lock.json ]] ||
    (cd e2e/provider && npm ci --loglevel=error)
}

need_browser() {
  [[ -n ${CHROMIUM:-} ]] || command -v chromium >/dev/null || need_packages chromium
  [[ -n ${FIREFOX:-} ]] || command -v firefox-esr >/dev/null || command -v firefox >/dev/null ||
    need_packages firefox-esr
}

# Only unpacked, since installing Debian's package would also start a Prometheus server.
need_promtool() {
  local folder=${kube_folder%/*}/prometheus
  export PATH=$PATH:$folder/usr/bin
  command -v promtool >/dev/null && return
  command -v apt-get >/dev/null || die "promtool is not on PATH"
  update_package_lists
  # Later releases give it a package of its own.
  local package=prometheus
  [[ -z $(apt-cache madison promtool) ]] || package=promtool
  mkdir -p "$folder"
  (cd "$folder" && apt-get --quiet download "$package" && dpkg-deb --extract ./*.deb . && rm ./*.deb)
}

# download URL CHECKSUMS_URL FILE
download() {
  curl --fail --location --silent --show-error --output "$3" "$1" || die "cannot download $1"
  curl --fail --location --silent --show-error "$2" | grep "^$(sha256sum "$3" | cut -d' ' -f1)" >/dev/null ||
    die "$1 does not have the checksum that $2 gives"
}

architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

download_from_maker() {
  local program=$1 architecture url file
  architecture=$(architecture)
  file=$(mktemp)
  mkdir -p "$kube_folder/bin"
  case $program in
    etcd)
      url=https://github.com/etcd-io/etcd/releases/download/v$etcd_version
      download "$url/etcd-v$etcd_version-linux-$architecture.tar.gz" "$url/SHA256SUMS" "$file"
      tar -xzf "$file" -C "$kube_folder/bin" --strip-components=1 "etcd-v$etcd_version-linux-$architecture/etcd"
      ;;
    helm)
      url=https://get.helm.sh/helm-v$helm_version-linux-$architecture.tar.gz
      download "$url" "$url.sha256sum" "$file"
      tar -xzf "$file" -C "$kube_folder/bin" --strip-components=1 "linux-$architecture/helm"
      ;;
    *)
      url=https://dl.k8s.io/release/v$kubernetes_version/bin/linux/$architecture/$program
      download "$url" "$url.sha256" "$file"
      install -m 755 "$file" "$kube_folder/bin/$program"
      ;;
  esac
  rm "$file"
}

need_actionlint() {
  local folder=${kube_folder%/*}/actionlint url=https://github.com/rhysd/actionlint/releases/download/v$actionlint_version
  export PATH=$PATH:$folder/bin
  command -v actionlint >/dev/null && return
  command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge actionlint && return
  need_packages curl ca-certificates
  mkdir -p "$folder/bin"
  download "$url/actionlint_${actionlint_version}_linux_$(architecture).tar.gz" \
    "$url/actionlint_${actionlint_version}_checksums.txt" "$folder/archive"
  tar -xzf "$folder/archive" -C "$folder/bin" actionlint
}

missing_programs() {
  local program
  for program in "$@"; do command -v "$program" >/dev/null || echo "$program"; done
}

# Puts those programs on PATH: from KUBEBUILDER_ASSETS or PATH, else from conda-forge, else from their makers.
# Those that were installed here go before PATH's, as their versions match each other.
need_kube_programs() {
  export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$kube_folder/bin:$PATH
  [[ -n $(missing_programs "$@") ]] || return 0
  if command -v micromamba >/dev/null && [[ ! -d $kube_folder ]]; then
    micromamba create --yes --quiet --prefix "$kube_folder" --channel conda-forge \
      "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version" kubernetes-helm etcd ||
      echo "dev: micromamba could not install the Kubernetes programs; trying their makers' downloads" >&2
  fi
  local program
  for program in $(missing_programs "$@"); do
    need_packages curl ca-certificates
    download_from_maker "$program"
  done
}

need_sanitizers() { need_packages libclang-rt-19-dev llvm-19; }

need_packaging_tools() {
  need_packages dpkg-dev file
  need_kube_programs helm
}

need_real_nodes() {
  # shellcheck source=e2e/nodes/install.sh
  source e2e/nodes/install.sh
  need_node_tools
}

need_embedded_tools() {
  need_pytest
  need_packages openssl
  need_provider
  need_postgresql
  need_promtool
  need_kube_programs kubectl helm
}

need_fleet_tools() {
  need_pytest
  need_packages openssl
  need_provider
  need_dashboard_tools
  need_browser
  need_postgresql
  need_kube_programs etcd kube-apiserver kube-controller-manager kube-scheduler kubectl helm
}
