#include "hub/workers/opening_feed.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::hub {
namespace {

std::vector<admission::Openings> openings_of(const Worker& worker) {
  std::vector<admission::Openings> all;
  if (!worker.is_connected() || worker.is_cordoned()) return all;
  for (const auto& [name, capacity] : worker.capacity) {
    std::ranges::copy(capacity.openings, std::back_inserter(all));
    if (!capacity.openings.empty()) continue;
    // It tells only of its quota.
    for (const protocol::FreeQuota& quota : capacity.quota) {
      all.push_back({quota.flavor, quota.resource, quota.most, quota.on_nodes ? quota.on_nodes->largest : quota.most});
      if (quota.free > 0) all.back().open.push_back({.free = quota.free, .nodes = 1});
    }
  }
  // No agent's figures may overflow a sum, or make a job's cost grow without bound.
  constexpr std::size_t most_openings = 1024;
  constexpr std::int64_t most_nodes = 1'000'000;
  for (admission::Openings& openings : all) {
    std::erase_if(openings.open, [](const admission::Opening& one) {
      return one.free <= 0 || one.nodes <= 0 || one.nodes > most_nodes;
    });
    openings.open.resize(std::min(openings.open.size(), most_openings));
  }
  return all;
}

}  // namespace

void OpeningFeed::step(bool has_windows) {
  const bool are_queues_stale = std::exchange(are_queues_stale_, false);
  const auto& queues = model_.catalog.cluster_queues();
  if (are_queues_stale) {
    has_backfill_ = std::ranges::any_of(queues, [&](const auto& pair) {
      return pair.second.spec.backfill && model_.catalog.federation_check(pair.second) != nullptr;
    });
  }
  // An outside dispatcher chooses by what it knows itself.
  const std::string& dispatcher = model_.configuration.multi_kueue.dispatcher_name;
  const bool is_wanted = (has_backfill_ || has_windows) && !api::is_outside_dispatcher(dispatcher);
  const bool was_in_use = std::exchange(is_in_use_, is_wanted);
  if (was_in_use != is_in_use_ || (is_in_use_ && are_queues_stale)) {
    for (const auto& [name, queue] : queues) {
      std::vector<std::string> places;
      for (const Worker* worker : is_in_use_ ? registry_.workers_of(queue) : std::vector<Worker*>{}) {
        places.push_back(worker->name);
        stale_.insert(worker->name);
      }
      model_.catalog.set_places(name, std::move(places));
    }
  }
  for (const ClusterName& name : std::exchange(stale_, {})) {
    if (is_in_use_) model_.catalog.set_openings(name, openings_of(workers_.at(name)));
  }
}

}  // namespace berth::hub
