#pragma once

#include <string_view>

#include "common/admission/model/node_fit.h"
#include "common/base/error.h"

namespace berth::agent {

/// Reads a JSON object with `maxNodes`, and with the `labels`, `taints` and `allocatable` of one node.
[[nodiscard]] Result<admission::Growth> parse_pool(std::string_view text);

}  // namespace berth::agent
