#include "hub/federation/search/dispatcher.h"

#include <algorithm>

#include "common/api/names.h"
#include "hub/federation/search/guide.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;

/// How long the best-fit dispatcher waits for a cluster's answer before it asks others too.
constexpr Duration patience = 1s;
constexpr Duration incremental_round = 5min;
/// The search stops at this many clusters with room, so that a job's cost does not grow with the fleet.
constexpr std::size_t enough_candidates = 16;
/// Of those where most could be evicted, so many are asked at a time.
constexpr std::size_t enough_with_victims = 6;
/// In a fleet with no room, that many more are asked at this interval, in case one of them could preempt.
constexpr Duration full_fleet_round = 30s;

using Amounts = std::map<std::string, std::int64_t>;

Amounts amounts_of(const protocol::Demand& demand) {
  api::ResourceList total;
  for (const api::PodSet& pod_set : demand.pod_sets) {
    for (const auto& [resource, quantity] : api::pod_requests(pod_set.template_.spec))
      total[resource] += quantity * pod_set.count;
  }
  Amounts amounts;
  for (const auto& [resource, quantity] : total) {
    if (quantity > api::Quantity{}) amounts[resource] = api::amount_of(resource, quantity);
  }
  return amounts;
}

bool is_reserved_on(const api::Admission* reservation, const protocol::FreeQuota& quota) {
  return reservation != nullptr &&
         std::ranges::any_of(reservation->pod_set_assignments, [&](const api::PodSetAssignment& a) {
           return api::value_of(a.flavors, quota.resource) == quota.flavor;
         });
}

Fit fit_of(const protocol::FreeQuota& quota, std::int64_t needed, const WorkerRequest& wish) {
  if (quota.most < needed || std::ranges::count(wish.negotiation.excluded_flavors, quota.flavor) > 0) return {};
  if (quota.free < needed) return {.grade = Fit::Grade::when_idle};
  return {.grade = is_reserved_on(wish.reservation, quota) ? Fit::Grade::free_on_reserved_flavor : Fit::Grade::free,
          .slack = static_cast<double>(quota.free - needed) / static_cast<double>(quota.most)};
}

/// Calls `take` with the most suitable quota for each resource.
template <class WorkerType>
Fit measure(WorkerType& worker, const WorkerRequest& wish, const Amounts& amounts, auto take) {
  auto* const queue = worker.capacity_behind({wish.namespace_, wish.negotiation.demand.queue});
  if (queue == nullptr) return {};
  Fit worst{.grade = Fit::Grade::free_on_reserved_flavor};
  for (const auto& [resource, needed] : amounts) {
    Fit best;
    decltype(queue->quota.data()) chosen = nullptr;
    for (auto& quota : queue->quota) {
      if (quota.resource != resource) continue;
      if (const Fit fit = fit_of(quota, needed, wish); fit < best) {
        best = fit;
        chosen = &quota;
      }
    }
    if (best.grade <= Fit::Grade::free) take(*chosen, needed);
    worst = std::max(worst, best);
  }
  return worst;
}

constexpr auto only_look = [](const protocol::FreeQuota&, std::int64_t) {};

const Offered* offer_to(const Negotiation& negotiation, const Worker* worker) {
  const auto it = negotiation.offers.find(worker->name);
  return it == negotiation.offers.end() ? nullptr : &it->second;
}

bool has_a_chance(const Negotiation& negotiation, const Worker* worker) {
  const Offered* offered = offer_to(negotiation, worker);
  return worker->is_connected() && (offered == nullptr || !offered->is_of_no_use());
}

}  // namespace

Fit fit_of(const Worker& worker, const WorkerRequest& wish) {
  return measure(worker, wish, amounts_of(wish.negotiation.demand), only_look);
}

Dispatcher::Dispatcher(const api::Configuration& configuration)
    : step_size_(static_cast<std::size_t>(std::max(
          1, configuration.multi_kueue.incremental_dispatcher_config.value_or(api::IncrementalDispatcherConfig{})
                 .step_size))),
      keeps_config_order_(is_enabled(configuration, "MultiKueueIncrementalDispatcherRespectConfigOrder")) {
  const std::string& name = configuration.multi_kueue.dispatcher_name;
  strategy_ = api::is_outside_dispatcher(name)        ? Strategy::external
              : name == api::dispatchers::all_at_once ? Strategy::all_at_once
              : name == api::dispatchers::incremental ? Strategy::incremental
                                                      : Strategy::best_fit;
}

Dispatcher::Due Dispatcher::nominate(Negotiation& negotiation, const WorkerRequest& wish,
                                     std::span<Worker* const> workers, std::span<const std::string> named_outside,
                                     Time now) {
  std::vector<Worker*>& nominated = negotiation.nominated;
  // One that all have refused is shown to every cluster, as any of them may come to take it.
  if (strategy_ == Strategy::all_at_once || negotiation.is_refused_by_all) {
    nominated.assign(workers.begin(), workers.end());
    return {};
  }
  if (strategy_ == Strategy::external) {
    nominated.clear();
    std::ranges::copy_if(workers, std::back_inserter(nominated),
                         [&](const Worker* w) { return std::ranges::count(named_outside, w->name) > 0; });
    return {};
  }
  std::erase_if(nominated, [&](const Worker* worker) { return std::ranges::find(workers, worker) == workers.end(); });
  if (nominated.size() >= workers.size()) return {};
  return strategy_ == Strategy::best_fit ? widen_by_fit(negotiation, wish, workers, now)
                                         : widen_by_step(negotiation, wish, workers, now);
}

