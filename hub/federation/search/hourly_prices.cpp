#include "hub/federation/search/hourly_prices.h"

#include <algorithm>

namespace berth::hub {
namespace {

std::vector<protocol::Share> likely_shares(const protocol::Capacity& queue, const api::ResourceList& needs) {
  std::vector<protocol::Share> shares;
  for (const auto& [resource, quantity] : needs) {
    const std::int64_t needed = api::amount_of(resource, quantity);
    const auto best = std::ranges::min_element(queue.quota, {}, [&](const protocol::FreeQuota& quota) {
      return std::tuple(quota.resource != resource, quota.most < needed, quota.free < needed);
    });
    if (best != queue.quota.end()) shares.push_back({best->flavor, resource, quantity.to_double()});
  }
  return shares;
}

}  // namespace

std::map<ClusterName, double> hourly_prices(const Negotiation& negotiation, const control::WorkloadSnapshot& snapshot,
                                            std::span<Worker* const> workers, const billing::Prices& prices, Time now) {
  api::ResourceList needs;
  for (const api::PodSet& pod_set : snapshot.workload->spec.pod_sets) {
    for (const auto& [resource, quantity] : api::pod_requests(pod_set.template_.spec))
      needs[resource] += quantity * pod_set.count;
  }
  std::map<ClusterName, double> all;
  for (const Worker* worker : workers) {
    const auto offer = negotiation.offers.find(worker->name);
    const protocol::Answer* answer = offer != negotiation.offers.end() ? offer->second.latest_answer() : nullptr;
    const protocol::Capacity* queue =
        worker->capacity_behind({snapshot.entry.key().namespace_, snapshot.entry.queue_name()});
    std::vector<protocol::Share> shares;
    if (answer != nullptr && answer->admission && answer->verdict == protocol::Verdict::admitted) {
      shares = control::shares_of(*answer->admission);
    } else if (queue != nullptr) {
      shares = likely_shares(*queue, needs);
    }
    for (const protocol::Share& share : shares)
      all[worker->name] += share.amount * prices.price_at(now, worker->name, share.flavor, share.resource).value_or(0);
  }
  return all;
}

}  // namespace berth::hub
