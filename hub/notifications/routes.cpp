#include "hub/notifications/routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/schema/codec.h"

namespace berth::notifications {
namespace {

/// Absent if it is gone, or cannot be read.
template <class T>
std::optional<T> read(const control::ClusterModel& model, const api::ObjectKey& key) {
  const control::Document* document = model.cache.find(key);
  if (document == nullptr) return std::nullopt;
  auto decoded = api::decode<T>(document->json());
  return decoded ? std::optional(std::move(*decoded)) : std::nullopt;
}

template <class Key, class T>
void follow(const control::ClusterModel& model, const api::ObjectKey& key, const Key& name, std::map<Key, T>& all) {
  all.erase(name);
  if (std::optional<T> object = read<T>(model, key)) all.emplace(name, std::move(*object));
}

bool allows(const control::ClusterModel& model, const api::NotificationDestinationSpec& spec, const std::string& name) {
  if (std::ranges::count(spec.namespaces, name) > 0) return true;
  const api::Namespace* namespace_ = model.catalog.namespace_(name);
  return namespace_ != nullptr && spec.namespace_selector &&
         matches(*spec.namespace_selector, namespace_->metadata.labels);
}

Reason not_found(const std::string& destination) {
  return {
      ReasonCode::misconfigured,
      fmt::format("NotificationDestination {} does not exist; nothing is sent until an admin makes it", destination)};
}

Reason not_allowed(const std::string& destination, const std::string& namespace_) {
  return {ReasonCode::misconfigured,
          fmt::format("NotificationDestination {} does not allow the namespace {}; an admin can add it there",
                      destination, namespace_)};
}

void add(const api::NotificationRule& rule, Wish& wish) {
  wish.since = std::min(wish.since, rule.metadata.creation_timestamp);
  for (const api::JobEvent event : rule.spec.events) {
    wish.events.insert(event);
    if (event == api::JobEvent::finished) wish.events.insert(api::JobEvent::failed);
    if (event == api::JobEvent::stuck) wish.stuck_after = std::min(wish.stuck_after, rule.spec.stuck_after);
    if (event == api::JobEvent::near_run_limit)
      wish.before_run_limit = std::max(wish.before_run_limit, rule.spec.before_run_limit);
  }
}

}  // namespace

bool Routes::notice(const api::ObjectKey& key) {
  if (key.kind == &api::kinds::notification_destination) {
    follow(model_, key, key.name, destinations_);
  } else if (key.kind == &api::kinds::notification_rule) {
    follow(model_, key, key, rules_);
  } else {
    return key.kind == &api::kinds::namespace_ && !destinations_.empty();
  }
  return true;
}

std::vector<std::string> Routes::refresh() {
  const std::map<std::string, Wishes> before = std::exchange(wishes_, {});
  for (const auto& [key, rule] : rules_) {
    if (!obstacle(rule.spec.destination, key.namespace_)) add(rule, wishes_[key.namespace_][rule.spec.destination]);
  }
  std::vector<std::string> changed;
  for (const auto& [namespace_, wishes] : before) {
    if (!wishes_.contains(namespace_)) changed.push_back(namespace_);
  }
  for (const auto& [namespace_, wishes] : wishes_) {
    const auto it = before.find(namespace_);
    if (it == before.end() || it->second != wishes) changed.push_back(namespace_);
  }
  return changed;
}

std::optional<Reason> Routes::obstacle(const std::string& destination, const std::string& namespace_) const {
  const auto it = destinations_.find(destination);
  if (it == destinations_.end()) return not_found(destination);
  if (!allows(model_, it->second.spec, namespace_)) return not_allowed(destination, namespace_);
  return std::nullopt;
}

void review_rule(const control::ClusterModel& model, const api::Kind& kind, const Json& object, const Json* old,
                 control::Findings& findings) {
  if (&kind != &api::kinds::notification_rule || !findings.errors.empty()) return;
  // One that is no longer allowed must still take changes to its metadata, or it could not always be deleted.
  if (old != nullptr && at(*old, {"spec"}) == at(object, {"spec"})) return;
  const std::string& name = string_at(object, {"spec", "destination"});
  const std::string& namespace_ = string_at(object, {"metadata", "namespace"});
  const auto destination = read<api::NotificationDestination>(model, {&api::kinds::notification_destination, "", name});
  if (!destination) {
    findings.warnings.push_back(not_found(name).message);
  } else if (!allows(model, destination->spec, namespace_)) {
    findings.errors.push_back({api::FieldPath("spec.destination"), not_allowed(name, namespace_).message});
  }
}

}  // namespace berth::notifications
