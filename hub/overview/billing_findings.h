#pragma once

#include "hub/federation/hub.h"

namespace berth::overview {

/// Adds to the doctor's list the Budgets that are spent or nearly so, and budgets and prices that apply to nothing.
void examine_billing(hub::Hub& hub, Json& findings);

}  // namespace berth::overview
