#pragma once

#include <map>
#include <vector>

#include "common/admission/model/calendar.h"

namespace berth::admission {

/// The workloads for which other clusters are being asked whether evictions would make room. That takes offers to many
/// clusters and a survey on each, and a deep backlog would have every queue's head do it at once. So they take turns.
/// One that has been at it for long no longer counts, so that nobody waits for a turn without end.
class Inquiries {
 public:
  explicit Inquiries(Calendar& calendar) : calendar_(calendar) {}

  /// Whether it may look for victims now. If not, there is a retry when it may.
  [[nodiscard]] bool allow(const Workload& workload) const;
  /// It counts for as long as it asks, preempts, or holds quota without having started.
  void begin(const Workload& workload);
  /// On a large fleet, whose room changes all the time, so that asking again would always seem worth it: it has found
  /// nobody to evict. That puts all others off for a moment, and itself for longer.
  void note_failure(const Workload& workload);
  /// Forgets those that are over, and says whether that calls for a retry now, as it makes way for others.
  bool settle();

 private:
  struct Inquiry {
    const Workload* workload = nullptr;
    std::uint64_t sequence = 0;
    Time since;
  };

  /// From when one more may begin.
  [[nodiscard]] Time next_turn() const;

  Calendar& calendar_;
  /// In the order in which they began.
  std::vector<Inquiry> inquiries_;
  /// By `sequence`, when those that have failed may ask again.
  std::map<std::uint64_t, Time> put_off_;
  Time paused_until_;
  Time made_way_at_;
};

}  // namespace berth::admission