Dispatcher::Due Dispatcher::widen_by_fit(Negotiation& negotiation, const WorkerRequest& wish,
                                         std::span<Worker* const> workers, Time now) {
  std::vector<Worker*>& nominated = negotiation.nominated;
  const bool is_answer_due = std::ranges::any_of(nominated, [&](const Worker* worker) {
    const Offered* offered = offer_to(negotiation, worker);
    return worker->is_connected() && (offered == nullptr || !offered->answer || offered->answer->is_preparing);
  });
  if (is_answer_due && now < negotiation.widened_at + patience) return {negotiation.widened_at + patience};

  const std::set<const Worker*> taken(nominated.begin(), nominated.end());
  const std::size_t wanted = std::max<std::size_t>(1, nominated.size());
  const Amounts amounts = amounts_of(negotiation.demand);
  Guide* const guide = wish.guide;
  const std::size_t enough = guide != nullptr ? enough_with_victims : enough_candidates;
  const bool is_hopeful =
      std::ranges::any_of(nominated, [&](const Worker* worker) { return has_a_chance(negotiation, worker); });
  // It may be unable to use the flavors on which it would not borrow, and is about to be let onto the others.
  if (negotiation.shuns_borrowing && !is_hopeful && nominated.size() >= enough) return {};
  // Those with room come first, by their rank and then by their fit.
  std::vector<std::tuple<bool, Rank, Fit, std::size_t>> ranked;
  const auto rank_of = [&](const Worker* worker) { return wish.preferences.rank_of(*worker); };

  std::size_t with_room = 0;
  std::size_t best_with_room = 0;
  std::size_t seen = 0;
  for (; seen < workers.size() && best_with_room < std::max(wanted, enough_candidates); ++seen) {
    const std::size_t index = (cursor_ + seen) % workers.size();
    if (!workers[index]->is_connected() || taken.contains(workers[index])) continue;
    const Fit fit = measure(std::as_const(*workers[index]), wish, amounts, only_look);
    const bool has_room = fit.grade <= Fit::Grade::free && (guide == nullptr || guide->has_opening(*workers[index]));
    ranked.emplace_back(!has_room, has_room ? rank_of(workers[index]) : Rank{}, fit, index);
    if (has_room) ++with_room;
    if (has_room && rank_of(workers[index]) == wish.best_rank) ++best_with_room;
  }
  cursor_ = (cursor_ + seen) % workers.size();
  if (ranked.empty()) return {};
  std::ranges::sort(ranked);
  if (with_room == 0 && is_hopeful && nominated.size() >= enough && now < negotiation.widened_at + full_fleet_round) {
    return {negotiation.widened_at + full_fleet_round, true};
  }
  // With no room anywhere, several answers are needed to tell who could preempt most cheaply.
  const std::size_t count = with_room == 0 ? std::min(ranked.size(), enough) : std::min(wanted, with_room);
  if (with_room == 0 && guide != nullptr) {
    std::ranges::sort(
        ranked, {}, [&](const auto& one) { return std::pair(-guide->evictable_on(*workers[std::get<3>(one)]), one); });
  }
  for (const auto& [is_full, rank, fit, index] : std::span(ranked).first(count)) {
    nominated.push_back(workers[index]);
    // Until the worker reports again, so that a burst of jobs does not all go for the same gap.
    if (!is_full) {
      measure(*workers[index], wish, amounts,
              [](protocol::FreeQuota& quota, std::int64_t needed) { quota.free -= needed; });
    }
  }
  negotiation.widened_at = now;
  return {count < ranked.size() || seen < workers.size() ? now + patience : never};
}

Dispatcher::Due Dispatcher::widen_by_step(Negotiation& negotiation, const WorkerRequest& wish,
                                          std::span<Worker* const> workers, Time now) const {
  std::vector<Worker*>& nominated = negotiation.nominated;
  std::vector<Worker*> rest;
  std::ranges::copy_if(workers, std::back_inserter(rest),
                       [&](const Worker* w) { return std::ranges::count(nominated, w) == 0; });
  if (!keeps_config_order_) std::ranges::sort(rest, {}, &Worker::name);
  std::multimap<Rank, Worker*> by_rank;
  for (Worker* worker : rest) by_rank.emplace(wish.preferences.rank_of(*worker), worker);
  std::ranges::transform(by_rank, rest.begin(), [](const auto& pair) { return pair.second; });
  const auto is_hopeful = [&](const Worker* worker) { return has_a_chance(negotiation, worker); };
  // A round whose clusters are all unreachable, or can never take the job, is not sat out.
  for (std::span<Worker*> left(rest); !left.empty();) {
    if (now < negotiation.widened_at + incremental_round && std::ranges::any_of(nominated, is_hopeful)) {
      return {negotiation.widened_at + incremental_round};
    }
    const std::size_t step = std::min(step_size_, left.size());
    std::ranges::copy(left.first(step), std::back_inserter(nominated));
    left = left.subspan(step);
    negotiation.widened_at = now;
  }
  return {};
}

}  // namespace berth::hub
