#pragma once

#include "common/jobs/adapter.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::jobs {

/// The fields of a manifest that Kubernetes' own types are not known to have.
struct Spelling {
  /// Each is a letter or two, or one level of indentation, away from a known field.
  api::FieldErrors mistakes;
  /// These are like no known field, and may be of a later Kubernetes.
  api::FieldErrors strangers;
};

/// Looks at a Job, Pod, Node, Namespace or PriorityClass, and at the pod templates of a Workload or of a job of
/// `adapter`, which may be null. It goes as deep as the fields that decide where pods run and what they are charged.
/// Any JSON is safe to pass.
[[nodiscard]] Spelling check_spelling(const Json& object, const Adapter* adapter = nullptr);

/// A fault if the object's kind is unknown, but much like one of its API version that Berth knows.
[[nodiscard]] api::FieldErrors misspelt_kind(const Json& object);

}  // namespace berth::jobs
