#include "hub/workers/reservations.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/schema/codec.h"
#include "common/api/validation/validation.h"
#include "common/objects/next_write.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view met = "Met";
/// Room changes with every job, and a review looks at all that run.
constexpr Duration review_interval = 2s;

/// The queue's flavor to which a worker's is charged. Empty if the queue does not cover the resource.
std::string own_flavor(const api::ClusterQueue& queue, const std::string& resource, const std::string& theirs) {
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    if (covers(group, resource) && !group.flavors.empty())
      return lists(group, theirs) ? theirs : group.flavors.front().name;
  }
  return "";
}

bool has_window(const Reservations::Standing& one) { return one.status.start && one.status.phase != "Ended"; }

/// Within about two years, for those that recur.
bool overlap(const Reservations::Standing& a, const Reservations::Standing& b) {
  constexpr int most_steps = 1500;
  if (!has_window(a) || !has_window(b)) return false;
  std::optional<api::Occurrence> one = {{*a.status.start, *a.status.end}};
  std::optional<api::Occurrence> other = {{*b.status.start, *b.status.end}};
  for (int step = 0; one && other && step < most_steps; ++step) {
    if (one->end <= other->start) {
      one = occurrence_after(a.object.spec, other->start);
    } else if (other->end <= one->start) {
      other = occurrence_after(b.object.spec, one->start);
    } else {
      return true;
    }
  }
  return false;
}

/// The most that the queue could ever have of one flavor.
std::int64_t reach_of(const control::ClusterModel& model, const api::ClusterQueue& queue, const std::string& resource) {
  std::int64_t most = 0;
  for (const admission::Room& room : model.ledger.engine().room(queue.metadata.name))
    most = std::max(most, room.resource == resource ? room.most : 0);
  return most;
}

bool is_older(const Reservations::Standing* a, const Reservations::Standing* b) {
  const auto order = [](const Reservations::Standing* one) {
    return std::tuple(!one->object.spec.maintenance, one->object.metadata.creation_timestamp,
                      std::string_view(one->object.metadata.name));
  };
  return order(a) < order(b);
}

}  // namespace

void Reservations::notice(const api::ObjectKey& key) {
  if (key.kind != &api::kinds::capacity_reservation) {
    const bool matters = key.kind == &api::kinds::local_queue || key.kind == &api::kinds::cluster_queue ||
                         key.kind == &api::kinds::multi_kueue_cluster || key.kind == &api::kinds::multi_kueue_config;
    if (matters) notice_room();
    return;
  }
  due_ = Time{};
  const control::Document* document = model_.cache.find(key);
  auto object = document != nullptr
                    ? api::decode<api::CapacityReservation>(document->json()).value_or(api::CapacityReservation{})
                    : api::CapacityReservation{};
  if (object.metadata.name.empty() || object.metadata.deletion_timestamp)
    return static_cast<void>(all_.erase(key.name));
  Standing& one = all_[key.name];
  if (one.object.metadata.uid != object.metadata.uid || one.object.spec != object.spec) {
    const api::Condition* shown = find_condition(object.status.conditions, met);
    one.status = object.status;
    if (shown == nullptr || shown->observed_generation != object.metadata.generation) one.status.parts.clear();
    const api::FieldErrors errors = api::validate_object(*key.kind, document->json(), nullptr, model_.configuration);
    one.fault = errors.empty() ? "" : describe(errors);
  }
  one.object = std::move(object);
}

void Reservations::notice_room() {
  if (has_windows_) due_ = std::min(due_, model_.now + review_interval);
}

std::optional<Time> Reservations::next_wake() const { return due_ == never ? std::nullopt : std::optional(due_); }

