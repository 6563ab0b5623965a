#include "common/api/quota_requests.h"

#include <algorithm>

namespace berth::api {

ResourceList quota_requests(const Resources& rules, const PodSet& pod_set) {
  // Every rule reads the original requests, so their order does not matter, and excluding an input hides no output.
  const ResourceList requests = pod_requests(pod_set.template_.spec);
  ResourceList charged = requests;
  std::erase_if(charged, [&](const auto& request) {
    return std::ranges::any_of(rules.exclude_resource_prefixes,
                               [&](const std::string& prefix) { return request.first.starts_with(prefix); });
  });
  ResourceList generated;
  for (const ResourceTransformation& rule : rules.transformations) {
    const auto input = requests.find(rule.input);
    if (input == requests.end()) continue;
    const auto multiplier = requests.find(rule.multiply_by);
    const Quantity base = multiplier == requests.end() ? input->second : input->second * multiplier->second;
    for (const auto& [name, factor] : rule.outputs) generated[name] += base * factor;
    if (rule.strategy == ResourceTransformationStrategy::replace) charged.erase(rule.input);
  }
  // Only the containers' own requests become devices. Overhead and outputs of the same name stay.
  for (const auto& [name, quantity] : pod_set.devices.replaced) {
    const auto it = charged.find(name);
    if (it == charged.end()) continue;
    it->second -= quantity;
    if (it->second <= Quantity{}) charged.erase(it);
  }
  for (const auto& [name, quantity] : generated) charged[name] += std::max(quantity, Quantity{});
  add_to(charged, pod_set.devices.charged);
  return charged;
}

}  // namespace berth::api
