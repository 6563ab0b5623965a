#pragma once

#include "common/control/webhooks/review.h"
#include "hub/federation/hub.h"

namespace berth::overview {

/// What only the hub can tell of a job that is submitted or changed: a choice of clusters that cannot be read is an
/// error, and a new job that nothing could ever hold gets a warning.
void review_for_fleet(hub::Hub& hub, const api::Kind& kind, const Json& job, const Json* old,
                      control::Findings& findings);

/// Why no worker could hold that waiting job even if it were empty, by what the workers have reported; else empty. It
/// has to unpack the job.
[[nodiscard]] std::string why_no_cluster_holds(hub::Hub& hub, const control::WorkloadEntry& entry);

}  // namespace berth::overview
