#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.h"

namespace berth::api {

/// Labels, annotations and node selectors.
using StringMap = std::map<std::string, std::string>;

/// Empty if there is no such key.
[[nodiscard]] const std::string& value_of(const StringMap& map, std::string_view key);

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
  bool block_owner_deletion = false;
  bool operator==(const OwnerReference&) const = default;
};

struct ObjectMeta {
  std::string name;
  std::string generate_name;
  std::string namespace_;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  Time creation_timestamp{};  ///< The epoch until the object is stored.
  std::optional<Time> deletion_timestamp;
  std::optional<std::int64_t> deletion_grace_period_seconds;
  StringMap labels;
  StringMap annotations;
  std::vector<OwnerReference> owner_references;
  std::vector<std::string> finalizers;
  bool operator==(const ObjectMeta&) const = default;
};

/// The owner marked as controller, or null.
[[nodiscard]] const OwnerReference* controller_of(const ObjectMeta& metadata);
[[nodiscard]] bool has_finalizer(const ObjectMeta& metadata, std::string_view finalizer);

enum class ConditionStatus { unknown, true_, false_ };

[[nodiscard]] constexpr ConditionStatus status_of(bool holds) {
  return holds ? ConditionStatus::true_ : ConditionStatus::false_;
}

struct Condition {
  std::string type;
  ConditionStatus status = ConditionStatus::unknown;
  std::string reason;
  std::string message;
  Time last_transition_time{};
  std::int64_t observed_generation = 0;
  bool operator==(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

/// Null if there is none. The pointer lasts until `conditions` changes.
[[nodiscard]] const Condition* find_condition(const Conditions& conditions, std::string_view type);
[[nodiscard]] bool is_true(const Conditions& conditions, std::string_view type);

/// Adds or replaces the condition of that type, and says whether anything changed. The old transition time stays if
/// the status is the same. The time is cut to seconds and the message to 32 KiB, so the result equals what is stored.
bool set_condition(Conditions& conditions, Condition condition);
/// Says whether there was one.
bool remove_condition(Conditions& conditions, std::string_view type);

}  // namespace berth::api
