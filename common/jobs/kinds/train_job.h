#pragma once

#include <string_view>

namespace berth::jobs {

/// On a TrainJob: the spec that its runtime had when Trainer took its own snapshot of it. Only Berth may write this.
inline constexpr std::string_view runtime_annotation = "berth.dev/runtime";

}  // namespace berth::jobs
