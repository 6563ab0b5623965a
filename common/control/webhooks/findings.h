#pragma once

#include <string>
#include <vector>

#include "common/json/field_error.h"

namespace berth::control {

/// What a review has against an object.
struct Findings {
  api::FieldErrors errors;
  std::vector<std::string> warnings;
};

}  // namespace berth::control
