#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/net/address/url.h"
#include "common/net/tls/tls.h"

namespace berth::net {

/// A server that opens tunnels to others. It resolves their names, and TLS stays end to end.
struct Proxy {
  enum class Scheme { http, socks5 };

  Scheme scheme = Scheme::http;
  Address address;
  std::string user;
  std::string password;
  /// Set if the proxy itself is spoken to in TLS. The system's authorities must then vouch for it.
  Tls tls;
};

/// Takes `[SCHEME://][USER[:PASSWORD]@]HOST[:PORT]`. An error never quotes the text, which may hold a password.
[[nodiscard]] Result<Proxy> parse_proxy(std::string_view text);

/// Whether `server` is on loopback, or in a list such as NO_PROXY, which is read as Go programs read it.
[[nodiscard]] bool is_exempt_from_proxy(const Address& server, std::string_view no_proxy);

/// By HTTPS_PROXY and NO_PROXY, or else by the same in lower case. None if `server` is to be dialled directly.
[[nodiscard]] Result<std::optional<Proxy>> proxy_from_environment(const Address& server);

/// For messages: " through the proxy HOST:PORT", or nothing.
[[nodiscard]] std::string through(const std::optional<Proxy>& proxy);

}  // namespace berth::net
