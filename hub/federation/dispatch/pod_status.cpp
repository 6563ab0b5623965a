#include "hub/federation/dispatch/pod_status.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/pods.h"
#include "common/objects/next_write.h"

namespace berth::hub {
namespace {

Json status_to_show(const Json& pod, const Json& theirs) {
  Json status = at(pod, {"status"});
  const Json shown = jobs::portable_pod_status(pod);
  for (const auto& item : shown.items()) erase_at(status, {item.key()});
  erase_at(status, {"conditions"});
  // Only what a copy may say is taken from the worker.
  status.update(jobs::portable_pod_status({{"status", theirs}}));
  if (!status.contains("phase")) status["phase"] = "Pending";
  for (const Json& condition : array_at(pod, {"status", "conditions"})) {
    if (string_at(condition, {"type"}) == "PodScheduled") status["conditions"].push_back(condition);
  }
  return status;
}

}  // namespace

bool show_on_pods(control::ClusterModel& model, const api::ObjectKey& job, const Json& reported, bool is_over) {
  bool is_shown = true;
  for (const control::Member* member : model.pods.members(job)) {
    if (!member->is_gated || !member->is_alive()) continue;
    const Json& copy = at(reported, {member->key.name});
    const std::string& phase = string_at(copy, {"status", "phase"});
    const bool has_ended = phase == "Succeeded" || phase == "Failed";
    // A server's pods are told apart by name alone, and one that ends is replaced on the worker.
    const bool counts = is_view(*job.kind) ? string_at(copy, {"uid"}) == member->uid && (has_ended || !is_over)
                                           : !has_ended && !is_over;
    const Json& pod = model.cache.find(member->key)->json();
    const Json status = status_to_show(pod, counts ? at(copy, {"status"}) : Json());
    is_shown &= at(status, {"phase"}) == at(pod, {"status", "phase"});
    if (model.cache.is_busy(member->key)) continue;
    if (auto write = control::status_write(member->key, pod, status)) model.cache.send(std::move(*write));
  }
  return is_shown;
}

Json pods_to_copy(const control::ClusterModel& model, const api::ObjectKey& view) {
  Json pods = Json::array();
  for (const control::Member* member : model.pods.members(view)) {
    if (!member->is_counted) continue;
    const Json& pod = model.cache.find(member->key)->json();
    if (!jobs::foreign_gate(pod).empty()) continue;
    pods.push_back(jobs::portable_pod(pod));
    if (!member->is_alive() || !member->is_gated) pods.back().erase("spec");
  }
  return pods;
}

std::size_t live_digest(const control::ClusterModel& model, const control::WorkloadSnapshot& snapshot) {
  std::string text;
  for (const api::Steps& field : snapshot.entry.adapter()->live_fields()) {
    if (const Json& value = api::find_at(snapshot.job->json(), field); !value.is_null())
      text += api::field_path(field).str() + dump(value);
  }
  if (is_view(snapshot.entry.adapter()->kind())) {
    text = "pods";
    for (const control::Member* member : model.pods.members(snapshot.entry.job_key())) {
      if (member->is_counted && jobs::foreign_gate(model.cache.find(member->key)->json()).empty()) text += member->uid;
    }
  }
  return text.empty() ? 0 : std::hash<std::string>{}(text) | 1U;
}

}  // namespace berth::hub
