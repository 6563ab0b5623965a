#include "common/control/catalog/catalog.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

template <class Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key) {
  const auto it = map.find(key);
  return it == map.end() ? nullptr : &it->second;
}

template <class Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key, std::size_t hash,
                                         LookupCache<const typename Map::value_type>& lookup_cache) {
  // All queues are in use all the time, so they get the room that makes clashes rare.
  constexpr std::size_t slots_per_queue = 8;
  const auto* found = lookup_cache.find(
      hash, slots_per_queue * map.size(), [&](const auto& known) { return known.first == key; },
      [&] {
        const auto it = map.find(key);
        return it == map.end() ? nullptr : &*it;
      });
  return found == nullptr ? nullptr : &found->second;
}

/// Whether two versions differ in anything but status and bookkeeping.
template <class T>
bool is_edited(const T& before, const T& after) {
  if (before.metadata.uid != after.metadata.uid || before.metadata.labels != after.metadata.labels ||
      before.metadata.deletion_timestamp != after.metadata.deletion_timestamp) {
    return true;
  }
  if constexpr (std::same_as<T, api::AdmissionCheck>) {
    if (is_true(before.status.conditions, api::conditions::active) !=
        is_true(after.status.conditions, api::conditions::active))
      return true;
  }
  if constexpr (requires { before.spec; }) {
    return before.spec != after.spec;
  } else {
    return !std::same_as<T, api::Namespace>;
  }
}

/// Stores one object, tells the engine if it reads that kind, and says whether it is an edit.
template <class Key, class T>
bool keep(std::map<Key, T>& map, const Key& name, const api::ObjectKey& key, const Json* object,
          admission::Engine& engine, Result<>& result) {
  constexpr bool is_for_engine = requires(const T& value) { engine.apply(value); };
  if (object != nullptr) {
    auto decoded = api::decode<T>(*object);
    if (decoded) {
      if constexpr (std::same_as<T, api::ClusterQueue>) {
        if (decoded->status.effective_quotas)
          decoded->spec.resource_groups = decoded->status.effective_quotas->resource_groups;
      }
      const T* before = find_in(map, name);
      const bool is_new = before == nullptr || is_edited(*before, *decoded);
      if constexpr (is_for_engine) {
        if (is_new) engine.apply(*decoded);
      }
      map.insert_or_assign(name, std::move(*decoded));
      return is_new;
    }
    result = fail(describe(decoded.error()));
  }
  if (map.erase(name) == 0) return false;
  if (is_for_engine) engine.remove(key);
  return true;
}

Activity inactive(std::string reason, const std::string& cause) {
  return {.reason = std::move(reason), .message = "Admits nothing: " + cause};
}

Activity inactive(ReasonCode reason, const std::string& cause) { return inactive(word_for(reason), cause); }

Activity active() { return {.is_active = true, .reason = "Ready", .message = "Admits workloads"}; }

bool uses_flavor(const auto& queue, const std::string& flavor) {
  return std::ranges::any_of(queue.spec.resource_groups, [&](const api::ResourceGroup& group) {
    return std::ranges::count(group.flavors, flavor, &api::FlavorQuotas::name) > 0;
  });
}

bool covers_all_flavors(const api::ClusterQueue& queue, const api::AdmissionCheckStrategyRule& rule) {
  return rule.on_flavors.empty() ||
         std::ranges::all_of(queue.spec.resource_groups, [&](const api::ResourceGroup& group) {
           return std::ranges::all_of(group.flavors, [&](const api::FlavorQuotas& flavor) {
             return std::ranges::count(rule.on_flavors, flavor.name) > 0;
           });
         });
}

bool takes_any(const api::Admission& admission, const std::vector<std::string>& flavors) {
  return std::ranges::any_of(admission.pod_set_assignments, [&](const api::PodSetAssignment& assignment) {
    return std::ranges::any_of(assignment.flavors,
                               [&](const auto& pair) { return std::ranges::count(flavors, pair.second) > 0; });
  });
}

template <class T>
std::string suggestion(const std::string& word, const std::map<std::string, T>& known) {
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& [name, object] : known) names.emplace_back(name);
  return api::did_you_mean(word, names);
}

}  // namespace

void set_active(api::Conditions& conditions, const api::ObjectMeta& metadata, const Activity& activity, Time now) {
  set_condition(conditions, {std::string(api::conditions::active), api::status_of(activity.is_active), activity.reason,
                             activity.message, now, metadata.generation});
}

