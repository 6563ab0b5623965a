#include "hub/simulate/furnishing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"
#include "common/jobs/stand_in.h"
#include "hub/inspect/inspector.h"

namespace berth::simulate {
namespace {

namespace kinds = api::kinds;

/// Of the ClusterQueue that an agent makes, and of the objects that lead to all workers.
const std::string own_name = "simulated";

bool is_a(const Json& object, const api::Kind& kind) { return string_at(object, {"kind"}) == kind.name; }

const Json* find(const std::vector<Json>& objects, const api::Kind& kind, const std::string& name = "") {
  const auto it = std::ranges::find_if(objects, [&](const Json& object) {
    return is_a(object, kind) && (name.empty() || jobs::name_of(object) == name);
  });
  return it == objects.end() ? nullptr : &*it;
}

Json manifest(const api::Kind& kind, const std::string& name, Json spec = nullptr) {
  Json object = {{"apiVersion", kind.api_version()}, {"kind", kind.name}, {"metadata", {{"name", name}}}};
  if (!spec.is_null()) object["spec"] = std::move(spec);
  return object;
}

void create(Site& site, Json object) {
  for (const char* field : {"uid", "resourceVersion", "deletionTimestamp", "finalizers", "ownerReferences"})
    erase_at(object, {"metadata", field});
  site.create(object);
}

std::string class_of(const api::Workload& workload) { return fmt::format("p{}", workload.spec.priority.value_or(0)); }

/// The first of the manager's flavors that selects it by its labels. Empty if none does.
std::string flavor_of(const Json& node, const std::vector<Json>& on_manager) {
  for (const Json& object : on_manager) {
    const Json& wanted = at(object, {"spec", "nodeLabels"});
    if (!is_a(object, kinds::resource_flavor) || wanted.empty()) continue;
    const auto is_met = [&](const auto& label) { return label.second == jobs::label(node, label.first); };
    if (std::ranges::all_of(wanted.get_ref<const Json::object_t&>(), is_met)) return jobs::name_of(object);
  }
  return "";
}

Site& add_worker(VirtualFleet& fleet, const std::string& name, const std::vector<Json>& objects,
                 const std::vector<Json>& on_manager) {
  const Json* own_queue = find(objects, kinds::cluster_queue);
  agent::Settings settings{.team_queue = own_queue != nullptr ? jobs::name_of(*own_queue) : own_name,
                           .follows_nodes = own_queue == nullptr};
  if (find(objects, kinds::local_queue) != nullptr && own_queue != nullptr) settings.team_queue.clear();
  if (settings.follows_nodes) settings.flavor_label = marks::flavor_label;
  if (const Json* topology = find(objects, kinds::topology); topology != nullptr && settings.follows_nodes) {
    for (const Json& level : array_at(*topology, {"spec", "levels"})) {
      const std::string& label = string_at(level, {"nodeLabel"});
      if (label != api::labels::hostname) settings.node_levels.push_back(label);
    }
  }
  Site& site = fleet.add_worker(name, std::move(settings));
  for (Json object : objects) {
    if (is_a(object, kinds::node)) {
      if (const std::string flavor = flavor_of(object, on_manager); !flavor.empty())
        object["metadata"]["labels"].emplace(marks::flavor_label, flavor);
      object["metadata"]["labels"].emplace(api::labels::hostname, jobs::name_of(object));
      if (array_at(object, {"status", "conditions"}).empty())
        object["status"]["conditions"] = Json::array({{{"type", "Ready"}, {"status", "True"}}});
      object["status"]["allocatable"].emplace("pods", "110");
    }
    erase_at(object, {"spec", "admissionChecksStrategy"});
    create(site, std::move(object));
  }
  const Json* given = find(on_manager, kinds::multi_kueue_cluster, name);
  Json cluster = given != nullptr ? *given : manifest(kinds::multi_kueue_cluster, name);
  cluster["spec"]["clusterSource"] = {{"agent", Json::object()}};
  cluster["status"] = {{"agent", {{"keyFingerprint", name}}}};
  create(fleet.manager(), std::move(cluster));
  return site;
}

/// Other checks are taken to pass. If no queue has one that leads to workers, all get one.
void furnish_manager(Site& manager, std::vector<Json> objects, const std::vector<std::string>& workers) {
  std::erase_if(objects, [&](const Json& object) {
    return is_a(object, kinds::multi_kueue_cluster) ||
           (is_a(object, kinds::admission_check) &&
            (workers.empty() || string_at(object, {"spec", "controllerName"}) != api::controllers::multikueue));
  });
  std::vector<Json*> queues;
  bool has_check = false;
  for (Json& queue : objects) {
    if (!is_a(queue, kinds::cluster_queue)) continue;
    queues.push_back(&queue);
    Json checks = Json::array();
    for (const Json& rule : array_at(queue, {"spec", "admissionChecksStrategy", "admissionChecks"})) {
      if (find(objects, kinds::admission_check, string_at(rule, {"name"})) != nullptr) checks.push_back(rule);
    }
    erase_at(queue, {"spec", "admissionChecksStrategy"});
    has_check |= !checks.empty();
    if (!checks.empty()) make_at(queue, {"spec", "admissionChecksStrategy", "admissionChecks"}) = std::move(checks);
  }
  if (!has_check && !workers.empty()) {
    for (Json* queue : queues)
      make_at(*queue, {"spec", "admissionChecksStrategy", "admissionChecks"})
          .push_back(Json::object({{"name", own_name}}));
    create(manager, manifest(kinds::multi_kueue_config, own_name, {{"clusters", workers}}));
    const Json parameters = {{"apiGroup", api::kueue_group}, {"kind", "MultiKueueConfig"}, {"name", own_name}};
    create(manager, manifest(kinds::admission_check, own_name,
                             {{"controllerName", api::controllers::multikueue}, {"parameters", parameters}}));
  }
  for (Json& object : objects) create(manager, std::move(object));
}

}  // namespace

std::vector<Site*> furnish(VirtualFleet& fleet, const Scenario& scenario) {
  const auto managers = scenario.manifests.find("");
  const std::vector<Json> on_manager = managers != scenario.manifests.end() ? managers->second : std::vector<Json>{};
  std::vector<Site*> sites = {&fleet.manager()};
  std::vector<std::string> workers;
  for (const auto& [name, objects] : scenario.manifests) {
    if (name.empty()) continue;
    workers.push_back(name);
    sites.push_back(&add_worker(fleet, name, objects, on_manager));
  }
  furnish_manager(fleet.manager(), on_manager, workers);

  std::set<std::string> namespaces;
  std::set<std::int32_t> priorities;
  for (const Object& object : std::get<Apply>(scenario.steps.front()).objects) {
    const auto* submission = std::get_if<Submission>(&object);
    if (submission == nullptr) continue;
    const api::Workload& workload = submission->workload;
    if (namespaces.insert(workload.metadata.namespace_).second) {
      for (Site* site : sites) site->add_namespace(workload.metadata.namespace_);
    }
    if (!priorities.insert(workload.spec.priority.value_or(0)).second) continue;
    Json priority = manifest(kinds::workload_priority_class, class_of(workload));
    priority["value"] = workload.spec.priority.value_or(0);
    fleet.manager().create(priority);
  }
  return sites;
}

Json stand_in_for(const api::Workload& workload) {
  Json job = manifest(jobs::stand_in::kind(), workload.metadata.name, {{"suspend", true}});
  Json& metadata = job["metadata"];
  metadata["namespace"] = workload.metadata.namespace_;
  // For the selectors of chains. Kueue's labels have been worked in.
  for (const auto& [key, value] : workload.metadata.labels) {
    const bool is_users = !key.starts_with(api::kueue_group) && !key.starts_with(api::berth_group);
    if (is_users && api::is_qualified_name(key) && api::is_label_value(value)) metadata["labels"][key] = value;
  }
  metadata["labels"][api::labels::queue_name] = workload.spec.queue_name;
  metadata["labels"][api::labels::priority_class] = class_of(workload);
  if (const auto limit = workload.spec.maximum_execution_time_seconds)
    metadata["labels"][api::labels::max_exec_time_seconds] = std::to_string(*limit);
  for (const auto& [key, value] : workload.metadata.annotations) {
    if (key.starts_with("berth.dev/") && !key.starts_with("berth.dev/simulate")) metadata["annotations"][key] = value;
  }
  for (api::PodSet pod_set : workload.spec.pod_sets) {
    // What these stand for has been worked in, and the simulated clusters do not have their objects.
    inspection::ask_for_devices_outright(pod_set);
    pod_set.template_.metadata = {};
    pod_set.template_.spec.priority_class_name.clear();
    pod_set.template_.spec.runtime_class_name.clear();
    job["spec"]["podSets"].push_back(api::encode(pod_set));
  }
  return job;
}

}  // namespace berth::simulate
