#pragma once

#include <string_view>

#include "common/api/billing.h"
#include "common/base/zone.h"
#include "storage/model/usage_sums.h"

namespace berth::billing {

using storage::Period;

/// Such as "2026-12", or "last" for the month before that of `now`.
[[nodiscard]] Result<Period> month_named(std::string_view text, const Zone& zone, Time now);
/// The one that holds at that time. A stated period may be over, or yet to come. The spec must be valid.
[[nodiscard]] Period period_of(const api::BudgetSpec& budget, Time now);

}  // namespace berth::billing
