#include "common/api/schema/conversion.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>

#include "common/api/kinds.h"
#include "common/api/schema/codec.h"
#include "common/api/workload.h"

namespace berth::api {
namespace {

constexpr std::string_view workload_class_source = "kueue.x-k8s.io/workloadpriorityclass";
constexpr std::string_view pod_class_source = "scheduling.k8s.io/priorityclass";
constexpr std::size_t max_domains_per_slice = 100'000;
constexpr std::size_t max_domains = 1'000'000;

/// Removes the member and returns it; null if there is none.
Json take(Json& object, JsonPath path) {
  Json value = at(object, path);
  erase_at(object, path);
  return value;
}

void move_field(Json& object, JsonPath from, JsonPath to) {
  if (Json value = take(object, from); !value.is_null()) make_at(object, to) = std::move(value);
}

bool is_uniform(const auto& values) {
  return std::ranges::adjacent_find(values, std::ranges::not_equal_to()) == values.end();
}

TopologyAssignmentSlice to_slice(std::span<const Json> domains, std::size_t levels) {
  TopologyAssignmentSlice slice{.domain_count = static_cast<std::int32_t>(domains.size())};
  for (std::size_t level = 0; level < levels; ++level) {
    std::vector<std::string> roots(domains.size());
    std::ranges::transform(domains, roots.begin(),
                           [&](const Json& domain) { return string_at(at(domain, {"values"})[level], {}); });
    TopologyAssignmentSliceLevelValues& values = slice.values_per_level.emplace_back();
    if (is_uniform(roots)) {
      values.universal = roots[0];
    } else {
      values.individual.emplace().roots = std::move(roots);
    }
  }
  std::vector<std::int32_t> counts(domains.size());
  std::ranges::transform(domains, counts.begin(),
                         [](const Json& domain) { return static_cast<std::int32_t>(*int_at(domain, {"count"})); });
  if (is_uniform(counts)) {
    slice.pod_counts.universal = counts[0];
  } else {
    slice.pod_counts.individual = std::move(counts);
  }
  return slice;
}

Result<> domains_to_slices(Json& assignment) {
  const std::size_t levels = array_at(assignment, {"levels"}).size();
  const std::span<const Json> domains = array_at(assignment, {"domains"}).get_ref<const Json::array_t&>().all();
  const auto is_whole = [&](const Json& domain) {
    const std::optional<std::int64_t> count = int_at(domain, {"count"});
    return array_at(domain, {"values"}).size() == levels && count && std::in_range<std::int32_t>(*count);
  };
  if (!std::ranges::all_of(domains, is_whole)) return fail("every domain needs a count, and a value for each level");
  TopologyAssignment compact;
  for (std::size_t start = 0; start < domains.size(); start += max_domains_per_slice) {
    compact.slices.push_back(
        to_slice(domains.subspan(start, std::min(max_domains_per_slice, domains.size() - start)), levels));
  }
  assignment["slices"] = encode(compact)["slices"];
  assignment.erase("domains");
  return {};
}

Result<> slices_to_domains(Json& assignment) {
  const std::expected<TopologyAssignment, FieldErrors> compact = decode<TopologyAssignment>(assignment);
  if (!compact) return fail(describe(compact.error()));
  Json domains = Json::array();
  for (const TopologyAssignmentSlice& slice : compact->slices) {
    const auto size = static_cast<std::size_t>(std::max(slice.domain_count, 0));
    if (domains.size() + size > max_domains) return fail("has too many domains");
    const auto covers_all = [&](const TopologyAssignmentSliceLevelValues& level) {
      return level.universal || (level.individual && level.individual->roots.size() == size);
    };
    const auto& [universal_count, counts] = slice.pod_counts;
    if (!std::ranges::all_of(slice.values_per_level, covers_all) || (!universal_count && counts.size() != size)) {
      return fail("a slice's lists must have one entry per domain");
    }
    for (std::size_t i = 0; i < size; ++i) {
      Json& domain = domains.emplace_back();
      domain["count"] = universal_count ? *universal_count : counts[i];
      for (const auto& [universal, each] : slice.values_per_level) {
        domain["values"].push_back(universal ? *universal : each->prefix + each->roots[i] + each->suffix);
      }
    }
  }
  assignment["domains"] = std::move(domains);
  assignment.erase("slices");
  return {};
}

Result<> convert_topology_assignments(Json& workload, Result<> (*convert_one)(Json&)) {
  if (array_at(workload, {"status", "admission", "podSetAssignments"}).empty()) return {};
  Json& assignments = workload["status"]["admission"]["podSetAssignments"];
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    if (!at(assignments[i], {"topologyAssignment"}).is_object()) continue;
    if (const Result<> done = convert_one(assignments[i]["topologyAssignment"]); !done) {
      return fail(
          fmt::format("status.admission.podSetAssignments[{}].topologyAssignment: {}", i, done.error().message));
    }
  }
  return {};
}

Result<> upgrade_workload(Json& workload) {
  const Json name = take(workload, {"spec", "priorityClassName"});
  const std::string source = string_at(take(workload, {"spec", "priorityClassSource"}), {});
  if (!string_at(name, {}).empty() && (source == workload_class_source || source == pod_class_source)) {
    const Kind& kind = source == workload_class_source ? kinds::workload_priority_class : kinds::priority_class;
    workload["spec"]["priorityClassRef"] = Json::object({{"group", kind.group}, {"kind", kind.name}, {"name", name}});
  }
  // The misspelling is part of v1beta1.
  move_field(workload, {"status", "accumulatedPastExexcutionTimeSeconds"},
             {"status", "accumulatedPastExecutionTimeSeconds"});
  return convert_topology_assignments(workload, domains_to_slices);
}

Result<> downgrade_workload(Json& workload) {
  if (const Json reference = take(workload, {"spec", "priorityClassRef"}); reference.is_object()) {
    Json& spec = workload["spec"];
    spec["priorityClassName"] = string_at(reference, {"name"});
    spec["priorityClassSource"] =
        string_at(reference, {"group"}) == kueue_group ? workload_class_source : pod_class_source;
  }
  move_field(workload, {"status", "accumulatedPastExecutionTimeSeconds"},
             {"status", "accumulatedPastExexcutionTimeSeconds"});
  return convert_topology_assignments(workload, slices_to_domains);
}

/// Lists the old spellings that a ClusterQueue was written in, so that it reads back in them. A tool that compares the
/// queue with its manifest would else find a difference for ever.
constexpr std::string_view spelling_annotation = "berth.dev/v1beta1-spelling";
constexpr std::pair<const char*, const char*> old_policies[] = {{"whenCanBorrow", "Borrow"},
                                                                {"whenCanPreempt", "Preempt"}};

Result<> upgrade_cluster_queue(Json& queue) {
  move_field(queue, {"spec", "cohort"}, {"spec", "cohortName"});
  std::vector<std::string_view> spellings;
  const Json names = take(queue, {"spec", "admissionChecks"});
  if (!names.is_null() && !names.is_array()) return fail("spec.admissionChecks: must be a list of names");
  if (!names.empty()) {
    Json& rules = make_at(queue, {"spec", "admissionChecksStrategy", "admissionChecks"}) = Json::array();
    for (const Json& name : names) rules.push_back(Json::object({{"name", name}}));
    spellings.emplace_back("admissionChecks");
  }
  // v1beta2 does not allow an empty strategy.
  if (at(queue, {"spec", "admissionChecksStrategy", "admissionChecks"}).empty())
    erase_at(queue, {"spec", "admissionChecksStrategy"});
  for (const auto& [field, old_value] : old_policies) {
    if (string_at(queue, {"spec", "flavorFungibility", field}) != old_value) continue;
    queue["spec"]["flavorFungibility"][field] = "MayStopSearch";
    spellings.emplace_back(field);
  }
  if (!spellings.empty())
    make_at(queue, {"metadata", "annotations", spelling_annotation}) = fmt::format("{}", fmt::join(spellings, ","));
  erase_at(queue, {"status", "pendingWorkloadsStatus"});
  erase_at(queue, {"status", "fairSharing", "admissionFairSharingStatus"});
  return {};
}

void downgrade_cluster_queue(Json& queue) {
  move_field(queue, {"spec", "cohortName"}, {"spec", "cohort"});
  const std::string spellings = string_at(take(queue, {"metadata", "annotations", spelling_annotation}), {});
  if (spellings.empty()) return;
  if (at(queue, {"metadata", "annotations"}).empty()) erase_at(queue, {"metadata", "annotations"});
  for (const auto& [field, old_value] : old_policies) {
    if (spellings.contains(field) && string_at(queue, {"spec", "flavorFungibility", field}) == "MayStopSearch")
      queue["spec"]["flavorFungibility"][field] = old_value;
  }
  const Json rules = array_at(queue, {"spec", "admissionChecksStrategy", "admissionChecks"});
  const auto is_for_all = [](const Json& rule) { return array_at(rule, {"onFlavors"}).empty(); };
  if (!spellings.contains("admissionChecks") || !std::ranges::all_of(rules, is_for_all)) return;
  erase_at(queue, {"spec", "admissionChecksStrategy"});
  for (const Json& rule : rules) make_at(queue, {"spec", "admissionChecks"}).push_back(at(rule, {"name"}));
}

constexpr std::string_view cluster_sources[] = {"kubeConfig", "clusterProfileRef", "agent", "manager"};

Result<> upgrade(const Kind& kind, Json& object) {
  if (&kind == &kinds::workload) return upgrade_workload(object);
  if (&kind == &kinds::cluster_queue) return upgrade_cluster_queue(object);
  if (&kind == &kinds::admission_check) erase_at(object, {"spec", "retryDelayMinutes"});
  if (&kind == &kinds::cohort) erase_at(object, {"status", "fairSharing", "admissionFairSharingStatus"});
  if (&kind == &kinds::local_queue) move_field(object, {"status", "flavorUsage"}, {"status", "flavorsUsage"});
  if (&kind == &kinds::multi_kueue_cluster) {
    // Clients written in Go send a blank kubeConfig beside another source.
    if (string_at(object, {"spec", "kubeConfig", "location"}).empty()) erase_at(object, {"spec", "kubeConfig"});
    for (const std::string_view source : cluster_sources)
      move_field(object, {"spec", source}, {"spec", "clusterSource", source});
  }
  return {};
}

Result<> downgrade(const Kind& kind, Json& object) {
  if (&kind == &kinds::workload) return downgrade_workload(object);
  if (&kind == &kinds::cluster_queue) downgrade_cluster_queue(object);
  if (&kind == &kinds::local_queue) move_field(object, {"status", "flavorsUsage"}, {"status", "flavorUsage"});
  if (&kind == &kinds::multi_kueue_cluster) {
    for (const std::string_view source : cluster_sources)
      move_field(object, {"spec", "clusterSource", source}, {"spec", source});
    if (at(object, {"spec", "clusterSource"}).empty()) erase_at(object, {"spec", "clusterSource"});
  }
  return {};
}

}  // namespace

Result<Json> convert(Json object, std::string_view api_version) {
  const std::string from = string_at(object, {"apiVersion"});
  if (from == api_version) return object;
  const std::string name = string_at(object, {"kind"});
  const Kind* kind = find_kind(from, name);
  const bool is_upgrade = from == v1beta1 && api_version == v1beta2;
  if (kind == nullptr || !(is_upgrade || (from == v1beta2 && api_version == v1beta1))) {
    return fail(fmt::format(R"(cannot convert the kind "{}" from "{}" to "{}": only the kinds of {} and {} convert)",
                            name, from, api_version, v1beta1, v1beta2));
  }
  if (const Result<> done = is_upgrade ? upgrade(*kind, object) : downgrade(*kind, object); !done)
    return fail(done.error().message);
  object["apiVersion"] = api_version;
  return object;
}

}  // namespace berth::api
