#include "common/net/http.h"

#include <algorithm>
#include <cctype>

namespace berth::net {

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::string_view header(const Headers& headers, std::string_view name) {
  const auto found =
      std::ranges::find_if(headers, [&](const auto& one) { return equal_ignoring_case(one.first, name); });
  return found == headers.end() ? std::string_view() : found->second;
}

std::string_view bearer_token(const Headers& headers) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = header(headers, "Authorization");
  return equal_ignoring_case(value.substr(0, scheme.size()), scheme) ? value.substr(scheme.size()) : "";
}

Response text_response(int status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

Response json_response(int status, std::string json) {
  return {status, {{"Content-Type", "application/json"}}, std::move(json)};
}

std::string format_headers(const Headers& headers) {
  constexpr std::string_view transport[] = {"Host", "Content-Length", "Transfer-Encoding", "Connection"};
  std::string text;
  for (const auto& [name, value] : headers) {
    if (std::ranges::any_of(transport, [&](std::string_view own) { return equal_ignoring_case(own, name); })) continue;
    const auto start = static_cast<std::ptrdiff_t>(text.size());
    text.append(name).append(": ").append(value);
    std::replace_if(text.begin() + start, text.end(), [](unsigned char c) { return c < ' '; }, ' ');
    text += "\r\n";
  }
  return text;
}

}  // namespace berth::net
