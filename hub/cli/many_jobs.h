#pragma once

#include "hub/cli/job_commands.h"

/// berthctl's commands on all the jobs that a filter chooses. Each action first says how many those are, goes on after
/// a failure, and ends with the first.
namespace berth::cli {

/// `action` is `stop` or `resume`.
[[nodiscard]] Outcome<> act_on_many(HubClient& hub, const View& view, const JobFilter& filter,
                                    const std::string& action);
[[nodiscard]] Outcome<> set_priority_of_many(HubClient& hub, const View& view, const JobFilter& filter,
                                             const std::string& priority);
/// `kind` is empty for jobs of every kind.
[[nodiscard]] Outcome<> delete_many(HubClient& hub, const View& view, const JobFilter& filter, const std::string& kind);
/// As `wait_for_jobs`. Jobs that come to match meanwhile are waited for too.
[[nodiscard]] Outcome<> wait_for_many(HubClient& hub, const View& view, const JobFilter& filter,
                                      const std::string& goal, Duration timeout);

}  // namespace berth::cli
