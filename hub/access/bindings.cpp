#include "hub/access/bindings.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::access {
namespace {

constexpr std::string_view value_prefix = "role/";
constexpr std::size_t longest_subject = 512;

std::string value_name(const Binding& binding) { return std::string(value_prefix) + digest_of(dump(json_of(binding))); }

Values::value_type value_of(const Binding& binding, std::optional<Time> revoked_at = {}) {
  Json record = json_of(binding);
  if (revoked_at) record["revokedAt"] = format_time(*revoked_at);
  return {value_name(binding), dump(record)};
}

}  // namespace

Result<Binding> read_binding(const Json& object) {
  const std::string& user = string_at(object, {"user"});
  const std::string& group = string_at(object, {"group"});
  if (user.empty() == group.empty()) return fail("give either a user or a group");
  const Result<Grant> grant = read_grant(object);
  if (!grant) return std::unexpected(grant.error());
  Binding binding{user.empty(), user + group, *grant};
  if (binding.subject.size() <= longest_subject) return binding;
  return fail(fmt::format("{}: must have at most {} bytes", user.empty() ? "group" : "user", longest_subject));
}

Json json_of(const Binding& binding) {
  return {{binding.is_group ? "group" : "user", binding.subject},
          {"role", name_of(binding.grant.role)},
          {"namespace", binding.grant.namespace_}};
}

bool applies_to(const Binding& binding, const kube::User& user) {
  return binding.is_group ? std::ranges::count(user.groups, binding.subject) > 0 : binding.subject == user.name;
}

void Bindings::load(const Values& values) {
  for (const auto& [name, text] : values) {
    if (!name.starts_with(value_prefix)) continue;
    const Json record = parse_json(text).value_or(Json());
    const Result<Binding> binding = read_binding(record);
    if (!binding) continue;
    if (record.contains("revokedAt")) {
      revoked_[*binding] = parse_time(string_at(record, {"revokedAt"})).value_or(Time());
    } else {
      granted_.insert(*binding);
    }
  }
}

Values Bindings::values() const {
  Values values;
  for (const Binding& binding : granted_) values.insert(value_of(binding));
  for (const auto& [binding, time] : revoked_) values.insert(value_of(binding, time));
  return values;
}

std::set<Grant> Bindings::grants_of(const kube::User& user) const {
  if (const std::optional<Grant> own = own_grant(user)) return {*own};
  std::set<Grant> grants;
  const auto add = [&](bool is_group, const std::string& subject) {
    for (auto it = granted_.lower_bound({is_group, subject});
         it != granted_.end() && it->is_group == is_group && it->subject == subject; ++it) {
      grants.insert(it->grant);
    }
  };
  add(false, user.name);
  for (const std::string& group : user.groups) add(true, group);
  return grants;
}

bool Bindings::allows(const kube::User& user, const kube::Access& access) const {
  return std::ranges::any_of(grants_of(user), [&](const Grant& grant) { return access::allows(grant, access); });
}

void Bindings::grant(const Binding& binding, system::Task done) {
  revoked_.erase(binding);
  granted_.insert(binding);
  save_({value_of(binding)}, std::move(done));
}

void Bindings::revoke(const Binding& binding, Time now, system::Task done) {
  Values changes = {value_of(binding, now)};
  std::vector<std::pair<Time, Binding>> beside;
  for (const auto& [other, time] : revoked_) {
    if (other.grant.namespace_ == binding.grant.namespace_) beside.emplace_back(time, other);
  }
  if (std::ssize(beside) >= most_per_namespace) {
    const Binding& oldest = std::ranges::min_element(beside)->second;
    changes[value_name(oldest)] = "";
    revoked_.erase(oldest);
  }
  granted_.erase(binding);
  revoked_[binding] = now;
  save_(std::move(changes), std::move(done));
}

}  // namespace berth::access
