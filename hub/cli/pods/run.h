#pragma once

#include "hub/cli/pods/job_recipe.h"
#include "hub/cli/pods/pod_commands.h"

namespace berth::cli {

/// `berthctl run --dry-run`. The hub is needed only for a GPU's model, and may otherwise be null.
[[nodiscard]] Outcome<> print_job(HubClient* hub, const View& view, const Recipe& recipe);
/// An interactive job is waited for, attached to, and deleted however that ends.
[[nodiscard]] Outcome<> run_job(HubClient& hub, const View& view, const Recipe& recipe, const PodOptions& options);

}  // namespace berth::cli
