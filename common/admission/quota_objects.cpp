#include "common/admission/quota_objects.h"

#include <algorithm>

#include "common/admission/model/shares.h"
#include "common/admission/waiting.h"
#include "common/api/names.h"

namespace berth::admission {
namespace {

double weight_of(const api::FairSharing& sharing) {
  return sharing.weight ? std::max(0.0, sharing.weight->to_double()) : 1;
}

bool owns_a_window(const LocalQueue& local_queue, const Calendar& calendar) {
  return std::ranges::any_of(calendar.windows, [&](const WindowRoom& room) { return room.is_owned_by(local_queue); });
}

bool uses(const Queue& queue, const Flavor& flavor) {
  return std::ranges::any_of(queue.groups, [&](const Group& group) {
    return std::ranges::find(group.flavors, &flavor) != group.flavors.end();
  });
}

}  // namespace

QuotaObjects::QuotaObjects(const api::Configuration& configuration, Names& names)
    : names(names),
      allows_topology_(api::is_enabled(configuration, "TopologyAwareScheduling")),
      allows_usage_order_(configuration.admission_fair_sharing &&
                          api::is_enabled(configuration, "AdmissionFairSharing")),
      ignores_uncovered_(configuration.resources.quota_check_strategy == api::QuotaCheckStrategy::ignore_undeclared) {}

Flavor& QuotaObjects::flavor(std::string_view name) {
  const FlavorId id = names.flavors.id(name);
  if (id == flavors_.size()) flavors_.push_back({.name = std::string(name), .id = id});
  return flavors_[id];
}

Queue& QuotaObjects::queue(const std::string& name) {
  const auto [it, is_new] = queues_.try_emplace(name, name);
  if (is_new) review(it->second);
  return it->second;
}

LocalQueue& QuotaObjects::local_queue(std::string_view namespace_, std::string_view name) {
  if (LocalQueue* found = find_local_queue(namespace_, name)) return *found;
  auto made =
      std::make_unique<LocalQueue>(LocalQueue{.namespace_ = std::string(namespace_), .name = std::string(name)});
  made->owns_a_window = owns_a_window(*made, calendar);
  const LocalQueues::key_type key(made->namespace_, made->name);
  return *local_queues_.emplace(key, std::move(made)).first->second;
}

Queue* QuotaObjects::find_queue(const std::string& name) {
  const auto it = queues_.find(name);
  return it == queues_.end() ? nullptr : &it->second;
}

const Node* QuotaObjects::find_cohort(const std::string& name) const {
  const auto it = cohorts_.find(name);
  return it == cohorts_.end() ? nullptr : &it->second;
}

LocalQueue* QuotaObjects::find_local_queue(std::string_view namespace_, std::string_view name) const {
  const auto it = local_queues_.find({namespace_, name});
  return it == local_queues_.end() ? nullptr : it->second.get();
}

// Flavors and nodes.

void QuotaObjects::apply(const api::ResourceFlavor& object) {
  Flavor& flavor = this->flavor(object.metadata.name);
  api::ResourceFlavorSpec spec = object.spec;
  if (!allows_topology_) spec.topology_name.clear();
  if (flavor.exists && flavor.spec == spec) return;
  flavor.exists = true;
  flavor.spec = std::move(spec);
  review(flavor);
}

void QuotaObjects::apply(const api::Topology& object) {
  std::vector<std::string> levels;
  levels.reserve(object.spec.levels.size());
  for (const api::TopologyLevel& level : object.spec.levels) levels.push_back(level.node_label);
  if (std::exchange(topologies_[object.metadata.name], levels) != levels) review_topology(object.metadata.name);
}

void QuotaObjects::review_topology(const std::string& name) {
  for (Flavor& flavor : flavors_) {
    if (flavor.spec.topology_name == name) review(flavor);
  }
}

void QuotaObjects::set_node_fit(NodeFit fit) {
  if (!allows_topology_ || fit == fit_) return;
  const std::string former = std::exchange(fit_, std::move(fit)).cluster_queue;
  for (Flavor& flavor : flavors_) review(flavor);
  for (Queue* queue : {find_queue(former), find_queue(fit_.cluster_queue)}) {
    if (queue != nullptr) review(*queue);
  }
}

void QuotaObjects::review_pools() {
  const Queue* fitted = find_queue(fit_.cluster_queue);
  for (Flavor& flavor : flavors_) {
    if (flavor.is_pool != (!flavor.has_topology() && fitted != nullptr && uses(*fitted, flavor))) review(flavor);
  }
}

void QuotaObjects::review(Flavor& flavor) {
  const auto topology = topologies_.find(flavor.spec.topology_name);
  flavor.levels = topology == topologies_.end() ? std::vector<std::string>{} : topology->second;
  const Queue* fitted = find_queue(fit_.cluster_queue);
  flavor.is_pool = !flavor.has_topology() && fitted != nullptr && uses(*fitted, flavor);
  if (flavor.is_pool) flavor.levels = fit_.levels;
  if (flavor.is_pool || (fit_.covers_all_flavors && !flavor.has_topology()))
    flavor.levels.emplace_back(api::labels::hostname);
  flavor.spares.clear();
  for (const Growth& growth : fit_.growth) {
    if (flavor.is_pool && flavor_of(growth.shape, fit_.flavor_labels) == flavor.name)
      flavor.spares.push_back({hosts.imagine(growth.shape), growth.nodes});
  }
  if (std::erase(placing_flavors_, &flavor) > 0 || !flavor.levels.empty()) hosts.invalidate_layouts();
  if (!flavor.levels.empty()) {
    placing_flavors_.push_back(&flavor);
    freed_ = Freed::nodes;
  }
  for (auto& [name, queue] : queues_) {
    if (uses(queue, flavor)) review(queue);
  }
}

void QuotaObjects::apply(const api::Node& object) {
  if (hosts.apply(object, flavor_of(object, fit_.flavor_labels), placing_flavors_)) freed_ = Freed::nodes;
}

void QuotaObjects::apply(const api::Pod& object) {
  if (hosts.apply(object, placing_flavors_)) freed_ = std::max(freed_, Freed::room_on_a_node);
}

void QuotaObjects::retry_all() {
  for (auto& [name, queue] : queues_) dirty_trees.retry(queue);
}

void QuotaObjects::review_owners() {
  for (const auto& [key, local_queue] : local_queues_) {
    const bool owns = owns_a_window(*local_queue, calendar);
    if (std::exchange(local_queue->owns_a_window, owns) != owns) refile_members(*local_queue);
  }
}

void QuotaObjects::retry_placing_trees() {
  for (Queue* queue : placing_queues_) dirty_trees.retry(*queue);
}

// ClusterQueues and cohorts.

std::vector<Quota> QuotaObjects::quotas_of(const std::vector<api::ResourceGroup>& groups) {
  std::vector<Quota> quotas;
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuotas& given : group.flavors) {
      for (const api::ResourceQuota& resource : given.resources) {
        const auto amount = [&](const std::optional<api::Quantity>& quantity) {
          return quantity ? std::max<Amount>(0, api::amount_of(resource.name, *quantity)) : unlimited;
        };
        quotas.push_back({.slot = {flavor(given.name).id, names.resources.id(resource.name)},
                          .nominal = amount(resource.nominal_quota),
                          .borrowing_limit = amount(resource.borrowing_limit),
                          .lending_limit = amount(resource.lending_limit)});
      }
    }
  }
  return quotas;
}

