#pragma once

#include <string_view>

#include "common/json/json.h"

namespace berth::rest {

/// openapi.yaml, which the build puts into the program.
extern const std::string_view openapi_text;
[[nodiscard]] const Json& openapi_document();

}  // namespace berth::rest
