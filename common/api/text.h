#pragma once

#include <string>

namespace berth {

/// The text as an API server will store it: with each broken UTF-8 sequence replaced, as after a cut by bytes.
[[nodiscard]] std::string valid_utf8(std::string text);

}  // namespace berth
