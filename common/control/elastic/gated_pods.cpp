#include "common/control/elastic/gated_pods.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/pod_sets/pod_set_info.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

bool is_elastic_gate(const Json& gate) { return string_at(gate, {"name"}) == api::scheduling_gates::elastic_job; }

}  // namespace

std::optional<GatedPods::Origin> GatedPods::notice(const api::ObjectKey& key) {
  std::optional<Origin> origin;
  if (auto known = origins_.extract(key)) {
    origin = std::move(known.mapped());
    const auto pods = pods_.find(*origin);
    pods->second.erase(key);
    if (pods->second.empty()) pods_.erase(pods);
  }
  const Document* document = cache_.find(key);
  if (document == nullptr) return origin;
  const Json& pod = document->json();
  const std::string& name = jobs::annotation(pod, api::annotations::workload_slice_name);
  const std::string& phase = string_at(pod, {"status", "phase"});
  if (name.empty() || phase == "Succeeded" || phase == "Failed") return origin;
  origin = origins_[key] = {key.namespace_, name};
  pods_[*origin][key] = {jobs::label(pod, api::labels::podset), string_at(pod, {"metadata", "creationTimestamp"}),
                         std::ranges::any_of(array_at(pod, {"spec", "schedulingGates"}), is_elastic_gate),
                         document->is_deleting()};
  return origin;
}

bool GatedPods::may_run(const api::ObjectKey& key, const Pod& pod) const {
  return !pod.is_gated || cache_.is_busy(key);
}

PodCounts GatedPods::in_use(const Origin& origin) const {
  PodCounts counts;
  if (const auto pods = pods_.find(origin); pods != pods_.end()) {
    for (const auto& [key, pod] : pods->second) counts[pod.pod_set] += may_run(key, pod) ? 1 : 0;
  }
  return counts;
}

void GatedPods::let_through(const Origin& origin, const PodCounts& allowed,
                            const std::vector<api::AdmissionCheckState>& checks) {
  const auto pods = pods_.find(origin);
  if (pods == pods_.end()) return;
  std::multimap<std::string_view, const std::pair<const api::ObjectKey, Pod>*> waiting;
  for (const auto& pair : pods->second) {
    if (!may_run(pair.first, pair.second) && !pair.second.is_deleting) waiting.emplace(pair.second.created, &pair);
  }
  PodCounts counts = in_use(origin);
  for (const auto& [created, pair] : waiting) {
    const auto& [key, pod] = *pair;
    const auto limit = allowed.find(pod.pod_set);
    if (limit == allowed.end() || counts[pod.pod_set] >= limit->second) continue;
    ++counts[pod.pod_set];
    const Json& observed = cache_.find(key)->json();
    Json gates = array_at(observed, {"spec", "schedulingGates"});
    std::erase_if(items_of(gates), is_elastic_gate);
    Json patch = {{"spec", {{"schedulingGates", std::move(gates)}}}};
    for (const api::AdmissionCheckState& check : checks) {
      for (const api::PodSetUpdate& update : check.pod_set_updates) {
        if (update.name != pod.pod_set || !names_a_request(update)) continue;
        for (const auto& [name, value] : update.annotations) make_at(patch, {"metadata", "annotations", name}) = value;
        for (const auto& [name, value] : update.node_selector) make_at(patch, {"spec", "nodeSelector", name}) = value;
      }
    }
    cache_.send(patch_write(key, observed, std::move(patch)));
  }
}

}  // namespace berth::control
