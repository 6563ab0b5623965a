#pragma once

#include "common/control/catalog/job_kinds.h"
#include "common/control/model/pod_index.h"
#include "common/control/model/quota_ledger.h"
#include "common/control/model/watches.h"
#include "common/control/model/workload_table.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// The parts of a `ClusterModel` that the code for operators' ways may use.
struct OperatorContext {
  explicit OperatorContext(auto& model)
      : now(model.now),
        configuration(model.configuration),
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
  ObjectCache& cache;
  const Watches& watches;
  const JobKinds& kinds;
  const PodIndex& pods;
  WorkloadTable& workloads;
  WorkQueue& work;
  QuotaLedger& ledger;
  Reporter& reporter;
};

}  // namespace berth::control