Catalog::Catalog(const api::Configuration& configuration, admission::Engine& engine)
    : configuration_(configuration),
      engine_(engine),
      managed_namespaces_(api::managed_namespaces(configuration)),
      pod_defaults_(configuration) {}

std::vector<const api::Kind*> Catalog::kinds() const {
  namespace k = api::kinds;
  std::vector<const api::Kind*> all = {
      &k::namespace_, &k::local_queue,     &k::cluster_queue,           &k::cohort,        &k::resource_flavor,
      &k::topology,   &k::admission_check, &k::workload_priority_class, &k::priority_class};
  std::ranges::copy(pod_defaults_.kinds(), std::back_inserter(all));
  return all;
}

Result<> Catalog::apply(const api::ObjectKey& key, const Json* object) {
  namespace k = api::kinds;
  if (key.kind == &k::local_queue) local_queue_lookup_cache_.forget(hash_value(key));
  if (key.kind == &k::cluster_queue) cluster_queue_lookup_cache_.forget(api::hash_of_names("", key.name));
  Result<> result;
  const auto store = [&](auto& map) { return keep(map, key.name, key, object, engine_, result); };
  if (key.kind == &k::namespace_) {
    if (store(namespaces_)) changes_.namespaces.insert(key.name);
  } else if (key.kind == &k::local_queue) {
    const LocalQueueName name(key.namespace_, key.name);
    if (keep(local_queues_, name, key, object, engine_, result)) changes_.local_queues.insert(name);
  } else if (key.kind == &k::cluster_queue) {
    // Not by way of the lookup cache, which would keep a queue that is about to go.
    const auto stake = [&]() -> std::pair<std::set<std::string>, std::vector<api::ResourceGroup>> {
      const auto queue = cluster_queues_.find(key.name);
      if (queue == cluster_queues_.end()) return {};
      return {cohorts_above(queue->second), queue->second.spec.resource_groups};
    };
    auto before = stake();
    if (store(cluster_queues_)) review_queue(key.name, true);
    if (auto now = stake(); now != before) {
      changes_.cohorts.merge(before.first);
      changes_.cohorts.merge(now.first);
    }
  } else if (key.kind == &k::workload_priority_class) {
    const Result<Priority> before = priority(key.name, "");
    changes_.has_new_priorities |= store(workload_classes_);
    if (const Result<Priority> now = priority(key.name, ""); now && (!before || before->value != now->value))
      changes_.revalued_classes.insert(key.name);
  } else if (key.kind == &k::priority_class) {
    changes_.has_new_priorities |= store(pod_classes_);
  } else if ((key.kind == &k::cohort && store(cohorts_)) || (key.kind == &k::resource_flavor && store(flavors_)) ||
             (key.kind == &k::topology && store(topologies_)) || (key.kind == &k::admission_check && store(checks_))) {
    review_queues_using(key);
  } else if (pod_defaults_.apply(key, object)) {
    changes_.repriced_namespaces.insert(key.namespace_);
  }
  return result;
}

void Catalog::review_queues_using(const api::ObjectKey& key) {
  for (const auto& [name, queue] : cluster_queues_) {
    const bool is_edited = (key.kind == &api::kinds::cohort && !queue.spec.cohort_name.empty()) ||
                           (key.kind == &api::kinds::resource_flavor && uses_flavor(queue, key.name));
    review_queue(name, is_edited);
  }
}

void Catalog::review_queue(const std::string& name, bool is_edited) {
  const api::ClusterQueue* queue = cluster_queue(name);
  if (queue == nullptr) {
    activities_.erase(name);
    changes_.cluster_queues.insert(name);
    return;
  }
  Activity now = activity(*queue);
  if (!is_edited && now == activities_[name]) return;
  engine_.set_blocked(name, queue->metadata.deletion_timestamp || !check_activity(*queue).is_active);
  // A federated queue's pods are placed by the worker, on nodes that the manager cannot see.
  engine_.set_placement_delayed(name, federation_check(*queue) != nullptr);
  activities_[name] = std::move(now);
  changes_.cluster_queues.insert(name);
}

void Catalog::set_node_fit(admission::NodeFit fit) {
  if (!api::is_enabled(configuration_, "TopologyAwareScheduling")) return;
  engine_.set_node_fit(node_fit_ = std::move(fit));
}

CatalogChanges Catalog::take_changes() { return std::exchange(changes_, {}); }

