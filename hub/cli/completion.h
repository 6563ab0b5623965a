#pragma once

#include <string>

namespace berth::cli {

/// For `bash`, `zsh` or `fish`. Each asks `berthctl __complete WORD...` what the last word could become.
[[nodiscard]] std::string completion_script(const std::string& shell);

}  // namespace berth::cli
