#include "common/control/catalog/pod_defaults.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::control {
namespace {

namespace kinds = api::kinds;
using api::Quantity;
using api::ResourceList;

/// The API server has validated these, so an unreadable one can only be left out.
ResourceList read_resources(const Json& list) {
  ResourceList resources;
  if (!list.is_object()) return resources;
  for (const auto& [name, value] : list.get_ref<const Json::object_t&>()) {
    const Result<Quantity> quantity = Quantity::parse(value.is_string() ? string_at(value, {}) : dump(value));
    if (quantity) resources[name] = *quantity;
  }
  return resources;
}

void fill_gaps(ResourceList& list, const ResourceList& defaults) { list.insert(defaults.begin(), defaults.end()); }

template <class Map>
bool keep(Map& map, const api::ObjectKey& key, const Json* object, const auto& read) {
  if (object == nullptr) return map.erase({key.namespace_, key.name}) > 0;
  typename Map::mapped_type value = read(*object);
  const auto [it, is_new] = map.try_emplace({key.namespace_, key.name});
  return std::exchange(it->second, value) != value || is_new;
}

/// `what` is the container or the pod, and `range` the LimitRange.
Result<> check_bounds(const ResourceList& amounts, const ResourceList& min, const ResourceList& max,
                      std::string_view what, const std::string& range) {
  for (const auto& [name, amount] : amounts) {
    if (const auto it = max.find(name); it != max.end() && amount > it->second) {
      return fail(fmt::format(R"({} takes {} {}, but LimitRange "{}" allows at most {})", what, amount.str(), name,
                              range, it->second.str()));
    }
    if (const auto it = min.find(name); it != min.end() && amount < it->second) {
      return fail(fmt::format(R"({} takes {} {}, but LimitRange "{}" demands at least {})", what, amount.str(), name,
                              range, it->second.str()));
    }
  }
  return {};
}

Result<> check_ratios(const api::ResourceRequirements& resources, const ResourceList& ratios, std::string_view what,
                      const std::string& range) {
  for (const auto& [name, limit] : resources.limits) {
    const auto request = resources.requests.find(name);
    if (request == resources.requests.end()) continue;
    if (const auto ratio = ratios.find(name); ratio != ratios.end() && limit > request->second * ratio->second) {
      return fail(fmt::format(R"({} has a {} limit of more than {} times its request, which LimitRange "{}" forbids)",
                              what, name, ratio->second.str(), range));
    }
  }
  return {};
}

Result<> check_own_limits(const api::ResourceRequirements& resources, const std::string* container) {
  for (const auto& [name, limit] : resources.limits) {
    const auto request = resources.requests.find(name);
    if (request == resources.requests.end() || request->second <= limit) continue;
    return fail(fmt::format("{} requests {} {}, which is above its limit of {}",
                            container != nullptr ? fmt::format("container \"{}\"", *container) : "a pod",
                            request->second.str(), name, limit.str()));
  }
  return {};
}

Result<> check_own_limits(const api::PodSpec& pod) {
  for (const std::vector<api::Container>* list : {&pod.init_containers, &pod.containers}) {
    for (const api::Container& container : *list) {
      if (Result<> done = check_own_limits(container.resources, &container.name); !done) return done;
    }
  }
  return check_own_limits(pod.resources, nullptr);
}

std::vector<api::Container*> containers_of(api::PodSpec& pod) {
  std::vector<api::Container*> all;
  for (std::vector<api::Container>* list : {&pod.init_containers, &pod.containers}) {
    for (api::Container& container : *list) all.push_back(&container);
  }
  return all;
}

}  // namespace

PodDefaults::PodDefaults(const api::Configuration& configuration)
    : configuration_(configuration),
      counts_devices_(is_enabled(configuration, "KueueDRAIntegration")),
      counts_extended_resources_(is_enabled(configuration, "KueueDRAIntegrationExtendedResource")) {}

std::vector<const api::Kind*> PodDefaults::kinds() const {
  if (!counts_devices_ || configuration_.resources.device_class_mappings.empty()) {
    return {&kinds::limit_range, &kinds::runtime_class};
  }
  return {&kinds::limit_range, &kinds::runtime_class, &kinds::device_class, &kinds::resource_claim_template};
}