const api::Namespace* Catalog::namespace_(const std::string& name) const { return find_in(namespaces_, name); }
const api::LocalQueue* Catalog::local_queue(const LocalQueueName& name) const {
  return find_in(local_queues_, name, api::hash_of_names(name.first, name.second), local_queue_lookup_cache_);
}
const api::ClusterQueue* Catalog::cluster_queue(const std::string& name) const {
  return find_in(cluster_queues_, name, api::hash_of_names("", name), cluster_queue_lookup_cache_);
}
const api::ResourceFlavor* Catalog::flavor(const std::string& name) const { return find_in(flavors_, name); }
const api::Cohort* Catalog::cohort(const std::string& name) const { return find_in(cohorts_, name); }
const api::Topology* Catalog::topology(const std::string& name) const { return find_in(topologies_, name); }
const api::AdmissionCheck* Catalog::check(const std::string& name) const { return find_in(checks_, name); }

const api::ClusterQueue* Catalog::cluster_queue_behind(const LocalQueueName& name) const {
  const api::LocalQueue* queue = local_queue(name);
  return queue == nullptr ? nullptr : cluster_queue(queue->spec.cluster_queue);
}

Activity Catalog::activity(const api::ClusterQueue& queue) const {
  if (queue.metadata.deletion_timestamp) return inactive(ReasonCode::terminating, "it is being deleted");
  if (queue.spec.stop_policy != api::StopPolicy::none) return inactive(ReasonCode::stopped, "it is stopped");
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    for (const api::FlavorQuotas& quotas : group.flavors) {
      const api::ResourceFlavor* found = flavor(quotas.name);
      if (found == nullptr) {
        return inactive("FlavorNotFound", fmt::format("ResourceFlavor \"{}\" does not exist{}", quotas.name,
                                                      suggestion(quotas.name, flavors_)));
      }
      if (const std::string& topology = found->spec.topology_name;
          !topology.empty() && !topologies_.contains(topology)) {
        return inactive("TopologyNotFound",
                        fmt::format(R"(Topology "{}" of flavor "{}" does not exist)", topology, quotas.name));
      }
    }
  }
  const std::set<std::string> above = cohorts_above(queue);
  const auto has_parent = [&](const std::string& name) {
    return cohort(name) != nullptr && !cohort(name)->spec.parent_name.empty();
  };
  if (!above.empty() && std::ranges::all_of(above, has_parent))
    return inactive("CohortCycleDetected",
                    fmt::format("the parents of the cohorts {} form a cycle", fmt::join(above, ", ")));
  return check_activity(queue);
}

Activity Catalog::check_activity(const api::ClusterQueue& queue) const {
  const api::AdmissionCheck* federation = federation_check(queue);
  for (const api::AdmissionCheckStrategyRule& rule : queue.spec.admission_checks_strategy.admission_checks) {
    const api::AdmissionCheck* found = check(rule.name);
    if (found == nullptr) {
      return inactive("AdmissionCheckNotFound",
                      fmt::format("AdmissionCheck \"{}\" does not exist{}", rule.name, suggestion(rule.name, checks_)));
    }
    if (found->spec.controller_name == api::controllers::multikueue && found != federation) {
      return inactive("MultipleMultiKueueAdmissionChecks",
                      fmt::format(R"("{}" and "{}" are both MultiKueue checks)", federation->metadata.name, rule.name));
    }
    if (found == federation && !covers_all_flavors(queue, rule)) {
      return inactive("MultiKueueAdmissionCheckAppliedPerFlavor",
                      fmt::format("the MultiKueue check \"{}\" must apply to every flavor", rule.name));
    }
    if (federation != nullptr && found->spec.controller_name == api::controllers::provisioning_request) {
      return inactive("MultiKueueWithProvisioningRequest",
                      fmt::format("the provisioning check \"{}\" belongs on the workers' queues", rule.name));
    }
    if (!is_true(found->status.conditions, api::conditions::active)) {
      return inactive(ReasonCode::admission_check_inactive,
                      fmt::format("AdmissionCheck \"{}\" is not active", rule.name));
    }
  }
  return active();
}

Activity Catalog::activity(const api::LocalQueue& queue) const {
  if (queue.spec.stop_policy != api::StopPolicy::none) return inactive(ReasonCode::stopped, "it is stopped");
  const std::string& name = queue.spec.cluster_queue;
  const Activity* behind = find_in(activities_, name);
  if (behind == nullptr) {
    return inactive("ClusterQueueDoesNotExist",
                    fmt::format("ClusterQueue \"{}\" does not exist{}", name, suggestion(name, cluster_queues_)));
  }
  return behind->is_active ? active()
                           : inactive("ClusterQueueIsInactive", fmt::format("ClusterQueue \"{}\" is not active", name));
}

