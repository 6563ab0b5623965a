#include "common/control/intake.h"

namespace berth::control {

bool Intake::try_spend() {
  if (budget_ == 0 || !waiting_.empty()) return false;
  --budget_;
  return true;
}

void Intake::add(std::deque<ObjectCache::Unread> unread) {
  for (; !unread.empty(); unread.pop_front()) {
    auto& [kind, document] = unread.front();
    const bool is_workload = kind == &api::kinds::workload;
    if (document.has_outline()) {
      (is_workload ? outlined_workloads_ : outlined_jobs_).push_back(std::move(document));
    } else {
      (is_workload ? unread_workloads_ : unread_jobs_).emplace_back(kind, std::move(document));
    }
  }
}

void Intake::offer_outlined(const std::function<bool(const Document&)>& load) {
  for (std::size_t left = outlines_per_step; left > 0 && !outlined_jobs_.empty(); --left, outlined_jobs_.pop_front()) {
    if (!load(outlined_jobs_.front())) unread_jobs_.emplace_back(&api::kinds::job, std::move(outlined_jobs_.front()));
  }
  for (; outlined_jobs_.empty() && !outlined_workloads_.empty(); outlined_workloads_.pop_front()) {
    Document& workload = outlined_workloads_.front();
    if (workload.take_outline()) unread_workloads_.emplace_back(&api::kinds::workload, std::move(workload));
  }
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
  if (budget_ == 0 || line.empty() || has_outlined()) return std::nullopt;
  --budget_;
  api::ObjectKey key = line.front().second.key(*line.front().first);
  line.pop_front();
  return key;
}

}  // namespace berth::control
