#include "common/objects/write_holds.h"

namespace berth::control {

void WriteHolds::hold(const api::ObjectKey& key, std::uint64_t commit, Time until) {
  holds_.try_emplace(key, Hold{.until = until}).first->second.commit = commit;
}

void WriteHolds::filter(Effects& effects, std::uint64_t committed, Time now) {
  if (holds_.empty()) return;
  std::vector<Write> writes;
  for (Write& write : effects.writes) {
    // The cache keeps to one write for each object.
    if (const auto hold = holds_.find(write.key); hold != holds_.end() && !hold->second.write) {
      hold->second.write = std::move(write);
    } else {
      writes.push_back(std::move(write));
    }
  }
  for (auto it = holds_.begin(); it != holds_.end();) {
    Hold& hold = it->second;
    if (hold.commit > committed && now < hold.until) {
      effects.wake_by(hold.until);
      ++it;
      continue;
    }
    if (hold.write) writes.push_back(std::move(*hold.write));
    it = holds_.erase(it);
  }
  effects.writes = std::move(writes);
}

}  // namespace berth::control
