#include "common/runtime/joining.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/json/json.h"
#include "common/net/tls/crypto.h"

namespace berth::runtime {
namespace {

constexpr std::string_view prefix = "berth1.";

std::string signature_of(std::string_view text, std::string_view key) {
  return net::to_base64url(net::hmac_sha256(key, text));
}

}  // namespace

std::string sign_token(const JoinToken& token, std::string_view key) {
  const Json claims = {
      {"cluster", token.cluster},     {"uid", token.cluster_uid}, {"exp", format_time(token.expires_at)},
      {"key", token.key_fingerprint}, {"pin", token.pin},         {"shared", token.is_authority_shared}};
  const std::string text = fmt::format("{}{}", prefix, net::to_base64url(dump(claims)));
  return fmt::format("{}.{}", text, signature_of(text, key));
}

Result<JoinToken> read_token(std::string_view text) {
  const auto malformed = [] { return fail("the join token is malformed; copy all of it from `berthctl join-token`"); };
  const std::size_t last_dot = text.rfind('.');
  if (!text.starts_with(prefix) || last_dot < prefix.size()) return malformed();
  const Result<std::string> bytes = net::from_base64url(text.substr(prefix.size(), last_dot - prefix.size()));
  const Result<Json> claims = parse_json(bytes.value_or(""));
  if (!claims) return malformed();
  const Result<Time> expires_at = parse_time(string_at(*claims, {"exp"}));
  JoinToken token{.cluster = string_at(*claims, {"cluster"}),
                  .cluster_uid = string_at(*claims, {"uid"}),
                  .expires_at = expires_at.value_or(Time()),
                  .key_fingerprint = string_at(*claims, {"key"}),
                  .pin = string_at(*claims, {"pin"}),
                  .is_authority_shared = bool_at(*claims, {"shared"}).value_or(false)};
  if (!expires_at || !api::is_dns_subdomain(token.cluster) || token.pin.empty()) return malformed();
  return token;
}

Result<JoinToken> verify_token(std::string_view text, std::string_view key) {
  Result<JoinToken> token = read_token(text);
  if (!token) return token;
  const std::size_t last_dot = text.rfind('.');
  if (!net::equal_in_constant_time(text.substr(last_dot + 1), signature_of(text.substr(0, last_dot), key))) {
    return fail("the join token was not issued by this hub, or has been altered");
  }
  return token;
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const std::size_t first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(space) + 1 - first));
}

}  // namespace berth::runtime
