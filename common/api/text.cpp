#include "common/api/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/json.h"

namespace berth {

std::string valid_utf8(std::string text) {
  constexpr unsigned char first_beyond_ascii = 0x80;
  if (std::ranges::all_of(text, [](unsigned char c) { return c < first_beyond_ascii; })) return text;
  return Json::parse(dump(text)).get<std::string>();
}

}  // namespace berth
