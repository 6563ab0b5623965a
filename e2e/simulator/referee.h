#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "e2e/simulator/fleet.h"
#include "e2e/simulator/manifests.h"

namespace berth::simulator {

/// What a submitted job's user is owed.
struct Submission {
  JobSpec spec;
  /// Where it was submitted; 0 for the manager.
  int cluster = 0;
  /// Somebody asked for it to be stopped, or it could be preempted by the queues' policies.
  bool may_be_stopped = false;
  bool is_deleted = false;
  bool has_copy_deleted = false;
  bool may_be_retried = false;
  /// It may fail without a run, as its dependencies can never be met.
  bool may_be_given_up = false;
  /// It is in a queue of the manager's that is not federated, in a fleet that has workers.
  bool stays_on_manager = false;
  /// Runs that ended before this were a namesake's.
  Time submitted_at;
  /// Its pods run on long after their grace period.
  bool outlasts_grace = false;
  /// What the manager has shown, which must never change.
  std::optional<bool> shown_result;
};

/// A bound on the CPUs of some teams' pods on some clusters.
struct Limit {
  std::string name;
  std::set<std::string> clusters;
  std::set<std::string> teams;
  /// Counts only the hub's jobs.
  bool is_global = false;
  int cpus = 0;
};

/// Holds what really happens against the guarantees. It looks at pods, frames, the disk and stored objects, and never
/// into a state machine.
class Referee {
 public:
  Referee(World& world, Fleet& fleet);

  std::vector<Limit> limits;
  /// By name.
  std::map<std::string, Submission> submissions;
  /// By cluster: none of the hub's jobs may start there before the end of its maintenance.
  std::map<std::string, Time> closed_until;
  /// Rows were lost, so the hub may not know every copy.
  bool has_lost_rows = false;
  /// Nothing disturbs the fleet and nobody meddles, so that every eviction is a preemption that must bear fruit.
  bool is_calm = false;

  /// Why not all work has finished and been cleared away; empty if it has.
  [[nodiscard]] std::string unfinished_business();

 private:
  void check_start(const Run& run);
  void check_limits(const Run& run);
  void check_eviction_was_needed(const Run& run);
  void check_indexes(const Run& run);
  void check_stop(const Run& run);
  void check_frame(const Cluster& worker, const std::string& frame);
  void check_shown(const Json& job);
  /// Whether the hub was entitled to give that run up.
  [[nodiscard]] bool is_lost(const Run& run);
  [[nodiscard]] std::string leftovers(Cluster& cluster);

  World& world_;
  Fleet& fleet_;
};

}  // namespace berth::simulator
