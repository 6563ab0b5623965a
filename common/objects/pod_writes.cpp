#include "common/objects/pod_writes.h"

#include <nlohmann/json.hpp>

#include "common/objects/next_write.h"

namespace berth::control {

bool has_ended(const Json& pod) {
  const std::string& phase = string_at(pod, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed";
}

Write fail_pod_write(const api::ObjectKey& key, const Json& pod, const api::CoreCondition& condition) {
  Json patch;
  if (!has_ended(pod)) make_at(patch, {"status", "phase"}) = "Failed";
  Json& conditions = make_at(patch, {"status", "conditions"});
  for (const Json& other : array_at(pod, {"status", "conditions"})) {
    if (string_at(other, {"type"}) != condition.type) conditions.push_back(other);
  }
  conditions.push_back({{"type", condition.type},
                        {"status", condition.status},
                        {"reason", condition.reason},
                        {"message", condition.message},
                        {"lastTransitionTime", format_time(condition.last_transition_time)}});
  Write write = patch_write(key, pod, std::move(patch));
  write.is_status = true;
  return write;
}

Write ungate_write(const api::ObjectKey& key, const Json& pod, std::string_view gate,
                   const api::StringMap& node_selector) {
  Json patch;
  for (const auto& [label, value] : node_selector) make_at(patch, {"spec", "nodeSelector", label}) = value;
  Json& others = make_at(patch, {"spec", "schedulingGates"});
  for (const Json& other : array_at(pod, {"spec", "schedulingGates"})) {
    if (string_at(other, {"name"}) != gate) others.push_back(other);
  }
  return patch_write(key, pod, std::move(patch));
}

}  // namespace berth::control
