#pragma once

#include <string_view>

#include "common/control/entry.h"

namespace berth::control {

class Site;

/// Marks the Workload object of a guest, and holds its job's UID on the manager.
inline constexpr std::string_view guest_label = "berth.dev/offer";

/// Makes the job an owner of the Workload, or for a group each of its pods, and labels it as theirs.
void claim_workload(const Subject& subject, Json& workload);

/// Ends the entry if its job has finished or is gone.
void notice_end(Site& site, Subject& subject);

/// Creates the Workload of a job, keeps its spec in step with the job, and deletes it when it is no longer wanted.
/// A job that changes size while it holds quota is evicted first. One that waits keeps its place.
void sync_workload(Site& site, Subject& subject);

/// Whether the Workload still has its finalizer, though no pod depends on its quota. It goes once the status is
/// written.
[[nodiscard]] bool has_spent_finalizer(const Subject& subject);

}  // namespace berth::control
