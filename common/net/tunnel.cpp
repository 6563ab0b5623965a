#include "common/net/tunnel.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>

#include "common/net/http_parser.h"
#include "common/net/tls/crypto.h"

namespace berth::net {
namespace {

constexpr std::uint32_t max_head_bytes = 16384;

/// From RFC 1928 and RFC 1929.
namespace socks {
constexpr char version = 5;
constexpr char sign_in_version = 1;
constexpr char anonymous = 0;
constexpr char by_password = 2;
constexpr char connect = 1;
constexpr char ipv4 = 1;
constexpr char name = 3;
constexpr char ipv6 = 4;
constexpr std::size_t longest_name = 255;
constexpr std::array refusals = {"it has failed",
                                 "its rules forbid it",
                                 "the network is unreachable",
                                 "the host is unreachable",
                                 "the server refused the connection",
                                 "the time ran out"};
}  // namespace socks

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

std::string socks_address(const Address& server) {
  const std::string port{static_cast<char>(server.port >> 8U), static_cast<char>(server.port)};
  std::string bytes(sizeof(in6_addr), '\0');
  if (inet_pton(AF_INET, server.host.c_str(), bytes.data()) == 1) return socks::ipv4 + bytes.substr(0, 4) + port;
  if (inet_pton(AF_INET6, server.host.c_str(), bytes.data()) == 1) return socks::ipv6 + bytes + port;
  return socks::name + counted(server.host) + port;
}

}  // namespace

std::string TunnelOpening::greeting() const {
  if (proxy_.scheme == Proxy::Scheme::socks5) {
    return socks::version + counted(proxy_.user.empty() ? std::string{socks::anonymous}
                                                        : std::string{socks::anonymous, socks::by_password});
  }
  Headers headers = {{"User-Agent", "berth"}};
  if (!proxy_.user.empty() || !proxy_.password.empty())
    headers.emplace_back("Proxy-Authorization", "Basic " + to_base64(proxy_.user + ':' + proxy_.password));
  return fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", server_.str(), format_headers(headers));
}

Result<std::string> TunnelOpening::hear(std::string_view bytes) {
  heard_ += bytes;
  if (heard_.size() > max_head_bytes && !heard_.contains("\r\n\r\n")) return fail("the proxy's answer has no end");
  return proxy_.scheme == Proxy::Scheme::http ? hear_http() : hear_socks();
}

Result<std::string> TunnelOpening::hear_http() {
  for (;;) {
    // A success has no body, whatever its headers say, and that of a refusal is a page for browsers.
    HttpParser parser(HttpParser::Expect::response_to_head, max_head_bytes);
    const Result<std::size_t> used = parser.feed(heard_);
    if (!used) return fail("the proxy's answer: " + used.error().message);
    if (!parser.message().has_head) return "";
    heard_.erase(0, *used);
    const int status = parser.message().status;
    if (status < 200) continue;
    if (status >= 300) return fail(fmt::format("the proxy refused with HTTP {} {}", status, reason_phrase(status)));
    stage_ = Stage::done;
    return "";
  }
}

Result<std::string> TunnelOpening::hear_socks() {
  if (heard_.size() < 2) return "";
  if (stage_ != Stage::signed_in && heard_[0] != socks::version) return fail("the proxy does not speak SOCKS 5");
  if (stage_ == Stage::requested) return hear_socks_verdict();
  const char answer = heard_[1];
  heard_.erase(0, 2);
  if (stage_ == Stage::greeted && answer == socks::by_password && !proxy_.user.empty()) {
    stage_ = Stage::signed_in;
    return socks::sign_in_version + counted(proxy_.user) + counted(proxy_.password);
  }
  if (answer != 0) {
    return fail(stage_ == Stage::signed_in ? "the proxy refused the user name and password"
                                           : "the proxy wants credentials that were not given");
  }
  if (server_.host.size() > socks::longest_name) return fail("the host's name is too long for SOCKS");
  stage_ = Stage::requested;
  return std::string{socks::version, socks::connect, 0} + socks_address(server_);
}

Result<std::string> TunnelOpening::hear_socks_verdict() {
  if (const std::size_t code = static_cast<unsigned char>(heard_[1]); code != 0) {
    return fail(code <= socks::refusals.size() ? fmt::format("the proxy refused: {}", socks::refusals.at(code - 1))
                                               : fmt::format("the proxy refused with SOCKS code {}", code));
  }
  // Four bytes, and then the address and port that the proxy has dialled from.
  if (heard_.size() < 5) return "";
  const std::size_t address_size = heard_[3] == socks::ipv4   ? sizeof(in_addr)
                                   : heard_[3] == socks::ipv6 ? sizeof(in6_addr)
                                                              : 1U + static_cast<unsigned char>(heard_[4]);
  if (heard_.size() >= 4 + address_size + 2) stage_ = Stage::done;
  return "";
}

}  // namespace berth::net
