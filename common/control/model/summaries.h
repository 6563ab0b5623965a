#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "common/control/model/hub_workloads.h"
#include "common/control/model/milestone.h"
#include "common/control/model/startup.h"
#include "common/control/model/workload_snapshot.h"
#include "common/control/model/workload_table.h"

namespace berth::control {

/// What a workload that has a reservation holds now.
[[nodiscard]] std::vector<protocol::Share> shares_of(const WorkloadSnapshot& snapshot);
[[nodiscard]] std::vector<protocol::Share> shares_of(const api::Admission& admission);
/// Who has submitted it. Empty if that is not known.
[[nodiscard]] const std::string& user_of(const WorkloadSnapshot& snapshot);

/// A listed workload's summary has changed, or the workload is gone.
struct Amendment {
  std::uint64_t version = 0;
  api::ObjectKey workload;
  std::string uid;
};

/// Keeps each entry's summary up to date, and tells from the difference what has happened to the workload. So metrics,
/// history and listings need no hook in the life cycle itself.
class Summaries {
 public:
  /// All must outlive the summaries.
  struct Context {
    const Time& now;
    const api::Configuration& configuration;
    const Startup& startup;
    const Catalog& catalog;
    WorkloadTable& workloads;
    const HubWorkloads& hub_workloads;
  };

  explicit Summaries(const Context& context) : context_(context) {}

  /// The workload has come to rest for this step. With `predates_start` it is as an earlier run of the process left it.
  void update(const WorkloadSnapshot& snapshot, bool predates_start = false);
  /// `pod_sets` have been through the pod defaults.
  void note_requests(WorkloadEntry& entry, const std::vector<api::PodSet>& pod_sets);
  /// For a job that is known only by its outline.
  static void note_created(WorkloadEntry& entry, Time time) { entry.summary_.created_at = time; }
  /// The entry is about to be erased.
  void forget(WorkloadEntry& entry);

  [[nodiscard]] std::vector<Milestone> take_milestones() { return std::exchange(milestones_, {}); }
  [[nodiscard]] const std::vector<Milestone>& untaken_milestones() const { return milestones_; }
  /// The entries that hold quota, in no particular order.
  [[nodiscard]] const std::unordered_set<const WorkloadEntry*>& holders() const { return holders_; }
  /// Grows with each amendment.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// The latest few thousand.
  [[nodiscard]] const std::deque<Amendment>& amendments() const { return amendments_; }

 private:
  void set(Label& label, std::string_view text);
  void describe(const WorkloadSnapshot& snapshot);
  void follow_reservation(const WorkloadSnapshot& snapshot);
  void end_span(WorkloadEntry& entry);
  void vacate(WorkloadEntry& entry);
  Milestone& record(Milestone::Kind kind, const WorkloadEntry& entry, Time now);
  void amend(const WorkloadEntry& entry);

  Context context_;
  std::unordered_set<std::string> labels_;
  std::set<api::ResourceList> requests_;
  std::unordered_set<const WorkloadEntry*> holders_;
  std::vector<Milestone> milestones_;
  std::deque<Amendment> amendments_;
  std::uint64_t version_ = 0;
};

}  // namespace berth::control
