#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/admission/model.h"
#include "common/admission/placement.h"

namespace berth::admission {

/// Preemption policies can chase each other in circles. A workload that has been preempted this often in one era of
/// its tree is no candidate for the rest of that era, so every circle ends.
inline constexpr std::uint32_t most_evictions_per_era = 8;

[[nodiscard]] inline std::uint32_t recent_evictions(const Workload& holder) {
  return holder.eviction_era == holder.holding->queue->root->tree.era ? holder.evictions : 0;
}

struct Target {
  Workload* workload = nullptr;
  std::string_view rule;
};
using Targets = std::vector<Target>;

/// What a preemptor wants.
struct Demand {
  const Workload& preemptor;
  Queue& queue;
  std::span<const Charge> charges;
  /// The queue's cells in which room must be made.
  std::span<Cell* const> lacking;
  std::span<const Gang> gangs;
  std::string_view preferred_place;
};

[[nodiscard]] bool uses_any(const Holding& holding, std::span<Cell* const> cells);

/// Chooses victims by taking candidates' usage out of the live tree and putting it back, so nothing is copied.
class VictimFinder {
 public:
  VictimFinder(const api::Configuration& configuration, Placer& placer);

  /// Leaves `targets` empty if nobody's going would do.
  void find(const Demand& demand, Targets& targets);
  [[nodiscard]] bool shares_fairly() const { return !strategies_.empty(); }

 private:
  /// What a candidate is to the preemptor, in the order in which they are taken.
  enum class Standing : std::uint8_t { outranked, in_cohort, own };

  struct Candidate {
    Workload* workload = nullptr;
    Standing standing = Standing::own;
    /// The lowest cohort that it shares with the preemptor.
    const Node* common = nullptr;
  };

  [[nodiscard]] bool goes_first(const Candidate& a, const Candidate& b) const;
  void gather(const Queue& queue, Standing standing, const Node* common);
  [[nodiscard]] bool borrows(const Node& node) const;
  [[nodiscard]] bool has_room(bool may_borrow);
  /// Says whether that was enough.
  bool take(Workload& victim, std::string_view rule, bool may_borrow);
  void spare_needless(bool may_borrow);
  void put_back();

  void find_classical();
  void gather_below(const Node& node, Standing standing, const Node& common);
  bool run_pass(bool may_borrow);

  void find_fair();
  bool run_first_strategy(std::vector<Candidate>& rejected);
  bool run_second_strategy();
  void index_candidates();
  [[nodiscard]] Queue* next_queue(Node& node);
  bool take_fairly(Workload& victim, std::string_view rule);

  Placer& placer_;
  std::vector<api::PreemptionStrategy> strategies_;
  bool reclaims_within_nominal_;

  const Demand* demand_ = nullptr;
  Targets* targets_ = nullptr;
  std::vector<Candidate> candidates_;
  Charges remaining_;
  Seats seats_;
};

}  // namespace berth::admission
