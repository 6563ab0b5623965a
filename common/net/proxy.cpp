#include "common/net/proxy.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/system/files.h"

namespace berth::net {
namespace {

/// SOCKS gives each a single byte for its length.
constexpr std::size_t longest_socks_credential = 255;

std::string folded(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (std::isspace(c) == 0) result += static_cast<char>(std::tolower(c));
  }
  return result;
}

/// 4 or 16 of them; none if this is no IP address. An IPv4 address counts as one in either notation.
std::string bytes_of(const std::string& address) {
  std::string bytes(sizeof(in6_addr), '\0');
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return bytes.substr(0, 4);
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) != 1) return "";
  return bytes.starts_with(std::string(10, '\0') + "\xff\xff") ? bytes.substr(12) : bytes;
}

bool is_in_network(const std::string& ip, const std::string& network, std::string_view prefix_length) {
  std::size_t bits = 0;
  const auto [end, error] = std::from_chars(prefix_length.begin(), prefix_length.end(), bits);
  if (error != std::errc() || end != prefix_length.end()) return false;
  if (ip.empty() || ip.size() != network.size() || bits > 8 * ip.size()) return false;
  const std::size_t whole = bits / 8;
  if (ip.compare(0, whole, network, 0, whole) != 0) return false;
  return bits % 8 == 0 || static_cast<unsigned char>(ip[whole] ^ network[whole]) >> (8 - bits % 8) == 0;
}

bool matches(std::string entry, const std::string& host, std::uint16_t port) {
  if (entry == "*") return true;
  const std::string ip = bytes_of(host);
  if (const std::size_t slash = entry.find('/'); slash != std::string::npos)
    return is_in_network(ip, bytes_of(entry.substr(0, slash)), std::string_view(entry).substr(slash + 1));
  if (entry.starts_with("*.")) entry.erase(0, 1);
  if (const Result<Address> with_port = parse_address(entry)) {
    if (with_port->port != port) return false;
    entry = with_port->host;
  }
  if (entry.empty()) return false;
  if (!ip.empty()) return ip == bytes_of(entry);
  return entry.starts_with('.') ? host.ends_with(entry) : host == entry || host.ends_with('.' + entry);
}

/// The name of the one that is set.
const char* either(const char* upper, const char* lower) { return system::environment(upper).empty() ? lower : upper; }

}  // namespace

Result<Proxy> parse_proxy(std::string_view text) {
  const auto malformed = fail("expected http://[USER:PASSWORD@]HOST[:PORT], with special characters percent-encoded");
  Proxy proxy;
  if (const std::size_t separator = text.find("://"); separator != std::string_view::npos) {
    const std::string scheme = folded(text.substr(0, separator));
    if (scheme == "socks5" || scheme == "socks5h") {
      proxy.scheme = Proxy::Scheme::socks5;
    } else if (scheme == "https") {
      Result<Tls> tls = TlsContext::for_client({});
      if (!tls) return std::unexpected(tls.error());
      proxy.tls = std::move(*tls);
    } else if (scheme != "http") {
      return fail("the proxy must be an http://, https:// or socks5:// one");
    }
    text.remove_prefix(separator + 3);
  }
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(text.find(':'), at);
    Result<std::string> user = unescape(text.substr(0, colon));
    Result<std::string> password = unescape(colon == at ? "" : text.substr(colon + 1, at - colon - 1));
    if (!user || !password) return malformed;
    proxy.user = std::move(*user);
    proxy.password = std::move(*password);
    text.remove_prefix(at + 1);
  }
  const bool is_socks = proxy.scheme == Proxy::Scheme::socks5;
  if (is_socks && std::max(proxy.user.size(), proxy.password.size()) > longest_socks_credential)
    return fail(fmt::format("SOCKS takes a user name and a password of at most {} bytes", longest_socks_credential));
  std::string authority(text.substr(0, text.find('/')));
  if (!authority.contains(':') || authority.ends_with(']'))
    authority += is_socks ? ":1080" : proxy.tls ? ":443" : ":80";
  Result<Address> address = parse_address(authority);
  if (!address || address->host.empty() || address->port == 0) return malformed;
  proxy.address = std::move(*address);
  return proxy;
}

bool is_exempt_from_proxy(const Address& server, std::string_view no_proxy) {
  const std::string host = folded(server.host);
  const std::string list = fmt::format("127.0.0.0/8,::1,{},", folded(no_proxy));
  for (std::size_t start = 0; start < list.size(); start = list.find(',', start) + 1) {
    if (matches(list.substr(start, list.find(',', start) - start), host, server.port)) return true;
  }
  return host == "localhost";
}

Result<std::optional<Proxy>> proxy_from_environment(const Address& server) {
  const char* variable = either("HTTPS_PROXY", "https_proxy");
  std::string text = system::environment(variable);
  // A Secret that was made from a file often ends in a newline.
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  if (text.empty() || is_exempt_from_proxy(server, system::environment(either("NO_PROXY", "no_proxy"))))
    return std::nullopt;
  Result<Proxy> proxy = parse_proxy(text);
  if (!proxy) return fail(fmt::format("{}: {}", variable, proxy.error().message));
  return std::move(*proxy);
}

std::string through(const std::optional<Proxy>& proxy) {
  return proxy ? " through the proxy " + proxy->address.str() : "";
}

}  // namespace berth::net
