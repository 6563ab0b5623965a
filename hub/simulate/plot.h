#pragma once

#include <span>
#include <string>

#include "hub/simulate/playback.h"

namespace berth::simulate {

/// For a terminal: the use of the GPUs and the backlog over time, and bars of each group's figures. There is one
/// playback, or one before a change and one after it.
[[nodiscard]] std::string plot(std::span<const Playback> playbacks);

}  // namespace berth::simulate
