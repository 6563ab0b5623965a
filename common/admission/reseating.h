#pragma once

#include <span>
#include <string>

#include "common/admission/quota_objects.h"
#include "common/base/error.h"

// Finding nodes for a workload that holds quota already. These functions return the admission as it would then be, or
// whether there is one, and change nothing. `Engine` states the contracts.

namespace berth::admission {

[[nodiscard]] Result<api::Admission> place_delayed(QuotaObjects& quota_objects, const Shape& shape,
                                                   api::Admission admission,
                                                   std::span<const api::PodSetUpdate> updates);

[[nodiscard]] Result<api::Admission> replace_host(QuotaObjects& quota_objects, const Shape& shape,
                                                  api::Admission admission, std::span<const api::PodSetUpdate> updates,
                                                  const std::string& hostname);

[[nodiscard]] bool fits_nodes(QuotaObjects& quota_objects, const Shape& shape, api::Admission admission);

}  // namespace berth::admission
