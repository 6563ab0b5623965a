#pragma once

#include <optional>
#include <span>

#include "common/control/model/cluster_model.h"
#include "hub/billing/prices.h"
#include "hub/federation/dispatch/dispatch.h"
#include "hub/federation/search/choices.h"
#include "hub/federation/search/clearances.h"
#include "hub/federation/search/detour.h"
#include "hub/federation/search/dispatcher.h"
#include "hub/federation/search/grants.h"
#include "hub/federation/search/hold_lines.h"
#include "hub/federation/search/offer_lines.h"
#include "hub/federation/search/plan_searches.h"
#include "hub/federation/search/winner.h"
#include "hub/workers/registry.h"

namespace berth::hub {

/// Finds a worker for a job. It decides which of the parts of this folder has its turn, and when the job is to give its
/// global quota back.
class Negotiator {
 public:
  Negotiator(control::ClusterModel& model, Workers& workers, const Registry& registry, const billing::Prices& prices,
             Clearances::FindJob find_job);

  /// For a job of which no copy may run. Offers stand while it holds global quota, asks to preempt for that quota,
  /// or is refused by every cluster.
  [[nodiscard]] std::optional<Winner> negotiate(Dispatch& dispatch, control::WorkloadSnapshot& snapshot);
  /// For a job whose start has failed, and which is still where it failed: offers it to the clusters where it has not,
  /// and says whether one of them, or another flavor where it is, has room for it now.
  [[nodiscard]] bool finds_room_elsewhere(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);
  /// Whether it could go to a cluster other than its present one, on which it has not failed.
  [[nodiscard]] bool has_untried_clusters(const Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);
  /// Withdraws all offers.
  void break_off(Dispatch& dispatch);
  /// A cluster's labels or spec, or the clusters of some queue, have changed.
  void forget_choices() { choices_.forget(); }
  /// Marks the jobs whose turn to be offered has come, or whose offers are out of date.
  void review(const Dispatches& dispatches) {
    offer_lines_.call_next();
    desk_.review_exclusions(dispatches);
  }
  [[nodiscard]] Time next_review() const { return desk_.next_review(); }
  void receive(Dispatch& dispatch, const Worker& worker, protocol::Answer answer) {
    desk_.receive(dispatch, worker, std::move(answer));
  }
  /// Sets what the Workload's status and the engine are to be told of the search.
  void publish(Dispatch& dispatch, control::PlacementStatus& placement);

 private:
  [[nodiscard]] Detour choose_detour(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot,
                                     std::span<Worker* const> allowed);
  /// Opens places where the job has failed to it again, once the others have had their chance.
  void reconsider_detour(const Round& round);
  [[nodiscard]] std::vector<Worker*> untried_workers(const Dispatch& dispatch,
                                                     const control::WorkloadSnapshot& snapshot);
  void judge_refusals(const Round& round);
  /// Takes back the offers of a job that waits behind others like it, and says whether it does.
  [[nodiscard]] bool stands_back(const Round& round);
  void wake(control::WorkloadEntry& entry, Dispatcher::Due due);
  void nominate(const Round& round, bool is_asking, bool has_whole_quota);
  /// For a job that no worker has room for, or that lacks global quota.
  void make_room(const Round& round, bool is_asking);

  /// Under backfill a job does not wait for a worker with global quota in hand. Says whether that rule has applied.
  bool give_way(const Round& round);

  control::ClusterModel& model_;
  Workers& workers_;
  const billing::Prices& prices_;
  Choices choices_;
  Dispatcher dispatcher_;
  OfferDesk desk_{model_, workers_};
  OfferLines offer_lines_{model_, dispatcher_.is_external()};
  Grants grants_{model_, workers_, desk_};
  Clearances clearances_;
  HoldLines hold_lines_;
  PlanSearches plan_searches_;
  /// Off, the first cluster to reserve quota wins, even while its own admission checks are pending.
  bool waits_for_admitted_;
};

}  // namespace berth::hub