void QuotaObjects::apply(const api::Cohort& object) {
  Node& cohort = cohorts_.try_emplace(object.metadata.name, object.metadata.name, false).first->second;
  std::vector<Quota> quotas = quotas_of(object.spec.resource_groups);
  const double weight = weight_of(object.spec.fair_sharing);
  const std::string parent = cohort.declared_parent == nullptr ? "" : cohort.declared_parent->name;
  if (cohort.exists && cohort.quotas == quotas && cohort.weight == weight && parent == object.spec.parent_name &&
      cohort.minimum_run_time == object.spec.minimum_run_time && cohort.reclaim_delay == object.spec.reclaim_delay)
    return;
  cohort.minimum_run_time = object.spec.minimum_run_time;
  cohort.reclaim_delay = object.spec.reclaim_delay;
  cohort.exists = true;
  cohort.quotas = std::move(quotas);
  cohort.weight = weight;
  cohort.tree.is_retry_due = true;
  set_parent(cohort, object.spec.parent_name);
}

void QuotaObjects::apply(const api::ClusterQueue& object) {
  Queue& queue = this->queue(object.metadata.name);
  if (queue.exists && queue.spec == object.spec) return;
  queue.exists = true;
  set_parent(queue, object.spec.cohort_name);
  set_spec(queue, object.spec);
}

