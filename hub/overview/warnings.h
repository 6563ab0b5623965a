#pragma once

#include "common/control/webhooks/review.h"
#include "hub/federation/hub.h"

namespace berth::overview {

/// What only the hub can tell of a job that is submitted or changed: a choice of clusters that cannot be read is an
/// error, and a new job that nothing could ever hold gets a warning.
void review_for_fleet(hub::Hub& hub, const api::Kind& kind, const Json& job, const Json* old,
                      control::Findings& findings);

}  // namespace berth::overview
