#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/control/model/workload_snapshot.h"
#include "hub/federation/dispatch/dispatch.h"
#include "hub/workers/preferences.h"

namespace berth::hub {

/// Where a job may go, in the light of its earlier attempts.
struct Detour {
  std::vector<Worker*> workers;
  /// For those of the workers on which it has failed with only some of their flavors.
  std::map<const Worker*, std::vector<std::string>> shunned_flavors;
  /// It is kept out of some place where it has failed.
  bool is_shunning = false;
  /// It is kept off some worker that would do its finished work again.
  bool is_sparing_work = false;
};

/// Leaves out the workers that would do the job's finished work again, unless no other can run it, and the places where
/// it has failed to start, but for the `forgiven` oldest.
[[nodiscard]] Detour find_detour(const Dispatch& dispatch, const control::WorkloadSnapshot& snapshot,
                                 std::span<Worker* const> allowed, std::size_t forgiven);

/// Those of the flavors in whose place the worker's queue has another for the same resources.
[[nodiscard]] std::vector<std::string> replaceable_flavors(const Worker& worker, const control::LocalQueueName& queue,
                                                           std::span<const std::string> flavors);

}  // namespace berth::hub
