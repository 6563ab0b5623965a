#include "common/control/model/watches.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::control {

void Watches::add(Watch watch) {
  const auto is_same = [&](const Watch& other) {
    return other.kind == watch.kind && other.label_selector == watch.label_selector;
  };
  if (std::ranges::any_of(watches_, is_same)) return;
  unlisted_.insert(watch.kind);
  watch.takes_documents = watch.kind == &api::kinds::workload || watch.kind == &api::kinds::job;
  watches_.push_back(std::move(watch));
}

void Watches::add_pods_of_jobs(bool queues_pods) {
  queues_pods_ = queues_pods;
  if (!queues_pods) return add({.kind = &api::kinds::pod, .label_selector = std::string(api::labels::job)});
  add({.kind = &api::kinds::pod, .label_selector = fmt::format("{}=true", api::labels::managed)});
  add({.kind = &api::kinds::pod, .label_selector = fmt::format("{},{}!=true", api::labels::job, api::labels::managed)});
}

void Watches::add_other_pods() {
  if (std::exchange(has_other_pods_, true)) return;
  const std::string unqueued = queues_pods_ ? fmt::format(",{}!=true", api::labels::managed) : "";
  add({.kind = &api::kinds::pod, .label_selector = fmt::format("!{}{}", api::labels::job, unqueued)});
}

bool Watches::covers(const Json& pod) const {
  const Json& labels = at(pod, {"metadata", "labels"});
  return has_other_pods_ || !at(labels, {api::labels::job}).is_null() ||
         (queues_pods_ && string_at(labels, {api::labels::managed}) == "true");
}

void Watches::on(const Listed& listed) {
  if (listed.is_missing) {
    missing_.insert(listed.kind);
  } else {
    missing_.erase(listed.kind);
  }
  if (const auto it = unlisted_.find(listed.kind); it != unlisted_.end()) unlisted_.erase(it);
  if (!unlisted_.contains(listed.kind)) awaited_.erase(listed.kind);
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
