#pragma once

#include "common/control/catalog/catalog.h"
#include "common/control/catalog/job_kinds.h"
#include "common/control/model/quota_ledger.h"
#include "common/control/model/watches.h"
#include "common/control/model/workload_table.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// The parts of a `ClusterModel` that elastic jobs may use.
struct ElasticContext {
  explicit ElasticContext(auto& model)
      : now(model.now),
        configuration(model.configuration),
        catalog(model.catalog),
        cache(model.cache),
        watches(model.watches),
        kinds(model.kinds),
        workloads(model.workloads),
        hub_workloads(model.hub_workloads),
        work(model.work),
        ledger(model.ledger) {}

  const Time& now;
  const api::Configuration& configuration;
  const Catalog& catalog;
  ObjectCache& cache;
  Watches& watches;
  const JobKinds& kinds;
  WorkloadTable& workloads;
  const HubWorkloads& hub_workloads;
  WorkQueue& work;
  QuotaLedger& ledger;
};

}  // namespace berth::control
