#include "common/control/elastic.h"
#include "common/control/failure_recovery.h"
#include "common/control/keeper.h"
#include "common/control/provisioning.h"
#include "common/control/site.h"
#include "common/control/topology.h"

namespace berth::control {

std::vector<std::unique_ptr<Keeper>> make_keepers(Site& site) {
  const api::Configuration& configuration = site.configuration();
  std::vector<std::unique_ptr<Keeper>> keepers;
  keepers.push_back(make_slice_keeper(site));
  keepers.push_back(make_provisioning_keeper(site));
  keepers.push_back(make_topology_finalizer_keeper(site));
  if (api::is_enabled(configuration, "TopologyAwareScheduling")) keepers.push_back(make_topology_keeper(site));
  if (api::is_enabled(configuration, "FailureRecoveryPolicy")) keepers.push_back(make_failure_recovery_keeper(site));
  return keepers;
}

}  // namespace berth::control
