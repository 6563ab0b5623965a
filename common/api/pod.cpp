#include "common/api/pod.h"

#include <algorithm>

namespace berth::api {
namespace {

ResourceList requests_of(const ResourceRequirements& resources) {
  ResourceList requests = resources.requests;
  requests.insert(resources.limits.begin(), resources.limits.end());
  // The API server does this to each container of a pod, before anything is added up.
  for (auto& [name, request] : requests) request = request.rounded_to_milli();
  return requests;
}

bool can_be_set_on_pod(std::string_view resource) {
  return resource == "cpu" || resource == "memory" || resource.starts_with("hugepages-");
}

}  // namespace

ResourceList pod_requests(const PodSpec& spec) {
  ResourceList total;
  ResourceList peak_while_starting;
  for (const Container& container : spec.init_containers) {
    ResourceList requests = requests_of(container.resources);
    if (container.restart_policy == "Always") {
      add_to(total, requests);
    } else {
      add_to(requests, total);  // The sidecars declared before it are running by then.
      raise_to(peak_while_starting, requests);
    }
  }
  for (const Container& container : spec.containers) add_to(total, requests_of(container.resources));
  raise_to(total, peak_while_starting);

  for (const auto& [name, request] : requests_of(spec.resources)) {
    if (can_be_set_on_pod(name)) total[name] = std::max(total[name], request);
  }
  add_to(total, spec.overhead);
  return total;
}

bool is_ready(const Node& node) {
  return std::ranges::any_of(node.status.conditions, [](const CoreCondition& condition) {
    return condition.type == "Ready" && condition.status == "True";
  });
}

bool is_accelerator(std::string_view resource) {
  constexpr std::string_view words[] = {"gpu", "tpu", "npu", "/mig-", "neuron", "gaudi", "Ascend"};
  return is_device(resource) &&
         std::ranges::any_of(words, [&](std::string_view word) { return resource.contains(word); });
}

}  // namespace berth::api
