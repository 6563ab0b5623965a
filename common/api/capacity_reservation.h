#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/api/quantity.h"

namespace berth::api {

// The fields are described in reservation_schema.cpp. An empty string stands for an absent one.

/// In the order of `std::chrono::weekday`.
enum class Weekday { sunday, monday, tuesday, wednesday, thursday, friday, saturday };
enum class Period { day, week };

struct Recurrence {
  Period every = Period::day;
  std::vector<Weekday> days;
  std::string until;
  bool operator==(const Recurrence&) const = default;
};

struct Maintenance {
  StringMap node_labels;
  std::vector<std::string> nodes;
  bool operator==(const Maintenance&) const = default;
};

struct CapacityReservationSpec {
  std::string start;
  std::string end;
  std::optional<Duration> duration;
  std::string time_zone;
  std::optional<Recurrence> repeat;
  std::string cluster_name;
  std::string cluster_queue;
  std::string namespace_;
  std::optional<Quantity> amount;
  std::string resource = "nvidia.com/gpu";
  std::string flavor;
  std::optional<Maintenance> maintenance;
  bool operator==(const CapacityReservationSpec&) const = default;
};

struct ReservedPart {
  std::string cluster_name;
  Quantity amount;
  bool operator==(const ReservedPart&) const = default;
};

struct CapacityReservationStatus {
  Conditions conditions;
  std::string phase;
  std::optional<Time> start;
  std::optional<Time> end;
  std::string flavor;
  std::vector<ReservedPart> parts;
  bool operator==(const CapacityReservationStatus&) const = default;
};

struct CapacityReservation {
  ObjectMeta metadata;
  CapacityReservationSpec spec;
  CapacityReservationStatus status;
  bool operator==(const CapacityReservation&) const = default;
};

/// One time that a reservation holds.
struct Occurrence {
  Time start;
  Time end;
  bool operator==(const Occurrence&) const = default;
};

/// The first that ends after that time. Absent if there is none, or if the spec is not valid.
[[nodiscard]] std::optional<Occurrence> occurrence_after(const CapacityReservationSpec& spec, Time time);

}  // namespace berth::api
