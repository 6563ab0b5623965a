#include "common/control/model/watches.h"

#include <algorithm>

namespace berth::control {

void Watches::add(Watch watch) {
  if (std::ranges::count(watches_, watch.kind, &Watch::kind) > 0) return;
  unlisted_.insert(watch.kind);
  watch.takes_documents = watch.kind == &api::kinds::workload || watch.kind == &api::kinds::job;
  watches_.push_back(std::move(watch));
}

void Watches::on(const Listed& listed) {
  if (listed.is_missing) {
    missing_.insert(listed.kind);
  } else {
    missing_.erase(listed.kind);
  }
  unlisted_.erase(listed.kind);
  awaited_.erase(listed.kind);
}

bool Watches::is_listed(const api::Kind& kind) const {
  return !unlisted_.contains(&kind) && std::ranges::count(watches_, &kind, &Watch::kind) > 0;
}

bool Watches::are_queues_listed() const {
  return std::ranges::all_of(unlisted_, [](const api::Kind* kind) {
    return kind == &api::kinds::pod || kind == &api::kinds::node || kind == &api::kinds::job ||
           kind == &api::kinds::workload;
  });
}

void Watches::hold_admission_until_listed(const api::Kind& kind) {
  if (unlisted_.contains(&kind)) awaited_.insert(&kind);
}

}  // namespace berth::control
