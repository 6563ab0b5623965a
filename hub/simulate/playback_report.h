#pragma once

#include <string>

#include "common/json/json.h"
#include "hub/simulate/playback.h"

namespace berth::simulate {

[[nodiscard]] Json playback_json(const Playback& playback, bool has_attempts);
[[nodiscard]] std::string playback_tables(const Playback& playback, bool has_attempts);
/// Each cell has the figure before and after.
[[nodiscard]] std::string comparison_tables(const Playback& before, const Playback& after);

}  // namespace berth::simulate
