#include "common/control/elastic.h"
#include "common/control/keeper.h"
#include "common/control/site.h"

namespace berth::control {

std::vector<std::unique_ptr<Keeper>> make_keepers(Site& site) {
  std::vector<std::unique_ptr<Keeper>> keepers;
  keepers.push_back(make_slice_keeper(site));
  return keepers;
}

}  // namespace berth::control