bool PodDefaults::apply(const api::ObjectKey& key, const Json* object) {
  if (key.kind == &kinds::limit_range) return keep(limit_ranges_, key, object, read_limits);
  if (key.kind == &kinds::resource_claim_template) return keep(claims_, key, object, read_claim);
  if (key.kind == &kinds::runtime_class) {
    return keep(overheads_, key, object,
                [](const Json& json) { return read_resources(at(json, {"overhead", "podFixed"})); });
  }
  return key.kind == &kinds::device_class && keep(device_classes_, key, object, [](const Json& json) {
           return DeviceClass{string_at(json, {"spec", "extendedResourceName"}),
                              string_at(json, {"metadata", "creationTimestamp"})};
         });
}

std::vector<PodDefaults::Limits> PodDefaults::read_limits(const Json& range) {
  std::vector<Limits> items;
  for (const Json& item : array_at(range, {"spec", "limits"})) {
    const std::string& type = string_at(item, {"type"});
    if (type != "Container" && type != "Pod") continue;
    Limits& limits =
        items.emplace_back(Limits{type == "Pod", read_resources(at(item, {"min"})), read_resources(at(item, {"max"})),
                                  read_resources(at(item, {"maxLimitRequestRatio"}))});
    if (limits.is_for_pods) continue;
    limits.defaults = {read_resources(at(item, {"defaultRequest"})), read_resources(at(item, {"default"}))};
    // A Kubernetes API server has done this already, but not the embedded home, nor anyone to a file.
    fill_gaps(limits.defaults.limits, limits.max);
    fill_gaps(limits.defaults.requests, limits.defaults.limits);
    fill_gaps(limits.defaults.requests, limits.min);
  }
  return items;
}

PodDefaults::Claim PodDefaults::read_claim(const Json& claim_template) {
  Claim claim;
  for (const Json& request : array_at(claim_template, {"spec", "spec", "devices", "requests"})) {
    const Json& exactly = at(request, {"exactly"});
    const std::string& mode = string_at(exactly, {"allocationMode"});
    // Such a request takes the devices from nobody.
    if (bool_at(exactly, {"adminAccess"}) == true) continue;
    const std::string_view fault = !exactly.is_object()                    ? "uses firstAvailable"
                                   : !mode.empty() && mode != "ExactCount" ? "asks for all devices"
                                                                           : "";
    if (!fault.empty()) {
      return {.fault = fmt::format("its request \"{}\" {}, so its devices cannot be counted",
                                   string_at(request, {"name"}), fault)};
    }
    claim.devices[string_at(exactly, {"deviceClassName"})] +=
        Quantity::from_whole(std::max<std::int64_t>(0, int_at(exactly, {"count"}).value_or(1)));
  }
  return claim;
}

Result<> PodDefaults::adjust(const std::string& namespace_, std::vector<api::PodSet>& pod_sets) const {
  Result<> first_fault;
  for (api::PodSet& pod_set : pod_sets) {
    api::PodSpec& pod = pod_set.template_.spec;
    if (const auto it = overheads_.find({"", pod.runtime_class_name}); it != overheads_.end() && pod.overhead.empty()) {
      pod.overhead = it->second;
    }
    pod_set.devices = {};
    for (const Result<>& done : {apply_limits(namespace_, pod), check_own_limits(pod),
                                 count_claims(namespace_, pod_set), count_extended_resources(pod_set)}) {
      if (!done && first_fault) first_fault = fail(fmt::format("pod set {}: {}", pod_set.name, done.error().message));
    }
  }
  return first_fault;
}

Result<> PodDefaults::apply_limits(const std::string& namespace_, api::PodSpec& pod) const {
  const auto first = limit_ranges_.lower_bound({namespace_, ""});
  const auto last =
      std::find_if(first, limit_ranges_.end(), [&](const auto& range) { return range.first.first != namespace_; });
  if (first == last) return {};
  const std::vector<api::Container*> containers = containers_of(pod);
  for (api::Container* container : containers) {
    // In the API server's order: a container's own limit stands in for its request before any default does.
    fill_gaps(container->resources.requests, container->resources.limits);
    for (const auto& [name, items] : std::ranges::subrange(first, last)) {
      for (const Limits& limits : items) {
        fill_gaps(container->resources.requests, limits.defaults.requests);
        fill_gaps(container->resources.limits, limits.defaults.limits);
      }
    }
  }
  for (const auto& [name, items] : std::ranges::subrange(first, last)) {
    for (const Limits& limits : items) {
      if (limits.is_for_pods) {
        if (Result<> done = check_bounds(api::pod_requests(pod), limits.min, limits.max, "a pod", name.second); !done)
          return done;
        continue;
      }
      for (const api::Container* container : containers) {
        const std::string what = fmt::format("container \"{}\"", container->name);
        const api::ResourceRequirements& resources = container->resources;
        for (const Result<>& done : {check_bounds(resources.requests, limits.min, limits.max, what, name.second),
                                     check_bounds(resources.limits, limits.min, limits.max, what, name.second),
                                     check_ratios(resources, limits.max_ratio, what, name.second)}) {
          if (!done) return done;
        }
      }
    }
  }
  return {};
}

