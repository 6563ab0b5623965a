#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/admission/fit/assigner.h"

namespace berth::admission {

/// Room that a plan or a window takes for a time. It points into theirs.
struct Stay {
  Time from;
  Time until = never;
  std::span<const Seat> seats;
  std::span<const Charge> charges;
};

/// Where and when a workload could start.
struct Start {
  Time time = never;
  std::vector<std::uint32_t> flavors;
  std::vector<std::int32_t> counts;
  Seats seats;
  Charges charges;
};

/// What a search for a start goes by.
struct Quest {
  const Workload& workload;
  const Queue& queue;
  const Plan& plan;
  std::span<const Stay> stays;
  Time not_before;
  /// Kept if no other seats are free earlier.
  std::span<const Seat> former_seats;
};

/// The future of one cohort tree if every holder runs to its limit. It takes holders out of the live quota and off the
/// live nodes in the order of their ends, and each call puts them back. It lasts only while no holder changes.
class Forecast {
 public:
  Forecast(const Node& root, Placer& placer, Time now);

  /// Absent if it would have no room whoever ended.
  [[nodiscard]] std::optional<Start> earliest(const Quest& quest);
  /// The holders that must end for it to have that room. The caller has taken whatever else is in the way.
  [[nodiscard]] std::vector<Workload*> blockers(const Start& start);
  /// What would be left at that time beside each of `wanted` and the stays. Negative where some would be missing. It
  /// leaves the holders gone that end by then, so a row of calls is cheap in the order of their times. `rewind` must
  /// follow.
  [[nodiscard]] Charges spare_beside(const Charges& wanted, Time time, std::span<const Stay> stays);
  void rewind() { seek(0); }
  [[nodiscard]] std::size_t holders() const { return leavers_.size(); }

 private:
  struct Leaver {
    Time end;
    Workload* workload = nullptr;
  };

  void set_gone(const Workload& holder, bool is_gone);
  /// Has just the first `count` leavers gone.
  void seek(std::size_t count);
  [[nodiscard]] std::size_t count_until(Time time) const;

  [[nodiscard]] std::optional<Time> earliest_quota(const Quest& quest, const Charges& charges, Time from);
  [[nodiscard]] std::optional<Time> earliest_nodes(const Quest& quest, Assignment& wanted, Time from);

  Placer& placer_;
  Time now_;
  std::vector<Leaver> leavers_;
  std::size_t gone_ = 0;
};

/// Takes its pods off their nodes, also those that the engine did not place; or with 1 puts them back.
void count_pods(const Workload& holder, Hosts& hosts, int sign);
/// The stays of the holds that go over it. A test of a hold may leave some out.
void add_stays(std::vector<Stay>& stays, const Calendar& calendar, const Workload& workload,
               const std::function<bool(const Workload&)>& counts);
/// The stays of the windows that it does not own.
void add_window_stays(std::vector<Stay>& stays, const Calendar& calendar, const Workload& workload);

}  // namespace berth::admission
