#pragma once

#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>

#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "common/admission/model/ask.h"

namespace berth::admission {

/// A lane's place among those of one rank: that of its first workload.
struct Turn {
  Time time;
  std::uint64_t sequence = 0;
  Lane* lane = nullptr;
  bool operator<(const Turn& other) const { return std::tie(time, sequence) < std::tie(other.time, other.sequence); }
};

/// What goes before the turn: the LocalQueue's score, the negated priority, and the user's score.
using Rank = std::tuple<double, std::int64_t, double>;
using Position = std::pair<Rank, Turn>;
[[nodiscard]] Position position_of(Lane& lane);

/// The least that any of some lanes asks, and a workload that asks just that.
struct Floor {
  Ask ask;
  /// Made when it is needed. The plan points into the workload's shape.
  std::unique_ptr<std::pair<Workload, Plan>> stand_in;
  /// The `Sieve`'s number for the state in which that was last tried.
  std::uint64_t tried_in = 0;

  void lower_to(const Workload& workload);
};

/// The lanes of a family that have about as many pods, each with about as much of the main resource.
struct Row {
  std::set<Turn> lanes;
  Floor floor;
  /// A lane has left, so the floor may be lower than it need be.
  bool is_loose = false;
};

/// The lanes of a shelf whose first workloads differ only in what they ask.
struct Family {
  std::map<std::vector<int>, Row> rows;
  Floor floor;
  /// By resource: no less than any of its workloads asks in all.
  std::map<ResourceId, Amount> most;
  /// What has been tried in vain in the state that the `Sieve` has that number for.
  std::vector<Ask> failed;
  std::uint64_t failed_in = 0;
};

/// Lanes that always have the same rank.
struct Shelf {
  using Lanes = boost::multi_index_container<
      Turn, boost::multi_index::indexed_by<boost::multi_index::ranked_unique<boost::multi_index::identity<Turn>>>>;
  /// The form, whether it is put off or expendable, its team, and the rest of its lane's key.
  using FamilyKey = std::tuple<std::uint64_t, bool, bool, std::string, LaneKey>;

  Rank rank;
  Lanes lanes;
  /// So many are parked. The rest are due for a try.
  std::size_t passed = 0;
  std::map<FamilyKey, Family> families;

  [[nodiscard]] std::size_t due() const { return lanes.size() - passed; }
  /// Counts from the first that is due.
  [[nodiscard]] const Turn& nth_due(std::size_t index) const { return *lanes.nth(passed + index); }
};

/// The parked lanes of a queue that has many, in the order of their turns. A retry makes them all due at once, and
/// those that are sure to fail are passed over together, so neither costs a look at each. A lane must not change while
/// it is here, nor must the queue's revision.
class Shelves {
 public:
  explicit Shelves(const Queue& queue) : queue_(queue), revision_(queue.revision) {}

  [[nodiscard]] bool is_current() const { return revision_ == queue_.revision; }

  /// `rewind` must follow.
  void put(Lane& lane);
  /// Says whether it was due.
  bool take(Lane& lane);
  /// Makes all due.
  void rewind();
  /// After scores have changed.
  void rerank();

  /// By rank.
  [[nodiscard]] const std::vector<Shelf*>& in_order() const { return order_; }
  [[nodiscard]] std::optional<Position> first_due() const;
  [[nodiscard]] std::size_t count_due_before(const Position& position) const;
  /// Parks that many of those that are due, or all if there are fewer. Returns how many.
  std::size_t pass(std::size_t count);

 private:
  using ShelfKey = std::tuple<std::int32_t, const LocalQueue*, std::uint64_t>;
  [[nodiscard]] ShelfKey shelf_key_of(const Workload& workload) const;

  const Queue& queue_;
  std::uint64_t revision_;
  std::map<ShelfKey, Shelf> shelves_;
  std::vector<Shelf*> order_;
};

}  // namespace berth::admission
