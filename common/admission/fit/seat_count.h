#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "common/admission/fit/placement.h"

namespace berth::admission {

/// How many of a gang's workers the nodes could seat, kept up as pods come and go, at a cost that does not grow with
/// the number of nodes. It spares a search for victims a placement after each of them.
class SeatCount {
 public:
  SeatCount(const Gang& gang, Placer& placer);

  /// After those seats have been occupied or vacated.
  void recount(std::span<const Seat> seats);
  /// False only if the gang finds no room.
  [[nodiscard]] bool may_fit() const { return roomy_domains_ > 0; }
  /// Whether `may_fit` also means that it does find room, if it is placed alone.
  [[nodiscard]] bool is_exact() const { return is_exact_; }

 private:
  struct Counted {
    std::int64_t pods = 0;
    /// Of the level that the gang requires. Without one, all are in the same.
    std::uint32_t domain = 0;
  };

  void recount(const Leaf& leaf, Counted& counted);

  const Gang* gang_;
  std::unordered_map<const Leaf*, Counted> leaves_;
  std::vector<std::int64_t> pods_by_domain_;
  std::int64_t roomy_domains_ = 0;
  bool is_exact_;
};

}  // namespace berth::admission
