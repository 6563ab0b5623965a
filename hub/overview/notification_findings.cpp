#include "hub/overview/notification_findings.h"

#include <fmt/format.h>

#include "common/api/names.h"
#include "common/api/notifications.h"
#include "common/api/schema/codec.h"
#include "hub/overview/troubles.h"

namespace berth::overview {
namespace {

constexpr Duration drop_memory = std::chrono::hours(24);

template <class T>
std::vector<T> all_of(const control::ClusterModel& model, const api::Kind& kind, const std::string& namespace_) {
  std::vector<T> objects;
  for (const api::ObjectKey& key : model.cache.keys(kind, namespace_)) {
    if (auto object = api::decode<T>(model.cache.find(key)->json())) objects.push_back(std::move(*object));
  }
  return objects;
}

void examine(const api::NotificationDestination& destination, Time now, Json& findings) {
  const std::string subject = "NotificationDestination " + destination.metadata.name;
  const api::NotificationDestinationStatus& status = destination.status;
  const api::Condition* active = find_condition(status.conditions, api::conditions::active);
  if (active == nullptr) {
    findings.push_back(finding("warning", subject, "Not checked yet", "Run this again in a moment"));
  } else if (active->status != api::ConditionStatus::true_) {
    findings.push_back(finding("error", subject,
                               fmt::format("{}. Events that wait: {}", active->message, status.waiting_events),
                               "Mend the receiver, the Secret or the spec; what waits is then delivered"));
  } else {
    findings.push_back(finding("ok", subject, active->message));
  }
  if (status.last_drop_time && now - *status.last_drop_time < drop_memory)
    findings.push_back(finding("warning", subject,
                               fmt::format("Events have been dropped: {} in all, the latest at {}",
                                           status.dropped_events, format_time(*status.last_drop_time)),
                               "The hub's log says of which namespaces, and why"));
}

void examine(const api::NotificationRule& rule, Json& findings) {
  const api::Condition* active = find_condition(rule.status.conditions, api::conditions::active);
  // A failing destination has a finding of its own.
  if (active == nullptr || reason_code(active->reason) != ReasonCode::misconfigured) return;
  findings.push_back(finding("warning",
                             fmt::format("NotificationRule {}/{}", rule.metadata.namespace_, rule.metadata.name),
                             active->message, "Do that, or correct or delete the rule"));
}

}  // namespace

void examine_notifications(const control::ClusterModel& model, Json& findings) {
  for (const auto& destination : all_of<api::NotificationDestination>(model, api::kinds::notification_destination, ""))
    examine(destination, model.now, findings);
  for (const api::ObjectKey& namespace_ : model.cache.keys(api::kinds::namespace_, "")) {
    for (const auto& rule : all_of<api::NotificationRule>(model, api::kinds::notification_rule, namespace_.name))
      examine(rule, findings);
  }
}

}  // namespace berth::overview