std::vector<admission::WindowOwner> Reservations::owners_of(const api::CapacityReservationSpec& spec) const {
  if (!spec.namespace_.empty()) return {{spec.namespace_}};
  std::vector<admission::WindowOwner> owners;
  for (const auto& [name, queue] : model_.catalog.local_queues()) {
    if (queue.spec.cluster_queue == spec.cluster_queue) owners.push_back({name.first, name.second});
  }
  return owners;
}

const api::ClusterQueue* Reservations::queue_of(const api::CapacityReservationSpec& spec) const {
  if (spec.namespace_.empty()) return model_.catalog.cluster_queue(spec.cluster_queue);
  const auto& all = model_.catalog.local_queues();
  for (auto it = all.lower_bound({spec.namespace_, ""}); it != all.end() && it->first.first == spec.namespace_; ++it) {
    if (const api::ClusterQueue* queue = model_.catalog.cluster_queue(it->second.spec.cluster_queue)) return queue;
  }
  return nullptr;
}

std::vector<Reservations::Supply> Reservations::supplies(const Standing& one, const api::ClusterQueue& queue,
                                                         const std::string& flavor) const {
  const api::CapacityReservationSpec& spec = one.object.spec;
  std::map<std::string, std::int64_t> staying;
  const std::string charged = own_flavor(queue, spec.resource, flavor);
  for (const control::WorkloadEntry* holder : model_.summaries.holders()) {
    const control::WorkloadSummary& row = holder->summary();
    const bool is_owners = holder->key().namespace_ == spec.namespace_ || row.cluster_queue.str() == spec.cluster_queue;
    if (is_owners || !holder->reservation() ||
        (row.seconds_left > 0 && row.started_at + std::chrono::seconds(row.seconds_left) <= *one.status.start))
      continue;
    for (const api::PodSetAssignment& given : holder->reservation()->admission.pod_set_assignments) {
      const auto usage = given.resource_usage.find(spec.resource);
      if (usage != given.resource_usage.end() && api::value_of(given.flavors, spec.resource) == charged)
        staying[*holder->hints().place] += api::amount_of(spec.resource, usage->second);
    }
  }
  std::vector<Supply> all;
  for (const Worker* worker : registry_.workers_of(queue)) {
    if (!worker->is_connected() || !worker->skew || worker->is_cordoned() ||
        (!spec.cluster_name.empty() && spec.cluster_name != worker->name))
      continue;
    Supply supply{worker};
    for (const auto& [name, capacity] : worker->capacity) {
      for (const protocol::FreeQuota& quota : capacity.quota) {
        if (quota.flavor == flavor && quota.resource == spec.resource) supply.most = std::max(supply.most, quota.most);
      }
    }
    for (const auto& [name, other] : all_) {
      const api::CapacityReservationSpec& theirs = other.object.spec;
      if (!is_older(&other, &one) || !overlap(one, other)) continue;
      if (theirs.maintenance == api::Maintenance{} && !theirs.repeat && theirs.cluster_name == worker->name)
        supply.most = 0;
      for (const api::ReservedPart& part : other.status.parts) {
        if (part.cluster_name == worker->name && other.status.flavor == flavor && theirs.resource == spec.resource)
          supply.most -= std::min(supply.most, api::amount_of(spec.resource, part.amount));
      }
    }
    supply.free = std::max<std::int64_t>(0, supply.most - staying[worker->name]);
    if (supply.most > 0) all.push_back(supply);
  }
  std::ranges::sort(all, {}, [](const Supply& supply) {
    return std::tuple(-supply.free, -supply.most, std::string_view(supply.worker->name));
  });
  return all;
}

