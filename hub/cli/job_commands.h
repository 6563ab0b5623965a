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
  std::string selector;
  /// Each job is to come with the objects that it consists of.
  bool asks_objects = false;

  /// Whether an action is to be on the jobs that it chooses, rather than on named ones.
  [[nodiscard]] bool is_given() const { return !(selector + user + queue).empty(); }
};

struct LogOptions {
  bool follows = false;
  bool is_raw = false;
  std::string last_lines;
  std::string pod;
  std::string container;
  std::string attempt;
};

/// How far a job has come, for those who wait for it.
struct JobState {
  std::string phase;
  /// Berth has deactivated it, so it gets no further until somebody resumes it.
  bool is_halted = false;

  [[nodiscard]] bool has_failed() const { return phase == "Failed" || is_halted; }
  /// By a user, who may yet resume it.
  [[nodiscard]] bool is_stopped() const { return phase == "Inactive" && !is_halted; }
};

/// That a job has only just been submitted or resumed may not have reached the hub.
inline constexpr Duration patience_for_news = std::chrono::seconds(2);

/// Of a job as the hub lists it.
[[nodiscard]] JobState state_in(const Json& job);
/// The path and query of one of that job's routes.
[[nodiscard]] Outcome<std::string> target_of(const View& view, const std::string& job, std::string_view route = "",
                                             net::Query query = {});
/// The hub's answer to `why`, as lines.
[[nodiscard]] std::string reasons_of(const Json& why);
/// Every page of the listing.
[[nodiscard]] Outcome<Json> all_jobs(HubClient& hub, const View& view, const JobFilter& filter);
/// For a filter that has matched nothing: a sentence that names the submitters there are, if its user is none of them.
[[nodiscard]] std::string other_users(HubClient& hub, const View& view, const JobFilter& filter);
/// A job that was deleted when it had ended, as by its time to live, has the phase that it ended with.
[[nodiscard]] Outcome<JobState> state_of(HubClient& hub, const View& view, const std::string& job);
/// Prints the hub's answer to an action, or passes its failure on.
[[nodiscard]] Outcome<> print_action(const View& view, const Outcome<Json>& answer);
[[nodiscard]] Json priority_request(const std::string& priority);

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
