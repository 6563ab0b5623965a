#include "hub/sign_in/claims.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "hub/access/roles.h"

namespace berth::sign_in {
namespace {

/// By so much the provider's clock may be ahead.
constexpr Duration clock_margin = std::chrono::minutes(2);
constexpr std::size_t longest_name = 512;
constexpr std::size_t most_groups = 1000;

std::optional<Time> time_of(const Json& claim) {
  constexpr double latest = 1e11;
  if (!claim.is_number()) return std::nullopt;
  return Time(std::chrono::seconds(static_cast<std::int64_t>(std::clamp(claim.get<double>(), 0.0, latest))));
}

/// A claim that may be one value or a list of them.
Json list_of(const Json& claim) {
  return claim.is_array() ? claim : claim.is_null() ? Json::array() : Json::array({claim});
}

/// Names travel in HTTP headers, which would drop spaces at their ends, and so make other names of them.
bool is_fit(const std::string& name) {
  return name.size() <= longest_name && !name.starts_with(' ') && !name.ends_with(' ') &&
         std::ranges::none_of(name, [](unsigned char c) { return c < 0x20 || c == 0x7f; }) &&
         !access::is_reserved(name);
}

Result<> check_purpose(const Json& claims, const Options& options, const std::string& nonce, Time now) {
  if (const std::string& issuer = string_at(claims, {"iss"}); issuer != options.issuer)
    return fail(fmt::format(R"(its issuer is "{:.200}", and not "{}")", issuer, options.issuer));
  const Json audiences = list_of(at(claims, {"aud"}));
  const Json client = options.client_id;
  const Json& party = at(claims, {"azp"});
  if (std::ranges::count(audiences, client) == 0 || (party.is_null() ? audiences.size() > 1 : party != client))
    return fail(fmt::format(R"(its audience is not the client "{}")", options.client_id));
  const std::optional<Time> expiry = time_of(at(claims, {"exp"}));
  if (!expiry) return fail("it has no expiry");
  if (*expiry <= now) return fail(fmt::format("it expired at {}", format_time(*expiry)));
  for (const std::string_view claim : {"iat", "nbf"}) {
    if (const Time start = time_of(at(claims, {claim})).value_or(now); start > now + clock_margin)
      return fail(fmt::format("it is not valid before {}; compare the clocks", format_time(start)));
  }
  if (!nonce.empty() && string_at(claims, {"nonce"}) != nonce) return fail("its nonce is that of another sign-in");
  if (string_at(claims, {"sub"}).empty()) return fail("it has no subject");
  return {};
}

}  // namespace

Result<Person> person_of(const Json& claims, const Options& options, const std::string& nonce, Time now) {
  if (const Result<> fit = check_purpose(claims, options, nonce, now); !fit) return std::unexpected(fit.error());
  const std::string& given = string_at(claims, {options.username_claim});
  if (given.empty())
    return fail(
        fmt::format(R"(it has no claim "{}" to name the user (--oidc-username-claim))", options.username_claim));
  if (const Json& verified = at(claims, {"email_verified"});
      options.username_claim == "email" && !verified.is_null() && verified != true && verified != "true") {
    return fail("the provider has not verified the user's email address");
  }
  const std::string name = options.username_prefix + given;
  if (!is_fit(name)) return fail(fmt::format("the name {:.100} is reserved or malformed", dump(Json(name))));

  std::set<std::string> groups;
  for (const Json& item : list_of(at(claims, {options.groups_claim}))) {
    if (!item.is_string()) return fail(fmt::format(R"(its claim "{}" is not a list of names)", options.groups_claim));
    std::string group = options.groups_prefix + string_at(item, {});
    if (group != options.groups_prefix && is_fit(group)) groups.insert(std::move(group));
  }
  if (groups.size() > most_groups) return fail(fmt::format("it has more than {} groups", most_groups));
  return Person{string_at(claims, {"sub"}), name, {groups.begin(), groups.end()}, *time_of(at(claims, {"exp"}))};
}

}  // namespace berth::sign_in
