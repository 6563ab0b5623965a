#pragma once

#include <string>
#include <vector>

#include "hub/cli/hub_client.h"
#include "hub/cli/report.h"

/// berthctl's commands about jobs, which are named as `NAME` or `KIND/NAME`, or by their Workloads.
namespace berth::cli {

struct JobFilter {
  std::string queue;
  std::string cluster_queue;
  std::string cluster;
  std::string user;
  std::string phases;
  std::string search;
  std::string sort = "created";
};

struct LogOptions {
  bool follows = false;
  bool is_raw = false;
  std::string last_lines;
  std::string pod;
  std::string container;
  std::string attempt;
};

/// The path and query of one of that job's routes.
[[nodiscard]] Outcome<std::string> target_of(const View& view, const std::string& job, std::string_view route = "",
                                             net::Query query = {});
/// The hub's answer to `why`, as lines.
[[nodiscard]] std::string reasons_of(const Json& why);

[[nodiscard]] Outcome<> list_jobs(HubClient& hub, const View& view, const JobFilter& filter);
[[nodiscard]] Outcome<> why(HubClient& hub, const View& view, const std::string& job);
[[nodiscard]] Outcome<> describe_job(HubClient& hub, const View& view, const std::string& job);
/// When following, it waits for a job that has not started.
[[nodiscard]] Outcome<> logs(HubClient& hub, const View& view, const std::string& job, const LogOptions& options);
/// `action` is `stop` or `resume`. Goes on after a failure, and ends with the first.
[[nodiscard]] Outcome<> act_on(HubClient& hub, const View& view, const std::vector<std::string>& jobs,
                               const std::string& action);
/// Releases every job that is held since a restore. `jobs` must be empty.
[[nodiscard]] Outcome<> resume_restored(HubClient& hub, const View& view, const std::vector<std::string>& jobs);
/// `priority` is a number or a WorkloadPriorityClass.
[[nodiscard]] Outcome<> set_priority(HubClient& hub, const View& view, const std::string& job,
                                     const std::string& priority);
/// `goal` is `started` or `finished`. A timeout of zero is none.
[[nodiscard]] Outcome<> wait_for_jobs(HubClient& hub, const View& view, const std::vector<std::string>& jobs,
                                      const std::string& goal, Duration timeout);
/// For the shell's completion. Empty if they cannot be had.
[[nodiscard]] std::vector<std::string> job_names(HubClient& hub, const View& view, const std::string& beginning);

}  // namespace berth::cli
