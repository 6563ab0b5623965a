#pragma once

#include "hub/billing/books.h"

namespace berth::overview {

/// Adds to the doctor's list the Budgets that are spent or nearly so, and those that count nothing.
void examine_budgets(const control::ClusterModel& model, billing::Books& books, Json& findings);

}  // namespace berth::overview
