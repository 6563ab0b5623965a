#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/kinds.h"
#include "common/control/model/cluster_model.h"
#include "common/control/webhooks/findings.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::control {

/// What admission control does to a write by someone other than Berth itself. The webhooks and the embedded home
/// both call these. `old` is the stored object on an update, and null on a create.

/// Applies defaults. A queued job is suspended, and handed to MultiKueue if its queue is federated.
void mutate(const ClusterModel& model, const api::Kind& kind, Json& object, const Json* old);
/// Records on a new job, after `mutate`, who has submitted it.
void note_submitter(const ClusterModel& model, const api::Kind& kind, Json& object, const std::string& user);

/// What a program adds to the reviews. Either may be null.
struct FurtherReview {
  /// Goes on from `mutate` with a new object.
  std::function<void(const api::Kind&, Json& object)> mutate;
  /// Adds to what `validate` has found. The old object is null on a create.
  std::function<void(const api::Kind&, const Json& object, const Json* old, Findings&)> validate;
};

[[nodiscard]] Findings validate(const ClusterModel& model, const api::Kind& kind, const Json& object, const Json* old);

/// Refuses a queued job that leaves too little of the home's `largest_object` for what is added in its life: its own
/// status, and that of its Workload, which has the same pod templates.
void review_size(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json* old,
                 std::size_t largest_object, Findings& findings);

/// The paths at which `answer_review` is served.
inline constexpr std::string_view mutate_path = "/mutate";
inline constexpr std::string_view validate_path = "/validate";

/// The `response` to the `request` of an AdmissionReview, with its `patch` not yet encoded; null for any other path.
/// Any JSON is safe to pass. A refusal with the code 503 says that the object could not be reviewed, and one with
/// 421 that only the leader can.
[[nodiscard]] Json answer_review(const ClusterModel& model, std::string_view path, const Json& request,
                                 const FurtherReview& further = {});

}  // namespace berth::control
