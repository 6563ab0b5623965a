#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "common/base/time.h"

namespace berth::hub {

/// Jobs that differ only in their sizes and their turns, and which of them are worth offering to workers.
///
/// A job cannot start before one that is ahead of it and asks for no more. So it stands back once such jobs are
/// offered: `depth` of them, and then as many as fill `room`. Offering it too would change nothing but the cost.
class Line {
 public:
  /// Lower goes first. No two members have the same.
  using Order = std::tuple<std::int64_t, Time, std::uint64_t>;
  /// First what it takes of each resource of `room`, and then any other measures in which less is easier to place.
  using Size = std::vector<double>;
  struct Member {
    Order order;
    Size size;
    bool is_offered = false;
  };
  /// However much room there is, no more than so many beyond `depth` are needed.
  static constexpr std::size_t most_for_room = 1000;

  explicit Line(std::size_t depth) : depth_(depth) {}

  /// Puts the member into the line, or judges it anew, and sets `is_offered`. It must stay where it is until `remove`.
  void place(Member& member);
  void remove(Member& member);
  [[nodiscard]] bool is_empty() const { return offered_.empty() && standing_back_.empty(); }
  [[nodiscard]] bool is_short() const { return offered_.size() <= depth_; }

  /// Whether half of `depth` have left since `call_next`, which spares each single one the search.
  [[nodiscard]] bool is_due() const { return !standing_back_.empty() && 2 * departures_ >= depth_; }
  /// Those that need no longer stand back, in order. They now count as offered.
  [[nodiscard]] std::vector<Member*> call_next();

  /// What the workers could take at once, by resource. Zero for one that they do not limit.
  std::vector<double> room;

 private:
  using Members = std::map<Order, Member*>;

  [[nodiscard]] bool has_enough_ahead(const Member& member) const;
  void unfile(const Member& member);

  std::size_t depth_;
  Members offered_;
  /// By size, so that each comes after all sizes that are no larger.
  std::map<Size, Members> standing_back_;
  std::size_t departures_ = 0;
};

}  // namespace berth::hub
