#pragma once

#include "common/control/catalog/catalog.h"
#include "common/control/model/watches.h"
#include "common/control/model/workload_table.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// The parts of a `ClusterModel` that the provisioning check may use.
struct ProvisioningContext {
  explicit ProvisioningContext(auto& model)
      : now(model.now),
        configuration(model.configuration),
        catalog(model.catalog),
        cache(model.cache),
        watches(model.watches),
        workloads(model.workloads) {}

  const Time& now;
  const api::Configuration& configuration;
  Catalog& catalog;
  ObjectCache& cache;
  Watches& watches;
  WorkloadTable& workloads;
};

}  // namespace berth::control
