#pragma once

#include <string>
#include <string_view>

#include "common/base/error.h"

namespace berth::net {

/// Fails if the data is damaged or cut short, or would give more than `max_bytes`.
[[nodiscard]] Result<std::string> gunzip(std::string_view data, std::size_t max_bytes);

}  // namespace berth::net