void QuotaObjects::set_spec(Queue& queue, const api::ClusterQueueSpec& spec) {
  const bool has_new_policy = queue.spec.backfill != spec.backfill;
  queue.spec = spec;
  queue.minimum_run_time = spec.minimum_run_time;
  queue.reclaim_delay = spec.reclaim_delay;
  queue.user_caps.clear();
  for (const auto& [resource, most] : spec.per_user.max_resources)
    queue.user_caps[names.resources.id(resource)] = api::amount_of(resource, most);
  queue.are_scores_stale |= !queue.users.empty() || spec.per_user.fair_order;
  queue.quotas = quotas_of(spec.resource_groups);
  queue.weight = weight_of(spec.fair_sharing);
  queue.ignores_uncovered = ignores_uncovered_;
  queue.groups.clear();
  for (const api::ResourceGroup& given : spec.resource_groups) {
    Group& group = queue.groups.emplace_back();
    for (const std::string& resource : given.covered_resources) group.resources.push_back(names.resources.id(resource));
    for (const api::FlavorQuotas& quotas : given.flavors) {
      const Flavor& flavor = *group.flavors.emplace_back(&this->flavor(quotas.name));
      for (const ResourceId resource : group.resources) group.cells.push_back(&queue.cell({flavor.id, resource}));
    }
  }
  const bool orders_by_usage =
      allows_usage_order_ && spec.admission_scope &&
      spec.admission_scope->admission_mode == api::AdmissionMode::usage_based_admission_fair_sharing;
  const bool has_new_order = std::exchange(queue.orders_by_usage, orders_by_usage) != orders_by_usage;
  for (LocalQueue* local_queue : queue.local_queues) {
    note_change(*local_queue);
    review_welcome(*local_queue);
    if (has_new_order || has_new_policy) refile_members(*local_queue);
  }
  if (queue.name == fit_.cluster_queue) review_pools();
  review(queue);
}

void QuotaObjects::review(Queue& queue) {
  queue.is_active = queue.exists && !queue.is_blocked && queue.spec.stop_policy == api::StopPolicy::none;
  if (std::exchange(queue.has_topologies, false)) std::erase(placing_queues_, &queue);
  queue.has_only_topologies = true;
  queue.fits_nodes = queue.name == fit_.cluster_queue && !queue.is_placement_delayed;
  for (const Group& group : queue.groups) {
    for (const Flavor* flavor : group.flavors) {
      const bool lacks_topology = flavor->has_topology() && flavor->levels.empty() && !queue.is_placement_delayed;
      queue.is_active &= flavor->exists && !lacks_topology;
      queue.has_topologies |= flavor->has_topology() || queue.fits_nodes;
      queue.has_only_topologies &= flavor->has_topology() || queue.fits_nodes;
    }
  }
  if (queue.has_topologies) placing_queues_.push_back(&queue);
  queue.revision = ++revisions_;
  queue.has_new_waiters = dirty_trees.are_waiters_new = true;
  queue.tree.is_retry_due |= queue.exists;
  mark_stale(queue);
}

void QuotaObjects::set_flag(const std::string& cluster_queue, bool Queue::* flag, bool value) {
  Queue& queue = this->queue(cluster_queue);
  if (std::exchange(queue.*flag, value) != value) review(queue);
}

void QuotaObjects::set_provisioned_flavors(const std::string& cluster_queue, const std::vector<std::string>& flavors) {
  Queue* queue = find_queue(cluster_queue);
  if (queue == nullptr || !queue->exists) return;
  std::vector<const Flavor*> found;
  found.reserve(flavors.size());
  for (const std::string& name : flavors) found.push_back(&flavor(name));
  if (std::exchange(queue->provisioned_flavors, found) != found) review(*queue);
}

void QuotaObjects::mark_stale(Node& node) {
  if (!std::exchange(node.is_stale, true)) stale_.push_back(&node);
}

void QuotaObjects::set_parent(Node& node, const std::string& parent) {
  mark_stale(node);
  Node* cohort = parent.empty() ? nullptr : &cohorts_.try_emplace(parent, parent, false).first->second;
  Node* former = std::exchange(node.declared_parent, cohort);
  if (former == cohort) return;
  if (former != nullptr) {
    std::erase(former->children, &node);
    mark_stale(*former);
  }
  if (cohort == nullptr) return;
  // By name, so that ties do not depend on the order in which objects came.
  const auto key = [](const Node* child) { return std::tie(child->name, child->is_queue); };
  cohort->children.insert(std::ranges::upper_bound(cohort->children, key(&node), {}, key), &node);
}

