#include "common/net/address/url.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

namespace berth::net {
namespace {

namespace urls = boost::urls;

Result<std::string> decoded(std::string_view text, bool is_plus_a_space) {
  const auto encoded = urls::make_pct_string_view(text);
  if (!encoded) return fail(fmt::format("invalid URL escape in \"{:.100}\"", text));
  urls::encoding_opts options;
  options.space_as_plus = is_plus_a_space;
  return encoded->decode(options);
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
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
  if (error != std::errc() || end != text.end()) return invalid("the port must be from 0 to 65535");
  if (address.host.starts_with('[') && address.host.ends_with(']')) {
    address.host = address.host.substr(1, address.host.size() - 2);
    if (!is_ip_address(address.host)) return invalid("expected an IPv6 address between the brackets");
  } else if (!address.host.empty() && !is_host_name(address.host)) {
    return invalid("the host is neither a DNS name nor an IP address");
  }
  return address;
}

Result<Url> parse_url(std::string_view text) {
  // A URL that cannot be read may hold a password, so it is not quoted.
  const auto url = urls::parse_uri_reference(text);
  if (!url) return fail("invalid URL: it is malformed, or holds a space or another character that must be escaped");
  if (url->has_userinfo()) return fail("invalid URL: it must not hold a user name or password");
  const auto invalid = [&](std::string_view why) { return fail(fmt::format("invalid URL \"{}\": {}", text, why)); };
  const bool is_secure = url->scheme() == "https" || url->scheme() == "wss";
  if (!url->has_authority() || (!is_secure && url->scheme() != "http" && url->scheme() != "ws"))
    return invalid("it must begin with https:// or http://");
  const std::string port = url->has_port() ? std::string(url->port()) : is_secure ? "443" : "80";
  Result<Address> address = parse_address(std::string(url->encoded_host()) + ':' + port);
  if (!address) return invalid(address.error().message);
  if (address->host.empty()) return invalid("it has no host");
  std::string target(url->encoded_path());
  if (!target.empty() && !target.starts_with('/')) return invalid("only a port or a path may follow the host");
  if (url->has_query()) target += (target.empty() ? "/?" : "?") + std::string(url->encoded_query());
  return Url{is_secure, std::move(*address), std::move(target)};
}

bool is_ip_address(const std::string& text) {
  return urls::parse_ipv4_address(text).has_value() || urls::parse_ipv6_address(text).has_value();
}

bool is_host_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  });
}

std::string escape(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

Result<std::string> unescape(std::string_view text) { return decoded(text, false); }

Result<Query> parse_query(std::string_view text) {
  // The library's own parser of queries refuses brackets and quotes, which clients of Kubernetes send as they are.
  Query query;
  for (const auto part : std::views::split(text, '&')) {
    const std::string_view pair(part.begin(), part.end());
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    Result<std::string> key = decoded(pair.substr(0, equals), true);
    Result<std::string> value = decoded(equals == std::string_view::npos ? "" : pair.substr(equals + 1), true);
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
