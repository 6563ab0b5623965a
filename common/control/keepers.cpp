#include "common/control/keeper.h"
#include "common/control/site.h"

namespace berth::control {

std::vector<std::unique_ptr<Keeper>> make_keepers(Site& /*site*/) {
  std::vector<std::unique_ptr<Keeper>> keepers;
  return keepers;
}

}  // namespace berth::control
