#include "hub/access/tokens.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::access {
namespace {

constexpr std::string_view value_prefix = "token/";
constexpr Duration kept_after_expiry = std::chrono::days(30);

Values::value_type value_of(const std::string& digest, const Token& token) {
  Json record = json_of(token);
  record["isRevoked"] = token.is_revoked;
  return {std::string(value_prefix) + digest, dump(record)};
}

}  // namespace

Json json_of(const Token& token) {
  return {{"name", token.name},
          {"namespace", token.grant.namespace_},
          {"role", name_of(token.grant.role)},
          {"user", token_user(token.name, token.grant).name},
          {"createdBy", token.created_by},
          {"createdAt", format_time(token.created_at)},
          {"expiresAt", format_time(token.expires_at)}};
}

void Tokens::load(const Values& values) {
  for (const auto& [name, text] : values) {
    if (!name.starts_with(value_prefix)) continue;
    const Json record = parse_json(text).value_or(Json());
    const auto time = [&](std::string_view field) { return parse_time(string_at(record, {field})).value_or(Time()); };
    const Result<Grant> grant = read_grant(record);
    if (!grant) continue;
    tokens_[name.substr(value_prefix.size())] = {.name = string_at(record, {"name"}),
                                                 .grant = *grant,
                                                 .created_by = string_at(record, {"createdBy"}),
                                                 .created_at = time("createdAt"),
                                                 .expires_at = time("expiresAt"),
                                                 .is_revoked = bool_at(record, {"isRevoked"}) != false};
  }
}

Values Tokens::values() const {
  Values values;
  for (const auto& [digest, token] : tokens_) values.insert(value_of(digest, token));
  return values;
}

std::vector<Token> Tokens::all() const {
  std::vector<Token> tokens;
  for (const auto& [digest, token] : tokens_) {
    if (!token.is_revoked) tokens.push_back(token);
  }
  std::ranges::sort(tokens, {}, [](const Token& token) { return std::tie(token.grant.namespace_, token.name); });
  return tokens;
}

Result<kube::User> Tokens::holder_of(std::string_view secret, Time now) const {
  const auto found = tokens_.find(digest_of(secret));
  if (found == tokens_.end()) return fail("the hub knows no such token");
  const Token& token = found->second;
  if (token.is_revoked) return fail(fmt::format(R"(the token "{}" has been revoked)", token.name));
  if (now >= token.expires_at)
    return fail(fmt::format(R"(the token "{}" expired at {})", token.name, format_time(token.expires_at)));
  return token_user(token.name, token.grant);
}

void Tokens::add(std::string_view secret, const Token& token, system::Task done) {
  Values changes = {value_of(digest_of(secret), token)};
  std::erase_if(tokens_, [&](const auto& pair) {
    const bool is_old = pair.second.expires_at + kept_after_expiry < token.created_at;
    if (is_old) changes[std::string(value_prefix) + pair.first] = "";
    return is_old;
  });
  tokens_[digest_of(secret)] = token;
  save_(std::move(changes), std::move(done));
}

void Tokens::revoke(const std::string& namespace_, const std::string& name, system::Task done) {
  Values changes;
  std::vector<std::pair<Time, std::string>> earlier;
  for (auto& [digest, token] : tokens_) {
    if (token.grant.namespace_ != namespace_) continue;
    if (token.is_revoked) {
      earlier.emplace_back(token.expires_at, digest);
    } else if (token.name == name) {
      token.is_revoked = true;
      changes.insert(value_of(digest, token));
    }
  }
  if (std::ssize(earlier) >= most_per_namespace) {
    const std::string& first_to_expire = std::ranges::min_element(earlier)->second;
    changes[std::string(value_prefix) + first_to_expire] = "";
    tokens_.erase(first_to_expire);
  }
  save_(std::move(changes), std::move(done));
}

}  // namespace berth::access
