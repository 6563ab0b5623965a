#include "hub/sign_in/cookies.h"

#include <fmt/format.h>

#include <ranges>

#include "common/runtime/joining.h"

namespace berth::sign_in {

std::string Cookie::value_in(const net::Headers& headers) const {
  // A proxy that speaks HTTP/2 to the browser may pass each cookie on in a header of its own.
  for (const auto& [header, text] : headers) {
    if (!net::equal_ignoring_case(header, "Cookie")) continue;
    for (const auto part : std::views::split(text, ';')) {
      const std::string pair = runtime::trimmed({part.begin(), part.end()});
      if (pair.starts_with(fmt::format("{}=", name))) return pair.substr(name.size() + 1);
    }
  }
  return "";
}

net::Headers::value_type Cookie::set_to(std::string_view value, Duration life) const {
  return {"Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; Secure; HttpOnly; SameSite={}", name, value,
                                    std::chrono::ceil<std::chrono::seconds>(life).count(), same_site)};
}

Result<> check_unforged(const net::Headers& headers, const std::string& origin) {
  // Forms, links and websockets cannot add a header. Other origins' scripts could only with a CORS answer, and the hub
  // gives none.
  if (net::header(headers, "Berth-Request").empty())
    return fail("a request with the session's cookie needs the header Berth-Request");
  const std::string_view from = net::header(headers, "Origin");
  if (from.empty() || from == origin) return {};
  return fail(fmt::format("the session's cookie is taken only from the dashboard at {}", origin));
}

}  // namespace berth::sign_in
