#include "worker-agent/offers/room_reports.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration capacity_interval = 100ms;
/// For a queue whose room is as it was last sent. Its number of offers changes all the time, and decides nothing.
constexpr Duration reminder_interval = 1s;
/// Other people's pods may come and go all the time.
constexpr Duration nodes_interval = 2s;
constexpr std::size_t few_queues = 8;
constexpr std::size_t nodes_in_a_part = 200;

bool has_same_room(const protocol::Capacity& sent, protocol::Capacity now) {
  now.pending = sent.pending;
  return now == sent;
}

}  // namespace

protocol::JobOnNode job_of(const control::ClusterModel& model, admission::WorkloadId id, std::int64_t pods) {
  const control::WorkloadEntry& entry = model.ledger.entry_of(id);
  return {entry.key().namespace_, model.hub_workloads.name_of(entry), pods};
}

bool watch_all_nodes(control::ClusterModel& model) {
  if (!model.catalog.node_fit().covers_all_flavors) {
    admission::NodeFit fit = model.catalog.node_fit();
    fit.covers_all_flavors = true;
    model.catalog.set_node_fit(std::move(fit));
  }
  return model.watches.has_all_pods() && model.watches.is_listed(api::kinds::node);
}

void RoomReports::begin(Time now) {
  if (!settings_.team_queue.empty()) {
    for (const std::string& name :
         settings_.allowed_namespaces.empty() ? std::vector<std::string>(1) : settings_.allowed_namespaces)
      uplink_.send(protocol::Route{name, "", settings_.team_queue});
  }
  for (const auto& [name, queue] : model_.catalog.cluster_queues()) unreported_queues_.insert(name);
  for (const auto& [name, queue] : model_.catalog.local_queues()) unreported_routes_.insert(name);
  queues_due_ = now;
  asked_ = 0;
  sent_windows_.reset();
  sent_.clear();
  sent_sorts_ = {};
  nodes_due_ = settings_.follows_nodes ? std::optional(now) : std::nullopt;
}

void RoomReports::take(protocol::Calendar calendar) {
  model_.catalog.set_windows(std::move(calendar.windows));
  tells_openings_ = calendar.asks_openings;
  sent_windows_.emplace();
  for (const auto& [name, queue] : model_.catalog.cluster_queues()) unreported_queues_.insert(name);
}

void RoomReports::note_nodes() {
  if (settings_.follows_nodes && !nodes_due_) nodes_due_ = model_.now + nodes_interval;
}

void RoomReports::ask_for_nodes(std::int64_t number) { asked_ = number; }

std::optional<Time> RoomReports::step(Time now) {
  if (!uplink_.is_open()) return std::nullopt;
  if (nodes_due_ && now >= *nodes_due_) {
    nodes_due_.reset();
    if (capacity_of(settings_.team_queue) != sent_[settings_.team_queue]) note_queue(settings_.team_queue);
    if (node_quota_.sorts() != sent_sorts_) uplink_.send(sent_sorts_ = node_quota_.sorts());
    if (node_quota_.next_wake()) note_nodes();
  }
  if (sent_windows_) {
    if (auto windows = model_.ledger.engine().windows(); std::exchange(*sent_windows_, windows) != windows)
      uplink_.send(protocol::WindowStates{std::move(windows)});
  }
  send_queues(now);
  if (now >= reminders_due_) {
    for (const std::string& name : std::exchange(unreminded_queues_, {})) send(capacity_of(name));
  }
  if (asked_ != 0 && (model_.catalog.node_fit().flavor_labels.empty() || watch_all_nodes(model_))) send_nodes();
  if (asked_ != 0) return now + capacity_interval;
  if (!unreported_queues_.empty()) return queues_due_;
  return unreminded_queues_.empty() ? nodes_due_ : std::min(reminders_due_, nodes_due_.value_or(never));
}

