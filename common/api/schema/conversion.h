#pragma once

#include <string_view>

#include "common/base/error.h"
#include "common/json/json.h"

namespace berth::api {

inline constexpr std::string_view v1beta1 = "kueue.x-k8s.io/v1beta1";
inline constexpr std::string_view v1beta2 = "kueue.x-k8s.io/v1beta2";

/// Converts a kueue.x-k8s.io object to `v1beta1` or `v1beta2`. Unknown fields stay, and so do those that only v1beta2
/// has, so a stored object loses nothing when an old client reads and writes it. An object that has `api_version`
/// already is returned as it is, whatever its group.
[[nodiscard]] Result<Json> convert(Json object, std::string_view api_version);

}  // namespace berth::api
