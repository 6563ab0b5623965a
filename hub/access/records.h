#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/net/tls/crypto.h"
#include "common/system/event_loop.h"

/// Who may use the hub, apart from those that a cluster's API server vouches for.
namespace berth::access {

/// Named values of the hub's database. An empty one is erased.
using Values = std::map<std::string, std::string>;
/// `done`, which may be null, runs once the values are durable.
using Save = std::function<void(Values, system::Task done)>;

/// Begins each token and session that the hub issues, and no other bearer token.
inline constexpr std::string_view secret_prefix = "berth.";

/// Of roles, and of tokens, and again of the revoked ones of each. One team's admin must not fill the hub's memory.
inline constexpr std::ptrdiff_t most_per_namespace = 1000;

[[nodiscard]] inline std::string new_secret() {
  return std::string(secret_prefix) + net::to_base64url(net::random_bytes(32));
}

/// All that is stored of a secret.
[[nodiscard]] inline std::string digest_of(std::string_view secret) { return net::to_hex(net::sha256(secret)); }

}  // namespace berth::access
