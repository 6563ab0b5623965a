#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/base/time.h"
#include "common/json/json.h"

/// What `berthctl doctor` says of the hub's own process.
namespace berth::overview {

/// The parts of the hub that are not ready, each with the cause.
using Troubles = std::vector<std::pair<std::string, std::string>>;

/// One item of the doctor's list. `severity` is ok, warning or error.
[[nodiscard]] Json finding(std::string_view severity, const std::string& subject, const std::string& text,
                           const std::string& fix = "");

/// A list with an error for each.
[[nodiscard]] Json findings_of(const Troubles& troubles);
/// For how long a damaged row is named, and how many are.
inline constexpr Duration damage_memory = std::chrono::days(7);
inline constexpr std::int64_t most_damaged_named = 100;
[[nodiscard]] Json damage_finding(const std::string& subject, const std::string& cause, Time found);
/// Stands in for what the hub could say of its fleet once it has begun.
[[nodiscard]] Json fleet_not_checked();

}  // namespace berth::overview
