#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/control/site.h"
#include "common/jobs/lifecycle.h"
#include "worker-agent/offers/guest.h"

/// What `Copies` does otherwise for a view, whose copy is a number of pods. Each has the copy's annotations and
/// finalizer.
namespace berth::agent::pod_copies {

/// What `Copy::object` is for the hub's order: the pods as they are to run. Fails if they are not those that were
/// admitted.
[[nodiscard]] Result<Json> plan(const api::Configuration& configuration, const Guest& guest, const Json& job,
                                const std::vector<api::PodSet>& pod_sets, const std::vector<jobs::PodSetGrant>& grants);

/// Whether a pod may exist that has not been seen.
[[nodiscard]] bool is_in_doubt(const control::Site& site, const Guest& guest);
/// Why some pod cannot be made, if that is so.
[[nodiscard]] std::optional<control::Why> obstacle(const control::Site& site, const Guest& guest);
/// Creates the pods that are missing, as far as their roles have room.
void create(control::Site& site, Guest& guest);
/// Makes the next writes to the pods that exist.
void advance(control::Site& site, Guest& guest);

}  // namespace berth::agent::pod_copies
