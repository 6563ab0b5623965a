#pragma once

#include <span>
#include <string>

#include "common/admission/inventory.h"
#include "common/api/error.h"

// Finding nodes for a workload that holds quota already. Both functions return the admission as it would then be, and
// change nothing. `Engine` states the contracts.

namespace berth::admission {

[[nodiscard]] Result<api::Admission> place_delayed(Inventory& inventory, const Shape& shape, api::Admission admission,
                                                   std::span<const api::PodSetUpdate> updates);

[[nodiscard]] Result<api::Admission> replace_host(Inventory& inventory, const Shape& shape, api::Admission admission,
                                                  std::span<const api::PodSetUpdate> updates,
                                                  const std::string& hostname);

}  // namespace berth::admission