void Reservations::choose_parts(Standing& one, const api::ClusterQueue& queue) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  // What its owner could never use is not kept from others.
  const std::int64_t amount =
      std::min(api::amount_of(spec.resource, *spec.amount), reach_of(model_, queue, spec.resource));
  std::int64_t held = 0;
  for (const api::ReservedPart& part : one.status.parts) held += api::amount_of(spec.resource, part.amount);
  if (held > amount) one.status.parts.clear();
  std::set<std::string> flavors;
  for (const Worker* worker : registry_.workers_of(queue)) {
    for (const auto& [name, capacity] : worker->capacity) {
      for (const protocol::FreeQuota& quota : capacity.quota) {
        if (quota.resource == spec.resource && (spec.flavor.empty() || spec.flavor == quota.flavor))
          flavors.insert(quota.flavor);
      }
    }
  }
  // The least that is missing, for good and at the start; then the fewest clusters, as a job runs on one.
  using Merit = std::tuple<std::int64_t, std::int64_t, std::size_t>;
  const auto merit_of = [&](const std::vector<api::ReservedPart>& parts, const std::vector<Supply>& all) {
    Merit merit{amount, amount, parts.size()};
    for (const api::ReservedPart& part : parts) {
      const auto it = std::ranges::find(all, part.cluster_name,
                                        [](const Supply& supply) -> const std::string& { return supply.worker->name; });
      if (it == all.end()) continue;
      std::get<0>(merit) -= std::min(it->most, api::amount_of(spec.resource, part.amount));
      std::get<1>(merit) -= std::min(it->free, api::amount_of(spec.resource, part.amount));
    }
    return merit;
  };
  Merit best = merit_of(one.status.parts, supplies(one, queue, one.status.flavor));
  // One that can be met stays where it is.
  if (std::get<1>(best) == 0) return;
  for (const std::string& flavor : flavors) {
    const std::vector<Supply> all = supplies(one, queue, flavor);
    for (const auto measure : {&Supply::free, &Supply::most}) {
      std::vector<api::ReservedPart> parts;
      std::int64_t left = amount;
      for (const Supply& supply : all) {
        const std::int64_t part = std::min(left, supply.*measure);
        if (part > 0) parts.push_back({supply.worker->name, api::quantity_of(spec.resource, part)});
        left -= part;
      }
      if (const Merit merit = merit_of(parts, all); merit < best) {
        best = merit;
        one.status.parts = std::move(parts);
        one.status.flavor = flavor;
      }
    }
  }
}

void Reservations::add_windows(const Standing& one, std::vector<admission::Window>& own) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  admission::Window window{.name = one.object.metadata.name, .from = *one.status.start, .until = *one.status.end};
  if (const std::optional<api::Occurrence> next = occurrence_after(spec, window.until)) window.next_from = next->start;
  if (spec.maintenance) {
    window.is_maintenance = true;
    window.node_labels = spec.maintenance->node_labels;
    window.nodes = spec.maintenance->nodes;
    windows_[ClusterName(spec.cluster_name)].push_back(window);
    window.place = spec.cluster_name;
    return own.push_back(std::move(window));
  }
  const api::ClusterQueue* queue = queue_of(spec);
  if (queue == nullptr) return;
  window.owners = owners_of(spec);
  window.resource = spec.resource;
  window.flavor = one.status.flavor;
  std::int64_t total = 0;
  for (const api::ReservedPart& part : one.status.parts) {
    total += window.amount = api::amount_of(spec.resource, part.amount);
    windows_[ClusterName(part.cluster_name)].push_back(window);
  }
  window.amount = model_.catalog.federation_check(*queue) != nullptr
                      ? total
                      : std::min(api::amount_of(spec.resource, *spec.amount), reach_of(model_, *queue, spec.resource));
  window.flavor = own_flavor(*queue, spec.resource, one.status.flavor);
  own.push_back(std::move(window));
}

