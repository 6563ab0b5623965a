#include "e2e/simulator/bugs.h"

#include <nlohmann/json.hpp>

namespace berth::simulator {

bool distort(Bug bug, bool is_hub, bool has_begun, control::Change& change) {
  const bool is_workers_job = !is_hub && change.key.kind == &api::kinds::job;
  if (bug == Bug::greets_before_listing && is_workers_job && !has_begun) return false;
  if (bug == Bug::believes_statuses && change.key.kind == &api::kinds::pod) return false;
  const auto hide = [&](JsonPath path) {
    Json object = change.object ? *change.object : *change.document->tree();
    change.document.reset();
    erase_at(object, path);
    change.object = std::make_shared<const Json>(std::move(object));
  };
  if (bug == Bug::overlooks_terminating_pods && is_workers_job) hide({"status", "terminating"});
  if (bug == Bug::forgets_placements && is_hub && !has_begun && change.key.kind == &api::kinds::workload)
    hide({"status"});
  return true;
}

void distort(Bug bug, control::Write& write) {
  if (bug != Bug::lets_results_expire || write.key.kind != &api::kinds::job || write.verb != control::Verb::create)
    return;
  Json job = Json::parse(write.body);
  erase_at(job, {"metadata", "finalizers"});
  make_at(job, {"spec", "ttlSecondsAfterFinished"}) = 0;
  write.body = dump(job);
}

void distort(Bug bug, std::string& frame) {
  if (bug != Bug::forgets_the_fence && bug != Bug::forgets_progress) return;
  Json json = Json::parse(frame);
  for (Json& message : json["messages"]) message.erase(bug == Bug::forgets_the_fence ? "fence" : "progress");
  frame = dump(json);
}

}  // namespace berth::simulator
