#include "common/control/model/cluster_model.h"

#include "common/control/chains/chains.h"

namespace berth::control {

ClusterModel::ClusterModel(api::Configuration settings, std::string component, Role role_of_runner)
    : configuration(std::move(settings)),
      runner_role(role_of_runner),
      cache(std::move(component)),
      chains(std::make_unique<Chains>()) {}

ClusterModel::~ClusterModel() = default;

}  // namespace berth::control
