#pragma once

#include <string>
#include <string_view>

namespace berth {

[[nodiscard]] bool is_valid_utf8(std::string_view text);
/// The text as an API server will store it: with each broken UTF-8 sequence replaced, as after a cut by bytes.
[[nodiscard]] std::string valid_utf8(std::string text);

[[nodiscard]] std::string lower_case(std::string text);

}  // namespace berth
