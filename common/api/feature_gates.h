#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/json/field_error.h"

namespace berth::api {

/// The gates that were set, without the defaults.
using FeatureGates = std::map<std::string, bool>;

/// `name` must be one of Kueue's gates. A gate is off while one that it builds on is off.
[[nodiscard]] bool is_gate_on(const FeatureGates& gates, std::string_view name);
/// Refuses a gate that is unknown, locked, or turned on without one that it builds on.
[[nodiscard]] FieldErrors validate_feature_gates(const FeatureGates& gates);
/// Reads the value of `--feature-gates`, such as `A=true,B=false`. Refuses a gate that is unknown or locked.
[[nodiscard]] Result<FeatureGates> parse_feature_gates(std::string_view text);

}  // namespace berth::api