Reason Reservations::obstacle_on(const ClusterName& cluster, const Standing& one) {
  const std::optional<api::Maintenance>& maintenance = one.object.spec.maintenance;
  if (!registry_.contains(cluster)) return {"NoCluster", fmt::format("There is no cluster {}", cluster)};
  // The hub alone can keep jobs off a whole cluster.
  if (maintenance == api::Maintenance{}) return {};
  const Worker& worker = workers_.at(cluster);
  if (!worker.is_connected()) return {"ClusterAway", fmt::format("Cluster {} is not connected", cluster)};
  if (!worker.skew) return {"NoAgent", fmt::format("Cluster {} needs an agent of 0.2.0 or later for this", cluster)};
  const auto state = std::ranges::find(worker.windows, one.object.metadata.name, &admission::WindowState::name);
  if (state == worker.windows.end()) return {"Pending", fmt::format("Cluster {} has yet to answer", cluster)};
  return state->obstacle.empty() ? Reason{}
                                 : Reason{"NoRoom", fmt::format("On cluster {}, {}", cluster, state->obstacle)};
}

Reason Reservations::obstacle_of(const Standing& one) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  if (!one.fault.empty()) return {"Invalid", one.fault};
  if (!has_window(one)) return {"Ended", "It has ended"};
  if (spec.maintenance) return obstacle_on(ClusterName(spec.cluster_name), one);
  const api::ClusterQueue* queue = queue_of(spec);
  if (queue == nullptr || owners_of(spec).empty()) {
    return {"NoQueue", spec.namespace_.empty()
                           ? fmt::format("ClusterQueue {} does not exist, or has no LocalQueue", spec.cluster_queue)
                           : fmt::format("Namespace {} has no LocalQueue", spec.namespace_)};
  }
  if (!spec.cluster_name.empty()) {
    if (Reason why = obstacle_on(ClusterName(spec.cluster_name), one);
        !why.reason.empty() && why.reason != "Pending" && one.status.parts.empty())
      return why;
  }
  if (const std::int64_t reach = reach_of(model_, *queue, spec.resource);
      reach < api::amount_of(spec.resource, *spec.amount)) {
    return {"NoQuota", fmt::format("ClusterQueue {} can have at most {} {} of one flavor, with all that it may borrow",
                                   queue->metadata.name, api::quantity_of(spec.resource, reach).str(), spec.resource)};
  }
  api::Quantity total;
  for (const api::ReservedPart& part : one.status.parts) total += part.amount;
  if (model_.catalog.federation_check(*queue) != nullptr && total < *spec.amount) {
    std::vector<std::string> earlier;
    for (const auto& [name, other] : all_) {
      if (is_older(&other, &one) && overlap(one, other)) earlier.push_back(name);
    }
    return {"TooLarge",
            fmt::format("{} only {} of the {} {}{}{}{}",
                        spec.cluster_name.empty() ? "Its clusters have" : "Cluster " + spec.cluster_name + " has",
                        total.str(), spec.amount->str(), spec.resource,
                        spec.flavor.empty() ? " in one flavor" : " of flavor " + spec.flavor,
                        earlier.empty() ? "" : ", beside what is reserved then by ", fmt::join(earlier, ", "))};
  }
  for (const api::ReservedPart& part : one.status.parts) {
    if (Reason why = obstacle_on(ClusterName(part.cluster_name), one); !why.reason.empty()) return why;
  }
  for (const admission::WindowState& state : model_.ledger.engine().windows()) {
    if (state.name == one.object.metadata.name && !state.obstacle.empty())
      return {"NoQuota", "On the manager, " + state.obstacle};
  }
  return {};
}

void Reservations::write_status(Standing& one, Time now) {
  const Reason why = obstacle_of(one);
  const std::string_view promise = one.object.spec.maintenance    ? "What still runs there at its start is evicted"
                                   : one.status.phase == "Active" ? "All its room is set aside"
                                                                  : "All its room will be free at its start";
  set_condition(
      one.status.conditions,
      {std::string(met), api::status_of(why.reason.empty()), why.reason.empty() ? std::string(met) : why.reason,
       why.reason.empty() ? std::string(promise) : why.message, now, one.object.metadata.generation});
  const api::ObjectKey key{&api::kinds::capacity_reservation, "", one.object.metadata.name};
  const control::Document* document = model_.cache.find(key);
  if (one.status == one.object.status || document == nullptr || model_.cache.is_busy(key)) return;
  if (const std::string patch = api::patch_between(one.object.status, one.status); patch != "{}")
    model_.cache.send(control::status_patch_write(key, document->json(), patch));
}

