#include "hub/access/roles.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/kinds.h"
#include "common/api/names.h"

namespace berth::access {
namespace {

constexpr std::string_view role_names[] = {"viewer", "user", "admin"};
constexpr std::string_view own_group = "api.berth.dev";
constexpr std::string_view kueue = "kueue.x-k8s.io";
constexpr const char* admin_name = "admin";
constexpr std::string_view token_prefix = "token:";
constexpr const char* grant_key = "berth.dev/grant";

/// The least roles that may read and change one resource in a namespace.
struct Rule {
  std::string_view group;
  std::string_view resource;
  std::string_view subresource;
  Role reader;
  std::optional<Role> writer;
};

constexpr Rule rules[] = {
    {"batch", "jobs", "", Role::viewer, Role::user},
    {"batch", "jobs", "status", Role::viewer},
    {kueue, "workloads", "", Role::viewer, Role::admin},
    {kueue, "workloads", "status", Role::viewer},
    {kueue, "localqueues", "", Role::viewer, Role::admin},
    {kueue, "localqueues", "status", Role::viewer},
    {"visibility.kueue.x-k8s.io", "localqueues", "pendingworkloads", Role::viewer},
    {api::berth_group, "notificationrules", "", Role::viewer, Role::user},
    {"", "configmaps", "", Role::viewer, Role::user},
    {"", "secrets", "", Role::user, Role::user},
    {"", "events", "", Role::viewer},
    {"", "pods", "", Role::viewer},
    {"", "pods", "log", Role::viewer},
    {"", "pods", "exec", Role::user, Role::user},
    {"", "pods", "portforward", Role::user, Role::user},
    {own_group, "roles", "", Role::admin, Role::admin},
    {own_group, "tokens", "", Role::admin, Role::admin},
};

kube::User user_with(std::string name, const Grant& grant) {
  return {.name = std::move(name), .extra = {{grant_key, {std::string(name_of(grant.role)), grant.namespace_}}}};
}

}  // namespace

std::string_view name_of(Role role) { return role_names[std::to_underlying(role)]; }

Result<Role> role_named(std::string_view name) {
  const auto* found = std::ranges::find(role_names, name);
  if (found != std::end(role_names)) return static_cast<Role>(found - std::begin(role_names));
  return fail("role: must be admin, user or viewer" + api::did_you_mean(name, role_names));
}

Result<Grant> read_grant(const Json& object) {
  const Result<Role> role = role_named(string_at(object, {"role"}));
  if (!role) return std::unexpected(role.error());
  // One that is left out must not come to mean all.
  const std::string& namespace_ = string_at(object, {"namespace"});
  if (!at(object, {"namespace"}).is_string() || (!namespace_.empty() && !api::is_dns_label(namespace_)))
    return fail(R"(namespace: must be a namespace's name, or "" for all)");
  return Grant{*role, namespace_};
}

std::string describe(const Grant& grant) {
  return fmt::format("{} in {}", name_of(grant.role),
                     grant.namespace_.empty() ? "all namespaces" : "namespace " + grant.namespace_);
}

bool allows(const Grant& grant, const kube::Access& access) {
  const bool is_everywhere = grant.namespace_.empty();
  if (is_everywhere && grant.role == Role::admin) return true;
  if (!is_everywhere && grant.namespace_ != access.namespace_) return false;
  // Among the Secrets of all namespaces are the hub's own.
  if (access.resource == "secrets" && access.namespace_.empty()) return false;
  const bool is_reading = access.verb == "get" || access.verb == "list" || access.verb == "watch";
  for (const Rule& rule : rules) {
    if (rule.group != access.group || rule.resource != access.resource || rule.subresource != access.subresource)
      continue;
    return is_reading ? grant.role >= rule.reader : rule.writer && grant.role >= *rule.writer;
  }
  return is_everywhere && is_reading && access.resource != "secrets" && access.group != own_group;
}

kube::Access right_to(std::string verb, std::string resource, std::string namespace_) {
  return {.verb = std::move(verb),
          .group = std::string(own_group),
          .resource = std::move(resource),
          .namespace_ = std::move(namespace_)};
}

kube::User hub_admin() { return user_with(admin_name, {Role::admin}); }

kube::User token_user(const std::string& name, const Grant& grant) {
  return user_with(fmt::format("{}{}{}{}", token_prefix, grant.namespace_, grant.namespace_.empty() ? "" : "/", name),
                   grant);
}

std::optional<Grant> own_grant(const kube::User& user) {
  const auto found = user.extra.find(grant_key);
  if (found == user.extra.end()) return std::nullopt;
  return Grant{role_named(found->second.at(0)).value(), found->second.at(1)};
}

bool is_token_user(std::string_view name) { return name.starts_with(token_prefix); }

bool is_reserved(std::string_view name) {
  return name == admin_name || name.starts_with("system:") || is_token_user(name);
}

}  // namespace berth::access
