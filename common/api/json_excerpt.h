#pragma once

#include <string_view>

#include "common/api/json.h"

namespace berth {

/// Like `parse_json`, but need not build the member at `left_out`.
[[nodiscard]] Result<Json> parse_json_without(std::string_view text, JsonPath left_out);

}  // namespace berth
