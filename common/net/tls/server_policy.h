#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/error.h"

struct ssl_ctx_st;

namespace berth::net {

/// What a server accepts of TLS. An empty list leaves the choice to OpenSSL.
struct ServerPolicy {
  bool needs_tls_13 = false;
  /// For TLS 1.2, by their IANA names. Those of TLS 1.3 may be among them, and are always on.
  std::vector<std::string> cipher_suites;
  /// By their IANA numbers.
  std::vector<std::int32_t> curves;
};

/// For every server context that the process makes from now on. Call it before other threads make any.
[[nodiscard]] Result<> set_server_policy(const ServerPolicy& policy);
void apply_server_policy(ssl_ctx_st* context);

}  // namespace berth::net
