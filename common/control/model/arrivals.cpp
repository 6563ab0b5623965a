#include "common/control/model/arrivals.h"

#include <algorithm>

namespace berth::control {

void Arrivals::join(WorkloadEntry& entry, Time now) {
  if (std::exchange(entry.is_arriving_, true)) return;
  lines_.emplace(Place{entry.key().namespace_, entry.serial()}, Arrival{&entry, now + patience});
}

std::optional<Time> Arrivals::wait_of(const WorkloadEntry& entry, Time now) {
  const auto own = lines_.find({entry.key().namespace_, entry.serial()});
  // Earlier ones that are refused come back with each try, so its own time bounds the wait too.
  if (own == lines_.end() || own->second.awaited_until <= now) return std::nullopt;
  for (auto it = lines_.lower_bound({entry.key().namespace_, 0}); it != own; it = lines_.erase(it)) {
    if (now < it->second.awaited_until) return std::min(it->second.awaited_until, own->second.awaited_until);
  }
  return std::nullopt;
}

WorkloadEntry* Arrivals::leave(WorkloadEntry& entry) {
  if (!std::exchange(entry.is_arriving_, false)) return nullptr;
  const auto it = lines_.find({entry.key().namespace_, entry.serial()});
  if (it == lines_.end()) return nullptr;  // The others have given up on it.
  const auto next = lines_.erase(it);
  return next != lines_.end() && next->first.first == entry.key().namespace_ ? next->second.entry : nullptr;
}

}  // namespace berth::control