Result<const api::DeviceClassMapping*> PodDefaults::mapping_of(const std::string& device_class) const {
  for (const api::DeviceClassMapping& mapping : configuration_.resources.device_class_mappings) {
    if (std::ranges::count(mapping.device_class_names, device_class) == 0) continue;
    const bool is_measured = std::ranges::any_of(mapping.sources, [&](const api::DeviceClassSourceConfig& source) {
      return is_enabled(configuration_, source.counter ? "KueueDRAIntegrationPartitionableDevices"
                                                       : "KueueDRAIntegrationConsumableCapacity");
    });
    if (!is_measured) return &mapping;
    return fail(fmt::format(
        "DeviceClass \"{}\" is charged by counters or capacity, and Berth counts whole devices only", device_class));
  }
  return nullptr;
}

Result<> PodDefaults::count_claims(const std::string& namespace_, api::PodSet& pod_set) const {
  for (const api::PodResourceClaim& reference : pod_set.template_.spec.resource_claims) {
    if (!counts_devices_) {
      if (!is_enabled(configuration_, "KueueDRARejectWorkloadsWhenDRADisabled")) return {};
      return fail("it claims devices, but the feature gate KueueDRAIntegration is off");
    }
    const std::string& name = reference.resource_claim_template_name;
    if (name.empty()) {
      return fail(
          fmt::format("claim \"{}\" names a ResourceClaim, which pods may share and so cannot be charged; use a "
                      "ResourceClaimTemplate",
                      reference.name));
    }
    if (configuration_.resources.device_class_mappings.empty()) {
      return fail("it claims devices, but the Configuration has no resources.deviceClassMappings");
    }
    const auto claim = claims_.find({namespace_, name});
    if (claim == claims_.end()) return fail(fmt::format("ResourceClaimTemplate \"{}\" does not exist", name));
    if (!claim->second.fault.empty())
      return fail(fmt::format("ResourceClaimTemplate \"{}\": {}", name, claim->second.fault));
    for (const auto& [device_class, count] : claim->second.devices) {
      const Result<const api::DeviceClassMapping*> mapping = mapping_of(device_class);
      if (!mapping) return std::unexpected(mapping.error());
      if (*mapping == nullptr) {
        return fail(fmt::format("DeviceClass \"{}\" is not in the Configuration's resources.deviceClassMappings",
                                device_class));
      }
      pod_set.devices.charged[(*mapping)->name] += count;
    }
  }
  return {};
}

Result<> PodDefaults::count_extended_resources(api::PodSet& pod_set) const {
  if (!counts_extended_resources_ || device_classes_.empty()) return {};
  const api::PodSpec& pod = pod_set.template_.spec;
  for (const auto& [resource, count] :
       api::pod_requests({.containers = pod.containers, .init_containers = pod.init_containers})) {
    // Kubernetes takes the newest class that offers the resource, and of equally new ones the first by name.
    const std::pair<const Name, DeviceClass>* chosen = nullptr;
    for (const auto& candidate : device_classes_) {
      if (candidate.second.extended_resource != resource) continue;
      if (chosen == nullptr || candidate.second.created > chosen->second.created) chosen = &candidate;
    }
    if (chosen == nullptr || count <= Quantity{}) continue;
    if (Quantity::from_whole(count.whole()) != count) {
      return fail(fmt::format("it requests {} {}, which is no whole number of devices", count.str(), resource));
    }
    const Result<const api::DeviceClassMapping*> mapping = mapping_of(chosen->first.second);
    if (!mapping) return std::unexpected(mapping.error());
    pod_set.devices.charged[*mapping != nullptr ? (*mapping)->name : resource] += count;
    pod_set.devices.replaced[resource] = count;
  }
  return {};
}

}  // namespace berth::control
