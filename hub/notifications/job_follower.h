#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/alarms.h"
#include "hub/notifications/hindrance.h"
#include "hub/notifications/message.h"
#include "hub/notifications/routes.h"

namespace berth::notifications {

/// Tells which events the jobs of namespaces with a rule have had, and reads no other job.
///
/// Ends and evictions come from milestones. That a job runs, is stuck or is near its limit is read from its state, and
/// what has been told of that is stored, so that a restart neither repeats nor misses it.
class JobFollower {
 public:
  /// `model` and `routes` must outlive this. `fleet_check` may be null.
  JobFollower(const control::ClusterModel& model, const Routes& routes, FleetCheck fleet_check)
      : model_(model), routes_(routes), fleet_check_(std::move(fleet_check)) {}

  void load(const Values& values);
  /// The namespace's wishes have changed.
  void notice(const std::string& namespace_);
  /// Gives the job's Workload if the milestone has caused a notice that a restart could not work out again, once that
  /// Workload's status shows it.
  std::optional<api::ObjectKey> on(const control::Milestone& milestone);
  /// Looks at the jobs that have changed or are due. The controller must have begun.
  void step();

  [[nodiscard]] std::vector<Notice> take_notices() { return std::exchange(notices_, {}); }
  [[nodiscard]] Values take_unsaved() { return std::exchange(unsaved_, {}); }
  [[nodiscard]] Time next_wake() const;

 private:
  /// The namespace and the UID.
  using JobKey = std::pair<std::string, std::string>;
  /// A destination, and an event that it has had.
  using Told = std::set<std::pair<std::string, api::JobEvent>>;

  /// Exists only for a job of which there is something to remember, or that has an alarm.
  struct Track {
    std::string name;
    Told told;
    /// Since when it has been seen to be unable to run.
    std::optional<Time> hindered_since;
  };

  [[nodiscard]] const control::WorkloadEntry* find(const JobKey& key, const std::string& name) const;
  [[nodiscard]] Track track_of(const JobKey& key, const std::string& name) const;
  void keep(const JobKey& key, Track track, Time due);
  std::optional<api::ObjectKey> take_in(const control::Milestone& milestone, std::optional<api::JobEvent> event,
                                        const Wishes& wishes);
  void review_track(const JobKey& key);
  void review(const control::WorkloadEntry& entry);
  /// Each gives the time at which the job is to be looked at again.
  Time review_run(const control::WorkloadEntry& entry, const Wishes& wishes, Track& track);
  Time review_hindrance(const control::WorkloadEntry& entry, const Wishes& wishes, Track& track);
  /// Absent unless it waits for global quota that would be of no use to it.
  [[nodiscard]] std::optional<Reason> beyond_fleet(const control::WorkloadEntry& entry);
  void follow_amendments();
  void sweep();
  /// Does nothing unless the wish has that event.
  void tell(const Wishes::value_type& wish, const std::string& namespace_, api::JobEvent event, JobNote job);

  const control::ClusterModel& model_;
  const Routes& routes_;
  FleetCheck fleet_check_;
  /// Since the latest step of a sweep began.
  std::size_t fleet_checks_ = 0;
  std::map<JobKey, Track> tracks_;
  control::Alarms<JobKey> alarms_;
  std::uint64_t seen_version_ = 0;
  /// A sweep finds what no amendment shows, such as a queue that has become too small for a job.
  std::optional<api::ObjectKey> sweep_position_;
  Time next_sweep_;
  bool is_sweep_wanted_ = false;
  std::vector<Notice> notices_;
  Values unsaved_;
};

}  // namespace berth::notifications
