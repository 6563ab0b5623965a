#include "common/net/url.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace berth::net {
namespace {

template <class Number>
bool parse_whole(std::string_view text, Number& number, int base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end();
}

}  // namespace

std::string Address::str() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Result<Address> parse_address(std::string_view text) {
  const auto invalid = [&](std::string_view why) { return fail(fmt::format("invalid address \"{}\": {}", text, why)); };
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) return invalid("expected host:port");
  Address address{std::string(text.substr(0, colon))};
  if (!parse_whole(text.substr(colon + 1), address.port, 10)) return invalid("the port must be from 0 to 65535");
  if (address.host.starts_with('[') && address.host.ends_with(']')) {
    address.host = address.host.substr(1, address.host.size() - 2);
    if (!is_ip_address(address.host)) return invalid("expected an IPv6 address between the brackets");
  } else if (!address.host.empty() && !is_host_name(address.host)) {
    return invalid("the host is neither a DNS name nor an IP address");
  }
  return address;
}

Result<Url> parse_url(std::string_view text) {
  const auto invalid = [&](std::string_view why) { return fail(fmt::format("invalid URL \"{}\": {}", text, why)); };
  // These would end the target, or the line, of a request.
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c == 0x7F; }))
    return fail("invalid URL: it must not hold spaces or control characters");
  const std::size_t separator = text.find("://");
  const std::string_view scheme = text.substr(0, separator);
  const bool is_secure = scheme == "https" || scheme == "wss";
  if (separator == std::string_view::npos || (!is_secure && scheme != "http" && scheme != "ws")) {
    return invalid("it must begin with https:// or http://");
  }
  std::string_view rest = text.substr(separator + 3);
  rest = rest.substr(0, rest.find('#'));
  const std::size_t end = std::min(rest.find_first_of("/?"), rest.size());
  std::string authority(rest.substr(0, end));
  if (authority.contains('@')) return fail("invalid URL: it must not hold a user name or password");
  if (!authority.contains(':') || authority.ends_with(']')) authority += is_secure ? ":443" : ":80";
  Result<Address> address = parse_address(authority);
  if (!address) return invalid(address.error().message);
  if (address->host.empty()) return invalid("it has no host");
  std::string target(rest.substr(end));
  if (target.starts_with('?')) target.insert(0, "/");
  return Url{is_secure, std::move(*address), std::move(target)};
}

bool is_ip_address(const std::string& text) {
  in6_addr parsed{};
  return inet_pton(AF_INET, text.c_str(), &parsed) == 1 || inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

bool is_host_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  });
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("-._~").contains(c)) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

Result<std::string> unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      if (i + 2 >= text.size() || !parse_whole(text.substr(i + 1, 2), byte, 16)) {
        return fail(fmt::format("invalid URL escape \"{}\"", text.substr(i, 3)));
      }
      i += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

Result<Query> parse_query(std::string_view text) {
  Query query;
  while (!text.empty()) {
    std::string pair(text.substr(0, text.find('&')));
    text.remove_prefix(std::min(pair.size() + 1, text.size()));
    if (pair.empty()) continue;
    std::ranges::replace(pair, '+', ' ');
    const std::size_t equals = pair.find('=');
    Result<std::string> key = unescape(pair.substr(0, equals));
    Result<std::string> value = unescape(equals == std::string::npos ? "" : pair.substr(equals + 1));
    if (!key || !value) return std::unexpected(key ? value.error() : key.error());
    query.emplace(std::move(*key), std::move(*value));
  }
  return query;
}

std::string with_query(std::string path, const Query& query) {
  for (const auto& [key, value] : query) {
    if (!value.empty()) path += fmt::format("{}{}={}", path.contains('?') ? '&' : '?', escape(key), escape(value));
  }
  return path;
}

}  // namespace berth::net
