#include "common/api/kinds.h"

#include <fmt/format.h>

#include <tuple>

namespace berth::api {

std::string Kind::api_version() const {
  return group.empty() ? std::string(version) : fmt::format("{}/{}", group, version);
}

std::span<const Kind* const> known_kinds() {
  using namespace kinds;
  static constexpr const Kind* all[] = {&admission_check,
                                        &cluster_queue,
                                        &cohort,
                                        &local_queue,
                                        &multi_kueue_cluster,
                                        &multi_kueue_config,
                                        &provisioning_request_config,
                                        &resource_flavor,
                                        &topology,
                                        &workload,
                                        &workload_priority_class,
                                        &event,
                                        &namespace_,
                                        &node,
                                        &pod,
                                        &secret,
                                        &job,
                                        &lease,
                                        &priority_class,
                                        &limit_range,
                                        &pod_template,
                                        &provisioning_request,
                                        &runtime_class,
                                        &device_class,
                                        &resource_claim_template};
  return all;
}

const Kind* find_kind(std::string_view api_version, std::string_view name) {
  const std::size_t slash = api_version.find('/');
  const std::string_view group = slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  for (const Kind* kind : known_kinds()) {
    if (kind->name == name && kind->group == group) return kind;
  }
  return nullptr;
}

std::strong_ordering ObjectKey::operator<=>(const ObjectKey& other) const {
  if (kind != other.kind) return std::tie(kind->name, kind->group) <=> std::tie(other.kind->name, other.kind->group);
  return std::tie(namespace_, name) <=> std::tie(other.namespace_, other.name);
}

std::string describe(const ObjectKey& key) {
  return fmt::format("{} {}{}{}", key.kind->name, key.namespace_, key.namespace_.empty() ? "" : "/", key.name);
}

std::string path_of(const ObjectKey& key) {
  std::string path = (key.kind->group.empty() ? "/api/" : "/apis/") + key.kind->api_version();
  if (!key.namespace_.empty()) path += "/namespaces/" + key.namespace_;
  path += fmt::format("/{}", key.kind->plural);
  if (!key.name.empty()) path += "/" + key.name;
  return path;
}

}  // namespace berth::api