bool Catalog::is_in_use(const api::ObjectKey& key) const {
  if (key.kind == &api::kinds::admission_check) {
    return std::ranges::any_of(cluster_queues_, [&](const auto& pair) {
      return std::ranges::count(pair.second.spec.admission_checks_strategy.admission_checks, key.name,
                                &api::AdmissionCheckStrategyRule::name) > 0;
    });
  }
  const auto uses = [&](const auto& pair) { return uses_flavor(pair.second, key.name); };
  return std::ranges::any_of(cluster_queues_, uses) || std::ranges::any_of(cohorts_, uses);
}

const api::AdmissionCheck* Catalog::federation_check(const api::ClusterQueue& queue) const {
  for (const api::AdmissionCheckStrategyRule& rule : queue.spec.admission_checks_strategy.admission_checks) {
    const api::AdmissionCheck* found = check(rule.name);
    if (found != nullptr && found->spec.controller_name == api::controllers::multikueue) return found;
  }
  return nullptr;
}

bool Catalog::lacks_a_check(const api::ClusterQueue& queue) const {
  return std::ranges::any_of(queue.spec.admission_checks_strategy.admission_checks,
                             [&](const api::AdmissionCheckStrategyRule& rule) { return check(rule.name) == nullptr; });
}

std::vector<std::string> Catalog::own_checks(const api::ClusterQueue& queue, const api::Admission* admission) const {
  const api::AdmissionCheck* federation = federation_check(queue);
  std::vector<std::string> names;
  for (const api::AdmissionCheckStrategyRule& rule : queue.spec.admission_checks_strategy.admission_checks) {
    if (federation != nullptr && federation->metadata.name == rule.name) continue;
    if (covers_all_flavors(queue, rule) || (admission != nullptr && takes_any(*admission, rule.on_flavors))) {
      names.push_back(rule.name);
    }
  }
  return names;
}

bool Catalog::manages(const std::string& namespace_name) const {
  if (const api::Namespace* found = namespace_(namespace_name))
    return matches(managed_namespaces_, found->metadata.labels);
  // A job can be seen before its brand-new namespace is.
  return matches(managed_namespaces_, api::StringMap{{std::string(api::labels::namespace_name), namespace_name}});
}

bool Catalog::manages_job(const Json& job, const std::string& namespace_name) const {
  return (configuration_.manage_jobs_without_queue_name || !jobs::label(job, api::labels::queue_name).empty()) &&
         manages(namespace_name);
}

Result<Priority> Catalog::priority(const std::string& workload_class, const std::string& pod_class) const {
  if (!workload_class.empty()) {
    const api::WorkloadPriorityClass* found = find_in(workload_classes_, workload_class);
    if (found == nullptr) {
      return fail(fmt::format("WorkloadPriorityClass \"{}\" does not exist{}", workload_class,
                              suggestion(workload_class, workload_classes_)));
    }
    return Priority{.class_ref = api::PriorityClassRef{.name = workload_class}, .value = found->value};
  }
  const api::PriorityClass* chosen = find_in(pod_classes_, pod_class);
  if (chosen == nullptr && !pod_class.empty()) {
    return fail(fmt::format("PriorityClass \"{}\" does not exist{}", pod_class, suggestion(pod_class, pod_classes_)));
  }
  if (chosen == nullptr) {
    for (const auto& [name, candidate] : pod_classes_) {
      if (candidate.global_default && (chosen == nullptr || candidate.value < chosen->value)) chosen = &candidate;
    }
  }
  if (chosen == nullptr) return Priority{};
  const api::PriorityClassRef ref{api::PriorityClassGroup::scheduling, api::PriorityClassKind::priority_class,
                                  chosen->metadata.name};
  return Priority{.class_ref = ref, .value = chosen->value};
}

std::set<std::string> Catalog::cohorts_above(const api::ClusterQueue& queue) const {
  std::set<std::string> names;
  for (std::string name = queue.spec.cohort_name; !name.empty() && names.insert(name).second;) {
    const api::Cohort* parent = cohort(name);
    name = parent != nullptr ? parent->spec.parent_name : "";
  }
  return names;
}

}  // namespace berth::control
