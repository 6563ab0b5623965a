#pragma once

#include <string_view>

#include "common/json/json.h"

namespace berth::rest {

inline constexpr std::string_view protobuf_type = "application/vnd.kubernetes.protobuf";

/// `kubectl create namespace`, `job` and `priorityclass` send protobuf and nothing else. This reads the fields that
/// those can set, and fails if any other has a value.
[[nodiscard]] Result<Json> object_from_protobuf(std::string_view body);

}  // namespace berth::rest
