#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "common/objects/home.h"
#include "e2e/simulator/world.h"

/// Where the planted bugs do their harm. With `Bug::none` these change nothing.
namespace berth::simulator {

inline constexpr std::pair<std::string_view, Bug> bug_names[] = {
    {"sends-before-committing", Bug::sends_before_committing},
    {"greets-before-listing", Bug::greets_before_listing},
    {"overlooks-terminating-pods", Bug::overlooks_terminating_pods},
    {"forgets-the-fence", Bug::forgets_the_fence},
    {"lets-results-expire", Bug::lets_results_expire},
    {"forgets-placements", Bug::forgets_placements},
    {"believes-statuses", Bug::believes_statuses},
    {"forgets-progress", Bug::forgets_progress},
};

/// Says whether the process gets to see the change.
[[nodiscard]] bool distort(Bug bug, bool is_hub, bool has_begun, control::Change& change);
void distort(Bug bug, control::Write& write);
/// A frame from the hub.
void distort(Bug bug, std::string& frame);

}  // namespace berth::simulator
