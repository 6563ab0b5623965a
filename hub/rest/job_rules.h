#pragma once

#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::rest {

/// The chief rules that an API server has for a Job's spec, so that the embedded home takes no Job that a worker could
/// never create. `job` has its defaults, and `old` is null on a create.
[[nodiscard]] api::FieldErrors check_job_spec(const Json& job, const Json* old);

}  // namespace berth::rest
