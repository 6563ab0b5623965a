#pragma once

#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/base/time.h"
#include "common/net/http.h"

namespace berth::sign_in {

/// With this prefix, a browser takes a cookie only from the very host that it goes back to, and only over TLS.
struct Cookie {
  std::string_view name;
  std::string_view same_site;

  /// Empty if the request has none.
  [[nodiscard]] std::string value_in(const net::Headers& headers) const;
  /// The header that sets it, out of scripts' reach. Without a life it is removed.
  [[nodiscard]] net::Headers::value_type set_to(std::string_view value, Duration life) const;
};

inline constexpr Cookie session_cookie{"__Host-berth-session", "Strict"};
/// It must come along when the provider sends the browser back.
inline constexpr Cookie flow_cookie{"__Host-berth-sign-in", "Lax"};

/// Fails unless a script of the page at that origin has made the request.
[[nodiscard]] Result<> check_unforged(const net::Headers& headers, const std::string& origin);

}  // namespace berth::sign_in