void QuotaObjects::tidy(Queue& queue) {
  if (!queue.exists && queue.holders.empty()) set_parent(queue, "");
}

void QuotaObjects::catch_up() {
  dirty_trees.are_holds_stale = dirty_trees.is_calendar_stale = true;
  ++dirty_trees.version;
  const std::vector<Node*> stale = std::exchange(stale_, {});
  for (Node* node : stale) {
    if (node->is_stale) rebuild(*node);
  }
  for (Node* node : stale) drop_if_unused(*node);
  const Freed freed = std::exchange(freed_, Freed::nothing);
  if (freed == Freed::nothing) return;
  retry_placing_trees();
  for (Queue* queue : placing_queues_) dirty_trees.begin_era(*queue);
  if (freed != Freed::nodes) return;
  // Kueue retries every queue then, which decides which heads meet in the next cycles.
  for (auto& [name, queue] : queues_) {
    if (queue.is_active) dirty_trees.retry(queue);
  }
}

void QuotaObjects::rebuild(Node& member) {
  const std::vector<Node*> nodes = rebuild_tree(member);
  bool is_retry_due = false;
  for (Node* node : nodes) {
    is_retry_due |= std::exchange(node->tree.is_retry_due, false);
    node->tree.queues.clear();
    node->tree.cohorts.clear();
    node->tree.places_pods = false;
    forget_shares(*node);
  }
  for (Node* node : nodes) {
    Tree& tree = node->root->tree;
    if (node->is_queue) {
      Queue& queue = *tree.queues.emplace_back(static_cast<Queue*>(node));
      ++queue.generation;
      tree.places_pods |= queue.has_topologies && !queue.is_placement_delayed;
    } else {
      tree.cohorts.push_back(node);
    }
    if (node->root != node) continue;
    dirty_trees.wake(*node);
    is_retry_due ? dirty_trees.retry(*node) : dirty_trees.retry_at_rest(*node);
    dirty_trees.note_change(*node);
    dirty_trees.begin_era(*node);
  }
}

void QuotaObjects::drop_if_unused(Node& node) {
  if (node.exists || !node.children.empty() || node.declared_parent != nullptr) return;
  if (!node.is_queue) {
    dirty_trees.forget(node);
    cohorts_.erase(cohorts_.find(node.name));
    return;
  }
  auto& queue = static_cast<Queue&>(node);
  if (!queue.holders.empty() || !queue.local_queues.empty() || queue.is_blocked || queue.is_placement_delayed) return;
  dirty_trees.forget(queue);
  std::erase(changed_queues_, &queue);
  queues_.erase(queues_.find(queue.name));
}

// LocalQueues and namespaces.

LocalQueue& QuotaObjects::apply(const api::LocalQueue& object) {
  LocalQueue& local_queue = this->local_queue(object.metadata.namespace_, object.metadata.name);
  local_queue.exists = true;
  local_queue.weight = weight_of(object.spec.fair_sharing);
  set_target(local_queue, &queue(object.spec.cluster_queue),
             object.spec.stop_policy != api::StopPolicy::none || object.metadata.deletion_timestamp);
  return local_queue;
}

void QuotaObjects::set_target(LocalQueue& local_queue, Queue* queue, bool is_stopped) {
  if (local_queue.queue == queue && local_queue.is_stopped == is_stopped) return;
  Queue* former = std::exchange(local_queue.queue, queue);
  local_queue.is_stopped = is_stopped;
  if (former != nullptr) {
    std::erase(former->local_queues, &local_queue);
    dirty_trees.note_change(*former);
    if (!former->exists) mark_stale(*former);
  }
  if (queue != nullptr) queue->local_queues.push_back(&local_queue);
  dirty_trees.is_calendar_stale = true;
  refile_members(local_queue);
  review_welcome(local_queue);
  note_change(local_queue);
}

void QuotaObjects::refile_members(LocalQueue& local_queue) {
  for (Workload* member : local_queue.members) refile(*member, Arrival::opens_lane, dirty_trees);
}

void QuotaObjects::review_welcome(LocalQueue& local_queue) {
  Queue* queue = local_queue.queue;
  bool is_welcome = false;
  if (queue != nullptr && queue->spec.namespace_selector) {
    const auto known = namespaces_.find(local_queue.namespace_);
    api::StringMap labels = known == namespaces_.end() ? api::StringMap{} : known->second;
    labels[std::string(api::labels::namespace_name)] = local_queue.namespace_;
    is_welcome = api::matches(*queue->spec.namespace_selector, labels);
  }
  if (std::exchange(local_queue.is_welcome, is_welcome) == is_welcome || queue == nullptr) return;
  dirty_trees.wake(*queue);
  if (is_welcome) refile_members(local_queue);
}

