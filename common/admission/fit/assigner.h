#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/admission/fit/placement.h"
#include "common/admission/fit/preemption.h"
#include "common/admission/model/inquiries.h"
#include "common/admission/model/kept_room.h"
#include "common/admission/model/model.h"
#include "common/admission/model/places.h"

namespace berth::admission {

/// `Engine::schedule` or `Engine::run_cycle`. The second repeats a few faults of Kueue's, by which a workload starves
/// or a node is given too many pods, so that recorded answers can be checked exactly. docs/simulation.md lists them.
enum class Mode : std::uint8_t { live, as_kueue };

enum class Outcome : std::uint8_t { no_fit, needs_victims, fits };

/// What one try came to. Meant to be used again, so that its vectors keep their memory.
struct Assignment {
  Outcome outcome = Outcome::no_fit;
  /// The highest that it borrows from.
  int height = 0;
  /// By pod set.
  std::vector<std::int32_t> counts;
  /// By search: the flavor chosen, and where the next try would go on.
  std::vector<std::uint32_t> flavors;
  std::vector<std::uint32_t> resume_from;
  Charges charges;
  std::vector<Cell*> lacking;
  std::vector<Gang> gangs;
  /// With victims gone; or, if there are none, in an empty cluster.
  Seats seats;
  /// The pod set for which no nodes are free, if quota is not what keeps it out.
  const PodSetShape* unplaced = nullptr;
  /// The flavor whose nodes lack that room.
  const Flavor* crowded = nullptr;
  /// It fits only once nodes have been added, and so has no seats.
  bool awaits_growth = false;
  /// It has the quota, but no other cluster has an opening for it.
  bool lacks_opening = false;
  /// It is to have the quota all the same, so that the clusters can be asked whether evictions would make room.
  bool seeks_room = false;
  /// A minimum run time has kept somebody from being its victim.
  bool has_met_protection = false;
  /// It would take its user past the queue's cap.
  bool is_capped = false;
  /// Maintenance of the whole cluster that it would not end before.
  const Window* closure = nullptr;
  /// May be empty though it needs victims.
  Targets victims;

  [[nodiscard]] bool is_viable() const { return outcome == Outcome::fits || !victims.empty(); }
};

struct Attempt {
  const Workload& workload;
  Queue& queue;
  const Plan& plan;
  std::string_view preferred_place;
  /// By search, or empty: the flavor to start at, and the only one to consider.
  std::span<const std::uint32_t> resume_from;
  std::span<const std::uint32_t> pinned;
  bool ignores_openings = false;
  bool may_evict = true;
};

/// Works out a workload's flavors, pod counts, nodes and victims. Changes nothing.
class Assigner {
 public:
  Assigner(const api::Configuration& configuration, const Names& names, Hosts& hosts, Calendar& calendar,
           Places& places)
      : names_(names),
        calendar_(calendar),
        places_(places),
        inquiries_(calendar),
        placer_(hosts),
        finder_(configuration, placer_, calendar) {}

  /// The caller has the workload's `kept_room` in place.
  void assign(const Attempt& attempt, Assignment& result);
  [[nodiscard]] KeptRoom kept_room(const Workload& workload) const { return {calendar_, workload}; }
  [[nodiscard]] const Calendar& calendar() const { return calendar_; }
  /// For an assignment that fits: takes its opening on another cluster, if it needs one. Fails if that has gone.
  [[nodiscard]] bool take_opening(const Workload& workload, const Assignment& assignment);
  [[nodiscard]] Inquiries& inquiries() { return inquiries_; }
  [[nodiscard]] Placer& placer() { return placer_; }
  [[nodiscard]] VictimFinder& finder() { return finder_; }
  [[nodiscard]] bool shares_fairly() const { return finder_.shares_fairly(); }

  /// That of the latest cycle, so that questions are answered alike.
  Mode mode = Mode::live;

 private:
  /// Worst first.
  enum class Access : std::uint8_t { no_fit, no_victims, preempt, reclaim, fit };

  struct Rating {
    Access access = Access::no_fit;
    int height = 0;
  };

  /// For `result.counts`.
  void assign_counts(const Attempt& attempt, Assignment& result);
  /// The same, on the first flavors that suit by quota and are not passed over.
  void try_flavors(const Attempt& attempt, Assignment& result);
  [[nodiscard]] bool is_passed_over(const Plan& plan, std::size_t index, const Flavor& flavor,
                                    const Assignment& result) const;
  [[nodiscard]] Access choose_flavor(const Attempt& attempt, std::size_t index, Assignment& result);
  [[nodiscard]] std::uint32_t first_flavor(const Attempt& attempt, std::size_t index) const;
  [[nodiscard]] Rating rate(const Attempt& attempt, Cell& cell, Amount amount);
  void place(const Attempt& attempt, Assignment& result);
  [[nodiscard]] bool place_in_own_window(const Attempt& attempt, Assignment& result);
  void find_opening(const Attempt& attempt, Assignment& result);
  void seek_room(const Attempt& attempt, Assignment& result);
  void find_victims(const Attempt& attempt, Assignment& result);
  void shrink(const Attempt& attempt, Assignment& result);
  [[nodiscard]] static bool is_better(Rating a, Rating b, const api::FlavorFungibility& fungibility);

  const Names& names_;
  Calendar& calendar_;
  Places& places_;
  Inquiries inquiries_;
  Placer placer_;
  VictimFinder finder_;
  /// The latest search for one resource's victims, and what it was for.
  Targets trial_victims_;
  Charge trial_;
  std::vector<Cell*> lacking_;
  std::vector<Cell*> best_lacking_;
  Charges to_free_;
  Assignment smaller_;
  Assignment other_;
  /// Flavors whose nodes have no room for that pod set.
  std::vector<std::pair<const PodSetShape*, const Flavor*>> crowded_;
};

/// The one flavor with a topology among those chosen for the unit, or null.
[[nodiscard]] Flavor* topology_flavor(const Plan& plan, const Unit& unit, std::span<const std::uint32_t> flavors);

/// Adds to `result.gangs` by its counts and flavors. Says whether every unit that must be placed has a flavor to be
/// placed by.
bool form_gangs(const Plan& plan, const Queue& queue, Assignment& result);

}  // namespace berth::admission
