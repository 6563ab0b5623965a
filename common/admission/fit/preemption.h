#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/admission/fit/eviction_trial.h"
#include "common/admission/model/calendar.h"
#include "common/admission/model/model.h"

namespace berth::admission {

/// Preemption policies can chase each other in circles. A workload that has been preempted this often in one era of
/// its tree is no candidate for the rest of that era, so every circle ends.
inline constexpr std::uint32_t most_evictions_per_era = 5;

[[nodiscard]] inline std::uint32_t recent_evictions(const Workload& holder) {
  return holder.eviction_era == holder.holding->queue->root->tree.era ? holder.evictions : 0;
}

struct Target {
  Workload* workload = nullptr;
  std::string_view rule;
};
using Targets = std::vector<Target>;

[[nodiscard]] bool uses_any(const Holding& holding, std::span<Cell* const> cells);

/// What it holds of that resource, times the seconds since it started or last saved its work.
[[nodiscard]] std::int64_t loss_of(const Workload& holder, ResourceId resource, Time now);

/// Chooses victims by taking candidates' usage out of the live tree and putting it back, so nothing is copied.
class VictimFinder {
 public:
  VictimFinder(const api::Configuration& configuration, Placer& placer, Calendar& calendar);

  /// Leaves `targets` empty if nobody's going would do.
  void find(const Demand& demand, Targets& targets);
  /// The same, but the targets must include all that are `required`, whether or not their quota is needed.
  void find_with(const Demand& demand, std::span<Workload* const> required, Targets& targets);
  /// For a preemptor that no number of victims would satisfy: `taken` gets those that the policies would let it evict,
  /// and `candidates` at least all that it could have chosen among in their queues, in their order.
  void find_all(const Demand& demand, Targets& taken, std::vector<Workload*>& candidates);
  /// Whether the policies would let it evict anybody.
  [[nodiscard]] bool has_candidates(const Demand& demand);
  /// Whether a search has passed over a holder for its minimum run time since the last call.
  [[nodiscard]] bool take_met_protection() { return std::exchange(has_met_protection_, false); }
  /// How often a search has taken a victim from another queue, whether or not that came to anything.
  [[nodiscard]] std::uint64_t others_taken() const { return others_taken_; }
  [[nodiscard]] Time now() const { return calendar_.now; }
  [[nodiscard]] bool shares_fairly() const { return !strategies_.empty(); }

 private:
  /// What a candidate is to the preemptor, in the order in which they are taken.
  enum class Standing : std::uint8_t { outranked, in_cohort, own };

  struct Candidate {
    /// The lowest goes first.
    struct Rank {
      /// Those that are required first, then the evicting, then by standing, then idle before running.
      int tier = 0;
      /// The negated score of its LocalQueue, where that counts.
      double thrift = 0;
      /// By priority, then the preferred place first.
      std::int64_t worth = 0;
      /// Under backfill: the work that it would lose for each unit of room that the preemptor has a use for.
      double loss = 0;
      /// Negated, so that the latest reservation goes first.
      std::int64_t time = 0;
      std::int64_t sequence = 0;
      auto operator<=>(const Rank&) const = default;
    };

    Rank rank;
    Workload* workload = nullptr;
    Standing standing = Standing::own;
    /// The lowest cohort that it shares with the preemptor.
    const Node* common = nullptr;
    bool operator<(const Candidate& other) const { return rank < other.rank; }
  };

  /// One queue's candidates, which lie together and in order.
  struct Run {
    std::size_t next = 0;
    std::size_t end = 0;
  };

  [[nodiscard]] Candidate::Rank rank_of(const Workload& holder, Standing standing) const;
  void gather(const Queue& queue, Standing standing, const Node* common);
  [[nodiscard]] bool borrows(const Node& node) const;
  [[nodiscard]] bool has_room(bool may_borrow) {
    return takes_only_one_ || (missing_ == 0 && trial_.has_room(may_borrow));
  }
  /// Says whether that was enough.
  bool take(Workload& victim, std::string_view rule, bool may_borrow);
  void spare_needless(bool may_borrow);
  void put_back();

  void find_classical();
  void gather_below(const Node& node, Standing standing, const Node& common);
  bool run_pass(bool may_borrow);

  // In fair_victims.cpp.
  enum class Progress : std::uint8_t { none, some, enough };
  void find_fair();
  [[nodiscard]] bool has_more(Node& node);
  Progress take_next(Node& node);
  Progress take_next_among(std::vector<Node*> tied);
  Progress take_next_in(Queue& queue);
  Progress take_fairly(Workload& victim, std::string_view rule);

  EvictionTrial trial_;
  Calendar& calendar_;
  bool has_met_protection_ = false;
  std::uint64_t others_taken_ = 0;
  std::vector<api::PreemptionStrategy> strategies_;
  bool reclaims_within_nominal_;

  const Demand* demand_ = nullptr;
  Targets* targets_ = nullptr;
  std::vector<Candidate> candidates_;
  std::vector<Run> runs_;
  /// A heap of the runs that a pass has not used up.
  std::vector<Run> open_runs_;
  /// How many that are required have not been taken.
  std::size_t missing_ = 0;
  /// Set during `find_all`.
  Targets* all_taken_ = nullptr;
  bool takes_only_one_ = false;
  std::vector<Candidate> all_candidates_;
  Charges remaining_;
  /// The numbers of a fair search's first pass and of its present one. Each strategy has a pass.
  std::uint64_t search_ = 0;
  std::uint64_t pass_ = 0;
  /// The preemptor stays within its nominal quota, so any borrower may be taken from.
  bool reclaims_ = false;
};

}  // namespace berth::admission
