#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/notifications.h"
#include "common/json/json.h"

namespace berth::notifications {

/// Rows of the database's named values. An empty one is erased.
using Values = std::map<std::string, std::string>;

/// What is said of one job.
struct JobNote {
  /// The same whenever this event is told, as it may be again after a crash.
  std::string id;
  Time at;
  std::string kind;
  std::string name;
  std::string uid;
  std::string user;
  std::string queue;
  std::string cluster;
  std::string reason;
  std::string message;
  bool operator==(const JobNote&) const = default;
};

/// Something that has happened to a job, for one destination.
struct Notice {
  std::string destination;
  std::string namespace_;
  api::JobEvent event = api::JobEvent::started;
  JobNote job;
};

/// Events of one kind in one namespace, which are delivered together.
struct Message {
  static constexpr std::size_t most_jobs = 20;

  std::string id;
  std::string destination;
  std::string namespace_;
  api::JobEvent event = api::JobEvent::started;
  /// When its first event was noticed.
  Time at;
  std::int64_t count = 0;
  /// The first `most_jobs` of them.
  std::vector<JobNote> jobs;
  /// How many earlier events were given up, of which no message has told yet.
  std::int64_t dropped = 0;
  bool operator==(const Message&) const = default;
};

/// Such as `job.near_run_limit`. Receivers see it, and it is stored.
[[nodiscard]] std::string_view type_of(api::JobEvent event);
[[nodiscard]] std::optional<api::JobEvent> event_of(std::string_view type);

[[nodiscard]] Json encode(const JobNote& job);
/// The stored form, which later releases must still read.
[[nodiscard]] std::string encode(const Message& message);
[[nodiscard]] Result<Message> decode_message(std::string_view text);

}  // namespace berth::notifications
