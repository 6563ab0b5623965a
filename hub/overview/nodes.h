#pragma once

#include <map>
#include <string>

#include "hub/federation/hub.h"

/// What the hub shows of its workers' nodes.
namespace berth::overview {

/// For each flavor and accelerator of a worker that follows its nodes: what is free, and on how many whole nodes.
[[nodiscard]] Json accelerators_of(const hub::Worker& worker);
[[nodiscard]] Json node_rows(const protocol::NodeList& list);

/// Accelerators of one resource that are free on the nodes, while a job has long waited for such.
struct IdleAccelerators {
  std::int64_t free = 0;
  /// One of those jobs. Null if there is none.
  const control::WorkloadEntry* waiting = nullptr;
};
/// By resource.
[[nodiscard]] std::map<std::string, IdleAccelerators> idle_accelerators(hub::Hub& hub);

/// Adds to the doctor's list the nodes that are left out, accelerators that idle, and quota that the fleet lacks.
void examine_capacity(hub::Hub& hub, Json& findings);

}  // namespace berth::overview