void RoomReports::send_queues(Time now) {
  for (const control::LocalQueueName& name : std::exchange(unreported_routes_, {})) {
    const api::LocalQueue* queue = model_.catalog.local_queue(name);
    if (settings_.allows_namespace(name.first))
      uplink_.send(protocol::Route{name.first, name.second, queue != nullptr ? queue->spec.cluster_queue : ""});
  }
  // Room goes along with the news that freed it, as the hub will at once look for a place for the next job.
  const bool rides_along = uplink_.has_frames() && unreported_queues_.size() <= few_queues;
  if (unreported_queues_.empty() || (now < queues_due_ && !rides_along)) return;
  queues_due_ = now + capacity_interval;
  for (const std::string& name : std::exchange(unreported_queues_, {})) {
    protocol::Capacity capacity = capacity_of(name);
    const auto sent = sent_.find(name);
    if (sent != sent_.end() && has_same_room(sent->second, capacity)) {
      if (unreminded_queues_.empty()) reminders_due_ = now + reminder_interval;
      unreminded_queues_.insert(name);
    } else {
      send(std::move(capacity));
    }
  }
}

void RoomReports::send(protocol::Capacity capacity) {
  const std::string name = capacity.cluster_queue;
  unreminded_queues_.erase(name);
  sent_[name] = capacity;
  if (model_.catalog.cluster_queue(name) == nullptr) sent_.erase(name);
  uplink_.send(std::move(capacity));
}

protocol::Capacity RoomReports::capacity_of(const std::string& cluster_queue) const {
  protocol::Capacity capacity{.cluster_queue = cluster_queue};
  const api::ClusterQueue* queue = model_.catalog.cluster_queue(cluster_queue);
  if (queue == nullptr) return capacity;
  const bool is_active = model_.catalog.activity(*queue).is_active;
  if (cluster_queue == settings_.team_queue) capacity.omissions = node_quota_.omissions();
  api::ClusterQueueStatus status;
  model_.ledger.engine().fill(cluster_queue, status);
  capacity.pending = status.pending_workloads;
  capacity.admitted = status.admitted_workloads;
  std::map<std::pair<std::string_view, std::string_view>, std::pair<api::Quantity, api::Quantity>> nominal_and_used;
  for (const api::ResourceGroup& group : queue->spec.resource_groups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources)
        nominal_and_used[{flavor.name, quota.name}].first = quota.nominal_quota;
    }
  }
  for (const api::FlavorUsage& flavor : status.flavors_usage) {
    for (const api::ResourceUsage& usage : flavor.resources)
      nominal_and_used[{flavor.name, usage.name}].second = usage.total;
  }
  if (tells_openings_) capacity.openings = model_.ledger.engine().openings(cluster_queue);
  const std::vector<admission::Room> rooms = model_.ledger.engine().room(cluster_queue);
  for (const admission::Room& room : rooms) {
    const auto& [nominal, used] = nominal_and_used[{room.flavor, room.resource}];
    const auto amount = [&](const api::Quantity& quantity) {
      return room.resource == "cpu" ? quantity.milli() : quantity.whole();
    };
    capacity.quota.push_back({room.flavor, room.resource, is_active ? room.free : 0, room.most, amount(nominal),
                              amount(used), room.on_nodes});
    if (!room.on_nodes) continue;
    // Other people's pods take room that no quota counts. A pool that can grow has more than its nodes show.
    if (settings_.pools.empty()) capacity.quota.back().free = std::min(capacity.quota.back().free, room.on_nodes->free);
    const api::ResourceFlavor* flavor = model_.catalog.flavor(room.flavor);
    if (flavor != nullptr && std::ranges::count(capacity.flavors, room.flavor, &protocol::NodeFlavor::name) == 0)
      capacity.flavors.push_back({room.flavor, flavor->spec.node_labels});
  }
  return capacity;
}

void RoomReports::send_nodes() {
  protocol::NodeList part{.number = std::exchange(asked_, 0)};
  for (admission::NodeUse& use : model_.ledger.engine().nodes()) {
    if (part.nodes.size() == nodes_in_a_part)
      uplink_.send(protocol::NodeList{part.number, std::exchange(part.nodes, {}), true});
    protocol::NodeRow& row = part.nodes.emplace_back(protocol::NodeRow{.name = std::move(use.name),
                                                                       .flavor = std::move(use.flavor),
                                                                       .is_usable = use.is_usable,
                                                                       .allocatable = std::move(use.allocatable),
                                                                       .free = std::move(use.free),
                                                                       .other_pods = use.other_pods});
    for (const auto& [id, pods] : use.workloads) row.jobs.push_back(job_of(model_, id, pods));
    for (const admission::WorkloadId id : use.held_for) row.held_for.push_back(job_of(model_, id, 0));
  }
  uplink_.send(std::move(part));
}

}  // namespace berth::agent
