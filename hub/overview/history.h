#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "hub/overview/listing.h"
#include "storage/model/queue_rows.h"

namespace berth::overview {

/// What is stored of these milestones: usage, and the history that the federation does not write itself.
[[nodiscard]] storage::QueueChanges records_of(std::span<const control::Milestone> milestones,
                                               const control::ClusterModel& model);

/// Something that a user did through the hub. `uid` is empty unless it was done to a job.
[[nodiscard]] storage::HistoryRow action_row(const std::string& user, const std::string& action,
                                             const std::string& target, Time now,
                                             const control::WorkloadEntry* job = nullptr);
[[nodiscard]] Json action_of(const storage::HistoryRow& row);

/// A job's `timeline`, and the `evidence` of its attempts. `submitted` is the epoch if the job is gone.
[[nodiscard]] Json story_of(const std::vector<storage::HistoryRow>& rows, Time submitted, const std::string& user);
/// The log lines in an attempt's evidence, as `logs` shows them. Empty filters take all.
[[nodiscard]] std::string kept_lines(const Json& evidence, const std::string& pod, const std::string& container,
                                     std::size_t most_lines);

/// Sums resource-hours within a span of time.
class UsageTally {
 public:
  /// `by` has some of queue, namespace, user, cluster and flavor, with commas between.
  [[nodiscard]] static Result<UsageTally> create(std::string_view by, Time since, Time until, Scope namespaces);

  void add(const storage::UsageRow& row);
  /// The attempts that are under way.
  void add_running(const control::ClusterModel& model, Time now);

  [[nodiscard]] Json report() const;
  /// No cell begins with a character that would make a spreadsheet run it.
  [[nodiscard]] std::string csv() const;

 private:
  struct Hours {
    double all = 0;
    double lost = 0;
    double running = 0;
  };

  std::vector<std::string> by_;
  Time since_;
  Time until_;
  Scope namespaces_;
  /// By the values of `by_`, and then the resource.
  std::map<std::vector<std::string>, Hours> sums_;
};

}  // namespace berth::overview
