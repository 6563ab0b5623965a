#pragma once

#include "common/control/entry.h"

namespace berth::control {

class Site;

/// Starts a local job when it is admitted, and stops it and takes back what was added when it is not.
void run_locally(Site& site, Subject& subject);

}  // namespace berth::control
