#pragma once

#include "common/json/json.h"

/// Taking a batch Job's finished work from one attempt to the next. The Job controller goes on from whatever a Job's
/// status says, as it does after a suspension. So a copy is created suspended, is given a *seed* as its status, and is
/// then resumed. `carried` is what `Adapter::carry` gives.
namespace berth::jobs {

/// Null if there is nothing to begin with.
[[nodiscard]] Json seed_of(const Json& job, const Json& carried);
/// Whether a copy without its seed would do finished work again.
[[nodiscard]] bool has_finished_work(const Json& job, const Json& carried);
/// Records that the next copy gets its seed, so that the failures in that are not counted twice.
void note_seeded(const Json& job, Json& carried);
/// The status with the seed, as far as it is not further along.
[[nodiscard]] Json with_seed(Json status, const Json& seed);

/// What counts of the status of an attempt that failed and is to be retried.
[[nodiscard]] Json without_result(const Json& status);
/// What counts of the status of a copy that is being deleted. That kills its pods, so its failures stay as `before`.
[[nodiscard]] Json without_new_failures(Json status, const Json& before);

}  // namespace berth::jobs
