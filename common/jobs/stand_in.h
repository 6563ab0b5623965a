#pragma once

#include <memory>
#include <string_view>

#include "common/jobs/adapter.h"

/// The kind as which a simulation plays every job. Its `spec.podSets` are those of a Workload, and its `status.state`
/// is one of those below. No configuration file can name it.
namespace berth::jobs::stand_in {

inline constexpr std::string_view framework = "berth.dev/standin";
inline constexpr std::string_view running = "Running";
inline constexpr std::string_view suspended = "Suspended";
inline constexpr std::string_view succeeded = "Succeeded";

[[nodiscard]] const api::Kind& kind();
[[nodiscard]] std::unique_ptr<const Adapter> make_adapter();

}  // namespace berth::jobs::stand_in
