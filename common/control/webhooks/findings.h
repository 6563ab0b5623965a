#pragma once

#include <string>
#include <vector>

#include "common/json/field_error.h"

namespace berth::control {

/// What a review has against an object.
struct Findings {
  api::FieldErrors errors;
  std::vector<std::string> warnings;
  /// It takes the leader, once that has started, to judge the object.
  bool needs_leader = false;
};

}  // namespace berth::control
