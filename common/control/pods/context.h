#pragma once

#include "common/control/catalog/catalog.h"
#include "common/control/catalog/job_kinds.h"
#include "common/control/model/pod_index.h"
#include "common/control/model/quota_ledger.h"
#include "common/control/model/watches.h"
#include "common/control/model/workload_table.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// The parts of a `ClusterModel` that the code for queued pods may use.
struct PodContext {
  explicit PodContext(auto& model)
      : now(model.now),
        configuration(model.configuration),
        catalog(model.catalog),
        cache(model.cache),
        watches(model.watches),
        kinds(model.kinds),
        pods(model.pods),
        workloads(model.workloads),
        work(model.work),
        ledger(model.ledger),
        reporter(model.reporter) {}

  const Time& now;
  const api::Configuration& configuration;
  const Catalog& catalog;
  ObjectCache& cache;
  Watches& watches;
  const JobKinds& kinds;
  PodIndex& pods;
  WorkloadTable& workloads;
  WorkQueue& work;
  QuotaLedger& ledger;
  Reporter& reporter;
};

}  // namespace berth::control
