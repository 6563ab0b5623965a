#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/json/json.h"
#include "common/net/address/url.h"
#include "common/net/proxy.h"
#include "common/net/tls/tls.h"
#include "common/system/process.h"

namespace berth::kube {

/// A program that prints an ExecCredential.
struct ExecPlugin {
  /// Its environment includes `KUBERNETES_EXEC_INFO`.
  system::Command command;
  std::string api_version;
  std::string install_hint;
  /// Never, IfAvailable or Always: whether it wants the user's terminal as its input. Empty counts as IfAvailable.
  std::string interactive_mode;
};

/// How to reach one API server, and as whom.
struct Config {
  /// Its target is a prefix of every path.
  net::Url server;
  net::ClientTls tls;
  std::string token;
  /// Read again from time to time. Takes precedence over `token`.
  std::string token_file;
  /// Used only if there is no token and no client certificate.
  std::optional<ExecPlugin> exec;
  /// The context's, or the pod's own.
  std::string namespace_ = "default";
  /// The kubeconfig's, or else the environment's. A pod reaches its own API server without one.
  std::optional<net::Proxy> proxy;
  /// Where the identity in `tls` came from, if both its parts are files. They are read again from time to time.
  std::string certificate_file;
  std::string key_file;
};

/// `paths` is a list like KUBECONFIG: the first file to define a name wins, and missing files are skipped unless all
/// are. An empty `context` means the current one. Settings that Berth cannot honour are refused, not ignored.
[[nodiscard]] Result<Config> load_kubeconfig(std::string_view paths, const std::string& context = "");

/// For a kubeconfig that somebody else supplied, as in a Secret: it may not name files, run programs or skip TLS
/// checks.
[[nodiscard]] Result<Config> parse_untrusted_kubeconfig(std::string_view text, const std::string& origin);

/// Ends the message of such a refusal.
inline constexpr std::string_view not_allowed_here = "is not allowed in a kubeconfig from this source";

/// From a kubeconfig's `cluster` that somebody else supplied, and the `exec` of a plugin that is trusted.
[[nodiscard]] Result<Config> config_with_plugin(const Json& cluster, const Json& exec, const std::string& origin);

[[nodiscard]] Result<Config> in_cluster_config(
    const std::string& account_folder = "/var/run/secrets/kubernetes.io/serviceaccount");

/// The first of: `kubeconfig` if not empty, KUBECONFIG, the pod's service account, and `~/.kube/config`.
[[nodiscard]] Result<Config> find_config(const std::string& kubeconfig, const std::string& context = "");

/// For a command line: lets the config's plugin, if it has one, show its login prompt and take as long as the user
/// does.
void let_plugin_prompt(Config& config);

}  // namespace berth::kube
