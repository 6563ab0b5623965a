#include "hub/workers/standing.h"

#include <algorithm>
#include <set>

namespace berth::hub {
namespace {

constexpr int most_occurrences = 750;

std::vector<Stretch> cut(api::Occurrence own, std::span<const Standing* const> earlier) {
  std::vector<std::pair<api::Occurrence, const Standing*>> clashes;
  std::set<Time> edges = {own.start, own.end};
  for (const Standing* rival : earlier) {
    Time from = own.start;
    for (int count = 0; rival->has_window() && count < most_occurrences; ++count) {
      const std::optional<api::Occurrence> theirs = occurrence_after(rival->object.spec, from);
      if (!theirs || theirs->start >= own.end) break;
      clashes.emplace_back(*theirs, rival);
      edges.insert({std::max(theirs->start, own.start), std::min(theirs->end, own.end)});
      from = theirs->end;
    }
  }
  std::vector<Stretch> stretches;
  for (auto from = edges.begin(), until = std::next(from); until != edges.end(); from = until++) {
    Stretch& stretch = stretches.emplace_back(Stretch{*from, *until});
    for (const auto& [theirs, rival] : clashes) {
      if (theirs.start <= *from && *from < theirs.end && std::ranges::count(stretch.rivals, rival) == 0)
        stretch.rivals.push_back(rival);
    }
  }
  return stretches;
}

}  // namespace

std::vector<Stretch> stretches_of(const Standing& one, std::span<const Standing* const> earlier) {
  std::vector<Stretch> stretches = cut({*one.status.start, *one.status.end}, earlier);
  Time from = *one.status.end;
  for (int count = 0; !earlier.empty() && count < most_occurrences; ++count) {
    const std::optional<api::Occurrence> next = occurrence_after(one.object.spec, from);
    if (!next) break;
    for (Stretch& stretch : cut(*next, earlier)) {
      if (std::ranges::count(stretches, stretch.rivals, &Stretch::rivals) == 0) stretches.push_back(std::move(stretch));
    }
    from = next->end;
  }
  return stretches;
}

}  // namespace berth::hub
