#include "common/control/intake.h"

namespace berth::control {

bool Intake::try_spend() {
  if (budget_ == 0 || !waiting_.empty()) return false;
  --budget_;
  return true;
}

void Intake::add(std::deque<ObjectCache::Unread> unread) {
  for (; !unread.empty(); unread.pop_front())
    (unread.front().first == &api::kinds::workload ? unread_workloads_ : unread_jobs_)
        .push_back(std::move(unread.front()));
}

void Intake::put_off(api::ObjectKey key, bool exists) {
  if (exists) {
    put_off_.insert(std::move(key));
  } else {
    put_off_.erase(key);
  }
}

std::optional<api::ObjectKey> Intake::take_waiting() {
  if (budget_ == 0 || waiting_.empty()) return std::nullopt;
  --budget_;
  api::ObjectKey key = std::move(waiting_.front());
  waiting_.pop_front();
  return key;
}

std::optional<api::ObjectKey> Intake::take_unread() {
  std::deque<ObjectCache::Unread>& line = unread_workloads_.empty() ? unread_jobs_ : unread_workloads_;
  if (budget_ == 0 || line.empty()) return std::nullopt;
  --budget_;
  api::ObjectKey key = line.front().second.key(*line.front().first);
  line.pop_front();
  return key;
}

}  // namespace berth::control
