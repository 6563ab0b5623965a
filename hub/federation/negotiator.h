#pragma once

#include <optional>
#include <span>

#include "common/control/model/cluster_model.h"
#include "hub/billing/prices.h"
#include "hub/federation/clearances.h"
#include "hub/federation/detour.h"
#include "hub/federation/dispatch.h"
#include "hub/federation/dispatcher.h"
#include "hub/federation/hold_lines.h"
#include "hub/federation/plan_searches.h"
#include "hub/workers/registry.h"

namespace berth::hub {

/// A worker that has admitted the job, and what the global queue is to be charged for it.
struct Winner {
  Worker* worker = nullptr;
  api::Admission worker_admission;
  api::Admission booking;
};

/// Finds a worker for a job: makes and withdraws offers, grants one cluster at a time the right to preempt, and lets
/// the hub itself preempt only for a job that some cluster could hold.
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
  void forget_choices() { choices_.clear(); }
  void receive(Dispatch& dispatch, const Worker& worker, protocol::Answer answer);
  /// Sets what the Workload's status and the engine are to be told of the search.
  void publish(Dispatch& dispatch, control::PlacementStatus& placement);

 private:
  /// What follows from a queue's clusters and a job's annotations, and is the same for very many jobs.
  struct Choice {
    Preferences preferences;
    std::vector<Worker*> allowed;
    Rank best_rank;
    /// Why none is allowed, although the queue has clusters.
    std::string exclusion;
  };

  [[nodiscard]] const Choice& choice_for(const api::ClusterQueue& queue, const Dispatch& dispatch, const Json& job);

  void set_terms(const Round& round);
  [[nodiscard]] Detour choose_detour(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot,
                                     std::span<Worker* const> allowed);
  /// Opens places where the job has failed to it again, once the others have had their chance.
  void reconsider_detour(const Round& round);
  [[nodiscard]] std::vector<Worker*> untried_workers(const Dispatch& dispatch,
                                                     const control::WorkloadSnapshot& snapshot);
  /// The first of the best rank. Null while one of a better rank has yet to answer.
  [[nodiscard]] const Offered* best_admitted(const Round& round);
  [[nodiscard]] std::optional<Winner> find_winner(const Round& round);
  void judge_refusals(const Round& round);
  void decide_own_preemption(const Round& round);
  [[nodiscard]] Worker* cluster_to_make_room_on(const Round& round, std::span<Worker* const> able);
  void expire_grant(Dispatch& dispatch);
  void decide_grant(const Round& round);
  void offer_to(const Round& round, std::span<Worker* const> workers);
  void send_offer(const Round& round, Offered& offered, bool has_grant);
  void nominate(const Round& round, bool is_asking, bool has_whole_quota);
  /// For a job that no worker has room for, or that lacks global quota.
  void make_room(const Round& round, bool is_asking);

  /// Under backfill a job does not wait for a worker with global quota in hand. Says whether that rule has applied.
  bool give_way(const Round& round);
  void bar_places(Dispatch& dispatch, const api::ClusterQueue& queue, const Json& job);

  control::ClusterModel& model_;
  Workers& workers_;
  const Registry& registry_;
  const billing::Prices& prices_;
  Dispatcher dispatcher_;
  FairTurns fair_turns_;
  Clearances clearances_;
  HoldLines hold_lines_;
  PlanSearches plan_searches_;
  std::map<std::tuple<const std::vector<Worker*>*, std::string, std::string, std::string>, Choice> choices_;
  /// Off, the first cluster to reserve quota wins, even while its own admission checks are pending.
  bool waits_for_admitted_;
  std::int64_t last_revision_ = 0;
  std::int64_t last_answer_ = 0;
};

}  // namespace berth::hub