void QuotaObjects::apply(const api::Namespace& object) {
  api::StringMap& labels = namespaces_[object.metadata.name];
  if (labels == object.metadata.labels) return;
  labels = object.metadata.labels;
  review_namespace(object.metadata.name);
}

void QuotaObjects::review_namespace(const std::string& name) {
  for (auto it = local_queues_.lower_bound({name, ""}); it != local_queues_.end() && it->first.first == name; ++it) {
    LocalQueue& local_queue = *it->second;
    const bool was_welcome = local_queue.is_welcome;
    review_welcome(local_queue);
    if (local_queue.is_welcome && !was_welcome) dirty_trees.retry(*local_queue.queue);
  }
}

void QuotaObjects::tidy(LocalQueue& local_queue) {
  if (local_queue.exists || !local_queue.members.empty()) return;
  if (local_queue.is_changed) std::erase(changed_local_queues_, &local_queue);
  local_queues_.erase(local_queues_.find({local_queue.namespace_, local_queue.name}));
}

void QuotaObjects::remove(const api::ObjectKey& key) {
  namespace kinds = api::kinds;
  if (key.kind == &kinds::resource_flavor) {
    Flavor& flavor = this->flavor(key.name);
    flavor.exists = false;
    flavor.spec = {};
    review(flavor);
  } else if (key.kind == &kinds::topology) {
    if (topologies_.erase(key.name) > 0) review_topology(key.name);
  } else if (key.kind == &kinds::namespace_) {
    if (namespaces_.erase(key.name) > 0) review_namespace(key.name);
  } else if (key.kind == &kinds::node) {
    if (hosts.remove_node(key.name, placing_flavors_)) freed_ = Freed::nodes;
  } else if (key.kind == &kinds::pod) {
    if (hosts.remove_pod(key.namespace_, key.name, placing_flavors_)) freed_ = std::max(freed_, Freed::room_on_a_node);
  } else if (key.kind == &kinds::local_queue) {
    LocalQueue& local_queue = this->local_queue(key.namespace_, key.name);
    local_queue.exists = false;
    local_queue.consumed.clear();
    local_queue.sampled_at = {};
    set_target(local_queue, nullptr, false);
    tidy(local_queue);
  } else if (Queue* queue = key.kind == &kinds::cluster_queue ? find_queue(key.name) : nullptr) {
    // It stays in its cohort, without quota, for as long as its workloads use some.
    queue->exists = queue->is_blocked = queue->is_placement_delayed = false;
    queue->provisioned_flavors.clear();
    queue->places.clear();
    set_spec(*queue, {});
    tidy(*queue);
  } else if (const auto it = cohorts_.find(key.name); key.kind == &kinds::cohort && it != cohorts_.end()) {
    it->second.exists = false;
    it->second.quotas.clear();
    it->second.weight = 1;
    it->second.minimum_run_time = {};
    it->second.reclaim_delay.reset();
    set_parent(it->second, "");
  }
}

void QuotaObjects::note_change(LocalQueue& local_queue) {
  if (!std::exchange(local_queue.is_changed, true)) changed_local_queues_.push_back(&local_queue);
  Queue* queue = local_queue.queue;
  if (queue != nullptr && !std::exchange(queue->is_changed, true)) changed_queues_.push_back(queue);
}

ChangedQueues QuotaObjects::take_changes() {
  ChangedQueues changes;
  for (Node* node : std::exchange(dirty_trees.changed, {})) {
    node->tree.is_changed = false;
    for (const Node* cohort : node->tree.cohorts) {
      if (cohort->exists) changes.cohorts.push_back(cohort->name);
    }
    for (Queue* queue : node->tree.queues) {
      if (!std::exchange(queue->is_changed, true)) changed_queues_.push_back(queue);
    }
  }
  for (Queue* queue : std::exchange(changed_queues_, {})) {
    queue->is_changed = false;
    if (queue->exists) changes.cluster_queues.push_back(queue->name);
  }
  for (LocalQueue* local_queue : std::exchange(changed_local_queues_, {})) {
    local_queue->is_changed = false;
    if (local_queue->exists) changes.local_queues.emplace_back(local_queue->namespace_, local_queue->name);
  }
  return changes;
}

}  // namespace berth::admission
