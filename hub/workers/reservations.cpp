#include "hub/workers/reservations.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "common/api/schema/codec.h"
#include "common/api/validation/validation.h"
#include "common/objects/statuses.h"
#include "hub/workers/reserved_parts.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view met = "Met";
/// Room changes with every job, and a review looks at all that run.
constexpr Duration review_interval = 2s;
/// Of one occurrence of a reservation that is interrupted again and again. The later ones follow as these pass.
constexpr std::size_t most_windows_each = 8;

std::int64_t sum_of(const std::vector<std::int64_t>& amounts) { return std::reduce(amounts.begin(), amounts.end()); }

std::set<std::string_view> names_of_rivals(std::span<const Stretch> stretches) {
  std::set<std::string_view> names;
  for (const Stretch& stretch : stretches) {
    for (const Standing* rival : stretch.rivals) names.insert(rival->object.metadata.name);
  }
  return names;
}

bool is_older(const Standing* a, const Standing* b) {
  const auto order = [](const Standing* one) {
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
  if (object.metadata.name.empty() || object.metadata.deletion_timestamp) {
    are_stretches_stale_ |= all_.erase(key.name) > 0;
    return;
  }
  Standing& one = all_[key.name];
  if (one.object.metadata.uid != object.metadata.uid || one.object.spec != object.spec) {
    const api::Condition* shown = find_condition(object.status.conditions, met);
    are_stretches_stale_ = true;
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

std::vector<std::int64_t> Reservations::amounts_in(const Stretch& stretch, const Standing& one) const {
  std::vector<std::int64_t> amounts;
  amounts.reserve(one.status.parts.size());
  for (const api::ReservedPart& part : one.status.parts)
    amounts.push_back(left_of(part, one, workers_.at(ClusterName(part.cluster_name)), stretch));
  return amounts;
}

void Reservations::add_stretches(const Standing& one, admission::Window window, const std::string& flavor_here,
                                 std::vector<admission::Window>& own) {
  struct Span {
    Time from;
    Time until;
    std::vector<std::int64_t> amounts;
  };
  std::vector<Span> spans;
  for (const Stretch& stretch : one.stretches) {
    if (stretch.from >= window.until) break;
    std::vector<std::int64_t> amounts = amounts_in(stretch, one);
    if (spans.empty() || spans.back().amounts != amounts) spans.push_back({stretch.from, {}, std::move(amounts)});
    spans.back().until = stretch.until;
  }
  std::erase_if(spans, [&](const Span& span) { return span.until <= model_.now || sum_of(span.amounts) == 0; });
  const Time next_from = spans.size() > most_windows_each ? spans[most_windows_each].from : window.next_from;
  spans.resize(std::min(spans.size(), most_windows_each));
  for (const Span& span : spans) {
    // Engines tell windows apart by their names.
    if (&span != &spans.front())
      window.name = fmt::format("{} (from {})", one.object.metadata.name, format_time(span.from));
    window.from = span.from;
    window.until = span.until;
    window.next_from = &span == &spans.back() ? next_from : Time{};
    window.flavor = one.status.flavor;
    for (std::size_t index = 0; index < span.amounts.size(); ++index) {
      window.amount = span.amounts[index];
      if (window.amount > 0) windows_[ClusterName(one.status.parts[index].cluster_name)].push_back(window);
    }
    window.amount = sum_of(span.amounts);
    window.flavor = flavor_here;
    own.push_back(window);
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
  window.flavor = own_flavor(*queue, spec.resource, one.status.flavor);
  if (model_.catalog.federation_check(*queue) != nullptr) return add_stretches(one, window, window.flavor, own);
  window.amount = std::min(api::amount_of(spec.resource, *spec.amount), reach_of(model_, *queue, spec.resource));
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

Reason Reservations::clash_of(const Standing& one) const {
  const api::CapacityReservationSpec& spec = one.object.spec;
  const std::int64_t whole = sum_of(amounts_in({}, one));
  for (const Stretch& stretch : one.stretches) {
    const std::int64_t left = sum_of(amounts_in(stretch, one));
    if (left == whole) continue;
    return {
        "Interrupted",
        fmt::format("From {} to {} it has only {} of the {} {}, beside what is reserved then by {}. It keeps its "
                    "room at other times",
                    format_time(stretch.from), format_time(stretch.until), api::quantity_of(spec.resource, left).str(),
                    spec.amount->str(), spec.resource, fmt::join(names_of_rivals({&stretch, 1}), ", "))};
  }
  return {};
}

Reason Reservations::obstacle_of(const Standing& one) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  if (!one.fault.empty()) return {"Invalid", one.fault};
  if (!one.has_window()) return {"Ended", "It has ended"};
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
    const std::set<std::string_view> earlier = names_of_rivals(one.stretches);
    return {"TooLarge",
            fmt::format("{} only {} of the {} {}{}{}{}",
                        spec.cluster_name.empty() ? "Its clusters have" : "Cluster " + spec.cluster_name + " has",
                        total.str(), spec.amount->str(), spec.resource,
                        spec.flavor.empty() ? " in one flavor" : " of flavor " + spec.flavor,
                        earlier.empty() ? "" : ", beside what is reserved then by ", fmt::join(earlier, ", "))};
  }
  if (Reason why = clash_of(one); !why.reason.empty()) return why;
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
  control::write_status(model_.cache, {&api::kinds::capacity_reservation, "", one.object.metadata.name},
                        one.object.status, one.status);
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
  std::vector<const Standing*> earlier;
  for (Standing* one : order) {
    const api::CapacityReservationSpec& spec = one->object.spec;
    api::CapacityReservationStatus& status = one->status;
    const std::optional<api::Occurrence> occurrence = one->fault.empty() ? occurrence_after(spec, now) : std::nullopt;
    if (!occurrence) {
      const std::optional<Time> start = status.start;
      const std::optional<Time> end = status.end;
      one->stretches.clear();
      status = {.conditions = std::move(status.conditions), .phase = one->fault.empty() ? "Ended" : ""};
      if (one->fault.empty() && end <= now) std::tie(status.start, status.end) = std::pair(start, end);
      continue;
    }
    const bool has_begun = occurrence->start <= now;
    status.phase = has_begun ? "Active" : "Upcoming";
    const bool has_moved_on = std::exchange(status.start, occurrence->start) != occurrence->start;
    status.end = std::chrono::floor<std::chrono::seconds>(occurrence->end);
    if (*status.end <= now) status.end = *status.end + 1s;
    due_ = std::min(due_, has_begun ? *status.end : *status.start);
    if (!spec.maintenance && (are_stretches_stale_ || has_moved_on)) one->stretches = stretches_of(*one, earlier);
    earlier.push_back(one);
    // A clash that is over is not held against it.
    std::erase_if(one->stretches, [&](const Stretch& stretch) { return stretch.until <= now; });
    const api::ClusterQueue* queue = spec.maintenance ? nullptr : queue_of(spec);
    const auto is_away = [&](const api::ReservedPart& part) {
      const ClusterName name(part.cluster_name);
      return !registry_.is_given_up(name) && (!workers_.at(name).is_connected() || workers_.at(name).capacity.empty());
    };
    if (queue != nullptr && model_.catalog.federation_check(*queue) == nullptr) {
      status.flavor = spec.flavor.empty() ? own_flavor(*queue, spec.resource, "") : spec.flavor;
    } else if (queue != nullptr && std::ranges::none_of(status.parts, is_away) && (may_judge || status.parts.empty())) {
      choose_parts(*one, *queue, model_, registry_);
    }
    add_windows(*one, own);
  }
  are_stretches_stale_ = false;
  has_windows_ = std::ranges::any_of(order, [](const Standing* one) { return one->has_window(); });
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
