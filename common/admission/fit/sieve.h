#pragma once

#include <optional>
#include <span>

#include "common/admission/fit/assigner.h"
#include "common/admission/model/shelves.h"

namespace berth::admission {

/// Spares a retry the cycles in which every head would fail. It tries the least that any of a group of lanes asks, and
/// if that fails, so would they all. The queues move on by the same number of turns, so the heads that meet in the
/// next cycle are those that would have met anyway.
class Sieve {
 public:
  explicit Sieve(Assigner& assigner) : assigner_(assigner) {}

  /// For whatever may change the outcome of a try.
  void forget_failures() { ++state_; }
  /// A queue whose latest head is still at its front must be one whose next try would come to the same.
  void skip_failures(std::span<Node* const> roots);
  /// Moves one queue on to its first lane that could succeed, however far the others have come. So the best that each
  /// queue can start meet in one cycle, where otherwise every admission may take a cycle with all queues' heads.
  void skip_own_failures(Queue& queue);

 private:
  /// How many turns it can skip, if that is less than `bound`.
  [[nodiscard]] std::size_t turns_to_skip(Queue& queue, std::size_t bound);
  /// Lowers `end` to the first lane before it that would not simply fail.
  void search(Queue& queue, const Turn& first, Family& family, std::optional<Turn>& end);
  [[nodiscard]] bool rules_out(Queue& queue, Family& family, Floor& floor, const Workload& member);
  /// Says whether the workload would be parked and nothing else, and notes if its failure speaks for others.
  bool fails(Queue& queue, Family& family, const Workload& workload, const Plan& plan);
  [[nodiscard]] bool speaks_for_others(const Attempt& attempt, const Family& family);
  /// One of the family that also lacks another resource may evict those who borrow only that.
  [[nodiscard]] bool could_find_victims(const Attempt& attempt, const Assignment& failed, const Family& family);

  Assigner& assigner_;
  std::uint64_t state_ = 1;
  Assignment assignment_;
  Assignment pinned_;
  std::vector<Cell*> lacking_;
  Targets victims_;
};

}  // namespace berth::admission
