#pragma once

#include <vector>

#include "common/api/kinds.h"
#include "common/json/field_error.h"
#include "common/json/json.h"
#include "common/kube/serving/access_reviews.h"

namespace berth::rest {

/// The chief rules that an API server has for a Job's spec, so that the embedded home takes no Job that a worker could
/// never create. `job` has its defaults, and `old` is null on a create.
[[nodiscard]] api::FieldErrors check_job_spec(const Json& job, const Json* old);

/// The same for a ConfigMap or a Secret, whose `stringData` it moves into `data`. No fault quotes a value.
[[nodiscard]] api::FieldErrors settle_data(const api::Kind& kind, Json& object);

/// Those that the submitter of a new job needs for the objects that it carries.
[[nodiscard]] std::vector<kube::Access> rights_to_carry(const Json& job, const std::string& namespace_);

}  // namespace berth::rest
