#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/admission/fit/assigner.h"
#include "common/admission/fit/sieve.h"
#include "common/admission/fit/tournament.h"
#include "common/admission/quota_objects.h"
#include "common/admission/workload_set.h"

namespace berth::admission {

/// Runs cycles over the trees that have work.
class Scheduler {
 public:
  Scheduler(const api::Configuration& configuration, QuotaObjects& quota_objects, WorkloadSet& workload_set,
            Assigner& assigner, std::size_t most_unshelved);

  /// Returns false if there was nothing to do.
  bool run_cycle(Time now, Mode mode, std::vector<Decision>& decisions);

  /// How many more reservations it may make; absent for any number. While it is set, all trees share each cycle.
  std::optional<std::size_t> allowance;

  /// Until `end_hurry`, the queues do not keep in step as they do in Kueue's order (`Sieve::skip_own_failures`), and no
  /// tree has more than one retry.
  void hurry() { is_hurried_ = true; }
  /// It has had a retry since `hurry`.
  [[nodiscard]] bool has_hurried() const { return !retried_roots_.empty(); }
  /// Says whether any tree is left with a retry that is due.
  [[nodiscard]] bool end_hurry();

 private:
  using Verdict = Entry::Verdict;

  [[nodiscard]] bool is_live() const { return assigner_.mode == Mode::live; }
  bool choose_roots();
  [[nodiscard]] bool take_retry(Node& root);
  /// Runs one cycle over trees that compete with each other.
  void run(std::span<Node* const> roots);
  /// `is_unchanged` says that nothing has changed since the last cycle but who is parked.
  void nominate(Queue& queue, bool is_unchanged);

  void judge(Entry& entry);
  [[nodiscard]] Verdict verdict_on(Entry& entry);
  [[nodiscard]] Outcome recheck(const Assignment& assignment, bool& lacks_seats);
  [[nodiscard]] bool fits_today(const Assignment& assignment);
  void keep_room_for(Entry& entry);
  void turn_to_provisional_holders(Entry& entry) const;

  /// These say whether anything happened that could change the next cycle, apart from flavor positions and claims.
  bool conclude(Entry& entry);
  bool conclude_failure(Entry& entry);
  bool ask(Entry& entry);
  bool evict(Entry& entry);
  /// Concludes all entries. Says whether those that stay would come to the same in the next cycle.
  bool conclude_all();
  void consider_rest(Node& root);

  QuotaObjects& quota_objects_;
  WorkloadSet& workload_set_;
  Assigner& assigner_;
  Tournament tournament_;
  Sieve sieve_;
  std::size_t most_unshelved_;
  bool is_hurried_ = false;
  /// Since `hurry`.
  std::vector<Node*> retried_roots_;
  /// `DirtyTrees::version` after the latest cycle, and that cycle's trees if it changed nothing but who is parked.
  std::uint64_t version_ = 0;
  std::vector<Node*> calm_roots_;

  Time now_{};

  std::vector<Decision>* decisions_ = nullptr;
  std::vector<Node*> roots_;

  /// The first `entry_count_` are in use.
  std::vector<Entry> entries_;
  std::vector<Entry> former_entries_;
  std::size_t entry_count_ = 0;
  std::vector<Entry*> order_;
  /// What this cycle has put into the trees for entries that are not admitted.
  Charges kept_charges_;
  Seats kept_seats_;
  /// The seats of the entries admitted so far.
  Seats given_seats_;
  /// The victims of the entries judged so far.
  std::vector<Workload*> leaving_;
};

}  // namespace berth::admission
