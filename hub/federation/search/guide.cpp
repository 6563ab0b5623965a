#include "hub/federation/search/guide.h"

namespace berth::hub {

bool Guide::has_opening(const Worker& worker) {
  if (!open_) open_ = ledger_.engine().open_places(*dispatch_.entry->id(), dispatch_.negotiation.excluded_flavors);
  return open_->contains(worker.name);
}

std::int64_t Guide::evictable_on(const Worker& worker) {
  if (!evictable_) {
    evictable_.emplace();
    for (const admission::Candidate& candidate : ledger_.engine().prospects(*dispatch_.entry->id()).candidates)
      (*evictable_)[*ledger_.entry_of(candidate.workload).hints().place] += candidate.weight;
  }
  const auto found = evictable_->find(worker.name);
  return found == evictable_->end() ? 0 : found->second;
}

}  // namespace berth::hub
