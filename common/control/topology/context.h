#pragma once

#include "common/control/catalog/catalog.h"
#include "common/control/census/node_roster.h"
#include "common/control/model/quota_ledger.h"
#include "common/control/model/watches.h"
#include "common/control/model/workload_table.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// The parts of a `ClusterModel` that topology-aware scheduling may use.
struct TopologyContext {
  explicit TopologyContext(auto& model)
      : now(model.now),
        configuration(model.configuration),
        catalog(model.catalog),
        cache(model.cache),
        watches(model.watches),
        nodes(model.census.nodes()),
        workloads(model.workloads),
        hub_workloads(model.hub_workloads),
        work(model.work),
        ledger(model.ledger),
        reporter(model.reporter) {}

  const Time& now;
  const api::Configuration& configuration;
  Catalog& catalog;
  ObjectCache& cache;
  Watches& watches;
  const NodeRoster& nodes;
  WorkloadTable& workloads;
  const HubWorkloads& hub_workloads;
  WorkQueue& work;
  QuotaLedger& ledger;
  Reporter& reporter;
};

}  // namespace berth::control
