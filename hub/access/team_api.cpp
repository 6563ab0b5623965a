#include "hub/access/team_api.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/kube/status.h"

namespace berth::access {
namespace {

using kube::failure;

constexpr Duration usual_token_life = std::chrono::days(90);
constexpr Duration longest_token_life = std::chrono::days(366);

std::string subject_of(const Binding& binding) {
  return fmt::format("{} {}", binding.is_group ? "Group" : "User", binding.subject);
}

std::string place_of(const std::string& namespace_) {
  return namespace_.empty() ? "for all namespaces" : "in namespace " + namespace_;
}

net::Response too_many(std::string_view what, const std::string& namespace_) {
  return failure(409, fmt::format("there are {} {} {}, which is the limit; revoke some", most_per_namespace, what,
                                  place_of(namespace_)));
}

Result<Token> new_token(const Json& body, const kube::User& creator) {
  const std::string& name = string_at(body, {"name"});
  if (!api::is_dns_label(name)) return fail("name: must be 1 to 63 lower-case letters, digits and inner dashes");
  const Result<Grant> grant = read_grant(body);
  if (!grant) return std::unexpected(grant.error());
  const Json& given = at(body, {"ttl"});
  const Result<Duration> ttl = given.is_null() ? usual_token_life : parse_duration(string_at(given, {}));
  if (!ttl) return fail("ttl: " + ttl.error().message);
  if (*ttl <= Duration::zero() || *ttl > longest_token_life) return fail("ttl: must be above zero and at most a year");
  const Time now = system::now();
  return Token{name, *grant, creator.name, now, std::chrono::ceil<std::chrono::seconds>(now + *ttl)};
}

}  // namespace

std::span<const TeamApi::Operation> TeamApi::operations() {
  static constexpr Operation all[] = {
      {"GET", "/berth/v1/roles", &TeamApi::list_roles},
      {"POST", "/berth/v1/roles/grant", &TeamApi::grant_role},
      {"POST", "/berth/v1/roles/revoke", &TeamApi::revoke_role},
      {"GET", "/berth/v1/tokens", &TeamApi::list_tokens},
      {"POST", "/berth/v1/tokens/create", &TeamApi::create_token},
      {"POST", "/berth/v1/tokens/revoke", &TeamApi::revoke_token},
  };
  return all;
}

bool TeamApi::has_route(std::string_view path) { return std::ranges::count(operations(), path, &Operation::path) > 0; }

void TeamApi::serve(const Request& request, std::string_view path) {
  const Operation& operation = *std::ranges::find(operations(), path, &Operation::path);
  if (const std::optional<Json> body = body_of(request.call, operation.method))
    (this->*operation.serve)(request, *body);
}

void TeamApi::dissolve(const std::string& namespace_) {
  for (const Binding& binding : auto(bindings_.all())) {
    if (binding.grant.namespace_ == namespace_) bindings_.revoke(binding, system::now(), nullptr);
  }
  for (const Token& token : tokens_.all()) {
    if (token.grant.namespace_ == namespace_) tokens_.revoke(namespace_, token.name, nullptr);
  }
  open_calls_.review();
}

void TeamApi::list_roles(const Request& request, const Json& /*body*/) {
  Json items = Json::array();
  for (const Binding& binding : bindings_.all()) {
    if (applies_to(binding, request.user) ||
        bindings_.allows(request.user, right_to("list", "roles", binding.grant.namespace_))) {
      items.push_back(json_of(binding));
    }
  }
  request.call->respond(response_with({{"items", std::move(items)}}));
}

void TeamApi::grant_role(const Request& request, const Json& body) {
  const Result<Binding> binding = read_binding(body);
  if (!binding) return request.call->respond(failure(400, binding.error().message));
  request.require(right_to("create", "roles", binding->grant.namespace_), [this, request, binding = *binding] {
    const std::string_view field = binding.is_group ? "group" : "user";
    const std::string& prefix = binding.is_group ? prefixes_.group : prefixes_.user;
    if (is_reserved(binding.subject)) {
      return request.call->respond(
          failure(400, fmt::format(R"({}: "{}" is reserved, and takes no roles)", field, binding.subject)));
    }
    if (!binding.subject.starts_with(prefix)) {
      return request.call->respond(
          failure(400, fmt::format(R"({0}: the name of each {0} that signs in begins with "{1}", as in "{1}{2}")",
                                   field, prefix, binding.subject)));
    }
    const std::string& namespace_ = binding.grant.namespace_;
    const auto is_beside = [&](const Binding& other) { return other.grant.namespace_ == namespace_; };
    if (std::ranges::count_if(bindings_.all(), is_beside) >= most_per_namespace)
      return request.call->respond(too_many("roles", namespace_));
    bindings_.grant(binding, [request, binding] {
      request.conclude("Granted the role " + describe(binding.grant), subject_of(binding), json_of(binding));
    });
  });
}

void TeamApi::revoke_role(const Request& request, const Json& body) {
  const Result<Binding> binding = read_binding(body);
  if (!binding) return request.call->respond(failure(400, binding.error().message));
  request.require(right_to("delete", "roles", binding->grant.namespace_), [this, request, binding = *binding] {
    if (!bindings_.all().contains(binding)) {
      return request.call->respond(
          failure(404, fmt::format(R"("{}" has not been granted the role {}; `berthctl role list` shows who has what)",
                                   binding.subject, describe(binding.grant))));
    }
    bindings_.revoke(binding, system::now(), [request, binding] {
      request.conclude("Revoked the role " + describe(binding.grant), subject_of(binding), json_of(binding));
    });
    open_calls_.review();
  });
}

void TeamApi::list_tokens(const Request& request, const Json& /*body*/) {
  Json items = Json::array();
  for (const Token& token : tokens_.all()) {
    if (bindings_.allows(request.user, right_to("list", "tokens", token.grant.namespace_)))
      items.push_back(json_of(token));
  }
  request.call->respond(response_with({{"items", std::move(items)}}));
}

void TeamApi::create_token(const Request& request, const Json& body) {
  const Result<Token> token = new_token(body, request.user);
  if (!token) return request.call->respond(failure(400, token.error().message));
  // Else a token that has leaked could outlast its revocation.
  if (is_token_user(request.user.name))
    return request.call->respond(failure(403, "a token cannot create tokens; sign in, or use admin.token"));
  request.require(right_to("create", "tokens", token->grant.namespace_), [this, request, token = *token] {
    const std::string& namespace_ = token.grant.namespace_;
    std::vector<Token> others = tokens_.all();
    std::erase_if(others, [&](const Token& other) { return other.grant.namespace_ != namespace_; });
    if (std::ranges::count(others, token.name, &Token::name) > 0) {
      return request.call->respond(
          failure(409, fmt::format(R"(there is a token "{}" {}; revoke it, or take another name)", token.name,
                                   place_of(namespace_))));
    }
    if (std::ssize(others) >= most_per_namespace) return request.call->respond(too_many("tokens", namespace_));
    const std::string secret = new_secret();
    Json answer = json_of(token);
    answer["token"] = secret;
    tokens_.add(secret, token, [request, token, answer = std::move(answer)] {
      request.conclude("Created a token with the role " + describe(token.grant), "Token " + token.name, answer);
    });
  });
}

void TeamApi::revoke_token(const Request& request, const Json& body) {
  const std::string& name = string_at(body, {"name"});
  const std::string& namespace_ = string_at(body, {"namespace"});
  if (!api::is_dns_label(name) || (!namespace_.empty() && !api::is_dns_label(namespace_)))
    return request.call->respond(failure(400, "give the name and the namespace of a token"));
  request.require(right_to("delete", "tokens", namespace_), [this, request, name, namespace_] {
    for (const Token& token : tokens_.all()) {
      if (token.name != name || token.grant.namespace_ != namespace_) continue;
      tokens_.revoke(namespace_, name, [request, token] {
        request.conclude("Revoked a token with the role " + describe(token.grant), "Token " + token.name,
                         json_of(token));
      });
      return open_calls_.review();
    }
    request.call->respond(failure(404, fmt::format(R"(there is no token "{}" {})", name, place_of(namespace_))));
  });
}

}  // namespace berth::access