void Reservations::step(Time now, bool may_judge) {
  if (now < due_) return;
  due_ = may_judge || all_.empty() ? never : now + review_interval;
  std::vector<Standing*> order;
  order.reserve(all_.size());
  for (auto& [name, one] : all_) order.push_back(&one);
  std::ranges::sort(order, is_older);
  windows_.clear();
  std::vector<admission::Window> own;
  for (Standing* one : order) {
    const api::CapacityReservationSpec& spec = one->object.spec;
    api::CapacityReservationStatus& status = one->status;
    const std::optional<api::Occurrence> occurrence = one->fault.empty() ? occurrence_after(spec, now) : std::nullopt;
    if (!occurrence) {
      const std::optional<Time> start = status.start;
      const std::optional<Time> end = status.end;
      status = {.conditions = std::move(status.conditions), .phase = one->fault.empty() ? "Ended" : ""};
      if (one->fault.empty() && end <= now) std::tie(status.start, status.end) = std::pair(start, end);
      continue;
    }
    const bool has_begun = occurrence->start <= now;
    status.phase = has_begun ? "Active" : "Upcoming";
    status.start = occurrence->start;
    status.end = std::chrono::floor<std::chrono::seconds>(occurrence->end);
    if (*status.end <= now) status.end = *status.end + 1s;
    due_ = std::min(due_, has_begun ? *status.end : *status.start);
    const api::ClusterQueue* queue = spec.maintenance ? nullptr : queue_of(spec);
    const auto is_away = [&](const api::ReservedPart& part) {
      const ClusterName name(part.cluster_name);
      return !registry_.is_given_up(name) && (!workers_.at(name).is_connected() || workers_.at(name).capacity.empty());
    };
    if (queue != nullptr && model_.catalog.federation_check(*queue) == nullptr) {
      status.flavor = spec.flavor.empty() ? own_flavor(*queue, spec.resource, "") : spec.flavor;
    } else if (queue != nullptr && std::ranges::none_of(status.parts, is_away) && (may_judge || status.parts.empty())) {
      choose_parts(*one, *queue);
    }
    add_windows(*one, own);
  }
  has_windows_ = std::ranges::any_of(order, [](const Standing* one) { return has_window(*one); });
  model_.catalog.set_windows(std::move(own));
  are_calendars_stale_ = true;

  for (const auto& [name, cluster] : registry_.clusters()) {
    std::optional<admission::Window> closure;
    for (const admission::Window& window : windows_[name]) {
      if (window.is_total() && (!closure || window.from < closure->from)) closure = window;
    }
    if (Worker& worker = workers_.at(name); std::exchange(worker.closure, closure) != closure) on_closure_(worker);
  }
  for (Standing* one : order) {
    if (may_judge) write_status(*one, now);
  }
}

void Reservations::send_calendars(bool asks_openings) {
  if (!std::exchange(are_calendars_stale_, false) && asks_openings_ == asks_openings) return;
  asks_openings_ = asks_openings;
  for (const auto& [name, cluster] : registry_.clusters()) {
    const Worker& worker = workers_.at(name);
    if (!worker.is_connected() || !worker.skew) continue;
    protocol::Calendar calendar{windows_[name], asks_openings};
    for (admission::Window& window : calendar.windows) {
      for (Time* time : {&window.from, &window.until, &window.next_from}) *time = worker.to_its_clock(*time);
    }
    if (std::exchange(sent_[name], {worker.link, calendar}) != std::pair(worker.link, calendar))
      workers_.send(worker, std::move(calendar));
  }
}

}  // namespace berth::hub
