#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/net/address/url.h"
#include "common/net/proxy.h"
#include "common/net/tls/tls.h"
#include "common/objects/home.h"
#include "common/runtime/vault.h"

namespace berth::agent {

/// Gets the agent what it needs to dial the hub, and keeps that fresh until it is destroyed.
class Identity {
 public:
  /// Called for the first certificate and for each new one, never inside the call that makes the identity.
  using OnTls = std::function<void(net::Tls)>;
  virtual ~Identity() = default;
};

/// `ca.crt`, `tls.crt` and `tls.key` from an outside issuer, read again every few seconds. Missing files are waited
/// for.
[[nodiscard]] std::unique_ptr<Identity> issued_identity(system::EventLoop& loop, std::string directory,
                                                        Identity::OnTls on_tls);

struct JoinSettings {
  net::Address hub;
  /// Read again every second, and waited for. If this is empty, `token` is used.
  std::string token_file;
  std::string token;
  /// The namespace whose UID tells this cluster from all others.
  std::string landmark_namespace = "kube-system";
  std::optional<net::Proxy> proxy;
};

/// Joins with a token and renews the certificate. A new token means joining again with a new key; until that succeeds,
/// the old identity stays in use. An identity that was stored on another cluster is never used.
[[nodiscard]] std::unique_ptr<Identity> joined_identity(system::EventLoop& loop, control::Home& home,
                                                        std::unique_ptr<runtime::Vault> vault, JoinSettings settings,
                                                        Identity::OnTls on_tls);

}  // namespace berth::agent
