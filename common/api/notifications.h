#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/kinds.h"
#include "common/api/meta.h"
#include "common/api/selectors.h"

namespace berth::api {

namespace kinds {
inline constexpr Kind notification_destination{berth_group, "v1", "NotificationDestination", "notificationdestinations",
                                               false,       true};
inline constexpr Kind notification_rule{berth_group, "v1", "NotificationRule", "notificationrules", true, true};
}  // namespace kinds

// The fields are described in notification_schema.cpp. An empty string stands for an absent one.

enum class NotificationFormat { json, slack };
enum class JobEvent { started, failed, preempted, stuck, near_run_limit, finished };

struct NotificationDestinationSpec {
  NotificationFormat format = NotificationFormat::json;
  std::string url;
  std::string secret_name;
  std::string certificate_authorities;
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  Duration merge_for = std::chrono::minutes(5);
  bool operator==(const NotificationDestinationSpec&) const = default;
};

struct NotificationDestinationStatus {
  Conditions conditions;
  std::int64_t waiting_events = 0;
  std::int64_t dropped_events = 0;
  std::optional<Time> last_delivery_time;
  std::optional<Time> last_drop_time;
  bool operator==(const NotificationDestinationStatus&) const = default;
};

struct NotificationDestination {
  ObjectMeta metadata;
  NotificationDestinationSpec spec;
  NotificationDestinationStatus status;
  bool operator==(const NotificationDestination&) const = default;
};

struct NotificationRuleSpec {
  std::string destination;
  std::vector<JobEvent> events;
  Duration stuck_after = std::chrono::minutes(10);
  Duration before_run_limit = std::chrono::minutes(15);
  bool operator==(const NotificationRuleSpec&) const = default;
};

struct NotificationRuleStatus {
  Conditions conditions;
  bool operator==(const NotificationRuleStatus&) const = default;
};

struct NotificationRule {
  ObjectMeta metadata;
  NotificationRuleSpec spec;
  NotificationRuleStatus status;
  bool operator==(const NotificationRule&) const = default;
};

}  // namespace berth::api
