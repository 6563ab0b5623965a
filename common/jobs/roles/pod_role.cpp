// Kueue hashes the JSON that Go prints for some fields of a pod. Go sorts the keys of a map, but prints the fields of a
// struct in the order of their declaration, so that order is needed here.

#include "common/jobs/roles/pod_role.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sha2.h>

#include <algorithm>
#include <array>

#include "common/api/pod.h"
#include "common/api/schema/codec.h"

namespace berth::jobs {
namespace {

/// One order that agrees with all the structs in a port, a toleration, a claim, an affinity and a spread constraint.
/// Only `topologyKey` has two places, and the earlier is that in a spread constraint.
constexpr std::string_view field_order[] = {"name",
                                            "hostPort",
                                            "containerPort",
                                            "protocol",
                                            "hostIP",
                                            "resourceClaimName",
                                            "resourceClaimTemplateName",
                                            "key",
                                            "operator",
                                            "value",
                                            "values",
                                            "effect",
                                            "tolerationSeconds",
                                            "nodeAffinity",
                                            "podAffinity",
                                            "podAntiAffinity",
                                            "requiredDuringSchedulingIgnoredDuringExecution",
                                            "preferredDuringSchedulingIgnoredDuringExecution",
                                            "weight",
                                            "preference",
                                            "podAffinityTerm",
                                            "matchLabels",
                                            "matchExpressions",
                                            "matchFields",
                                            "maxSkew",
                                            "topologyKey",
                                            "whenUnsatisfiable",
                                            "labelSelector",
                                            "namespaces",
                                            "topologyKey",
                                            "namespaceSelector",
                                            "minDomains",
                                            "nodeAffinityPolicy",
                                            "nodeTaintsPolicy",
                                            "matchLabelKeys",
                                            "mismatchLabelKeys"};

std::ptrdiff_t rank_of(std::string_view field, bool is_spread) {
  const auto* first = std::begin(field_order);
  const auto* place = std::find(first, std::end(field_order), field);
  if (field == "topologyKey" && !is_spread) place = std::find(place + 1, std::end(field_order), field);
  return place - first;
}

/// For a struct, or a list of them.
std::string printed(const Json& value) {
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const Json& item : value) parts.push_back(printed(item));
    return fmt::format("[{}]", fmt::join(parts, ","));
  }
  if (!value.is_object()) return dump(value);
  std::multimap<std::ptrdiff_t, std::string> fields;
  for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
    fields.emplace(rank_of(name, value.contains("maxSkew")),
                   dump(Json(name)) + ':' + (name == "matchLabels" ? dump(member) : printed(member)));
  }
  for (auto& [rank, text] : fields) parts.push_back(std::move(text));
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

/// Go has null for a list or a map that was left out, and an API server leaves the empty ones out.
const Json& or_null(const Json& value) {
  static const Json null;
  return value.empty() ? null : value;
}

/// As an API server stores them: in their canonical spelling, and with a limit standing in for a missing request.
std::string amounts(std::initializer_list<const Json*> lists) {
  Json all;
  for (const Json* list : lists) {
    for (const auto& [name, amount] : api::decode<api::ResourceList>(*list).value_or(api::ResourceList{}))
      all[name] = amount.str();
  }
  return dump(all);
}

std::string requests_in(const Json& resources) {
  return amounts({&at(resources, {"limits"}), &at(resources, {"requests"})});
}

std::string containers(const Json& list) {
  std::vector<std::string> parts;
  for (const Json& container : list) {
    parts.push_back(fmt::format(R"({{"ports":{},"resources":{{"requests":{}}}}})",
                                printed(or_null(at(container, {"ports"}))), requests_in(at(container, {"resources"}))));
  }
  return parts.empty() ? "null" : fmt::format("[{}]", fmt::join(parts, ","));
}

}  // namespace

std::string role_hash(const Json& pod_spec) {
  const auto field = [&](const char* name) -> const Json& { return at(pod_spec, {name}); };
  // An API server has turned the class into a number. Without one, the name must do.
  const Json& priority = field("priority").is_null() ? field("priorityClassName") : field("priority");
  const std::string text = fmt::format(
      R"({{"spec":{{"affinity":{},"containers":{},"initContainers":{},"nodeSelector":{},"overhead":{},"priority":{},)"
      R"("resourceClaims":{},{}"runtimeClassName":{},"tolerations":{},"topologySpreadConstraints":{}}}}})",
      printed(field("affinity")), containers(array_at(pod_spec, {"containers"})),
      containers(array_at(pod_spec, {"initContainers"})), dump(or_null(field("nodeSelector"))),
      amounts({&field("overhead")}), dump(priority), printed(or_null(field("resourceClaims"))),
      field("resources").is_null() ? "" : fmt::format(R"("resources":{},)", requests_in(field("resources"))),
      dump(field("runtimeClassName")), printed(or_null(field("tolerations"))),
      printed(or_null(field("topologySpreadConstraints"))));
  const std::vector<std::uint8_t> bytes(text.begin(), text.end());
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  return {SHA256Data(bytes.data(), bytes.size(), digest.data()), 8};
}

}  // namespace berth::jobs
