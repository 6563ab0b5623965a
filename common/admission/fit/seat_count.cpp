#include "common/admission/fit/seat_count.h"

#include <algorithm>

namespace berth::admission {

SeatCount::SeatCount(const Gang& gang, Placer& placer)
    : gang_(&gang),
      is_exact_(gang.leader == nullptr && gang.workers->topology.slices.empty() && gang.shunned.empty() &&
                gang.within.empty() && has_levels(*gang.flavor, gang.workers->topology)) {
  const std::vector<bool>& allowed = placer.allowed_leaves(gang);
  const Flavor& flavor = *gang.flavor;
  const TopologyWish& wish = gang.workers->topology;
  const bool is_confined = wish.kind == TopologyWish::Kind::required && has_levels(flavor, wish);
  pods_by_domain_.resize(flavor.layout.leaves.size());
  for (std::uint32_t index = 0; index < flavor.layout.leaves.size(); ++index) {
    if (!allowed[index]) continue;
    const Leaf* leaf = flavor.layout.leaves[index];
    Counted& counted = leaves_[leaf];
    if (is_confined) counted.domain = flavor.layout.ancestor(index, flavor.level_of(wish.level));
    recount(*leaf, counted);
  }
}

void SeatCount::recount(std::span<const Seat> seats) {
  for (const Seat& seat : seats) {
    if (const auto it = leaves_.find(seat.leaf); it != leaves_.end()) recount(*seat.leaf, it->second);
  }
}

void SeatCount::recount(const Leaf& leaf, Counted& counted) {
  std::int64_t& pods = pods_by_domain_[counted.domain];
  roomy_domains_ -= pods >= gang_->count ? 1 : 0;
  pods -= counted.pods;
  pods += counted.pods = room_on(leaf, *gang_->workers, Occupancy::as_it_is);
  roomy_domains_ += pods >= gang_->count ? 1 : 0;
}

}  // namespace berth::admission
