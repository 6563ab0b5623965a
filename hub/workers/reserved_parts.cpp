#include "hub/workers/reserved_parts.h"

#include <algorithm>
#include <limits>
#include <set>

namespace berth::hub {
namespace {

/// What one worker's flavor has to give to a reservation.
struct Supply {
  const Worker* worker = nullptr;
  /// Beside earlier reservations: at the best time, and throughout.
  std::int64_t peak = 0;
  std::int64_t steady = 0;
  /// Of the latter, beside the jobs that may still run at its start.
  std::int64_t free = 0;
};

std::int64_t size_of(const Worker& worker, const std::string& flavor, const std::string& resource) {
  std::int64_t most = 0;
  for (const auto& [name, capacity] : worker.capacity) {
    for (const protocol::FreeQuota& quota : capacity.quota) {
      if (quota.flavor == flavor && quota.resource == resource) most = std::max(most, quota.most);
    }
  }
  return most;
}

/// Only the worker knows how much a maintenance of some of its nodes takes.
std::int64_t taken_in(const Stretch& stretch, const Worker& worker, const std::string& flavor,
                      const std::string& resource) {
  std::int64_t taken = 0;
  for (const Standing* rival : stretch.rivals) {
    const api::CapacityReservationSpec& theirs = rival->object.spec;
    if (theirs.maintenance == api::Maintenance{} && theirs.cluster_name == worker.name)
      return std::numeric_limits<std::int64_t>::max();
    for (const api::ReservedPart& part : rival->status.parts) {
      if (part.cluster_name == worker.name && rival->status.flavor == flavor && theirs.resource == resource)
        taken += api::amount_of(resource, part.amount);
    }
  }
  return taken;
}

std::vector<Supply> supplies(const Standing& one, const api::ClusterQueue& queue, const std::string& flavor,
                             const control::ClusterModel& model, const Registry& registry) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  std::map<std::string, std::int64_t> staying;
  const std::string charged = own_flavor(queue, spec.resource, flavor);
  for (const control::WorkloadEntry* holder : model.summaries.holders()) {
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
  for (const Worker* worker : registry.workers_of(queue)) {
    if (!worker->is_connected() || !worker->skew || worker->is_cordoned() ||
        (!spec.cluster_name.empty() && spec.cluster_name != worker->name))
      continue;
    const std::int64_t size = size_of(*worker, flavor, spec.resource);
    Supply supply{.worker = worker, .steady = size};
    for (const Stretch& stretch : one.stretches) {
      const std::int64_t left = std::max<std::int64_t>(0, size - taken_in(stretch, *worker, flavor, spec.resource));
      supply.peak = std::max(supply.peak, left);
      supply.steady = std::min(supply.steady, left);
    }
    supply.free = std::max<std::int64_t>(0, supply.steady - staying[worker->name]);
    if (supply.peak > 0) all.push_back(supply);
  }
  std::ranges::sort(all, {}, [](const Supply& supply) {
    return std::tuple(-supply.free, -supply.steady, -supply.peak, std::string_view(supply.worker->name));
  });
  return all;
}

}  // namespace

std::string own_flavor(const api::ClusterQueue& queue, const std::string& resource, const std::string& theirs) {
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    if (covers(group, resource) && !group.flavors.empty())
      return lists(group, theirs) ? theirs : group.flavors.front().name;
  }
  return "";
}

std::int64_t reach_of(const control::ClusterModel& model, const api::ClusterQueue& queue, const std::string& resource) {
  std::int64_t most = 0;
  for (const admission::Room& room : model.ledger.engine().room(queue.metadata.name))
    most = std::max(most, room.resource == resource ? room.most : 0);
  return most;
}

void choose_parts(Standing& one, const api::ClusterQueue& queue, const control::ClusterModel& model,
                  const Registry& registry) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  // What its owner could never use is not kept from others.
  const std::int64_t amount =
      std::min(api::amount_of(spec.resource, *spec.amount), reach_of(model, queue, spec.resource));
  std::int64_t held = 0;
  for (const api::ReservedPart& part : one.status.parts) held += api::amount_of(spec.resource, part.amount);
  if (held > amount) one.status.parts.clear();
  std::set<std::string> flavors;
  for (const Worker* worker : registry.workers_of(queue)) {
    for (const auto& [name, capacity] : worker->capacity) {
      for (const protocol::FreeQuota& quota : capacity.quota) {
        if (quota.resource == spec.resource && (spec.flavor.empty() || spec.flavor == quota.flavor))
          flavors.insert(quota.flavor);
      }
    }
  }
  // The least that is missing at some time, at the start, and at all times; then the fewest clusters, as a job runs on
  // one.
  using Merit = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::size_t>;
  const auto merit_of = [&](const std::vector<api::ReservedPart>& parts, const std::vector<Supply>& all) {
    Merit merit{amount, amount, amount, parts.size()};
    for (const api::ReservedPart& part : parts) {
      const auto it = std::ranges::find(all, part.cluster_name,
                                        [](const Supply& supply) -> const std::string& { return supply.worker->name; });
      if (it == all.end()) continue;
      const std::int64_t size = api::amount_of(spec.resource, part.amount);
      std::get<0>(merit) -= std::min(it->steady, size);
      std::get<1>(merit) -= std::min(it->free, size);
      std::get<2>(merit) -= std::min(it->peak, size);
    }
    return merit;
  };
  Merit best = merit_of(one.status.parts, supplies(one, queue, one.status.flavor, model, registry));
  // One that can be met stays where it is.
  if (std::get<1>(best) == 0) return;
  for (const std::string& flavor : flavors) {
    const std::vector<Supply> all = supplies(one, queue, flavor, model, registry);
    for (const auto measure : {&Supply::free, &Supply::steady}) {
      std::int64_t left = amount;
      // What it cannot have throughout, it has whenever it can.
      std::int64_t interrupted = amount;
      for (const Supply& supply : all) interrupted -= std::min(interrupted, supply.*measure);
      std::vector<api::ReservedPart> parts;
      for (const Supply& supply : all) {
        const std::int64_t more = std::min(interrupted, supply.peak - supply.*measure);
        const std::int64_t part = std::min(left, supply.*measure + more);
        if (part > 0) parts.push_back({supply.worker->name, api::quantity_of(spec.resource, part)});
        interrupted -= more;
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

std::int64_t left_of(const api::ReservedPart& part, const Standing& one, const Worker& worker, const Stretch& stretch) {
  const std::string& resource = one.object.spec.resource;
  const std::int64_t whole = api::amount_of(resource, part.amount);
  const std::int64_t taken = taken_in(stretch, worker, one.status.flavor, resource);
  // The size of a worker that is away may not be known.
  return taken == 0 ? whole : std::clamp<std::int64_t>(size_of(worker, one.status.flavor, resource) - taken, 0, whole);
}

}  // namespace berth::hub
