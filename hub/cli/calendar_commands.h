#pragma once

#include <string>
#include <vector>

#include "common/base/zone.h"
#include "hub/cli/hub_client.h"
#include "hub/cli/report.h"

/// berthctl's commands about what is to come.
namespace berth::cli {

/// Times are as the user typed them.
struct MaintenanceWindow {
  std::string start;
  std::string length;
  std::vector<std::string> nodes;

  [[nodiscard]] bool is_given() const { return !start.empty() || !length.empty() || !nodes.empty(); }
};

/// Of every cluster if `cluster` is empty.
[[nodiscard]] Outcome<> show_calendar(HubClient& hub, const View& view, const std::string& cluster);
/// Creates its CapacityReservation, and says whether that can be met.
[[nodiscard]] Outcome<> plan_maintenance(HubClient& hub, const std::string& cluster, const MaintenanceWindow& window);

/// The value of a flag that takes a time. Dates are by this machine's zone.
[[nodiscard]] Outcome<Time> moment_of(std::string_view flag, const std::string& text, Tense tense, Time now);
/// The same as the hub takes it: a duration, which the hub counts by its own clock, or RFC 3339.
[[nodiscard]] Outcome<std::string> moment_for_hub(std::string_view flag, const std::string& text);

}  // namespace berth::cli
