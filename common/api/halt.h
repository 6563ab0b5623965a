#pragma once

#include <string_view>

#include "common/api/reasons.h"

namespace berth {

/// Whether an eviction's reason says that Berth deactivated the workload, as at its run limit, and not a user.
[[nodiscard]] inline bool is_halt(std::string_view reason) {
  return reason_code(reason) == ReasonCode::deactivated && reason != word_for(ReasonCode::deactivated);
}

}  // namespace berth
