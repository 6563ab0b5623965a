#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "hub/federation/search/line.h"
#include "hub/federation/search/round.h"

namespace berth::hub {

/// Bounds the offers that are out, so that their cost follows what the workers could start, and not the backlog.
///
/// Each job that only waits for room is in two lines: one of the jobs that workers would treat alike but for their
/// sizes, and a far deeper one of its whole LocalQueue. It is offered if it is its turn in both.
class OfferLines {
 public:
  /// With `follows_nominations`, a job goes only to the clusters that its Workload's status names.
  OfferLines(control::ClusterModel& model, bool follows_nominations)
      : model_(model), follows_nominations_(follows_nominations) {}

  /// The round's terms must be set. The job keeps its place until its negotiation's `place` is dropped, which must be
  /// before this object ends.
  [[nodiscard]] bool is_turn_of(const Round& round);
  /// Marks the jobs whose turn has come.
  void call_next();

 private:
  friend class LinePlace;
  /// A hash of what a line's members have in common.
  using Sort = std::size_t;
  struct Member : Line::Member {
    control::WorkloadEntry* entry = nullptr;
    std::optional<Sort> sort;
  };
  struct Kept {
    Line line;
    /// When its room was worked out.
    Time measured_at;
  };

  /// Takes the member out of any other line.
  Kept& join(Member& member, Sort sort, std::size_t depth);
  void leave(Member& member);

  control::ClusterModel& model_;
  bool follows_nominations_;
  std::unordered_map<Sort, Kept> lines_;
  std::vector<Sort> due_;
};

}  // namespace berth::hub
