#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace berth::net {

struct Address {
  /// A name or an IP address, without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// `host:port`, with brackets around an IPv6 address.
  [[nodiscard]] std::string str() const;
};

/// Takes `host:port`, `[::1]:port`, or `:port`, which gives an empty host.
[[nodiscard]] Result<Address> parse_address(std::string_view text);

struct Url {
  bool is_secure = false;
  Address address;
  /// The path and query as written. May be empty.
  std::string target;
};

/// Takes the schemes http, https, ws and wss.
[[nodiscard]] Result<Url> parse_url(std::string_view text);

/// Whether a server that is bound to this host listens on all addresses.
[[nodiscard]] inline bool is_every_interface(const std::string& host) {
  return host.empty() || host == "0.0.0.0" || host == "::";
}
[[nodiscard]] bool is_ip_address(const std::string& text);
[[nodiscard]] bool is_host_name(std::string_view text);

/// Makes `text` fit to be one segment of a path, or one key or value of a query.
[[nodiscard]] std::string escape(std::string_view text);
[[nodiscard]] Result<std::string> unescape(std::string_view text);

using Query = std::map<std::string, std::string, std::less<>>;
/// Takes what follows the `?`. Of a repeated key the first value counts.
[[nodiscard]] Result<Query> parse_query(std::string_view text);
/// `path` followed by those parameters that have a value.
[[nodiscard]] std::string with_query(std::string path, const Query& query);

}  // namespace berth::net
