#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/admission/model/hosts.h"

namespace berth::admission {

/// Pods that are placed together: one pod set, or a group's workers and their leader.
struct Gang {
  Flavor* flavor = nullptr;
  const PodSetShape* workers = nullptr;
  std::int32_t count = 0;
  /// All of its pods go to one leaf.
  const PodSetShape* leader = nullptr;
  std::int32_t leader_count = 0;
  /// The hostname of a node that takes none of them.
  std::string_view shunned;
  /// When its pods will be gone at the latest. In a pool they then prefer a node that is busy for longer.
  Time ends_by = never;
  /// Unless empty, only their leaves will do.
  std::span<const Seat> within;
};

enum class Occupancy : std::uint8_t {
  as_it_is,
  /// As if no workload were placed.
  empty,
  /// As if the nodes also had no pods but those that belong to them.
  bare,
};

/// Finds nodes for pods. Holds only scratch space.
class Placer {
 public:
  explicit Placer(Hosts& hosts) : hosts_(hosts) {}

  /// Places the gangs one after another, and occupies nothing. Returns the first that finds no room, and then leaves
  /// `seats` empty; or null.
  const Gang* place(std::span<const Gang> gangs, Occupancy occupancy, Seats& seats);
  /// Whether they would all have room once their flavors' spare nodes were added.
  [[nodiscard]] bool fits_if_grown(std::span<const Gang> gangs, Occupancy occupancy);
  /// Whether each leaf of the gang's flavor may take its workers, room aside. Lasts until the gang is next placed.
  [[nodiscard]] const std::vector<bool>& allowed_leaves(const Gang& gang);
  [[nodiscard]] Hosts& hosts() { return hosts_; }

  /// How many workers a domain can take. "Beside" is beside the gang's extra: its leader, and at or above the slice
  /// level also the pods of a last, incomplete slice.
  struct Room {
    std::int64_t pods = 0;
    std::int64_t pods_beside = 0;
    /// Zero below the slice level.
    std::int64_t slices = 0;
    std::int64_t slices_beside = 0;
    bool takes_extra = false;
  };

 private:
  Hosts& hosts_;
  /// By level and domain.
  std::vector<std::vector<Room>> rooms_;
};

/// How many more of the pod set's pods the leaf has room for.
[[nodiscard]] std::int64_t room_on(const Leaf& leaf, const PodSetShape& pod_set, Occupancy occupancy);
[[nodiscard]] bool may_run_on(const Host& host, const PodSetShape& pod_set, const Flavor& flavor);
/// Whether the taint keeps the pod set's pods off a node. In a pool, those that are named after its devices do not.
[[nodiscard]] bool repels(const api::Taint& taint, const PodSetShape& pod_set, const Flavor& flavor, bool is_in_pool);

/// The pod set's seats, in their order, which is that of its pods' ranks.
[[nodiscard]] api::TopologyAssignment describe_seats(const Seats& seats, const PodSetShape& pod_set,
                                                     const Flavor& flavor);
/// Says that the gang finds no room.
[[nodiscard]] std::string describe_lack(const Gang& gang);

/// Whether the flavor's topology has every level that the pod set names.
[[nodiscard]] bool has_levels(const Flavor& flavor, const TopologyWish& wish);

}  // namespace berth::admission
