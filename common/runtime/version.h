#pragma once

#include <string>

namespace berth::runtime {

/// The project's version, such as 0.1.0.
[[nodiscard]] std::string version();

}  // namespace berth::runtime
