#include "common/base/text.h"

#include <simdjson.h>
#include <utf8cpp/utf8.h>

#include <algorithm>

namespace berth {

bool is_valid_utf8(std::string_view text) {
  constexpr unsigned char first_beyond_ascii = 0x80;
  return std::ranges::all_of(text, [](unsigned char c) { return c < first_beyond_ascii; }) ||
         simdjson::validate_utf8(text);
}

std::string valid_utf8(std::string text) { return is_valid_utf8(text) ? std::move(text) : utf8::replace_invalid(text); }

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

}  // namespace berth
