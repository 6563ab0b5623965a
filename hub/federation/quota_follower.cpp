#include "hub/federation/quota_follower.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/schema/codec.h"
#include "common/objects/next_write.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view condition_type = "MultiKueueManagerQuotaAutomation";
/// Long enough for a worker that has just connected to report all its queues.
constexpr Duration settling_time = 1s;
constexpr Duration absence_interval = 5s;
constexpr std::size_t most_left_out_named = 8;

/// Null if the queue has no place for it.
api::ResourceQuota* place_for(std::vector<api::ResourceGroup>& groups, const protocol::FreeQuota& quota) {
  for (api::ResourceGroup& group : groups) {
    for (api::FlavorQuotas& flavor : group.flavors) {
      const auto it = std::ranges::find(flavor.resources, quota.resource, &api::ResourceQuota::name);
      if (it != flavor.resources.end() && (flavor.name == quota.flavor || group.flavors.size() == 1)) return &*it;
    }
  }
  return nullptr;
}

void each_quota(std::vector<api::ResourceGroup>& groups, const std::vector<api::ResourceGroup>& before,
                const auto& visit) {
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (std::size_t f = 0; f < groups[g].flavors.size(); ++f) {
      std::vector<api::ResourceQuota>& quotas = groups[g].flavors[f].resources;
      for (std::size_t r = 0; r < quotas.size(); ++r)
        visit(quotas[r].nominal_quota, before[g].flavors[f].resources[r].nominal_quota);
    }
  }
}

}  // namespace

void QuotaFollower::notice() {
  const Time soon = model_.now + settling_time;
  due_ = std::min(due_.value_or(soon), soon);
}

void QuotaFollower::step() {
  if (!due_ || model_.now < *due_) return;
  due_.reset();
  for (const auto& [name, queue] : model_.catalog.cluster_queues()) follow(queue);
}

void QuotaFollower::follow(const api::ClusterQueue& queue) {
  const bool is_automated = registry_.is_automated(queue);
  api::ClusterQueueStatus status = queue.status;
  if (!is_automated &&
      std::erase_if(status.conditions, [](const api::Condition& one) { return one.type == condition_type; }) == 0)
    return;

  std::vector<api::ResourceGroup> groups = queue.spec.resource_groups;
  if (is_automated) {
    each_quota(groups, groups, [](api::Quantity& sum, const api::Quantity&) { sum = {}; });
    std::vector<const control::LocalQueueName*> servers;
    for (const auto& [name, local] : model_.catalog.local_queues()) {
      if (local.spec.cluster_queue == queue.metadata.name) servers.push_back(&name);
    }
    std::set<std::string> left_out;
    bool is_anyone_awaited = false;
    for (const Worker* worker : registry_.workers_of(queue)) {
      if (worker->spec.forgotten) continue;
      is_anyone_awaited |=
          !worker->is_connected() && registry_.has_joined(*worker) &&
          workers_.silence_of(*worker, worker->cluster_uid) < model_.configuration.multi_kueue.time_to_loss();
      std::set<const protocol::Capacity*> counted = {nullptr};
      for (const control::LocalQueueName* server : servers) {
        const protocol::Capacity* capacity = worker->capacity_behind(*server);
        if (!counted.insert(capacity).second) continue;
        for (const protocol::FreeQuota& quota : capacity->quota) {
          if (api::ResourceQuota* sum = place_for(groups, quota)) {
            sum->nominal_quota += api::quantity_of(quota.resource, std::max<std::int64_t>(0, quota.nominal));
          } else if (quota.nominal > 0 && left_out.size() < most_left_out_named) {
            left_out.insert(fmt::format("{} of flavor {}", quota.resource, quota.flavor));
          }
        }
      }
    }
    if (is_anyone_awaited) {
      each_quota(groups, queue.spec.resource_groups,
                 [](api::Quantity& sum, const api::Quantity& before) { sum = std::max(sum, before); });
      due_ = std::min(due_.value_or(Time::max()), model_.now + absence_interval);
    }
    const std::string rest =
        left_out.empty() ? ""
                         : fmt::format(". They also have {}, for which it has no place", fmt::join(left_out, ", "));
    set_condition(status.conditions,
                  {std::string(condition_type), api::ConditionStatus::true_, "QuotaAutomated",
                   "Its quota follows that of its workers" + rest, model_.now, queue.metadata.generation});
  }

  // The queue is noticed again after each write.
  const api::ObjectKey key{&api::kinds::cluster_queue, "", queue.metadata.name};
  const control::Document* document = model_.cache.find(key);
  if (document == nullptr || model_.cache.is_busy(key)) return;
  if (groups != queue.spec.resource_groups) {
    api::ClusterQueue changed = queue;
    changed.spec.resource_groups = std::move(groups);
    model_.cache.send(control::patch_write(
        key, document->json(), {{"spec", {{"resourceGroups", at(api::encode(changed), {"spec", "resourceGroups"})}}}}));
  } else if (auto write = status != queue.status ? control::status_write(key, document->json(), api::encode(status))
                                                 : std::nullopt) {
    model_.cache.send(std::move(*write));
  }
}

}  // namespace berth::hub
