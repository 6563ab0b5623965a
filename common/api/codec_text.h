#pragma once

#include <optional>
#include <string_view>

#include "common/api/workload.h"

namespace berth::api {

/// What `decode` gives for that text, without a tree being built first. For reading a great many. Absent if anything is
/// amiss; `parse_json` and `decode` then say what. No object in the text may have a name twice.
[[nodiscard]] std::optional<Workload> decode_workload_text(std::string_view text);

}  // namespace berth::api
