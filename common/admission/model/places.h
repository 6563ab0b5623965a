#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/admission/model/ask.h"
#include "common/admission/model/calendar.h"

namespace berth::admission {

/// A workload's pods, as they would ask another cluster for room.
struct Visit {
  const Workload& workload;
  const Queue& queue;
  /// The queue's, for its main resource.
  const Flavor& flavor;
  std::span<const std::int32_t> counts;
};

/// The openings of the other clusters on which the queues' jobs run. Under backfill a job gets quota only if one has
/// room for it, so that the quota is not spent on jobs that would then wait there. In any other queue the same goes
/// for a job that only a window keeps out.
class Places {
 public:
  Places(Calendar& calendar, Names& names) : calendar_(calendar), names_(names) {}

  /// Empty openings remove it. Says whether anything has changed.
  bool set(const std::string& place, std::vector<Openings> openings);
  /// Gives back the openings of the workloads that have arrived or given up, and says whether there were any.
  bool settle();

  [[nodiscard]] bool restricts(const Queue& queue) const {
    return !queue.places.empty() && (queue.spec.backfill || !calendar_.windows.empty());
  }
  [[nodiscard]] bool lets_in(const Visit& visit) const;
  /// Adds the clusters that have an opening for it.
  void add_open(const Visit& visit, std::set<std::string>& names) const;
  /// Whether some cluster has yet to be asked if evictions would make room.
  [[nodiscard]] bool has_unasked(const Workload& workload, const Queue& queue) const;
  /// Counts the best opening, if there is one, as taken until the workload has arrived or given up.
  void take(const Visit& visit);
  /// Where it took one; else empty.
  [[nodiscard]] std::string place_of(const Workload& workload) const;
  /// These clusters had no room for it, so until their openings change they have none for a like one that asks as much.
  void refuse(const Workload& workload, std::span<const std::string> places);
  void forget_refusals();
  [[nodiscard]] bool is_large_fleet() const;
  [[nodiscard]] std::size_t size() const { return places_.size(); }

 private:
  /// The form, the priority and the queue.
  using Likeness = std::tuple<std::uint64_t, std::int32_t, const Queue*>;

  struct Place {
    std::vector<Openings> reported;
    /// Less what the takers have.
    std::vector<Openings> left;
    std::multimap<Likeness, Ask> refused;
  };

  struct Taker {
    const Workload* workload = nullptr;
    std::uint64_t sequence = 0;
    Time since;
    /// Empty if it has found no opening, and asks the clusters all the same.
    std::string place;
    const Flavor* flavor = nullptr;
    std::vector<std::int32_t> counts;
  };

  enum class Regard : std::uint8_t { all, no_windows };

  [[nodiscard]] static Likeness likeness_of(const Workload& workload);
  [[nodiscard]] bool may_ask(const Workload& workload, const std::string& name, const Place& place) const;
  [[nodiscard]] bool suits(const Openings& openings, const Visit& visit) const;
  [[nodiscard]] bool awaits_answers(const Workload& workload) const;
  [[nodiscard]] std::int64_t usable(const Opening& opening, const Workload& workload, Regard regard) const;
  [[nodiscard]] bool has_room(const Openings& openings, const Visit& visit, Regard regard) const;
  /// Calls `visit_room` with each place and openings that have room, until it gives true. Says whether it has.
  bool find_room(const Visit& visit, Regard regard, const auto& visit_room) const;
  [[nodiscard]] bool has_any_room(const Visit& visit, Regard regard) const;
  [[nodiscard]] const std::string* best_place(const Visit& visit) const;
  [[nodiscard]] bool could_ever_run(const Visit& visit) const;
  void deduct(const Taker& taker, Place& place) const;
  void recount(const std::string& name);

  Calendar& calendar_;
  Names& names_;
  boost::unordered_flat_map<std::string, Place> places_;
  /// In the order in which they came.
  std::vector<Taker> takers_;
  bool has_lost_takers_ = false;
};

}  // namespace berth::admission
