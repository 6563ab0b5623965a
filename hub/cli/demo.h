#pragma once

#include <string>

#include "common/base/error.h"

namespace berth::cli {

struct DemoOptions {
  /// Holds manager.yaml, worker.yaml and jobs.yaml. Empty for those that are installed with the program.
  std::string examples;
  /// Leaves the fleet up afterwards, until a signal. If the examples have a folder `teams`, those keep it busy.
  bool keeps_running = false;
};

/// Runs a batch of Jobs through a fleet on this machine, and tells what happens. Fails unless every job completed, and
/// ran exactly once.
[[nodiscard]] Result<> demo(DemoOptions options);

}  // namespace berth::cli
