#pragma once

#include <string>
#include <utility>

#include "common/control/catalog/budget_alerts.h"
#include "common/control/catalog/job_kinds.h"
#include "common/control/census/pod_census.h"
#include "common/control/model/arrivals.h"
#include "common/control/model/pod_index.h"
#include "common/control/model/quota_ledger.h"
#include "common/control/model/startup.h"
#include "common/control/model/watches.h"
#include "common/objects/lookups.h"

namespace berth::control {

class Chains;

/// All that a controller knows of its cluster. Each part has one job, and depends only on the parts before it. Code
/// that only reads, such as the webhooks and the REST API, takes the model as const.
class ClusterModel {
 public:
  /// `component` names the process in Events.
  ClusterModel(api::Configuration settings, std::string component, Role role_of_runner);
  ~ClusterModel();
  ClusterModel(const ClusterModel&) = delete;
  ClusterModel& operator=(const ClusterModel&) = delete;

  /// For reading single objects. Their askers are the keys of entries.
  [[nodiscard]] Lookups make_lookups() {
    return Lookups({cache, [this] { return now; }, [this](const api::ObjectKey& asker) { workloads.mark(asker); },
                    [this](const api::Kind& kind) { return watches.is_listed(kind); }});
  }

  const api::Configuration configuration;
  /// The role of the entries that the hub or the agent runs.
  const Role runner_role;
  /// The time of the present step, or between steps of the latest.
  Time now;
  /// When the cluster's objects were last put back from a backup, until all jobs from before then are released.
  std::optional<Time> restored_at;
  BudgetAlerts budgets;
  /// Jobs that the webhook has let in under a cap on waiting jobs, and that the engine may not have counted yet.
  struct Newcomer {
    api::ObjectKey job;
    std::string cluster_queue;
    std::string user;
    Time until;
  };
  mutable std::vector<Newcomer> newcomers;

 private:
  /// The catalog tells it of queues and nodes, and the ledger of workloads. Everybody else reads it through the ledger.
  admission::Engine engine_{configuration};

 public:
  Startup startup;
  Watches watches;
  ObjectCache cache;
  Catalog catalog{configuration, engine_};
  JobKinds kinds{configuration, catalog, cache};
  PodIndex pods;
  PodCensus census{[this](Watch watch) { watches.add(std::move(watch)); }};

  WorkQueue work;
  StatusThrottle throttle;
  Arrivals arrivals;
  WorkloadTable workloads{work};
  Placements placements;
  HubWorkloads hub_workloads;
  /// Never null. Few files need its header.
  Box<Chains> chains;

  Reporter reporter{cache};
  Summaries summaries{{now, configuration, startup, catalog, workloads, hub_workloads}};
  QuotaLedger ledger{{now, configuration, engine_, catalog, budgets, cache, workloads, hub_workloads, work, throttle,
                      summaries, reporter, runner_role}};
};

}  // namespace berth::control
