#include "hub/federation/search/line.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

namespace berth::hub {
namespace {

bool is_in_front(const Line::Member& one, const Line::Member& other) {
  return one.order < other.order && std::ranges::equal(one.size, other.size, std::less_equal());
}

}  // namespace

bool Line::has_enough_ahead(const Member& member) const {
  if (is_short()) return false;
  const bool has_room = std::ranges::any_of(room, [](double amount) { return amount > 0; });
  std::vector<double> taken(room.size());
  std::size_t ahead = 0;
  for (auto it = offered_.begin(); it != offered_.end() && it->first < member.order; ++it) {
    if (!is_in_front(*it->second, member) || ++ahead <= depth_) continue;
    if (!has_room || ahead >= depth_ + most_for_room) return true;
    for (std::size_t i = 0; i < room.size(); ++i) {
      taken[i] += it->second->size[i];
      if (room[i] > 0 && taken[i] >= room[i]) return true;
    }
  }
  return false;
}

void Line::unfile(const Member& member) {
  if (member.is_offered) {
    offered_.erase(member.order);
  } else if (const auto like = standing_back_.find(member.size); like != standing_back_.end()) {
    like->second.erase(member.order);
    if (like->second.empty()) standing_back_.erase(like);
  }
}

void Line::place(Member& member) {
  const bool is_offered = !has_enough_ahead(member);
  if (is_offered != member.is_offered) unfile(member);
  member.is_offered = is_offered;
  (is_offered ? offered_ : standing_back_[member.size]).emplace(member.order, &member);
}

void Line::remove(Member& member) {
  unfile(member);
  if (std::exchange(member.is_offered, false)) ++departures_;
}

std::vector<Line::Member*> Line::call_next() {
  departures_ = 0;
  std::vector<Member*> called;
  // Whatever is behind one that stays back stays back too, which is quicker to tell than counting.
  std::vector<const Member*> staying;
  for (auto like = standing_back_.begin(); like != standing_back_.end();) {
    Members& members = like->second;
    for (; !members.empty(); members.erase(members.begin())) {
      Member& first = *members.begin()->second;
      if (std::ranges::any_of(staying | std::views::reverse,
                              [&](const Member* one) { return is_in_front(*one, first); }))
        break;
      if (has_enough_ahead(first)) {
        staying.push_back(&first);
        break;
      }
      first.is_offered = true;
      offered_.emplace(first.order, called.emplace_back(&first));
    }
    like = members.empty() ? standing_back_.erase(like) : std::next(like);
  }
  std::ranges::sort(called, {}, &Member::order);
  return called;
}

}  // namespace berth::hub
